//! Exports: equal answers, many writers, kills, and a format that stays readable.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde_json::json;
use walkdir::WalkDir;

use crate::support::{
    Scratch, assert_has, command, cuxray, document, fixture, read, rows, words, zip_of,
};

const SMALL: &str = "containers/zstd.fatbin";
const DEMO: &str = "containers/demo.fatbin";
const VERSION_1: &str = "export-v1";

struct Export {
    folder: Scratch,
}

impl Export {
    fn new() -> Self {
        let folder = Scratch::new();
        Self { folder }
    }

    fn path(&self) -> &str {
        self.folder.dir()
    }

    /// Exports, and gives the status of the first input.
    #[track_caller]
    fn add(&self, args: &[&str]) -> String {
        let done = rows([&["export", "--to", self.path()], args].concat());
        done[0]["status"].as_str().unwrap().to_owned()
    }

    fn count(&self, table: &str) -> i64 {
        let query = format!("select count(*) as n from {table}");
        rows(["sql", &query, self.path()])[0]["n"].as_i64().unwrap()
    }

    fn files_in(&self, table: &str) -> Vec<PathBuf> {
        files_under(&self.folder.path().join(table))
    }
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .flatten();
    entries
        .filter(|entry| entry.file_type().is_file())
        .map(|entry| entry.into_path())
        .collect()
}

#[test]
fn every_table_reads_as_it_does_from_the_binaries_ids_included() {
    let inputs = [
        "containers/linked.so",
        "containers/static.a",
        "flow/sm_90.cubin",
        "triton",
    ];
    let export = Export::new();
    export.add(&[&inputs[..], &["--tables", "all"]].concat());
    let mut script = String::new();
    for table in fs::read_dir(export.path()).unwrap() {
        script += &format!("select * from {};", table.unwrap().file_name().display());
    }
    let answer = |inputs: &[&str]| {
        let mut lines: Vec<_> = rows([&["sql", &script], inputs].concat())
            .iter()
            .map(|row| row.to_string())
            .collect();
        lines.sort();
        lines
    };
    let expected = answer(&inputs);
    assert!(script.contains("instructions") && expected.len() > 1000);
    assert!(answer(&[export.path()]) == expected);
}

#[test]
fn commands_and_flags_work_on_an_export() {
    let export = Export::new();
    export.add(&[DEMO]);
    for command in [
        &["loads", "--device", "sm_86,sm_120", "--all"][..],
        &["run", "spills", "--arch", "sm_90", "--kernel", "^spills"],
        &[
            "sql",
            "select name, threads, occupancy_pct, occupancy_limiter from kernels",
            "--threads",
            "96",
            "--smem-dynamic",
            "40000",
        ],
    ] {
        let on = |input| rows([command, &["--no-color", input]].concat());
        assert_eq!(on(export.path()), on(DEMO), "{command:?}");
    }
    for command in [&["ls"][..], &["report"], &["size"], &["gate", "regs<=32"]] {
        let on = |input| cuxray([&[command[0], input], &command[1..]].concat()).ok();
        assert_eq!(on(export.path()), on(DEMO), "{command:?}");
    }
    assert!(rows(["diff", export.path(), DEMO]).is_empty());
    assert_eq!(cuxray(["gate", export.path(), "bank_ways<1"]).code, 1);
    let both = rows([
        "sql",
        "select count(distinct function_id) as n from kernels",
        export.path(),
        SMALL,
    ]);
    assert_eq!(both, [json!({"n": 14})]);
}

#[test]
fn builds_are_ordered_as_numbers_and_must_be_labelled() {
    let export = Export::new();
    export.add(&[SMALL]);
    cuxray(["run", "fleet/trend", export.path()]).refused(&["no artifact has the label `build`"]);
    export.add(&["diff/a_loose.fatbin", "--label", "build=9"]);
    export.add(&["diff/a_tight.fatbin", "--label", "build=10"]);
    for (query, first) in [
        ("fleet/first_regression", "previous_build"),
        ("fleet/trend", "build"),
        ("fleet/growth", "first_build"),
    ] {
        assert_eq!(
            rows(["run", query, export.path()])[0][first],
            "9",
            "{query}"
        );
    }
}

