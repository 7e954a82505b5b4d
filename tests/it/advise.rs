//! `advise`, `survey` and `roofline`, and rules of the user's own. `findings.slt` tests the stock rules.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::{Scratch, assert_has, cuxray, read, root, rows, words};

const RULES: &str = "advise/rules.fatbin";

fn json_of(args: &[&str]) -> Value {
    serde_json::from_str(&cuxray(args).ok()).unwrap()
}

/// A folder with one file, and that file's path.
fn file(name: &str, text: &str) -> (Scratch, String) {
    let folder = Scratch::new();
    let path = folder.write(name, text);
    (folder, path)
}

#[test]
fn every_stock_rule_fires_on_the_fixture_and_is_in_the_manual() {
    let refused = rows(["advise", RULES, "--threads", "2048"]);
    let fired: BTreeSet<_> = (rows(["advise", RULES, "languages", "barriers/barriers.fatbin"])
        .iter()
        .chain(&refused))
    .map(|row| format!("{}.sql", row["rule"].as_str().unwrap()))
    .collect();
    let files: BTreeSet<_> = (root().join("queries/rules").read_dir().unwrap())
        .map(|entry| entry.unwrap())
        .filter(|entry| {
            !std::fs::read_to_string(entry.path())
                .unwrap()
                .contains("needs: launches")
        })
        .map(|entry| entry.file_name().into_string().unwrap())
        .collect();
    assert_eq!(fired, files);
    let manual = std::fs::read_to_string(root().join("docs/advice.md")).unwrap();
    for rule in files {
        assert!(
            manual.contains(&format!("`{}`", rule.trim_end_matches(".sql"))),
            "{rule}"
        );
    }
}

#[test]
fn the_rules_share_their_scans() {
    let stats = |sql| cuxray(["sql", sql, RULES, "--stats"]).stderr;
    assert_has(
        &stats("select * from findings where name = 'sfu_heavy'"),
        " 1 images read, 1 functions",
    );
    assert_has(&stats("select count(*) from loads"), " 1 images read");
}

#[test]
fn a_library_that_is_judged_in_parts_has_the_findings_of_each_of_its_images() {
    // Enough rows for three parts.
    const COPIES: usize = 700;
    let folder = Scratch::new();
    let many = folder.write("many.fatbin", read(RULES).repeat(COPIES));
    let findings = |input: &str, copies: usize| {
        let count = format!("count(*) / {copies}.0 as found");
        let query = format!(
            "select name, rule, score, pc, {count} from findings group by all order by 1, 2, 3, 4"
        );
        rows(["sql", &query, input])
    };
    assert_eq!(findings(&many, COPIES), findings(RULES, 1));
}

#[test]
fn like_findings_on_two_lines_of_ptx_are_both_listed() {
    let widened = |n| {
        let product = format!("mul.f64 %fd{n}, %fd0, 0d3FB999999999999A");
        format!(".loc 1 {n} 1\ncvt.f64.f32 %fd0, %f0;\n{product};\ncvt.rn.f32.f64 %f{n}, %fd{n};\n")
    };
    let head = ".version 8.0\n.target sm_80\n.file 1 \"two.cu\"\n.entry two() {";
    let (_folder, ptx) = file(
        "two.ptx",
        &format!("{head}\n{}{}ret;\n}}", widened(3), widened(4)),
    );
    let lines = Vec::from_iter(rows(["advise", &ptx]).iter().map(|row| row["line"].clone()));
    assert_eq!(lines, [3, 4]);
}

#[test]
fn a_float_is_followed_through_the_librarys_double_functions() {
    let query = "select distinct name from findings where rule = 'stray_fp64'";
    let found = cuxray(["sql", query, "advise/library.fatbin", "-f", "csv"]).ok();
    assert_eq!(found, "name\ngelu\n");
}

#[test]
fn people_get_the_bottleneck_the_evidence_and_a_fix() {
    let text = cuxray(["advise", RULES, "--kernel", "^spill"]).ok();
    let expected = [
        "1. spill_in_loop (sm_90a)",
        "Bottleneck: register spills.",
        "rules.cu:18",
        "Allow more registers",
        "2. spill_outside_loops (sm_90a)",
    ];
    let places = expected.map(|part| text.find(part).unwrap_or_else(|| panic!("{part}: {text}")));
    assert!(places.is_sorted(), "{text}");
    assert_eq!(
        cuxray(["advise", RULES, "--kernel", "^near_"]).ok(),
        "No rule found anything.\n"
    );
}

#[test]
fn judging_nothing_is_an_error() {
    for command in ["advise", "survey"] {
        cuxray([command, RULES, "--kernel", "nosuch"]).refused(&["no function matches"]);
    }
}

