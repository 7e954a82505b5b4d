//! `cuxray size`. Its queries have their expected rows in `tests/sql/size.slt`.

use serde_json::{Value, json};

use crate::support::{self, cuxray, fixture, read, rows, zip_of};

const DEMO: &str = "containers/demo.fatbin";

fn document(args: &[&str]) -> Value {
    support::document(&[&["size"], args].concat())
}

fn sum(list: &Value, field: &str) -> u64 {
    let items = list.as_array().unwrap().iter();
    items.map(|item| item[field].as_u64().unwrap()).sum()
}

#[test]
fn agrees_with_cubloaty() {
    let recorded = std::fs::read_to_string(fixture("size/cubloaty.json")).unwrap();
    let theirs: Value = serde_json::from_str(&recorded).unwrap();
    let ours = document(&["size/units.a"]);
    let whole =
        "format file_size host_file_size device_file_size total_kernels components architectures";
    for key in whole.split(' ') {
        assert_eq!(ours[key], theirs[key], "{key}");
    }
    for (list, fields) in [
        ("categories", "/category /size"),
        (
            "duplicates",
            "/name /arch /copies /locations/0/tu /locations/1/location",
        ),
        (
            "kernels",
            "/name /mangled /kind /by_arch/sm_90/copies /by_category/code /by_category/constant",
        ),
    ] {
        let pick = |document: &Value| -> Vec<Value> {
            let items = document[list].as_array().unwrap().iter();
            let fields = items.flat_map(|item| fields.split(' ').map(|field| item.pointer(field)));
            fields.map(|field| field.unwrap().clone()).collect()
        };
        assert_eq!(pick(&ours), pick(&theirs), "{list}");
    }
    // Ours also has three section headers, three module attributes and one relocation.
    let wasted = theirs["duplicates"][0]["wasted_size"].as_u64().unwrap();
    assert_eq!(
        ours["duplicates"][0]["wasted_size"],
        wasted + 3 * 64 + 3 * 12 + 24
    );
}

#[test]
fn the_report_has_units_and_cuts_its_lists() {
    let report = cuxray(["size", "size/units.a", "-n", "1", "-d", "H100"]).ok();
    let lines: Vec<_> = report
        .lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect();
    for line in [
        "total 6 30.2 KiB 20.8 KiB 100.0%",
        "… and 1 more",
        "native sm_90 2 12.2 KiB 2.5 KiB 39.0%",
    ] {
        assert!(
            lines.iter().any(|found| found == line),
            "no `{line}` in\n{report}"
        );
    }
    assert!(!report.contains("tile"));
}

#[test]
fn code_is_read_only_for_savings() {
    for (flags, is_read) in [(&[][..], false), (&["--savings"], true)] {
        let done = cuxray([&["size", "size/units.a", "--stats"], flags].concat());
        assert_eq!(done.stderr.contains(" 0 functions analysed"), !is_read);
        let report = done.ok();
        for title in [
            "If a target were dropped",
            "The same code under several names:",
        ] {
            assert_eq!(report.contains(title), is_read, "{report}");
        }
    }
}

#[test]
fn the_parts_of_a_wheel_add_up_to_its_size() {
    let members = [DEMO, "cubins/spills.sm_90a.cubin", "src/spills.cu"].map(|it| (it, read(it)));
    let wheel = tempfile::NamedTempFile::new().unwrap();
    let members = members.each_ref().map(|(name, bytes)| (*name, &bytes[..]));
    std::fs::write(&wheel, zip_of(&members)).unwrap();
    let length = wheel.as_file().metadata().unwrap().len();
    let size = document(&[wheel.path().to_str().unwrap()]);
    let device = size["device_file_size"].as_u64().unwrap();
    assert_eq!(size["file_size"], length);
    assert_eq!(size["host_file_size"], length - device);
    assert_eq!(sum(&size["categories"], "file_size"), device);
    // Only one fatbin's header is in no component.
    assert!((device - 24..=device).contains(&sum(&size["components"], "file_size")));
    assert_eq!(size["libraries"].as_array().unwrap().len(), 2);
}

#[test]
fn each_image_is_unpacked_once() {
    let images = rows(["sql", "select 1 from images", DEMO]).len();
    for format in ["table", "json"] {
        let told = cuxray(["size", DEMO, "--stats", "-f", format]).stderr;
        assert!(told.contains(&format!(" {images} images read")), "{told}");
    }
}

#[test]
fn filters_pick_functions_and_leave_the_totals() {
    let (all, some) = (document(&[DEMO]), document(&[DEMO, "-r", "ARRAY_ONLY"]));
    assert_eq!(some["total_kernels"], 1);
    assert_eq!(some["categories"], all["categories"]);
    assert_eq!(document(&[DEMO, "-k", "array_only"]), some);
    let one = document(&[DEMO, "-a", "sm_80"]);
    assert_eq!(
        one["architectures"],
        json!({"sm_80": all["architectures"]["sm_80"]})
    );
    assert_eq!(
        one["architectures"]["sm_80"]["file_size"],
        sum(&one["categories"], "file_size")
    );
}

#[test]
fn the_shown_sql_gives_the_same_rows() {
    let flags = ["-s", "stack", "-n", "3", "-a", "sm_90"];
    let sql = cuxray([&["size", DEMO, "--show-sql", "-f", "csv"], &flags[..]].concat()).ok();
    let listed = rows([&["size", DEMO], &flags[..]].concat());
    assert_eq!(listed[0]["stack"], 648);
    assert_eq!(rows(["sql", &sql, DEMO]), listed);
}

#[test]
fn a_gpu_loads_one_image_of_each_fatbin_whatever_arch_is_shown() {
    let loaded = |gpu| -> Value {
        let size = document(&["size/units.a", "-a", "sm_90", "-d", gpu]);
        let rows = size["loaded"].as_array().unwrap().iter();
        rows.map(|row| json!([row["status"], row["arch"], row["images"]]))
            .collect()
    };
    let expected = json!([
        ["native", "sm_86", 1],
        ["native", "sm_80", 1],
        ["unused", null, 4]
    ]);
    assert_eq!(loaded("sm_89"), expected);
    assert_eq!(
        loaded("12.0"),
        json!([["jit", "compute_80", 1], ["unused", null, 5]])
    );
}

#[test]
fn an_unknown_gpu_is_refused() {
    cuxray(["size", DEMO, "-d", "H1000"]).refused(&["H1000", "H100"]);
}