#[test]
fn builds_are_ordered_as_versions() {
    // The order of PEP 440.
    let builds = words("1.9 1.10.dev2 1.10rc2 1.10rc10 1.10 1.10.post1 1.10.1 v1.11 10.0");
    let export = Export::new();
    for &build in &builds {
        let input = ["diff/a_tight.fatbin", "diff/a_loose.fatbin"][usize::from(build == "1.9")];
        export.add(&[input, "--label", &format!("build={build}")]);
    }
    let trend = rows(["run", "fleet/trend", export.path()]);
    assert_eq!(
        Vec::from_iter(trend.iter().map(|row| &row["build"])),
        builds
    );
    let first = &rows(["run", "fleet/first_regression", export.path()])[0];
    assert_eq!([&first["previous_build"], &first["build"]], builds[..2]);
    let growth = &rows(words(&format!(
        "run fleet/growth {} --param since=1.10.0.5",
        export.path()
    )))[0];
    assert_eq!(
        [&growth["first_build"], &growth["last_build"]],
        ["1.10.post1", "10.0"]
    );
}

#[test]
fn documents_are_those_of_the_binary() {
    for (input, commands) in [
        (DEMO, &["ls", "size"][..]),
        ("./containers/zstd.fatbin", &["ls"]),
        ("triton/cache", &["ls", "triton"]),
    ] {
        let export = Export::new();
        export.add(&[input]);
        for command in commands {
            let on = |input| document(&[command, input]);
            assert_eq!(on(export.path()), on(input), "{command} {input}");
        }
    }
}

#[test]
fn an_export_hides_no_binary_beside_it() {
    for exported in ["k.fatbin", ""] {
        let export = Export::new();
        let at = |name| export.folder.path().join(name);
        let gate = || cuxray(["gate", export.path(), "spill_bytes==0"]).code;
        fs::copy(fixture("triton/cache/A7F7MF/product.cubin"), at("k.fatbin")).unwrap();
        export.add(&[at(exported).to_str().unwrap()]);
        assert_eq!((gate(), export.count("kernels")), (0, 1));
        // This variant spills: see fixtures/triton/recorded.txt.
        fs::copy(fixture("triton/cache/2SJJGO/product.cubin"), at("k.fatbin")).unwrap();
        assert_eq!((gate(), export.count("kernels")), (1, 1));
        fs::remove_file(at("k.fatbin")).unwrap();
        assert_eq!((gate(), export.count("kernels")), (0, 1));
        export
            .folder
            .write("kernels/b.cubin", read("triton/cache/2SJJGO/product.cubin"));
        assert_eq!(gate(), 1);
    }
}

#[test]
fn a_gate_finds_the_targets_of_several_exports() {
    let exports = [DEMO, SMALL].map(|input| {
        let export = Export::new();
        export.add(&[input]);
        export
    });
    let [one, other] = exports.each_ref().map(Export::path);
    cuxray(["gate", one, other, "regs<=255", "--arch", "sm_90"]).ok();
    cuxray(["gate", one, "regs<=255", "--arch", "sm_90,sm_70"]).refused(&["--arch sm_70"]);
}

#[test]
fn what_needs_the_code_is_refused_for_another_launch() {
    let export = Export::new();
    export.add(&[SMALL, "--tables", "all"]);
    let sql = |query, flag| cuxray(["sql", query, export.path(), flag, "64", "-f", "csv"]);
    sql("from loop_schedule", "--threads").refused(&["`loop_schedule` needs the binary"]);
    let causes = sql(
        "select distinct per_request, unknown_cause from accesses",
        "--threads",
    );
    assert_eq!(causes.ok(), "per_request,unknown_cause\n,shape\n");
    let advice = cuxray(["advise", export.path(), "--threads", "64"]);
    assert!(advice.stderr.contains("for this block"), "{advice:?}");
    sql("from kernels", "--regs").refused(&["need the listing"]);
    let known = "select count(bank_ways) + (select count(cycles) from cfg_loops) as n from kernels";
    assert_eq!(sql(known, "--threads").ok(), "n\n0\n");
}

