//! `cuxray gate`. `fixtures/diff/build` says what each fixture is.

use std::fs;

use serde_json::{Value, json};

use crate::diff::folder;
use crate::support::{Done, Scratch, assert_current, assert_has, cuxray, read, words};

const LOOSE: &str = "diff/a_loose.fatbin";
const TIGHT: &str = "diff/a_tight.fatbin";
const EDITS: &str = "diff/edits_new.fatbin";

fn gate(args: &[&str]) -> Done {
    cuxray([&["gate"], args].concat())
}

#[track_caller]
fn document(args: &[&str], code: i32) -> Value {
    let done = gate(&[args, &["--json"]].concat());
    assert_eq!(done.code, code, "{done:?}");
    serde_json::from_str(&done.stdout).unwrap()
}

/// One field of each violation of a gate that fails.
#[track_caller]
fn violations(args: &[&str], field: &str) -> Vec<Value> {
    let document = document(args, 1);
    let violations = document["violations"].as_array().unwrap().iter();
    violations
        .map(|violation| violation[field].clone())
        .collect()
}

#[test]
fn every_operator_is_exact_at_its_limit() {
    let holding = "regs<=32, regs>=32, regs==32, regs<33, regs>31.5, regs!=31, uses_setmaxnreg==0";
    assert_eq!(
        gate(&[TIGHT, holding]).ok(),
        "Passed: checked 1 kernel against 7 rules; 0 violations.\n"
    );
    let broken = [
        "regs<=31", "regs>=33", "regs==31", "regs<32", "regs>32", "regs!=32",
    ];
    assert_eq!(violations(&[TIGHT, &broken.join(",")], "clause"), broken);
}

#[test]
fn a_violation_has_its_value_and_line() {
    let found = &document(&[LOOSE, TIGHT, "spill_bytes==0"], 1);
    assert_eq!(
        [&found["passed"], &found["checked"]],
        [&json!(false), &json!(2)]
    );
    let violation = &found["violations"][0];
    assert_eq!(
        [&violation["unit"], &violation["value"]],
        [&json!(TIGHT), &json!(180 + 204)]
    );
    assert!(
        (8..=10).contains(&violation["line"].as_i64().unwrap()),
        "the loop: {violation}"
    );
}

#[test]
fn occupancy_follows_the_launch() {
    let value = |args: &[&str]| violations(&[&[LOOSE], args].concat(), "value");
    assert_eq!(value(&["occupancy(threads=256)>=75"]), [62.5]);
    assert_eq!(value(&["occupancy>=75", "--threads", "32,8"]), [62.5]);
    // Two blocks of 100 KB fit into 228 KiB, and one into 132 KiB.
    assert_eq!(
        value(&["occupancy(threads=256,smem_dynamic=100000)>=75"]),
        [25.0]
    );
    assert_eq!(
        value(&[
            "occupancy(threads=256)>=75",
            "--smem-dynamic=100000",
            "--carveout=132"
        ]),
        [12.5]
    );
    gate(&[LOOSE, "occupancy>=1"]).refused(&["unknown", "--threads", "--allow-unknown"]);
    gate(&[LOOSE, "occupancy>=1", "--allow-unknown"]).ok();
}

#[test]
fn the_first_matching_rule_of_a_budget_wins() {
    let scratch = Scratch::new();
    let budget = |value: Value| scratch.write("budget.json", value.to_string());
    let rules = json!([{"match": "^_Z.*same_static", "gate": "regs<=255"}, {"match": "same_", "gate": "regs<=1"}]);
    let file = budget(json!({"kernels": rules}));
    let found = document(&[EDITS, "--budget", &file], 1);
    assert_eq!(
        (
            found["violations"].as_array().unwrap().len(),
            &found["checked"]
        ),
        (2, &json!(3))
    );

    let file = budget(json!({"default": "occupancy>100", "threads": 256, "kernels": rules}));
    assert_eq!(
        violations(&[EDITS, "--budget", &file], "clause").len(),
        2 + 4
    );

    for dead in ["it's gone", "same_static"] {
        let file = budget(
            json!({"kernels": [{"match": "same_", "gate": "regs<=255"}, {"match": dead, "gate": "regs<=1"}]}),
        );
        gate(&[EDITS, "--budget", &file]).refused(&[dead, "--allow-empty"]);
    }
    let file = budget(json!({"default": "regs<=255", "threads": "many"}));
    gate(&[EDITS, "--budget", &file]).refused(&["budget.json", "threads"]);
}

