//! Advice that its reader can follow. What each kernel of `fixtures/languages` should get follows from its source, and from
//! what NVIDIA's tools say in `recorded.txt`.

use serde_json::Value;

use crate::support::{assert_has, fixture, root, rows};

fn query(sql: &str, input: &str) -> Vec<Value> {
    rows(["sql", sql, input])
}

fn texts(rows: &[Value], column: &str) -> Vec<String> {
    let text = |row: &Value| row[column].as_str().unwrap().to_owned();
    rows.iter().map(text).collect()
}

#[test]
fn a_function_says_what_it_was_written_in() {
    let sql = "select distinct language from functions";
    for (input, language) in [
        ("languages/kernels.cubin", "cuda"),
        ("languages/aligned.cubin", "triton"),
        ("languages/inductor.cubin", "inductor"),
        ("triton/cache/A7F7MF", "triton"),
    ] {
        assert_eq!(texts(&query(sql, input), "language"), [language], "{input}");
    }
}

#[test]
fn every_stock_rule_has_words_for_each_language() {
    for entry in std::fs::read_dir(root().join("queries/rules")).unwrap() {
        let path = entry.unwrap().path();
        let sql = std::fs::read_to_string(&path).unwrap();
        let others = (sql.split_once(" as suggestion"))
            .and_then(|(_, rest)| rest.split_once(" as inductor_suggestion"))
            .and_then(|(both, _)| both.split_once(" as triton_suggestion"));
        let (triton, inductor) = others.unwrap_or_else(|| panic!("{}", path.display()));
        for word in ["__", "maxrregcount", "#pragma", "half2", "cuxray solve"] {
            assert!(!triton.contains(word), "{}: {word}", path.display());
            assert!(!inductor.contains(word), "{}: {word}", path.display());
        }
        for word in ["num_warps", "num_stages", "tl.", "maxnreg"] {
            assert!(!inductor.contains(word), "{}: {word}", path.display());
        }
    }
}

#[test]
fn loads_are_narrow_only_where_wider_ones_would_do() {
    let sql = "select name, suggestion from findings where rule = 'narrow_load' order by name";
    let found = query(sql, "languages");
    let expected = [
        ("narrow_bytes", "Give each thread a run"),
        ("narrow_halves", "half2"),
        ("narrow_own_row", "Load each run"),
        // Only its unaligned build.
        ("row_sums", "tl.multiple_of"),
        ("triton_red_fused_sum_0", "dynamic=False"),
    ];
    assert_eq!(texts(&found, "name"), expected.map(|it| it.0));
    for (suggestion, (_, words)) in texts(&found, "suggestion").iter().zip(expected) {
        assert_has(suggestion, words);
    }
}

#[test]
fn more_registers_are_advised_only_where_there_are_more() {
    let sql = "select name, suggestion from findings where rule like 'spill%' order by name";
    let found = query(sql, "languages");
    let expected = [
        ("row_sums", "or raise maxnreg"),
        ("spills_at_255", "A thread can have no more registers"),
        ("spills_in_a_full_block", "Use fewer threads"),
        ("spills_under_a_cap", "Allow more registers"),
    ];
    assert_eq!(texts(&found, "name"), expected.map(|it| it.0));
    for (suggestion, (_, words)) in texts(&found, "suggestion").iter().zip(expected) {
        assert_has(suggestion, words);
    }
    // 255 registers in two warps leave most of the SM's registers unused.
    let [suggestion] = &texts(&query(sql, "triton/cache"), "suggestion")[..] else {
        panic!("one variant spills");
    };
    assert_has(suggestion, "or raise num_warps");
}

#[test]
fn contiguous_data_behind_a_mask_needs_a_round_size_and_no_other_layout() {
    let sql = "select suggestion from findings where rule like 'uncoalesced%'";
    let found = texts(&query(sql, "triton/cache/XXMZND"), "suggestion");
    assert_eq!(found.len(), 2);
    (found.iter()).for_each(|it| assert_has(it, "a multiple of 16"));
}

#[test]
fn code_from_tritons_library_is_put_on_a_line_of_the_kernel() {
    let sql = "select source_file, line from instructions where inner_file like '%/standard.py' \
               group by all order by count(*) desc";
    let found = query(sql, "languages/aligned.cubin");
    let source = std::fs::read_to_string(fixture("languages/kernels.py")).unwrap();
    let call = source.lines().position(|it| it.contains("tl.sum")).unwrap() as u64 + 1;
    assert_eq!(found[0]["line"], call);
    // What comes before any code of that line is given one of the loop before it.
    for row in found {
        assert_has(row["source_file"].as_str().unwrap(), "languages/kernels.py");
        assert!((call - 3..=call).contains(&row["line"].as_u64().unwrap()));
    }
}
