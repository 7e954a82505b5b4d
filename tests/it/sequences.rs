//! Patterns over machine code. The expected rows are read off nvdisasm's listings in `fixtures/sequences/`.

use regex::Regex;
use serde_json::{Value, json};

use crate::support::{Done, Scratch, assert_has, cuxray, patched, read, rows, words};

const SM_90: &str = "sequences/sm_90.cubin";
const SM_75: &str = "sequences/sm_75.cubin";

/// The symbol, address and text of each instruction that nvdisasm lists and a regex finds.
fn listed(sm: u32, wanted: &str) -> Vec<Value> {
    let listing = String::from_utf8(read(&format!("sequences/sm_{sm}.txt"))).unwrap();
    let (wanted, mut mangled, mut found) = (Regex::new(wanted).unwrap(), "", Vec::new());
    for line in listing.lines() {
        match line
            .trim()
            .strip_prefix("/*")
            .and_then(|it| it.split_once("*/ "))
        {
            Some((pc, text)) if wanted.is_match(text) => {
                let (pc, text) = (
                    i64::from_str_radix(pc, 16).unwrap(),
                    text.trim_end_matches([' ', ';']),
                );
                found.push(json!({"mangled": mangled, "pc": pc, "text": text}));
            }
            Some(_) => {}
            None => mangled = line.trim_start_matches(".text.").trim_end_matches(':'),
        }
    }
    found.sort_by_key(|it| (it["mangled"].as_str().map(String::from), it["pc"].as_i64()));
    found
}

#[test]
fn single_instructions_are_those_that_nvdisasm_lists() {
    let cases = [
        ("LDG.!128", r"LDG\.E(\.CONSTANT)?(\.SYS)? "),
        ("(RED*|ATOM*).ADD.(CTA|SM)", r"\.(CTA|SM) "),
        ("STG.128 [*+0x1000]", r"STG\.E\.128.*\+0x1000\]"),
        ("S2R *, SR_TID.X", r"S2R R\d+, SR_TID\.X"),
    ];
    let query = |it: &(&str, &str)| {
        format!(
            "select mangled, pc, text from sequences('{}') order by 1, 2;",
            it.0
        )
    };
    for sm in [75, 90, 120] {
        let expected = cases.map(|it| listed(sm, it.1));
        assert!(expected.iter().all(|it| !it.is_empty()), "{sm}");
        let found = rows([
            "sql",
            &String::from_iter(cases.iter().map(query)),
            &format!("sequences/sm_{sm}.cubin"),
        ]);
        assert_eq!(found, expected.concat(), "{sm}");
    }
}

#[test]
fn a_match_has_its_instructions_registers_loop_and_line() {
    let script = "
        select pcs, variables from sequences('LDG %v; ...; STG *, %v') order by name, pc;
        select pc, last_pc, instrs, text, loop_id, loop_depth, line
        from SEQUENCES(within => 'loop', pattern => 'LDG %v; ...; FADD *, %v, %v+1; FADD' || ' *, %v+2');
        select s.pcs, s.loop_depth from sequences('LDG; ...; FADD') s join kernels using (function_id);
        select sequences.pc from other.sequences('LDG.128 & FADD{4}', 'block') where name = 'sum_rows' and sm = 90;
        select count(*) as n from sequences('FADD; ...; STG', 'block')";
    let text = "LDG.E.128 R4, desc[UR4][R4.64]; ...; FADD R15, R4, R5; FADD R6, R6, R15";
    assert_eq!(
        rows(["sql", script, SM_90, "--attach", "other=sequences"]),
        [
            json!({"pcs": [0x70, 0xc0], "variables": "%v=R9"}),
            json!({"pcs": [0x80, 0xd0], "variables": "%v=R11"}),
            json!({"pcs": [0x90, 0xe0], "variables": "%v=R13"}),
            json!({"pcs": [0xa0, 0xf0], "variables": "%v=R15"}),
            json!({"pcs": [0x60, 0x90], "variables": "%v=R12"}),
            json!({"pcs": [0x70, 0xa0], "variables": "%v=R8"}),
            json!({"pc": 0x100, "last_pc": 0x150, "instrs": 3, "text": text, "loop_id": 1, "loop_depth": 1, "line": 18}),
            json!({"pcs": [0x50, 0x140], "loop_depth": 0}),
            json!({"pcs": [0x100, 0x150], "loop_depth": 1}),
            json!({"pc": 0x100}),
            json!({"n": 0}),
        ]
    );
}

#[test]
fn the_scope_and_filters_spare_other_functions() {
    for narrowing in [
        "' --kernel copy_wide --arch sm_90",
        " where name = $n and sm = 90' --param n=copy_wide",
    ] {
        let line = format!(
            "sql 'select count(*) from sequences($p){narrowing} --param p=LDG sequences --stats -f csv"
        );
        let done = cuxray(words(&line));
        assert_has(&done.stderr, "1 images read, 1 functions analysed");
        assert_eq!(done.ok(), "count(*)\n2\n");
    }
}