#[test]
fn each_kernel_of_a_budget_has_its_own_limit() {
    // They have 10, 78 and 80 registers, and only the last spills.
    let rules = json!([
        {"match": "gemm<4>", "gate": "regs<=77, regs<=78, regs==79"},
        {"match": "gemm", "gate": "regs==79, regs<=80, spill_bytes<=535"},
    ]);
    let budget = json!({"default": "regs<=9, spill_bytes<=0", "kernels": rules});
    let scratch = Scratch::new();
    let args = [
        "page/new.cubin",
        "--budget",
        &scratch.write("budget.json", budget.to_string()),
    ];
    assert_eq!(
        violations(&args, "clause"),
        [
            "regs<=9",
            "regs<=77",
            "regs==79",
            "regs==79",
            "spill_bytes<=535"
        ]
    );
    assert_eq!(violations(&args, "value"), [10, 78, 80, 78, 536]);
}

#[test]
fn every_statement_of_every_file_counts() {
    let scratch = Scratch::new();
    gate(&[TIGHT, "--sql", &scratch.at("")]).refused(&["no .sql file"]);
    scratch.write(
        "two.sql",
        "\u{feff}select name, regs from kernels;\r\nselect 1 where false;",
    );
    scratch.write("CAP.SQL", "select name from kernels where regs > $cap");
    let args = [TIGHT, "--sql", &scratch.at(""), "--param", "cap=31"];
    assert_eq!(violations(&args, "clause"), ["CAP", "two"]);
    assert_eq!(violations(&args, "reason")[1], "regs = 32");
    gate(&[&args[..], &["--param", "cpa=1"]].concat()).refused(&["cpa"]);
    gate(&[TIGHT, "--sql", &scratch.write("none.sql", "-- to do")]).refused(&["no SQL statement"]);
}

#[test]
fn a_gate_changes_nothing() {
    let scratch = Scratch::new();
    let copy = format!("copy kernels to '{}'", scratch.at("out.csv"));
    for sql in [
        &copy,
        "drop table gate_kernels",
        "set cuxray.kernel = 'none'",
    ] {
        gate(&[TIGHT, "--sql", &scratch.write("g.sql", sql)]).refused(&["read-only"]);
    }
    assert!(!scratch.path().join("out.csv").exists());
    let rule = scratch.write("g.sql", "select 1 where false");
    gate(&[TIGHT, "--sql", &rule, "--sarif", &rule]).refused(&["will not write over"]);
}

