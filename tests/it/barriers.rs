//! `divergent_barrier`, on kernels whose names say whether some threads skip a barrier.

use std::collections::BTreeSet;

use crate::support::{Scratch, assert_has, cuxray, read, rows, words};

const BARRIERS: &str = "barriers/barriers.fatbin";
const LAUNCHED: &str = "barriers/launched.fatbin";
const FOUND: &str = "from findings where rule = 'divergent_barrier'";

/// The first column of each row.
fn texts(query: &str, input: &str, flags: &str) -> BTreeSet<String> {
    let found = rows([&["sql", query, input], &words(flags)[..]].concat());
    let first =
        |row: &serde_json::Value| Some(row.as_object()?.values().next()?.as_str()?.to_owned());
    found.iter().map(|row| first(row).unwrap()).collect()
}

fn of_kernel(column: &str, kernel: &str, flags: &str) -> String {
    let flags = format!("--kernel ^{kernel}$ --arch sm_90 {flags}");
    Vec::from_iter(texts(&format!("select {column} {FOUND}"), BARRIERS, &flags)).join("\n")
}

#[test]
fn every_bad_kernel_is_found_and_no_other() {
    let named = "select name || ' ' || arch";
    let bad = texts(
        &format!("{named} from kernels where name like 'bad%'"),
        BARRIERS,
        "",
    );
    let found = texts(&format!("{named} {FOUND}"), BARRIERS, "--threads 128");
    let wrong = Vec::from_iter(bad.symmetric_difference(&found));
    assert!(bad.len() > 70 && wrong.is_empty(), "{wrong:?}");
}

#[test]
fn a_block_of_unknown_size_is_taken_to_have_two_warps() {
    let found = texts(&format!("select name {FOUND}"), BARRIERS, "");
    assert!(
        found.iter().all(|name| name.starts_with("bad")),
        "{found:?}"
    );
    assert_eq!(of_kernel("confidence", "bad_predicated", ""), "high");
    assert_eq!(of_kernel("confidence", "bad_warps", ""), "medium");
    assert_has(
        &of_kernel("evidence", "bad_warps", ""),
        "In a block of more than 32 threads",
    );
}

#[test]
fn the_block_decides() {
    assert_eq!(of_kernel("name", "bad_warps", "--threads 32"), "");
    assert_has(
        &of_kernel("evidence", "fine_whole_block", "--threads 256"),
        "thread 128 skips, with 127 more",
    );
    assert_has(
        &of_kernel("evidence", "rows", "--threads 32,4"),
        "thread 32 skips, with 95 more",
    );
    assert_eq!(of_kernel("name", "rows", "--threads 128,1"), "");
}

#[test]
fn a_finding_points_at_the_barrier_and_names_threads() {
    let source = String::from_utf8(read("barriers/barriers.cu")).unwrap();
    let line = 1 + source
        .lines()
        .position(|it| it.contains("(bad_predicated)"))
        .unwrap();
    assert_eq!(
        of_kernel(
            "concat(line, ': ', evidence)",
            "bad_predicated",
            "--threads 128"
        ),
        format!(
            "{line}: Thread 1 waits at a barrier that thread 0 skips, with 63 more. It goes on to use memory without waiting"
        )
    );
    // 1000 = 7 * 128 + 104
    assert_has(
        &of_kernel("evidence", "bad_ragged_end", "--threads 128"),
        "thread 104 skips, with 23 more, by leaving the loop earlier",
    );
}

#[test]
fn what_could_not_be_judged_is_said() {
    let query = "select barrier_paths from unknowns where barrier_paths is not null";
    let unknown = |flags| Vec::from_iter(texts(query, BARRIERS, flags)).concat();
    assert_has(&unknown("--kernel ^rows$"), "--threads may settle it");
    assert_eq!(unknown("--kernel ^rows$ --threads 32,4"), "");
}

/// For each target, whether the kernel has a finding, is not checked or is cleared; and the evidence.
fn verdicts(kernel: &str, flags: &str) -> String {
    let query = format!(
        "select coalesce(evidence, case when barrier_paths is null then 'cleared' else 'not checked' end) \
        from unknowns left join (select function_id as id, evidence {FOUND}) on id = function_id"
    );
    let flags = format!("--kernel ^{kernel} --threads 256 {flags}");
    Vec::from_iter(texts(&query, LAUNCHED, &flags)).join("\n")
}

#[test]
fn a_barrier_that_run_time_values_decide_is_not_cleared() {
    assert_eq!(verdicts("open_", ""), "not checked");
    assert_eq!(verdicts("fine_", ""), "cleared");
    assert_eq!(verdicts("open_data", "--grid 4 --arg 1=4"), "not checked");
    // The bound cuts through block 3, which is not among those looked at.
    assert_eq!(verdicts("open_bound", "--grid 4096"), "not checked");
    let advice = format!(
        "advise {LAUNCHED} -k open_bound --arch sm_90 --threads 256 --grid 4096 --arg 1=4 --all"
    );
    assert!(!cuxray(words(&advice)).ok().contains("nothing to fix"));
}

#[test]
fn the_launch_decides() {
    // 1000 = 3 * 256 + 232
    for (kernel, flags, expected) in [
        (
            "open_bound",
            "--grid 4",
            "In block 3, thread 0 waits at a barrier that thread 232 skips, with 23 more",
        ),
        ("open_bound", "--grid 3", "cleared"),
        (
            "open_guard",
            "--grid 40 --arg 1=10000",
            "In block 39, thread 0 waits at a barrier that thread 16 skips",
        ),
        ("open_guard", "--grid 4 --arg 1=768", "cleared"),
        ("open_loop", "--arg 1=1000", " 232 "),
        ("open_loop", "--arg 1=1024", "cleared"),
        (
            "open_warps",
            "--arg 1=2",
            "Thread 0 waits at a barrier that thread 64 skips",
        ),
        ("open_warps", "--arg 1=8", "cleared"),
    ] {
        let found = verdicts(kernel, flags);
        let agrees = |line: &str| line.contains(expected);
        assert!(
            !found.is_empty() && found.lines().all(agrees),
            "{kernel} {flags}: {found}"
        );
    }
}

#[test]
fn no_side_is_blamed_for_a_copy_that_unrolling_made() {
    assert_has(
        &verdicts("unrolled", "--arch sm_90"),
        "Threads 0 and 232 do not pass the same barriers",
    );
}

#[test]
fn an_export_has_the_same_barriers_or_says_that_it_has_none() {
    let (folder, query) = (
        Scratch::new(),
        "select concat(name, arch, pc, sequel) from barrier_sites",
    );
    let [whole, part] = ["whole", "part"].map(|name| folder.at(name));
    cuxray(["export", BARRIERS, "--to", &whole]).ok();
    assert_eq!(texts(query, &whole, ""), texts(query, BARRIERS, ""));
    cuxray(["export", BARRIERS, "--to", &part, "--tables", "kernels"]).ok();
    cuxray(["sql", query, &part]).refused(&["`barrier_sites` was not exported"]);
    assert!(texts(query, "export-v1", "").is_empty());

    let unknown = "select distinct barrier_paths from unknowns where name = 'bad_warps'";
    let why = texts(unknown, &whole, "--threads 128");
    assert_has(why.first().unwrap(), "give the binary itself");
}