#[test]
fn rules_with_different_patterns_keep_their_own_rows() {
    let folder = Scratch::new();
    for (rule, pattern) in [("fetches", "ATOMG"), ("wide_stores", "STG.128")] {
        folder.write(
            &format!("{rule}.sql"),
            format!("select function_id, pc, text as evidence from sequences('{pattern}')"),
        );
    }
    let query =
        "select rule, pc from findings where rule in ('fetches', 'wide_stores') order by 1, 2";
    let found = cuxray(["sql", query, SM_90, "--rules", folder.dir(), "-f", "csv"]);
    assert_eq!(
        found.ok(),
        "rule,pc\nfetches,112\nwide_stores,144\nwide_stores,160\n"
    );
}

/// The kernels that fail a gate.
fn failing(line: &str) -> String {
    let done = cuxray(words(&format!("gate {line} -f jsonl")));
    let name = |row| {
        serde_json::from_str::<Value>(row).unwrap()["name"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    let mut names = Vec::from_iter(done.stdout.lines().map(name));
    names.sort();
    assert_eq!(done.code, i32::from(!names.is_empty()), "{done:?}");
    names.join(" ")
}

#[test]
fn stock_gates_fail_the_kernels_that_lack_their_code() {
    for (gate, expected) in [
        ("wide_loads", "copy_narrow sum_rows"),
        ("wide_loads --within loop", ""),
        (
            "same_atomic --atomic RED*.ADD.F32.GPU --kernel add|copy_wide",
            "add_block add_fetched add_system copy_wide",
        ),
        (
            "has_sequence --pattern 'LDG %v; ...; STG *, %v' --at-least 3 --kernel copy|sum",
            "copy_wide sum_rows",
        ),
        ("no_sequence --pattern '@* BRA' --within loop", "sum_rows"),
    ] {
        assert_eq!(
            failing(&format!("{SM_90} --stock {gate}")),
            expected,
            "{gate}"
        );
    }
    // Here the atomic of `add_called` is in a section of its own.
    let line = "--stock same_atomic,has_sequence --atomic ATOMG.GPU --pattern ATOMG --kernel add_called|add_block";
    assert_eq!(failing(&format!("{SM_75} {line}")), "add_block");
}

#[test]
fn no_gate_passes_on_instructions_that_were_not_read() {
    let folder = Scratch::new();
    cuxray(["export", SM_90, "--to", &folder.at("export")]).ok();
    // `REDG … SYS` of `add_system`, with an opcode that nothing has.
    let query = "select encoding from instructions where name = 'add_system' and opcode = 'REDG'";
    let word = u128::from_str_radix(
        rows(["sql", query, SM_90])[0]["encoding"].as_str().unwrap(),
        16,
    )
    .unwrap();
    let damaged = patched(
        read(SM_90),
        &word.to_le_bytes(),
        &(word | 0xfff).to_le_bytes(),
    );
    let gate = |input: &str, stock: &str| -> Done {
        cuxray(words(&format!("gate {input} --stock {stock}")))
    };
    let forbids = "no_sequence --pattern REDG.SYS";
    assert_eq!(gate(SM_90, forbids).code, 1);
    gate(&folder.write("damaged.cubin", damaged), forbids).refused(&["unknown encoding"]);
    gate(&folder.at("export"), forbids).refused(&["`sequences` needs the binary itself"]);
    gate("diff/only_ptx.fatbin", forbids).refused(&["no machine code"]);
    for stock in [
        forbids,
        "wide_loads",
        "has_sequence --pattern EXIT",
        "same_atomic --atomic RED",
    ] {
        gate("cubins/spills.cuda11.sm_35.cubin", stock).refused(&["before sm_70"]);
    }
}

#[test]
fn a_wrong_call_says_what_to_write() {
    for (call, advice) in [
        ("sequences", "it needs a pattern, as in"),
        ("sequences(name)", "constant text"),
        (
            "sequences('LDG', inside => 'loop')",
            "it takes pattern, within",
        ),
        ("sequences('LDG', 'warp')", "'function', 'loop' or 'block'"),
        (
            "sequences('LDG.182')",
            "in the pattern, `LDG` has no modifier `182`",
        ),
    ] {
        cuxray(["sql", &format!("from {call}"), SM_90]).refused(&[advice]);
    }
    let hostile = format!("from sequences('{} & BAR')", ["*"; 24].join(" & "));
    cuxray(["sql", &hostile, SM_90, "--kernel", "sum_rows"])
        .refused(&["in sum_rows, the pattern takes more than"]);
}