#[test]
fn a_query_cannot_pass_over_an_unknown_value() {
    let scratch = Scratch::new();
    let run = |sql: &str| gate(&[LOOSE, "--sql", &scratch.write("g.sql", sql)]);
    for sql in [
        "select name from kernels where occupancy_pct < 25",
        "select k.name from kernels k join images using (image_id) where k.regs > 1 and k.occupancy_pct < 25",
        "select 1 from images where image_id in (select image_id from kernels where occupancy_pct < 25)",
        "select name from (select name, occupancy_pct as o from kernels) where o < 25",
        "with k as (select round(occupancy_pct / 100, 1) as share from kernels) select 1 from k where share < 0.25",
        "select 1 from (select regs as n from kernels union all select occupancy_pct from kernels) where n < 0",
        "select arch from kernels group by arch having min(occupancy_pct) < 25",
        "select arch from kernels group by arch having count(*) filter (where occupancy_pct < 25) > 0",
        "with loads as (select * from kernels where occupancy_pct < 25) select name from loads",
        "select name from (select * from kernels where occupancy_pct < 25) kernels",
        "select k.name from kernels k join archs a on a.arch = k.arch and k.occupancy_pct < 25",
        "select a.arch from archs a left join kernels k on k.occupancy_pct < a.sm where k.regs > 0",
        // The aggregate is known, since the first row is.
        "select 1 from (select min(n) as least from (select 50 as n union all select occupancy_pct from kernels)) where least < 25",
        "select 1 from images where (select min(occupancy_pct) from kernels) < 25",
        "select 1 from (select min(occupancy_pct) over () as least from kernels) where least < 25",
    ] {
        run(sql).refused(&["--threads", "--allow-unknown"]);
    }
    run("select name from kernels where occupancy_pct is not null and occupancy_pct < 25").ok();
    run("select 1 from (select coalesce(occupancy_pct, 100) as o from kernels) where o < 25").ok();
    run("select arch from kernels group by arch having min(coalesce(occupancy_pct, 100)) < 25")
        .ok();
    run(
        "select arch from kernels group by arch having count(occupancy_pct) > 5 or sum(regs) > 999",
    )
    .ok();
    run("select arch, min(occupancy_pct) from kernels group by arch having count(*) > 5").ok();
    run("select 1 from kernels k join archs a on a.arch = k.arch and k.regs > a.sm").ok();
    run("select name from kernels where regs > 200 and occupancy_pct < 25").ok();
    run("select 1 from images i where exists (select 1 from kernels k where k.image_id = i.image_id and regs > 99)").ok();
}

#[test]
fn nothing_passes_by_accident() {
    gate(&[TIGHT]).refused(&["what must hold"]);
    gate(&[TIGHT, LOOSE]).refused(&["what must hold"]);
    gate(&[TIGHT, " "]).refused(&["empty"]);
    gate(&[TIGHT, "spil_bytes==0"]).refused(&["spill_bytes"]);
    gate(&[TIGHT, "--stock", "spills"]).refused(&["not a gate"]);
    gate(&[TIGHT, "regs<=1", "--arch", "sm_80"])
        .refused(&["no kernel matches --arch sm_80", "--allow-empty"]);
    gate(&[TIGHT, "regs<=1", "--kernel", "nosuch", "--allow-empty"]).ok();

    let (mixed, path) = folder(&[("k.so", &["a_loose", "only_ptx"])]);
    gate(&[&path, "regs<=255"]).refused(&["only compute_90", "--allow-unknown"]);
    gate(&[&path, "--stock", "size_budget", "--param", "max_mib=1"]).ok();

    // Another file's machine code says nothing of a kernel that has the same name.
    let namesakes = [
        "diff/only_ptx.fatbin",
        "diff/references_sm_80_old.cubin",
        "regs<=255",
    ];
    gate(&namesakes).refused(&["only compute_90"]);

    mixed.write("cut.so", &read(TIGHT)[..999]);
    let args = [&path, "regs<=255", "--allow-unknown"];
    gate(&args).refused(&["cut.so", "--allow-unreadable"]);
    assert_eq!(document(&args, 2)["passed"], false);
    gate(&[&args[..], &["--allow-unreadable"]].concat()).ok();
}

