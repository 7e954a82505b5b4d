//! Shapes of code that the compiled kernels do not have. R0 is the thread's index, and P0 holds in odd threads.

use super::*;
use crate::analysis::testing::with_listing;

const BAR: &str = "BAR.SYNC.DEFER_BLOCKING 0x0";

/// The barriers, in a block of 64. The text starts at 0x30.
fn judge(text: &str) -> Vec<Barrier> {
    let odd = "LOP3.LUT R2, R0, 0x1, RZ, 0xc0, !PT; ISETP.NE.AND P0, PT, R2, RZ, PT";
    let kernel = format!("S2R R0, SR_TID.X; {odd}; {text}; EXIT");
    with_listing(&kernel, |it| {
        barriers(it, Threads::Shape([64, 1, 1]), &Given::default()).unwrap()
    })
}

fn first(text: &str) -> Barrier {
    judge(text)[0]
}

fn sequel(text: &str) -> Option<Sequel> {
    first(text).skip.map(|it| it.sequel)
}

#[test]
fn a_skip_names_both_sides() {
    let skip = first(&format!("@P0 BRA 0x50; {BAR}; LDS R3, [R0.X4]"))
        .skip
        .unwrap();
    assert_eq!(
        (
            skip.branch,
            skip.waiting,
            skip.skipping,
            skip.skipping_count
        ),
        (3, 0, 1, 32)
    );
    assert_eq!(
        (skip.sequel, skip.sequel_at, skip.splits_warp),
        (Sequel::Access, Some(5), true)
    );
}

#[test]
fn what_the_skipping_threads_do_next_is_told_apart() {
    assert_eq!(sequel(&format!("@P0 EXIT; {BAR}; LDS R3, [R0.X4]")), None);
    assert_eq!(
        sequel(&format!("@P0 {BAR}; STG.E [R4.64], R0")),
        Some(Sequel::Exit)
    );
    assert_eq!(
        sequel(&format!("@P0 {BAR}; @P0 LDS R3, [R0.X4]")),
        Some(Sequel::Exit)
    );
    assert_eq!(
        sequel(&format!("@P0 {BAR}; {BAR}")),
        Some(Sequel::LaterBarrier)
    );
    assert_eq!(
        sequel(&format!("@P0 {BAR}; @!P0 {BAR}")),
        Some(Sequel::OwnBarrier)
    );
}

#[test]
fn a_barrier_with_a_count_is_not_judged() {
    let counted = first("@P0 BAR.SYNC.DEFER_BLOCKING 0x1, 0x20; LDS R3, [R0.X4]");
    assert_eq!(
        (counted.number, counted.has_count, counted.skip),
        (Some(1), true, None)
    );
    assert_eq!(counted.unknown_cause, None);
}

#[test]
fn a_barrier_that_no_thread_runs_is_not_skipped() {
    let never = "ISETP.GT.AND P1, PT, R0, 0x40, PT";
    assert_eq!(
        sequel(&format!("{never}; @P1 {BAR}; LDS R3, [R0.X4]")),
        None
    );
}

#[test]
fn of_many_barriers_only_the_one_behind_a_run_time_branch_is_undecided() {
    let beyond = "ISETP.GE.AND P1, PT, R0, c[0x0][0x160], PT";
    let many = |count| format!("{BAR}; ").repeat(count);
    for before in [0, 63, 64, 130] {
        let (early, late, past_one) = (many(before), many(70), 16 * (before + 6));
        let all = judge(&format!(
            "{beyond}; {early} @P1 BRA {past_one:#x}; {BAR}; {late} LDS R3, [R0.X4]"
        ));
        let undecided = (0..all.len()).filter(|&it| all[it].unknown_cause == Some(RUN_TIME));
        assert_eq!(Vec::from_iter(undecided), [before]);
    }
}
