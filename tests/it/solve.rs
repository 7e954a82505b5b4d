//! `solve`, against the code that nvcc gives once its fixes are made.

use serde_json::Value;

use crate::support::{document, rows, words};

/// These columns of each row, in order.
fn lines(command: &str, columns: &[&str]) -> Vec<String> {
    let cell = |it: &Value| it.as_str().map_or(it.to_string(), str::to_owned);
    let line = |row: &Value| Vec::from_iter(columns.iter().map(|&it| cell(&row[it]))).join(": ");
    let mut lines = Vec::from_iter(rows(words(command)).iter().map(line));
    lines.sort();
    lines
}

#[test]
fn each_array_has_one_fix_in_terms_of_its_declaration() {
    let expected = [
        "dynamic: pool[][32] of 4-byte elements: make its rows 33 elements long",
        "full: tile[384][32] of 4-byte elements: index tile[r][c ^ (r % 32)], which is Swizzle<5,0,5>",
        "gemm: As[16][128] of 4-byte elements: declare As[16][132]",
        "rolled: tile[64][64] of 4-byte elements: declare tile[64][65]",
        "runs: flat[16][128] of 4-byte elements: index flat[r][c ^ (c / 32 % 2 * 4)], which is Swizzle<1,2,3>",
        "runs: tall[128][16] of 4-byte elements: index tall[r ^ (r / 8 % 2)][c], which is Swizzle<1,4,3>",
        "two_arrays: first[32][16] of 8-byte elements: declare first[32][17]",
        "two_arrays: second[32][64] of 2-byte elements: declare second[32][66]",
        "wide: tile[16][128] of 4-byte elements: declare tile[16][130]",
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