#[test]
fn each_stock_gate_passes_and_fails() {
    let copies = folder(&[("k.so", &["a_loose", "a_loose"])]);
    let namesakes = folder(&[("k.so", &["a_loose", "b_tight"])]);
    let cases: [(&str, &[&str], &str, &str); 8] = [
        ("no_spills_in_loops", &[], LOOSE, TIGHT),
        ("register_cap", &["-p", "max_regs=32"], TIGHT, LOOSE),
        (
            "occupancy_floor",
            &["-p", "min_occupancy=75", "--threads", "256"],
            TIGHT,
            LOOSE,
        ),
        ("size_budget", &["-p", "max_mib=0.01"], LOOSE, TIGHT),
        (
            "loads_on",
            &["-p", "device=A100,H100"],
            "diff/edits_old.fatbin",
            EDITS,
        ),
        ("no_stubs", &[], EDITS, "loads/guards.fatbin"),
        ("no_fp64", &[], LOOSE, EDITS),
        ("no_duplicates", &[], &namesakes.1, &copies.1),
    ];
    for (name, flags, passing, failing) in cases {
        let code = |input| gate(&[&[input, "--stock", name], flags].concat()).code;
        assert_eq!([code(passing), code(failing)], [0, 1], "{name}");
    }
    assert_eq!(
        violations(&[EDITS, "--stock", "no_fp64"], "kernel"),
        ["widened"]
    );
}

#[test]
fn a_baseline_lets_only_old_violations_pass() {
    let scratch = Scratch::new();
    let file = scratch.at("accepted.json");
    let run = |args: &[&str]| gate(&[args, &["regs<=8", "--baseline", &file]].concat());
    run(&[TIGHT]).refused(&["no such baseline", "--update-baseline"]);
    run(&[TIGHT, "--update-baseline"]).ok();
    let entry = r#"{"rule":"regs<=8","kernel":"(anonymous namespace)::blend(float const*, float*, int)","arch":"sm_90","at_most":{"value":32}}"#;
    let written = scratch.read("accepted.json");
    assert!(written.contains(entry), "{written}");

    assert!(run(&["diff/b_tight.fatbin"]).ok().contains("1 accepted"));
    assert_eq!(
        violations(&[LOOSE, "regs<=8", "--baseline", &file], "status"),
        ["worse"]
    );
    assert_eq!(
        run(&[TIGHT, "diff/b_tight.fatbin"]).code,
        1,
        "one entry excuses one copy"
    );
    assert_eq!(run(&[TIGHT, EDITS]).code, 1);

    run(&[TIGHT, "--update-baseline", "-k", "nosuch"]).refused(&["--allow-empty"]);
    assert_eq!(scratch.read("accepted.json"), written);
    run(&[TIGHT, EDITS, "--update-baseline", "-k", "same_"]).ok();
    assert!(
        scratch.read("accepted.json").contains(entry),
        "what a filter hides is kept"
    );
    assert_has(
        &run(&[EDITS, "-a", "sm_90", "--update-baseline"]).ok(),
        "Wrote",
    );
    assert!(run(&[EDITS]).ok().contains("1 that no longer occur"));
    run(&[EDITS, "--update-baseline"]).ok();
    assert!(!scratch.read("accepted.json").contains(entry));

    scratch.write("accepted.json", "{\"default\": \"regs<=1\"}");
    run(&[TIGHT, "--update-baseline"]).refused(&["not a baseline"]);
}

#[test]
fn one_run_writes_every_format() {
    let scratch = Scratch::new();
    let [sarif, junit, markdown] = ["s.sarif", "j.xml", "m.md"].map(|name| scratch.at(name));
    let files = format!("--sarif {sarif} --junit {junit} --markdown {markdown}");
    let rules = "'spill_bytes==0, regs<=32, stack<100' --source-root /tmp/fixtures/diff";
    let done = gate(&words(&format!("{TIGHT} {rules} {files}")));
    assert_eq!(done.code, 1);
    assert_current(
        "tests/snapshots/gate_formats.txt",
        &[done.stdout, scratch.read("m.md"), scratch.read("j.xml")].join("\n"),
    );
    let log: Value = serde_json::from_str(&scratch.read("s.sarif")).unwrap();
    let uri = |at: usize| {
        &log["runs"][0]["results"][at]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
    };
    assert_eq!([uri(0), uri(1)], ["new/a.cu", TIGHT]);
}

