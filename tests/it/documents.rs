//! The commands' JSON. Expected fields are what the Python cuxray 0.6.0 gives for the same arguments.

use serde_json::{Value, json};

use crate::support::{Scratch, cuxray, document, words};

const DEMO: &str = "containers/demo.fatbin";
const GEMMS: [&str; 2] = ["page/old.cubin", "page/new.cubin"];
const RULES: &str = "advise/rules.fatbin";

/// Checks the `required` lists of a JSON Schema, all the way down.
fn assert_described(value: &Value, schema: &Value, root: &Value) {
    if let Some(target) = schema["$ref"].as_str() {
        return assert_described(value, root.pointer(&target[1..]).unwrap(), root);
    }
    for item in value.as_array().into_iter().flatten() {
        assert_described(item, &schema["items"], root);
    }
    let Some(fields) = value.as_object() else {
        return;
    };
    for name in schema["required"].as_array().into_iter().flatten() {
        assert!(
            fields.contains_key(name.as_str().unwrap()),
            "no {name} in {value}"
        );
    }
    for (name, field) in fields {
        assert_described(field, &schema["properties"][name], root);
    }
}

/// `name` is that of a document in `cuxray schema --json`.
pub fn assert_in_schema(value: &Value, name: &str) {
    let schema = document(&["schema", "--commands"]);
    let described = schema["$defs"].get(format!("{name}_document")).expect(name);
    assert_described(value, described, &schema);
}

/// Ours may have more fields, and longer lists.
#[track_caller]
fn assert_has(ours: &Value, theirs: &Value) {
    match theirs {
        Value::Object(fields) => {
            for (key, field) in fields {
                assert_has(ours.get(key).expect(key), field);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                assert_has(&ours[index], item);
            }
        }
        _ => assert_eq!(ours, theirs),
    }
}

#[test]
fn the_schema_describes_each_document() {
    for line in [
        "ls containers/demo.fatbin",
        "report page/new.cubin --threads 256 --grid 1",
        "triton triton/cache",
        "diff page/old.cubin page/new.cubin",
        "compare page/old.cubin page/new.cubin",
        "gate page/old.cubin regs<=255",
        "occupancy --arch H100 --regs 64 --threads 128 --sweep --grid 1",
        "tune triton/cache",
        "advise page/new.cubin",
        "advise timing/transpose.pad0.cubin timing/transpose.pad1.cubin --grid 128,128 --threads 32,8 --arg 2=4096",
        "survey page/new.cubin",
        "solve page/new.cubin --threads 256",
        "why slices/addresses.fatbin --threads 32,8",
        "sched page/new.cubin",
        "roofline --device H100 --bytes 1e9",
    ] {
        let args: Vec<_> = line.split(' ').collect();
        assert_in_schema(&document(&args), &args[0].replace("ls", "report"));
    }
}

#[test]
fn report_has_the_fields_of_pressure_occupancy_and_loops() {
    let flags = [
        "--threads",
        "256",
        "--peak-tflops",
        "60",
        "--peak-gbs",
        "3000",
    ];
    let ours = document(&[&["report", GEMMS[1], "-k", "gemm<4>"], &flags[..]].concat());
    let theirs = json!({
        "pressure": {"peak": {"live_gpr": 69, "addr": 3440, "instruction_count_at_peak": 6}},
        "occupancy": {"limiter": "registers", "notes": [], "smem_headroom_bytes": 72704},
        "access": {"block_dims": [256, 1, 1]},
        "roofline": [
            {"instructions": 257, "line_span": [7, 21], "est_flops_per_warp_iter": 2048,
             "bound": {"ridge_flop_per_byte": 20.0, "bound": "memory"}},
            {"instructions": 106, "line_span": [11, 13], "est_flops_per_warp_iter": 0},
            {"est_flops_per_warp_iter": 2048, "est_smem_wavefronts_per_iter": 16,
             "est_arithmetic_intensity": null, "bound": null},
        ],
    });
    assert_has(&ours["units"][0]["kernels"][0], &theirs);
    let tied = document(&["report", DEMO, "-k", "doubles", "--threads", "256"]);
    let theirs = json!({"limiter": "registers+warps", "smem_headroom_bytes": 28160});
    assert_has(&tied["units"][1]["kernels"][0]["occupancy"], &theirs);
}