#[test]
fn editors_and_code_scanning_get_the_line() {
    let lines = cuxray(["advise", RULES, "-k", "^stray_fp64$|^occ", "-f", "editor"]).ok();
    let lines: Vec<_> = lines.lines().collect();
    assert!(
        lines[0].starts_with("/tmp/fixtures/advise/rules.cu:32: warning: stray_fp64 (sm_90a): ")
    );
    assert!(lines[0].ends_with(" [stray_fp64]"));
    assert!(lines[1].starts_with("advise/rules.fatbin: warning: occupancy_cliff"));

    let log = json_of(&words(&format!(
        "advise {RULES} -k ^spill_in -f sarif --source-root /tmp/fixtures"
    )));
    let result = &log["runs"][0]["results"][0];
    assert_eq!(
        [&result["ruleId"], &result["level"]],
        ["spill_in_loop", "warning"]
    );
    let place =
        json!({"artifactLocation": {"uri": "advise/rules.cu"}, "region": {"startLine": 18}});
    assert_eq!(result["locations"][0]["physicalLocation"], place);
}

#[test]
fn a_profile_reorders_the_survey() {
    let (_folder, profile) = file("p.json", r#"{"^sfu_": 0.9, "spill_in|it's": 0.01}"#);
    let survey = json_of(&words(&format!(
        "survey {RULES} --profile {profile} --top 2 --json"
    )));
    let ranked = survey["ranked"].as_array().unwrap();
    let kernels: Vec<_> = ranked
        .iter()
        .map(|it| (it["kernel"].clone(), it["weight"].clone()))
        .collect();
    assert_eq!(
        json!(kernels),
        json!([["sfu_heavy", 0.9], ["spill_in_loop", 0.01]])
    );

    let (_folder, profile) = file("bad.json", r#"{"(": 1}"#);
    cuxray(["survey", RULES, "--profile", &profile]).refused(&["bad.json", "regex"]);
}

#[test]
fn a_users_rule_is_ranked_with_the_others() {
    let (folder, _) = file(
        "few_regs.sql",
        "select function_id, 'a tight cap' as bottleneck, 'only ' || regs as evidence, 15 as impact_pct \
         from kernels where name = 'spill_in_loop'",
    );
    let args = ["survey", RULES, "-k", "spill_in", "--rules", folder.dir()];
    let row = &rows(args)[0];
    assert_eq!(
        [&row["primary_bottleneck"], &row["secondary_bottleneck"]],
        ["register spills", "a tight cap"]
    );
}

#[test]
fn a_users_rule_replaces_the_stock_one_of_its_name() {
    let (_folder, rule) = file(
        "stray_fp64.sql",
        "select 0 as function_id, '' as evidence where false",
    );
    assert!(rows(["advise", RULES, "-k", "^stray", "--rules", &rule]).is_empty());
}

#[test]
fn a_mistake_in_a_rule_names_its_file() {
    for (sql, why) in [
        ("select function_id from kernels", "must select `evidence`"),
        (
            "select function_id, '' as evidence, '' as sugestion from kernels",
            "`suggestion`",
        ),
        (
            "select function_id, evidence from findings",
            "cannot read `findings`",
        ),
        ("copy kernels to 'out.csv'", "one `select`"),
        ("selec 1", "syntax error"),
    ] {
        let (_folder, rule) = file("mine.sql", sql);
        cuxray(["advise", RULES, "--rules", &rule]).refused(&["mine.sql", why]);
    }
    cuxray(["advise", RULES, "--rules", "absent"]).refused(&["absent"]);
}

#[test]
fn shown_sql_gives_the_same_survey() {
    let sql = cuxray(["survey", RULES, "-k", "spill", "-f", "csv", "--show-sql"]).ok();
    assert_eq!(
        rows(["sql", &sql, RULES]),
        rows(["survey", RULES, "-k", "spill"])
    );
}

#[test]
fn the_roofline_of_a_kernel_takes_the_users_peaks() {
    let args = "roofline advise/patterns.fatbin -k elementwise --peak-tflops 1 --peak-gbs 10000";
    let row = &rows(args.split(' '))[0];
    let found = json!([
        row["gpu"],
        row["ridge"],
        row["bound"],
        row["attainable_tflops"]
    ]);
    assert_eq!(found, json!(["A100", 0.1, "compute", 1.0]));
}

#[test]
fn the_roofline_of_a_launch_is_its_slower_side() {
    // An A100's SM does 1024 FP16 multiply-adds a cycle: 1e12 / (1024 * 108 * 1.4e9) seconds.
    let args = "roofline --bytes 1e9 --macs 1e12 --sms 108 --clock 1.4 --cc sm_80 --peak-gbs 1500 \
                --precision fp16 --datapath tensor --json";
    let expected = json!({
        "schema": "cuxray.roofline/1", "t_ideal_us": 6458.747, "t_mem_ideal_us": 666.667,
        "t_compute_ideal_us": 6458.747, "bound": "compute",
    });
    assert_eq!(
        json_of(&args.split_whitespace().collect::<Vec<_>>()),
        expected
    );
    cuxray(["roofline", "--bytes", "1e9"]).refused(&["--peak-gbs"]);
    cuxray(["roofline", "--bytes", "1", "--macs", "1", "--peak-gbs", "1"]).refused(&["--device"]);
}