#[test]
fn an_export_of_some_targets_answers_for_those_and_never_for_the_whole() {
    let export = Export::new();
    export.add(&[DEMO, "--arch", "sm_90", "--label", "build=1"]);
    let run = |line: &str, input| cuxray(words(&line.replace("INPUT", input)));
    for line in [
        "sql 'from kernels; from images; from sections; from block_occupancy' INPUT --arch sm_90",
        "size INPUT --arch sm_90",
        "gate INPUT regs<=255 --arch sm_90",
        "sql 'from gpu_coverage order by device, status; from image_loads order by device, fatbin_id' INPUT",
    ] {
        let done = run(line, export.path());
        assert_eq!(
            (done.stderr.clone(), done.ok()),
            (String::new(), run(line, DEMO).ok()),
            "{line}"
        );
    }
    let listed = run(
        "sql 'select distinct sm from functions' INPUT -f csv",
        export.path(),
    );
    assert_has(&listed.stderr, "it was exported with --arch sm_90");
    assert_eq!(listed.ok(), "sm\n90\n");
    for line in [
        "gate INPUT regs<=255",
        "gate INPUT regs<=255 --arch sm_80,sm_90",
        "diff INPUT INPUT --fail-on-regression",
        "diff INPUT INPUT --size",
        "size INPUT",
        "size INPUT --arch sm_90 --device H100",
        "loads INPUT --device H100 --arch sm_90",
        "run fleet/trend INPUT",
    ] {
        run(line, export.path()).refused(&["it was exported with --arch sm_90"]);
    }
    assert_has(
        &run("sql 'from labels' INPUT -f csv", export.path()).ok(),
        "cuxray.arch,sm_90",
    );
    let version = b"cuxray.format_version\x18\x012";
    assert!(
        memchr::memmem::find(
            &fs::read(&export.files_in("artifacts")[0]).unwrap(),
            version
        )
        .is_some()
    );
}

#[test]
fn an_export_of_some_targets_never_replaces_or_doubles_the_whole() {
    let export = Export::new();
    let add = |flags: &str| {
        cuxray(words(&format!(
            "export {DEMO} --to {} {flags}",
            export.path()
        )))
    };
    add("--arch sm_70").refused(&["no image matches --arch sm_70"]);
    add("--arch sm_90").ok();
    add("--arch sm_80").refused(&["already has it with --arch sm_90"]);
    assert_eq!(export.add(&[DEMO]), "exported");
    assert_eq!(export.add(&[DEMO, "--arch", "sm_80"]), "unchanged");
    add("--arch sm_80 --tables instructions").refused(&["already has it"]);
    let line = |input| cuxray(["sql", "select count(*) from kernels", input]);
    assert_eq!(line(export.path()).stderr, "");
    assert_eq!(line(export.path()).ok(), line(DEMO).ok());
}

#[test]
fn findings_are_stored_for_other_engines() {
    let (export, input) = (Export::new(), "cubins/spills.sm_90a.cubin");
    export.add(&[input, "--tables", "findings"]);
    let query = |table: &str| {
        format!("select name, rule, score, evidence, pc from {table} order by 1, 2, 5")
    };
    let expected = rows(["sql", &query("findings"), input]);
    assert!(expected.iter().any(|row| row["rule"] == "spill_in_loop"));
    assert_eq!(
        rows([
            "sql",
            &query(&format!("'{}/findings/*.parquet'", export.path()))
        ]),
        expected
    );
    assert_eq!(
        rows(["sql", &query("findings"), export.path(), "--arch", "sm_90"]),
        expected
    );
}

