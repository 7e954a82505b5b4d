//! Predictions against what a GPU did. `fixtures/hardware/README.md` says how it was measured.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::support::{assert_has, cuxray, fixture, rows};

const ACCESSES: &str = "hardware/accesses.fatbin";
const LOOPS: &str = "hardware/loops.fatbin";

fn measured(file: &str) -> Vec<Vec<String>> {
    let text = std::fs::read_to_string(fixture(file)).unwrap();
    text.lines()
        .skip(1)
        .map(|line| line.split(',').map(str::to_owned).collect())
        .collect()
}

/// `name_32x8` ran with that shape, and all others with 256 threads.
fn shape(kernel: &str) -> &str {
    let last = kernel.rsplit('_').next().unwrap();
    let is_shape = last
        .split_once('x')
        .is_some_and(|(x, _)| x.parse::<u32>().is_ok());
    if is_shape { last } else { "256" }
}

fn text<'a>(row: &'a Value, column: &str) -> &'a str {
    row[column].as_str().unwrap()
}

#[test]
fn accesses_cost_what_the_profiler_counted_or_say_why_not() {
    let counted = measured("hardware/accesses.csv");
    let mut predicted = BTreeMap::new();
    for threads in counted
        .iter()
        .map(|row| shape(&row[0]))
        .collect::<BTreeSet<_>>()
    {
        let query = "select name, pc, space, per_request, unknown_cause from accesses";
        let all = rows(["sql", query, ACCESSES, "--threads", threads]).into_iter();
        let key = |row: &Value| {
            vec![
                text(row, "name").to_owned(),
                row["pc"].to_string(),
                text(row, "space").to_owned(),
            ]
        };
        predicted.extend(
            all.filter(|row| shape(text(row, "name")) == threads)
                .map(|row| (key(&row), row)),
        );
    }
    let mut unknown = Vec::new();
    for row in &counted {
        let (ours, [requests, count]) = (
            &predicted[&row[..3]],
            [3, 4].map(|at| row[at].parse::<f64>().unwrap()),
        );
        match ours["per_request"].as_f64() {
            Some(cost) => assert!((cost - count / requests).abs() < 1e-9, "{row:?}: {cost}"),
            None => unknown.push((row[0].as_str(), text(ours, "unknown_cause"))),
        }
    }
    unknown.dedup();
    let expected = [
        ("bounded", "choice"),
        ("gather", "data"),
        ("induction_by_lane", "induction"),
        ("induction_wrapped", "arithmetic"),
        ("modulo_size", "stride"),
        ("search", "data"),
        ("stride", "stride"),
        ("tensor_gemm_padded_128x1", "unmodelled"),
        ("wide_ring", "arithmetic"),
    ];
    assert_eq!(unknown, expected);
}

#[test]
fn loops_take_the_cycles_that_were_timed() {
    let predicted = rows([
        "sql",
        "select name, cycles from cfg_loops  order by name, instrs",
        LOOPS,
    ]);
    let predicted: BTreeMap<_, _> = predicted
        .iter()
        .map(|row| (text(row, "name"), row["cycles"].as_f64().unwrap()))
        .collect();
    let timed = measured("hardware/loops.csv");
    let errors = timed.iter().map(|row| {
        (
            &row[0],
            predicted[row[0].as_str()] / row[1].parse::<f64>().unwrap() - 1.0,
        )
    });
    let wrong: Vec<_> = errors.filter(|(_, error)| error.abs() > 0.1).collect();
    assert!(timed.len() > 150 && wrong.is_empty(), "{wrong:?}");
}

#[test]
fn solve_proposes_the_padding_that_was_measured_to_work() {
    let fixes = |kernel, threads| {
        let found = rows(["solve", ACCESSES, "--kernel", kernel, "--threads", threads]);
        found
            .iter()
            .map(|row| format!("{}: {}", text(row, "fix"), text(row, "proof")))
            .collect::<Vec<_>>()
    };
    let transposed = [
        "if its rows have 32 elements, make that 33; else move element i to i + i / 32, in an array of 1056: no conflict in 8 accesses",
    ];
    assert_eq!(fixes("^transpose_32x8", "32,8"), transposed);
    assert_eq!(fixes("^transpose_padded", "32,8"), [""; 0]);
    let tensor = fixes("^tensor_gemm_128", "128");
    assert_has(&tensor[0], "make that 72");
    assert_has(&tensor[0], ": no conflict");
}

#[test]
fn solve_says_what_it_could_not_check() {
    let said = cuxray(["solve", ACCESSES, "--kernel", "^transpose_32x8"]).ok();
    assert!(
        said.contains("could not be checked") && said.contains("shape"),
        "{said}"
    );
}

#[test]
fn solve_and_sched_refuse_to_look_at_nothing() {
    for command in ["solve", "sched"] {
        cuxray([command, ACCESSES, "--kernel", "nosuch"]).refused(&["no function matches"]);
        cuxray([command, "tune/pressure.ptx"]).refused(&["machine code"]);
    }
}

#[test]
fn sched_names_the_critical_path() {
    let found = rows(["sched", LOOPS, "--kernel", "^lds_chain"]);
    assert!(
        text(&found[0], "critical_path").starts_with("184 in 8 LDS, "),
        "{found:?}"
    );
    assert_eq!(text(&found[0], "latencies"), "measured");
}