#[test]
fn report_gives_a_verdict_on_each_site_or_the_reason_for_none() {
    let access = |input, kernel| {
        let report = document(&["report", input, "-k", kernel, "--threads", "32,8"]);
        report["units"][0]["kernels"][0]["access"].clone()
    };
    let sites =
        json!([{"space": "shared", "verdict": "conflict", "count": 1, "conflict_ways": 32}]);
    assert_has(&access(RULES, "^bank_conflict$")["by_site"], &sites);
    // It stores at an index that it has loaded.
    let reasons = &access("advise/patterns.fatbin", "^scatter$")["unanalyzed_by_reason"];
    assert_eq!(reasons, &json!({"data": 1}));
}

#[test]
fn solve_gives_swizzles() {
    let swizzle = json!({
        "cutlass": "Swizzle<5,2,5>", "cute_type": "cute::Swizzle<5,2,5>", "formula": "addr ^ ((addr >> 5) & 0x7c)",
        "b": 5, "m": 2, "s": 5,
    });
    // The site is the access itself, where the Python tool has the line at which it was inlined.
    let theirs = json!({"schema": "cuxray.solve/1", "results": [{
        "kernel": "bank_conflict", "conflicted_sites": 1, "shared_accesses": 2, "global": [swizzle],
        "groups": [{"sites": ["rules.cu:58"], "solutions": [swizzle]}], "unsolved_sites": [],
    }]});
    assert_has(&document(&["solve", RULES, "--threads", "32,8"]), &theirs);

    let square = document(&words(
        "solve hardware/accesses.fatbin -k ^square$ --threads 256",
    ));
    assert_has(
        &square["results"],
        &json!([{"conflicted_sites": 1, "global": [], "groups": []}]),
    );
    assert_eq!(
        square["results"][0]["unsolved_sites"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
}

#[test]
fn sched_gives_stall_counts() {
    let ours = document(&words(&format!(
        "sched {} -k gemm<8> --allow-unverified-arch",
        GEMMS[1]
    )));
    assert_has(
        &ours,
        &json!({"schema": "cuxray.sched/1", "results": [{"kernel": "_Z4gemmILi8EEvPKfS1_Pfi", "arch": "sm_90"}]}),
    );
    let theirs = json!({
        "loop_depth": 2, "instructions": 108, "line_span": [11, 13], "est_issue_stall_cycles_per_iter": 224,
        "scoreboard_waits_per_iter": 22, "coverage": 1.0,
        "top_stall_lines": [{"line": 12, "est_stall_cycles": 111}, {"line": 13, "est_stall_cycles": 98}],
        "top_stall_opcodes": [{"opcode": "IMAD", "count": 29, "est_stall_cycles": 60}],
    });
    assert_has(&ours["results"][0]["loops"][2], &theirs);
}

#[test]
fn compare_names_kernels_by_their_symbols() {
    let ours = document(&[
        "compare",
        GEMMS[0],
        GEMMS[1],
        "-k",
        "gemm<4>",
        "--threads",
        "256",
    ]);
    let side = |regs| json!({"regs": regs, "occupancy_pct": 37.5, "limiter": "registers", "spill_bytes": 0});
    let theirs = json!([{"kernel": "_Z4gemmILi4EEvPKfS1_Pfi", "old": side(76), "new": side(78)}]);
    assert_has(&ours["pairs"], &theirs);
    let figure = |name: &str| ours["pairs"][0]["new"][name].as_f64().unwrap();
    // The two half warps read rows of `left` that lie 128 bytes apart, once for each row of the tile.
    assert_eq!(figure("conflicted_shared"), 4.0);
    // Its largest loop has 32 multiply-adds for each of 32 threads.
    assert!((figure("hot_loop_ai") * figure("hot_loop_bytes_iter") - 2048.0).abs() < 2.0);
}

#[test]
fn a_file_gets_json_unless_its_extension_says_otherwise() {
    let folder = Scratch::new();
    for (name, start) in [("out", "{"), ("k.result", "{"), ("k.TXT", "name ")] {
        let file = folder.path().join(name);
        cuxray(["ls", DEMO, "-o", file.to_str().unwrap()]).ok();
        assert!(std::fs::read_to_string(file).unwrap().starts_with(start));
    }
    assert!(cuxray(["ls", DEMO, "-o", "-"]).ok().starts_with("name "));
    assert!(
        cuxray(["ls", DEMO, "--color", "always"])
            .ok()
            .starts_with('\x1b')
    );
}
