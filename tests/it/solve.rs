//! `solve`, against the code that nvcc gives once its fixes are made.

use serde_json::Value;

use crate::support::{cuxray, document, rows, words};

/// These columns of each row, in order.
fn lines(command: &str, columns: &[&str]) -> Vec<String> {
    let cell = |it: &Value| it.as_str().map_or(it.to_string(), str::to_owned);
    let line = |row: &Value| Vec::from_iter(columns.iter().map(|&it| cell(&row[it]))).join(": ");
    let mut lines = Vec::from_iter(rows(words(command)).iter().map(line));
    lines.sort();
    lines
}

#[test]
fn each_array_has_one_fix_that_is_right_for_any_shape() {
    let expected = [
        "dynamic: pool: elements of 4 bytes: if its rows have 32 elements, make that 33; else move element i to i + i / 32",
        "full: tile: 12288 elements of 4 bytes: if its rows have 32 elements, index [r][c ^ (r % 32)]; \
            else move element i to i ^ (i / 32 % 32), which is Swizzle<5,0,5>",
        "gemm: As: 2048 elements of 4 bytes: if its rows have 128 elements, make that 132; else move element i to i + i / 128 * 4, in an array of 2112",
        "rolled: tile: 4096 elements of 4 bytes: if its rows have 64 elements, make that 65; else move element i to i + i / 64, in an array of 4160",
        "runs: flat: 2048 elements of 4 bytes: if its rows have 128 elements, index [r][c ^ (c / 32 % 2 * 4)]; \
            else move element i to i ^ (i / 32 % 2 * 4), which is Swizzle<1,2,3>",
        "runs: tall: 2048 elements of 4 bytes: if its rows have 16 elements, index [r ^ (r / 8 % 2)][c]; \
            else move element i to i ^ (i / 128 % 2 * 16), which is Swizzle<1,4,3>",
        "two_arrays: first: 512 elements of 8 bytes: if its rows have 16 elements, make that 17; else move element i to i + i / 16, in an array of 544",
        "two_arrays: second: 2048 elements of 2 bytes: if its rows have 64 elements, make that 66; else move element i to i + i / 64 * 2, in an array of 2112",
        "wide: tile: 2048 elements of 4 bytes: if its rows have 128 elements, make that 130; else move element i to i + i / 128 * 2, in an array of 2080",
    ];
    for arch in ["sm_80", "sm_90"] {
        let command = format!("solve layouts/flawed.fatbin --threads 256 --arch {arch}");
        assert_eq!(lines(&command, &["name", "array", "fix"]), expected);
    }
}

#[test]
fn without_lineinfo_only_the_names_are_missing() {
    let shapes = |build: &str| {
        let query = "select * from shared_layouts";
        let columns = words(
            "name arch array_offset array_bytes array_row_bytes kind padding_bytes wavefronts_after",
        );
        lines(
            &format!("sql '{query}' layouts/{build}.fatbin --threads 256"),
            &columns,
        )
    };
    assert_eq!(shapes("bare"), shapes("flawed"));
}

#[test]
fn the_conflicts_that_remain_are_those_of_the_fixed_kernel() {
    let tally = |query: &str, build: &str| {
        let command =
            format!("sql '{query} group by name, arch' layouts/{build}.fatbin --threads 256");
        lines(&command, &["name", "arch", "conflicts", "excess"])
    };
    let promised = tally(
        "select name, arch, sum(conflicts_after) as conflicts, sum(wavefronts_after - ideal) as excess from solve_fixes where preference = 1",
        "flawed",
    );
    let left = "select name, arch, count(*) filter (where per_request > ideal) as conflicts, sum(per_request - ideal) as excess \
        from accesses where space = $$shared$$";
    assert_eq!(promised, tally(left, "fixed"));
    // Sixteen rows of a column share the eight places at which a row can start, if float4 is to stay aligned.
    let proof = lines(
        "solve layouts/flawed.fatbin --threads 256 -k gemm --arch sm_90",
        &["proof"],
    );
    assert_eq!(proof, ["conflicts remain in 8 of 40 accesses"]);
}

#[test]
fn strides_that_mislead_still_give_a_fix_that_works() {
    let launch = "--threads 256 --grid 8 --arg 2=32 --kernel 'row$|rows|halo|given'";
    let expected = [
        "every_other_row: if its rows have 64 elements, make that 65; else move element i to i + i / 64, in an array of 2080: no conflict in 9 accesses",
        "given_stride: if its rows have 32 elements, make that 33; else move element i to i + i / 32, in an array of 1056: \
            no conflict in 5 accesses; for the given arguments only",
        "halo: if its rows have 18 elements, make that 48; else move element i to i + i / 18 * 30, in an array of 864: no conflict in 5 accesses",
        "short_rows: if its rows have 8 elements, make that 9; else move element i to i + i / 8, in an array of 2304; \
            not if the source casts it to vectors: no conflict in 4 accesses",
    ];
    for arch in ["sm_80", "sm_90"] {
        let command = format!("solve layouts/shapes.fatbin --all --arch {arch} {launch}");
        assert_eq!(lines(&command, &["name", "fix", "proof"]), expected);
    }
    let fixed = format!(
        "sql 'select distinct bank_ways from kernels' layouts/shapes-fixed.fatbin {launch}"
    );
    assert_eq!(lines(&fixed, &["bank_ways"]), ["1"]);
}

#[test]
fn a_conflict_that_only_a_run_shows_is_listed() {
    let command =
        "solve layouts/shapes.fatbin --threads 256 --grid 8 --arg 2=6 -k growing --arch sm_90";
    // The mean of 1, 2, 4, 8, 16 and 32.
    assert_eq!(
        lines(command, &["array", "now", "proof"]),
        [
            "not known: 10.5: conflicts remain in 1 of 1 access; 1 unchecked; for the given arguments only"
        ]
    );
    let sites = &document(&words(command))["results"][0]["unsolved_sites"];
    assert_eq!(sites.as_array().map(Vec::len), Some(1));
}

#[test]
fn top_keeps_the_arrays_with_most_to_gain() {
    let table = cuxray(words(
        "solve layouts/flawed.fatbin --threads 256 --arch sm_90 --top 1",
    ))
    .ok();
    assert!(table.contains("full") && !table.contains("gemm"), "{table}");
}

#[test]
fn the_document_has_the_other_fix_too() {
    let found = document(&words(
        "solve layouts/flawed.fatbin --threads 256 -k wide --arch sm_90",
    ));
    let layouts = found["results"][0]["layouts"].as_array().unwrap();
    let chosen = Vec::from_iter(
        layouts
            .iter()
            .map(|it| (it["kind"].as_str().unwrap(), it["is_chosen"] == true)),
    );
    assert_eq!(chosen, [("padding", true), ("swizzle", false)]);
}
