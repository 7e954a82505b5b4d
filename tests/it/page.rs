//! What `--format html` packs. How it looks and behaves is tested in a browser, by `page/test/`.

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::read::GzDecoder;
use serde_json::{Value, json};

use crate::support::{Scratch, assert_has, cuxray, fixture, patched, read, words};

/// The page's text, and its data.
pub fn page(args: &[&str]) -> (String, Value) {
    let html = cuxray([args, &["--format", "html"]].concat()).ok();
    let (_, rest) = html.split_once(r#"id="data">"#).unwrap();
    let packed = BASE64_STANDARD.decode(rest.split_once('<').unwrap().0);
    let data = serde_json::from_reader(GzDecoder::new(&*packed.unwrap())).unwrap();
    (html, data)
}

pub fn cells<'a>(data: &'a Value, dataset: &str, column: &str) -> &'a [Value] {
    let cells = &data["datasets"][dataset]["columns"][column]["cells"];
    cells.as_array().unwrap()
}

#[test]
fn a_report_lists_every_kernel_and_holds_the_code_of_the_worst() {
    let (html, data) = page(&words(
        "report page/library.fatbin --top 1 --source-root page",
    ));
    // As in page/recorded.txt.
    assert_eq!(
        cells(&data, "kernels", "spill_bytes"),
        [536, 512, 0, 0, 0, 0]
    );
    let worst = &cells(&data, "kernels", "function_id")[0];
    for dataset in words("code loops mix accesses sweeps cliffs rooflines diagnoses findings") {
        let ids = cells(&data, dataset, "function_id");
        assert!(
            !ids.is_empty() && ids.iter().all(|id| id == worst),
            "{dataset}"
        );
    }
    let line = data["sources"]["/tmp/fixtures/page/kernels.cu"]["20"]
        .as_str()
        .unwrap();
    assert!(line.contains("sum[i][j] +="), "{line}");
    assert!(!html.contains("gemm<"), "a name stands in the markup");
}

#[test]
fn a_page_quotes_no_file_that_is_not_source() {
    let folder = Scratch::new();
    let cubin = patched(read("page/new.cubin"), b"kernels.cu", b"secret.env");
    let path = folder.write("k.cubin", cubin);
    folder.write("secret.env", "hush\n".repeat(40));
    let (_, data) = page(&["report", &path, "--source-root", folder.dir()]);
    assert!(data["texts"].to_string().contains("secret.env"));
    assert_eq!(data["sources"], json!({}));
}

#[test]
fn a_page_quotes_only_from_under_the_source_root() {
    let folder = Scratch::new();
    let at = |name: &str| folder.at(name);
    // The line table then names a file that exists, as seen from `fixtures/`.
    let (built_in, near) = (b"/tmp/fixtures/page", b"./././././././page");
    let path = folder.write("k.cubin", patched(read("page/new.cubin"), built_in, near));
    assert_has(&cuxray(["sass", &path, "--source"]).ok(), "sum[i][j] +=");
    for command in ["report", "advise"] {
        assert_eq!(page(&[command, &path]).1["sources"], json!({}));
    }
    let quoted = |root: &str| page(&["report", &path, "--source-root", root]).1["sources"].take();
    assert_ne!(quoted("page"), json!({}));
    #[cfg(unix)]
    std::os::unix::fs::symlink(fixture("page/kernels.cu"), at("kernels.cu")).unwrap();
    assert_eq!(quoted(&at("")), json!({}));
    cuxray(["report", &path, "-f", "html", "--source-root", "absent"])
        .refused(&["absent: no such"]);
}

#[test]
fn advice_gives_a_page_to_the_kernel_with_most_to_gain() {
    let (_, data) = page(&["advise", "page/library.fatbin", "--top", "1"]);
    assert_eq!(
        cells(&data, "findings", "function_id")[0],
        cells(&data, "code", "function_id")[0]
    );
}

#[test]
fn the_treemap_adds_up_to_the_file_whatever_the_filter() {
    let size = fixture("page/library.fatbin").metadata().unwrap().len();
    for filter in [".", "gemm"] {
        let (_, data) = page(&["size", "page/library.fatbin", "--filter", filter]);
        let parts = cells(&data, "sizes", "file_size")
            .iter()
            .filter_map(Value::as_u64);
        assert_eq!(parts.sum::<u64>(), size);
    }
}

#[test]
fn a_diff_leads_with_a_regression() {
    let (_, data) = page(&["diff", "page/old.cubin", "page/new.cubin"]);
    assert_eq!(cells(&data, "diff_changes", "regression")[0], true);
    assert_eq!(cells(&data, "diff_steps", "rank")[0], 1);
}

#[test]
fn a_page_of_no_kernel_comes_with_a_warning() {
    let done = cuxray(words("report page/new.cubin -k absent -f html"));
    assert_has(&done.stderr, "no kernel matches --kernel absent");
}

#[test]
fn a_long_timeline_is_thinned_and_loses_no_launch() {
    let trace = "profiles/compiled.json.gz";
    let rows = cuxray(["run", "page/timeline", trace, "--most", "20", "--json"]).ok();
    let rows: Vec<Value> = serde_json::from_str(&rows).unwrap();
    let launches = rows.iter().filter_map(|row| row["launches"].as_u64());
    // The trace has 154 events of the category `kernel`.
    assert_eq!((rows.len(), launches.sum::<u64>()), (20, 154));
}
