//! `sql`, `run`, `queries` and `demo`: arguments, formats and where output goes.

use std::fs;
use std::io::{Read, Write};
use std::process::Stdio;

use serde_json::json;
use tempfile::TempDir;

use crate::support::{Done, command, cuxray, fixture, rows, zip_of};

const LIBRARY: &str = "containers/zstd.fatbin";
const KERNELS: &str = "select name, arch from kernels";

#[test]
fn every_format_gives_the_same_rows() {
    let shown = |format| cuxray(["sql", &format!("{KERNELS} limit 1"), LIBRARY, "-f", format]).ok();
    assert_eq!(
        shown("table"),
        "name     arch\n───────  ─────\nadd_one  sm_80\n"
    );
    assert_eq!(shown("csv"), "name,arch\nadd_one,sm_80\n");
    assert_eq!(
        shown("jsonl"),
        "{\"name\":\"add_one\",\"arch\":\"sm_80\"}\n"
    );
    assert_eq!(
        shown("json").parse::<serde_json::Value>().unwrap(),
        json!([{"name": "add_one", "arch": "sm_80"}])
    );
    assert!(shown("markdown").ends_with("| sm_80 |\n"));
}

#[test]
fn statements_parameters_and_attached_inputs_work_together() {
    let script = "create view n as select count(*) as n from Other.kernels; select n + $more as n, $s as s from n";
    let found = rows([
        "sql",
        script,
        "--attach",
        "Other=containers/demo.fatbin",
        "-p",
        "more=2",
        "-p",
        "s=it's",
    ]);
    assert_eq!(found, [json!({"n": 14, "s": "it's"})]);
    cuxray(["sql", "select $a"]).refused(&["--param a=VALUE"]);
}

#[test]
fn a_script_may_come_from_windows_or_standard_input() {
    let mut child = (command().args(["sql", "--file", "-", LIBRARY, "-f", "csv"]))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let script = "\u{feff}-- a; b\r\nSELECT count(*) AS n FROM kernels;\r\n";
    let utf16: Vec<_> = script.encode_utf16().flat_map(u16::to_le_bytes).collect();
    child.stdin.take().unwrap().write_all(&utf16).unwrap();
    assert_eq!(child.wait_with_output().unwrap().stdout, b"n\n2\n");
}

#[test]
fn wheels_are_read_in_place_with_the_archives_in_them() {
    let folder = TempDir::new().unwrap();
    let archive = fs::read(fixture("containers/static.a")).unwrap();
    fs::write(
        folder.path().join("k.whl"),
        zip_of(&[("k/lib.a", &archive), ("k/x.py", b"pass")]),
    )
    .unwrap();
    let done = Done::of(command().current_dir(&folder).args([
        "sql",
        "select path, kind, parent_id from files",
        "-f",
        "csv",
    ]));
    assert_eq!(
        done.ok(),
        "path,kind,parent_id\nk.whl,zip,\nk.whl!k/lib.a,archive,1\nk.whl!k/lib.a!plain.o,elf,2\nk.whl!k/x.py,other,1\n"
    );
}

#[test]
fn an_output_file_is_whole_or_untouched_and_never_a_binary() {
    let folder = TempDir::new().unwrap();
    let at = |name| folder.path().join(name).to_str().unwrap().to_owned();
    let (table, binary) = (at("out.csv"), at("k.fatbin"));
    fs::copy(fixture(LIBRARY), &binary).unwrap();
    cuxray(["sql", KERNELS, LIBRARY, "-o", &table]).ok();
    cuxray([
        "sql",
        "select 1; select 1 / (regs - regs) from kernels",
        LIBRARY,
        "-o",
        &table,
    ])
    .refused(&["zero"]);
    assert_eq!(
        fs::read_to_string(&table).unwrap(),
        "name,arch\nadd_one,sm_80\nadd_one,sm_90\n"
    );
    cuxray(["sql", KERNELS, &binary, "-o", &binary]).refused(&["will not write over"]);
    cuxray([
        "sql",
        &format!("copy kernels to '{binary}' stored as csv"),
        &binary,
    ])
    .refused(&["will not write over"]);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
}

#[test]
fn copy_writes_parquet_that_reads_back() {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("k.parquet").display().to_string();
    cuxray(["sql", &format!("copy ({KERNELS}) to '{file}'"), LIBRARY]).ok();
    let script = format!("create external table k stored as parquet location '{file}'; from k");
    assert_eq!(rows(["sql", &script]), rows(["sql", KERNELS, LIBRARY]));
}

#[test]
fn a_closed_pipe_ends_an_endless_query_in_silence() {
    let mut child = (command().args([
        "sql",
        "select * from generate_series(1, 1000000000000)",
        "-f",
        "csv",
    ]))
    .stdout(Stdio::piped())
    .stderr(Stdio::piped())
    .spawn()
    .unwrap();
    child
        .stdout
        .take()
        .unwrap()
        .read_exact(&mut [0; 5])
        .unwrap();
    let ended = child.wait_with_output().unwrap();
    assert_eq!((ended.status.code(), ended.stderr), (Some(0), Vec::new()));
}

