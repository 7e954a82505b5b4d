use serde_json::json;

use super::Status::{Accepted, New, Worse};
use super::*;

/// Frozen: every release must read this file, and judge by it as below.
const VERSION_1: &str = include_str!("../../../fixtures/baseline/v1.json");

fn violation(rule: &str, row: Value) -> Violation {
    Violation::new(rule, row.as_object().unwrap())
}

fn regs(name: &str, value: i64) -> Violation {
    let row = json!({"path": "k.o", "arch": "sm_90", "name": name, "value": value});
    violation("regs<=32", row)
}

fn occupancy(value: f64) -> Violation {
    let row = json!({"arch": "sm_90", "name": "k", "value": value, "worse": "lower"});
    violation("occupancy>=50", row)
}

fn site(opcode: &str, pc: i64) -> Violation {
    let name = format!("cub::CUB_{pc}_SM_900::sort()");
    violation(
        "no_local",
        json!({"name": name, "opcode": opcode, "pc": pc, "line": pc}),
    )
}

fn size(path: &str, value: i64) -> Violation {
    violation("size_budget", json!({"path": path, "value": value}))
}

fn statuses(mut violations: Vec<Violation>) -> Vec<Status> {
    Baseline::parse(VERSION_1).unwrap().apply(&mut violations);
    violations.iter().map(|v| v.status).collect()
}

#[test]
fn writes_version_1_sorted_whatever_the_order_of_the_rows() {
    let mut baseline = Baseline::default();
    let (library, unknown) = (
        size("build/libk.so.1.2", 4096),
        violation("a", json!({"value": null})),
    );
    baseline.accept(&[library, regs("k", 64), site("STL", 16), unknown]);
    baseline.accept(&[occupancy(25.0), regs("k", 40), site("STL", 32)]);
    assert_eq!(baseline.to_json().unwrap(), VERSION_1);
}

#[test]
fn version_1_accepts_what_is_no_worse() {
    assert_eq!(statuses(vec![regs("k", 64), regs("k", 33)]), [Accepted; 2]);
    assert_eq!(statuses(vec![occupancy(37.5)]), [Accepted]);
    assert_eq!(
        statuses(vec![site("STL", 48), site("STL", 64)]),
        [Accepted; 2]
    );
    assert_eq!(statuses(vec![size("out/libk.so.1.3", 4000)]), [Accepted]);
}

#[test]
fn version_1_refuses_what_is_new_worse_or_more_frequent() {
    assert_eq!(statuses(vec![regs("j", 33), regs("k", 65)]), [New, Worse]);
    assert_eq!(
        statuses(vec![regs("k", 64), regs("k", 41)]),
        [Worse, Accepted]
    );
    assert_eq!(statuses(vec![occupancy(12.5)]), [Worse]);
    let sites = vec![
        site("LDL", 0),
        site("STL", 16),
        site("STL", 32),
        site("STL", 48),
    ];
    assert_eq!(statuses(sites), [New, Accepted, Accepted, Worse]);
    assert_eq!(
        statuses(vec![size("libj.so", 1), size("libk.so", 4097)]),
        [New, Worse]
    );
}

#[test]
fn counts_entries_that_are_no_longer_needed() {
    let baseline = Baseline::parse(VERSION_1).unwrap();
    assert_eq!(baseline.apply(&mut [regs("k", 40), occupancy(1.0)]), 4);
}

#[test]
fn other_files_are_refused() {
    for (text, expected) in [
        ("", "EOF"),
        ("[]", "not a baseline"),
        (r#"{"default": "regs<=1"}"#, "not a baseline"),
        (r#"{"cuxray_baseline": 2, "rules": {}}"#, "upgrade cuxray"),
        (
            r#"{"cuxray_baseline": 1, "accepted": [{"rule": "a", "atmost": {}}]}"#,
            "`atmost`",
        ),
    ] {
        let error = Baseline::parse(text).unwrap_err().to_string();
        assert!(error.contains(expected), "{text}: {error}");
    }
}