#[test]
fn a_repeat_writes_nothing_and_another_name_or_label_is_another_artifact() {
    let export = Export::new();
    assert_eq!(export.add(&[SMALL, "--label", "build=1"]), "exported");
    let written = |export: &Export| {
        export
            .files_in("")
            .iter()
            .map(|file| file.metadata().unwrap().modified().unwrap())
            .collect::<Vec<_>>()
    };
    let before = written(&export);
    assert_eq!(export.add(&[SMALL, "--label", "build=1"]), "unchanged");
    assert_eq!(written(&export), before);
    export.add(&[SMALL, "--label", "build=2"]);
    export.add(&[&format!("./{SMALL}"), "--label", "build=1"]);
    assert_eq!(
        ["artifacts", "labels", "kernels"].map(|it| export.count(it)),
        [3, 3, 6]
    );
    // As another engine sees the files.
    let raw = format!(
        "create external table k stored as parquet location '{}/kernels/'; select count(distinct function_id) as n from k",
        export.path()
    );
    assert_eq!(rows(["sql", &raw]), [json!({"n": 6})]);
}

#[test]
fn a_table_that_was_not_exported_is_an_error_until_it_is() {
    let export = Export::new();
    export.add(&[SMALL, "--tables", "kernels"]);
    assert_eq!(export.count("kernels"), 2);
    for table in ["images", "instructions"] {
        cuxray(["sql", &format!("from {table}"), export.path()])
            .refused(&["was not exported", &format!("--tables {table}")]);
    }
    export.add(&[SMALL, "--tables", "instructions"]);
    assert_eq!((export.count("images"), export.count("artifacts")), (3, 1));
    assert!(export.count("instructions") > 0);
    cuxray(["export", SMALL, "--to", export.path(), "--tables", "kernel"])
        .refused(&["did you mean `kernels`"]);
}

#[test]
fn problems_travel_with_the_export_and_one_bad_input_stops_no_other() {
    let (export, scratch) = (Export::new(), Scratch::new());
    let wheel = scratch.write(
        "k.whl",
        zip_of(&[("bad.cubin", b""), ("k.so", &read(SMALL))]),
    );
    cuxray(words(&format!(
        "export absent.so {wheel} --to {}",
        export.path()
    )))
    .refused(&["absent.so: no such file"]);
    let done = cuxray(words(&format!(
        "sql 'select kind from problems' {} -f csv",
        export.path()
    )));
    assert_has(&done.stderr, "k.whl!bad.cubin: the file is empty");
    assert_eq!(done.ok(), "kind\nempty\n");
}

#[test]
fn four_writers_share_a_folder() {
    let export = Export::new();
    let start = |build: &str| {
        let args = [
            "export",
            SMALL,
            DEMO,
            "--to",
            export.path(),
            "--label",
            build,
        ];
        command().args(args).stdout(Stdio::null()).spawn().unwrap()
    };
    for mut writer in ["build=1", "build=1", "build=2", "build=2"].map(start) {
        assert!(writer.wait().unwrap().success());
    }
    assert_eq!(
        ["artifacts", "kernels", "problems"].map(|it| export.count(it)),
        [4, 28, 0]
    );
    assert_eq!(export.files_in("kernels").len(), 4);
}

#[test]
fn a_killed_export_is_not_read_and_a_rerun_mends_it() {
    let export = Export::new();
    export.add(&[SMALL]);
    let args = ["export", "cubins", "--to", export.path(), "--tables", "all"];
    let mut writer = command().args(args).stdout(Stdio::null()).spawn().unwrap();
    while export.files_in("attributes").len() < 2 {
        assert_eq!(writer.try_wait().unwrap(), None);
        std::thread::yield_now();
    }
    writer.kill().unwrap();
    writer.wait().unwrap();
    assert_eq!((export.count("artifacts"), export.count("kernels")), (1, 2));
    assert_eq!(export.add(&["cubins"]), "exported");
    assert_eq!(
        export.count("kernels"),
        2 + rows(["sql", "from kernels", "cubins"]).len() as i64
    );
    assert_eq!(export.files_in("attributes").len(), 2);
}