#[test]
fn the_sql_that_is_shown_gives_the_rows_of_the_run() {
    let run = [
        "run",
        "spills",
        "containers/demo.fatbin",
        "-p",
        "top=2",
        "--arch",
        "sm_80",
        "--kernel",
        "^spills|'",
    ];
    let shown = cuxray([&run[..], &["--show-sql"]].concat()).ok();
    let found = rows(run);
    let names: Vec<_> = found
        .iter()
        .map(|row| (row["name"].as_str().unwrap(), row["arch"].as_str().unwrap()))
        .collect();
    assert_eq!(
        names,
        [("spills_doubles", "sm_80"), ("spills_floats", "sm_80")]
    );
    assert_eq!(rows(["sql", &shown, "containers/demo.fatbin"]), found);
}

#[test]
fn a_printed_stock_query_is_a_query_file() {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("mine.sql").display().to_string();
    cuxray(["queries", "spills", "-o", &file]).ok();
    assert_eq!(
        rows(["run", &file, "containers/demo.fatbin", "-p", "top=3"]).len(),
        3
    );
    cuxray(["run", &file, LIBRARY, "-p", "tpo=3"])
        .refused(&["mine.sql: no parameter `tpo`; the query takes top"]);
    cuxray(["run", "spils"]).refused(&["did you mean `spills`"]);
}

#[test]
fn the_parts_of_commands_are_listed_on_request() {
    let (few, all) = (cuxray(["queries"]).ok(), cuxray(["queries", "--all"]).ok());
    assert!(few.contains("fleet/trend") && !few.contains("diff/pairs"));
    assert!(all.contains("diff/pairs"));
}

#[test]
fn each_parameter_is_a_flag_with_help() {
    // Its one kernel has 48 registers.
    let input = "diff/a_loose.fatbin";
    assert_eq!(
        rows(["run", "register_cap", "--max-regs", "47", input]).len(),
        1
    );
    assert_eq!(
        rows(["run", "-k", "blend", "register_cap", input, "--max-regs=48"]).len(),
        0
    );
    let gate = |most| cuxray(["gate", input, "--stock", "register_cap", "--max-regs", most]).code;
    assert_eq!([gate("47"), gate("48")], [1, 0]);
    let help = cuxray(["run", "register_cap", "--help"]).ok();
    assert!(
        help.starts_with("No kernel uses more registers") && help.contains("--max-regs <BIGINT>"),
        "{help}"
    );
    assert!(
        help.contains("The highest count that passes [default: 128]"),
        "{help}"
    );
    cuxray(["run", "register_cap", "--max-reg", "1"]).refused(&["--max-regs"]);
    cuxray(["run", "register_cap", "--max-regs", "many"]).refused(&["not a bigint"]);
    cuxray(["run", "register_cpa", "--max-regs", "1"]).refused(&["did you mean `register_cap`"]);
}

#[test]
fn a_parameter_may_be_named_like_a_flag_of_the_program() {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("mine.sql").display().to_string();
    let header = "-- param: threads bigint\n-- param: format text = 'own'\n-- param: on boolean = false\n-- param: n double";
    fs::write(
        &file,
        format!("{header}\nselect $threads as t, $format as f, $on as o, $n as n"),
    )
    .unwrap();
    let found = rows([
        "run",
        &file,
        "--threads",
        "32,8",
        "--on",
        LIBRARY,
        "--n",
        "-1.5",
    ]);
    assert_eq!(found, [json!({"t": 256, "f": "own", "o": true, "n": -1.5})]);
}

#[test]
fn the_demo_needs_no_file() {
    let folder = TempDir::new().unwrap();
    let shown = Done::of(command().current_dir(&folder).arg("demo")).ok();
    assert!(
        shown.contains("spills_doubles    sm_90    32    648         2640"),
        "{shown}"
    );
}

#[test]
fn completions_cover_commands_and_their_flags() {
    let script = cuxray(["completions", "bash"]).ok();
    assert!(script.contains("tune-regs") && script.contains("--show-sql"));
}

#[test]
fn each_command_has_a_man_page() {
    let page = cuxray(["man"]).ok();
    assert!(page.contains(".TH cuxray 1") && page.contains(r"cuxray\-gate(1)"));
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path().join("man/man1");
    cuxray(["man", "--to", folder.to_str().unwrap()]).ok();
    let read = |name| std::fs::read_to_string(folder.join(name)).unwrap();
    assert_eq!(read("cuxray.1"), page);
    assert!(read("cuxray-gate.1").contains(r"\-\-baseline"));
    cuxray(["man", "--to", "names.tsv"]).refused(&["names.tsv: cannot write"]);
}

/// A main thread on Windows has 1 MiB; this is stricter.
#[cfg(unix)]
#[test]
fn a_small_stack_is_enough() {
    let mut shell = std::process::Command::new("/bin/sh");
    shell
        .args(["-c", r#"ulimit -s 256 && "$0" advise "$1""#])
        .arg(env!("CARGO_BIN_EXE_cuxray"))
        .arg(crate::support::fixture("page/new.cubin"));
    assert!(
        crate::support::Done::of(&mut shell)
            .ok()
            .contains("spill_in_loop")
    );
}