#[test]
fn each_folder_and_architecture_must_have_something_to_check() {
    let empty = Scratch::new();
    gate(&[TIGHT, &empty.at(""), "regs<=255"]).refused(&["no CUDA code", "--allow-empty"]);
    gate(&["./diff/", "./loads", "regs<=255", "--allow-unknown"]).ok();
    gate(&[TIGHT, "regs<=255", "--arch", "sm_90,sm_80"]).refused(&["--arch sm_80"]);
}

#[test]
fn an_access_that_cannot_be_analysed_passes_no_gate_on_its_space() {
    // It stores at an index that it has loaded, and uses no shared memory.
    let run = |clause| {
        gate(&words(&format!(
            "advise/patterns.fatbin '{clause}' -k ^scatter$ --threads 32"
        )))
    };
    run("bank_ways<=1").ok();
    run("uncoalesced==0").refused(&["unknown_reason", "--allow-unknown"]);
}

#[test]
fn an_estimate_can_fail_a_gate_but_cannot_pass_one() {
    // Unlike nvdisasm, cuobjdump does not mark spills.
    let args = |listing, clause| [listing, clause, "-k", "spilling"];
    gate(&args("flow/sm_90.sass", "spill_bytes<=9999")).ok();
    gate(&args("flow/sm_90.dump", "spill_bytes<=9999")).refused(&["unknown", "--allow-unknown"]);
    let reasons = violations(&args("flow/sm_90.dump", "spill_bytes==0"), "reason");
    let reason = reasons[0].as_str().unwrap();
    assert!(reason.starts_with("spill_bytes is about "));
}

#[test]
fn a_callee_with_a_section_of_its_own_is_checked_too() {
    gate(&["diff/callee_loose.cubin", "spill_bytes==0"]).ok();
    let rules = "diff/callee_tight.cubin spill_bytes==0,spill_loads<1 --stock no_spills_in_loops";
    let names = violations(&words(rules), "demangled");
    // The kernel calls a copy that ptxas made, and answers for its spills. Other objects may call the original.
    let count = |wanted| names.iter().filter(|name| *name == wanted).count();
    assert_eq!([count("caller"), count("crowded(float*, int)")], [2, 3]);
}

#[test]
fn names_that_would_hide_a_rule_or_an_input_are_refused() {
    let scratch = Scratch::new();
    let rules = ["a.sql", "b"].map(|folder| {
        fs::create_dir(scratch.at(folder)).unwrap();
        scratch.write(&format!("{folder}/c.sql"), "select 1 where false");
        scratch.at(folder)
    });
    gate(&[LOOSE, "--sql", &rules[0]]).ok();
    gate(&[LOOSE, "--sql", &rules[0], "--sql", &rules[1]]).refused(&["two rules are named `c`"]);
    let attached = format!("MAIN={LOOSE}");
    gate(&[TIGHT, "spill_bytes==0", "--attach", &attached]).refused(&["`MAIN` is the name"]);
}

#[test]
fn a_query_gets_the_block_size_of_the_budget() {
    let scratch = Scratch::new();
    let budget = r#"{"threads": 256, "default": "regs<=255"}"#;
    let sql = "-- A test.\n--\n-- kind: gate\n-- param: threads bigint = 32 -- The block.\nselect 1 where $threads <> 256";
    let (budget, sql) = (scratch.write("b.json", budget), scratch.write("g.sql", sql));
    gate(&[LOOSE, "--budget", &budget, "--sql", &sql]).ok();
}

#[test]
fn a_rule_about_ptx_needs_no_machine_code() {
    let scratch = Scratch::new();
    let sql = scratch.write(
        "g.sql",
        "select 1 from ptx_instructions where opcode = 'trap'",
    );
    gate(&["diff/only_ptx.fatbin", "--sql", &sql]).ok();
}