#[test]
fn an_artifact_cut_off_between_renames_or_damaged_later_is_never_read_as_whole() {
    let export = Export::new();
    export.add(&[SMALL, DEMO]);
    fs::remove_file(&export.files_in("artifacts")[0]).unwrap();
    assert_eq!(
        (export.count("artifacts"), export.count("problems")),
        (1, 1)
    );
    export.add(&[SMALL, DEMO]);
    fs::write(&export.files_in("kernels")[0], "PAR1").unwrap();
    cuxray(["sql", "from kernels", export.path()]).refused(&[".parquet: cannot be read"]);
    export.add(&[SMALL, DEMO]);
    assert_eq!((export.count("kernels"), export.count("problems")), (14, 0));
}

/// A limit on the size of files stands in for a full disk.
#[cfg(unix)]
#[test]
fn a_failed_write_leaves_nothing_behind() {
    let export = Export::new();
    export.add(&[SMALL]);
    let before = export.files_in("");
    let mut shell = std::process::Command::new("sh");
    shell.args([
        "-c",
        r#"trap '' XFSZ; ulimit -f 8; exec "$@""#,
        "sh",
        env!("CARGO_BIN_EXE_cuxray"),
    ]);
    shell
        .arg("export")
        .arg(fixture(DEMO))
        .args(["--to", export.path()]);
    crate::support::Done::of(&mut shell).refused(&["cannot write"]);
    assert_eq!(export.files_in(""), before);
}

#[test]
fn a_newer_format_is_refused_by_name() {
    let export = Export::new();
    export.add(&[SMALL]);
    let file = &export.files_in("kernels")[0];
    let mut bytes = fs::read(file).unwrap();
    let key = b"cuxray.format_version\x18\x01";
    let version = memchr::memmem::rfind(&bytes, key).unwrap() + key.len();
    bytes[version] = b'3';
    fs::write(file, bytes).unwrap();
    cuxray(["sql", "from kernels", export.path()]).refused(&[
        file.to_str().unwrap(),
        "format version 3",
        "upgrade",
    ]);
}

/// `fixtures/export-v1` must never be written again: it is what users have stored.
#[test]
fn version_1_opens_whole() {
    for table in fs::read_dir(fixture(VERSION_1)).unwrap() {
        let table = table.unwrap().file_name().display().to_string();
        let stored = format!(
            "create external table t stored as parquet location '{VERSION_1}/{table}/'; from t"
        );
        if table == "gpus" {
            // The program's own list stands in, and only grows.
            let lost = stored.replace("from t", "select name from t except select name from gpus");
            assert_eq!(rows(["sql", &lost]), [] as [serde_json::Value; 0]);
            continue;
        }
        assert_eq!(
            rows(["sql", &format!("from {table}"), VERSION_1]).len(),
            rows(["sql", &stored]).len(),
            "{table}"
        );
    }
    let query = "select regs, spill_store_bytes from kernels join labels using (artifact_id)
                 where name = 'spills_floats' and label_value = '2026-02'";
    assert_eq!(
        rows(["sql", query, VERSION_1]),
        [json!({"regs": 32, "spill_store_bytes": 368})]
    );
    assert!(cuxray(["report", VERSION_1]).ok().contains("spills_floats"));
    assert!(rows(["diff", VERSION_1, "cubins/spills.sm_90a.cubin"]).is_empty());
    // A diff compares stored hashes with fresh ones, so the way of hashing is part of the format.
    let hashes = "select name, code_hash, dataflow_hash from kernels order by name";
    assert_eq!(
        rows(["sql", hashes, VERSION_1]),
        rows(["sql", hashes, "cubins/spills.sm_90a.cubin"])
    );
}

#[test]
fn a_sort_larger_than_the_memory_limit_spills_to_disk() {
    let query = "explain analyze select value from generate_series(1, 1500000) order by value % 1000, value";
    let plan = cuxray(["sql", query, "--memory-limit", "16M", "-f", "csv"]).ok();
    assert!(
        plan.contains("spill_count=") && !plan.contains("spill_count=0"),
        "{plan}"
    );
}
