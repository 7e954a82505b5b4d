//! What a fix is worth: against an H100's times in fixtures/timing, and as `advise` tells it.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::{Scratch, assert_has, cuxray, read, rows, words};

const TRANSPOSE: &str = "--grid 128,128 --threads 32,8 --arg 2=4096 -d H100";
const CONFLICTED: &str = "timing/transpose.pad0.cubin";
const PADDED: &str = "timing/transpose.pad1.cubin";

/// A kernel of `flaws.cu`.
struct Pair {
    kernel: String,
    /// The flawed cubin and its launch.
    flags: String,
    speedup: f64,
}

fn pairs() -> Vec<Pair> {
    let text = String::from_utf8(read("timing/measured/flaws.H100.csv")).unwrap();
    let lines = Vec::from_iter(text.lines().skip(1).map(|it| Vec::from_iter(it.split(','))));
    let pair = |both: &[Vec<&str>]| {
        let [kernel, cubin, grid, block, smem, args, time] = both[0][..7] else {
            unreachable!()
        };
        let (args, fixed) = (args.replace(' ', ","), both[1][6].parse::<f64>().unwrap());
        Pair {
            kernel: kernel.into(),
            flags: format!(
                "timing/measured/{cubin} -k ^{kernel}$ -d H100 --grid {grid} --threads {block} --smem-dynamic {smem} --arg {args}"
            ),
            speedup: time.parse::<f64>().unwrap() / fixed,
        }
    };
    lines.chunks(2).map(pair).collect()
}

fn flags_of(kernel: &str) -> String {
    let pair = pairs().into_iter().find(|it| it.kernel == kernel);
    pair.unwrap().flags
}

fn all(line: &str) -> Vec<Value> {
    rows(words(line))
}

#[test]
fn speedups_are_within_a_quarter_of_the_measured_ones() {
    let mut kinds = BTreeSet::new();
    // These spill nearly all that they hold; the manual gives their errors.
    let is_excepted = |it: &Pair| ["spill_state", "spill_tiles"].contains(&&*it.kernel);
    for pair in pairs().iter().filter(|it| !is_excepted(it)) {
        let bottleneck = match pair.kernel.split('_').next().unwrap() {
            "bank" => "bank conflicts",
            "load" => "uncoalesced loads",
            "store" => "uncoalesced stores",
            "spill" => "register spills",
            "fp64" => "FP64 arithmetic",
            _ => "occupancy",
        };
        let fixes = all(&format!(
            "sql 'select bottleneck, speedup from fixes' {}",
            pair.flags
        ));
        let own = fixes.iter().filter(|it| it["bottleneck"] == bottleneck);
        let best = own.filter_map(|it| it["speedup"].as_f64()).reduce(f64::max);
        let ratio = best.expect(&pair.kernel) / pair.speedup;
        assert!((0.75..=1.25).contains(&ratio), "{}: {ratio}", pair.kernel);
        kinds.insert(bottleneck);
    }
    assert_eq!(kinds.len(), 6);
}

#[test]
fn a_finding_has_a_speedup_only_with_a_launch() {
    let query = "sql 'select speedup, time_us, saved_us, score, is_masked from findings'";
    let [found] = all(&format!("{query} {CONFLICTED} {TRANSPOSE}"))
        .try_into()
        .unwrap();
    let [speedup, time, saved, score] =
        ["speedup", "time_us", "saved_us", "score"].map(|it| found[it].as_f64().unwrap());
    // An H100 took 105.9 microseconds, and about 60 with any padded tile.
    assert!((1.4..2.2).contains(&speedup), "{found}");
    assert!((time / (time - saved) - speedup).abs() < 0.01, "{found}");
    assert!((100.0 * saved / time - score).abs() < 0.1, "{found}");
    assert_eq!(found["is_masked"], false);
    let [unpriced] = all(&format!("{query} {CONFLICTED} --threads 32,8"))
        .try_into()
        .unwrap();
    assert!(unpriced["speedup"].is_null() && unpriced["score"].is_number());
    let folder = Scratch::new();
    let gate = folder.write("gate.sql", "select * from findings where speedup > 1.2");
    let code = |flags| cuxray(words(&format!("gate --sql {gate} {flags}"))).code;
    assert_eq!(code(format!("{CONFLICTED} {TRANSPOSE}")), 1);
    assert_eq!(code(format!("{CONFLICTED} --threads 32,8")), 2);
}

#[test]
fn advice_that_saves_nothing_is_dropped_and_the_bound_is_told() {
    // Both are bound by DRAM, and their fixes gained at most 2% on the H100.
    for (kernel, rule) in [
        ("bank_pairs", "bank_conflict"),
        ("fp64_scale", "stray_fp64"),
    ] {
        let flags = flags_of(kernel);
        let blind = flags.split(" --grid").next().unwrap();
        assert_has(
            &cuxray(words(&format!("advise {blind} --threads 256"))).ok(),
            rule,
        );
        let told = cuxray(words(&format!("advise {flags}"))).ok();
        assert!(!told.contains(rule), "{told}");
        assert_has(&told, "has nothing to fix");
        assert_has(&told, "of its bound, which is dram");
    }
    let both = cuxray(words(&format!("advise {CONFLICTED} {PADDED} {TRANSPOSE}"))).ok();
    assert_has(&both, "a speed-up of 1.");
    assert_eq!(both.matches("has nothing to fix").count(), 1);
}

#[test]
fn kernels_go_by_the_time_that_they_could_save() {
    let launch = "--grid 4224 --threads 256 --arg 2=400 -d H100";
    let line =
        format!("advise timing/measured/flaws/FIXED=0.cubin -k ^(fp64_[ls][op]|bank_hi) {launch}");
    let mut saved = Vec::<(Value, f64)>::new();
    for row in all(&line) {
        let share = row["score"].as_f64().unwrap() * row["time_us"].as_f64().unwrap();
        match saved.last_mut().filter(|it| it.0 == row["name"]) {
            Some(last) => last.1 += share,
            None => saved.push((row["name"].clone(), share)),
        }
    }
    assert_eq!(saved.len(), 3);
    assert!(saved.is_sorted_by(|a, b| a.1 >= b.1), "{saved:?}");
}

#[test]
fn a_kernel_with_no_time_is_told_why_it_has_no_speedup() {
    let told = cuxray(words(&format!(
        "advise {CONFLICTED} --grid 128,128 --threads 32,8"
    )));
    assert_has(&told.stderr, "no speed-ups for transpose");
    assert_has(&told.ok(), "bank_conflict");
}
