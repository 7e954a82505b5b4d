use std::sync::Arc;

use arrow::array::*;
use arrow::datatypes::{DataType, Field, Int32Type, Int64Type};
use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use super::rows::RowWriter;
use super::*;
use crate::value::{cell_value, row_objects};

fn batch<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter(columns).unwrap()
}

fn texts(values: &[&str]) -> ArrayRef {
    Arc::new(StringArray::from(values.to_vec()))
}

fn render(format: Format, width: Option<usize>, rows: &RecordBatch) -> String {
    let mut out = Vec::new();
    let style = Style {
        width,
        ..Style::default()
    };
    let mut writer = RowWriter::new(format, rows.schema(), style, &mut out);
    // In two batches, as a query would deliver them.
    let half = rows.num_rows() / 2;
    writer.write(&rows.slice(0, half)).unwrap();
    writer
        .write(&rows.slice(half, rows.num_rows() - half))
        .unwrap();
    writer.finish().unwrap();
    String::from_utf8(out).unwrap()
}

fn kernels() -> RecordBatch {
    let names = [
        Some("void ns::k<ns::Tile<8>, 2>(float*)"),
        Some("null"),
        None,
    ];
    batch([
        ("name", Arc::new(StringViewArray::from(names.to_vec()))),
        (
            "regs",
            Arc::new(Int64Array::from(vec![Some(168), None, Some(-8)])),
        ),
        (
            "pct",
            Arc::new(Float64Array::from(vec![100.0 / 6.0, 50.0, 0.5])),
        ),
    ])
}

#[test]
fn table_aligns_rounds_and_shortens() {
    let expected = "\
name               regs    pct
─────────────────  ────  ─────
ns::k<Tile<8>, 2>   168  16.67
\"null\"             null  50.00
null                 -8   0.50
";
    assert_eq!(render(Format::Table, Some(30), &kernels()), expected);
    assert!(render(Format::Table, None, &kernels()).contains("ns::Tile<8>, 2>(float*)"));
}

#[test]
fn a_table_too_wide_for_a_grid_lists_each_row() {
    let expected = "── row 1 ──\nname  k<Tile<…>, 2>\nregs  168\npct   16.67\n";
    assert_eq!(
        render(Format::Table, Some(20), &kernels().slice(0, 1)),
        expected
    );
}

#[test]
fn a_table_wraps_sentences_and_aligns_sizes() {
    let rows = batch([
        ("size", texts(&["1.5 MiB", "12 B"])),
        ("why", texts(&["the image ends before its header", "a\nb"])),
    ]);
    let expected = "   size  why
───────  ────────────────
1.5 MiB  the image ends
         before its
         header
   12 B  a\\nb
";
    assert_eq!(render(Format::Table, Some(25), &rows), expected);
}

#[test]
fn a_piped_table_stays_aligned_and_keeps_its_last_column_whole() {
    let name = |n| {
        format!(
            "void gemm<{}cute::Int<{n}> >(Params)",
            "cute::tuple<cute::C<64>, float>, ".repeat(30)
        )
    };
    let (names, sentence) = (
        [name(1), "f()".into(), name(2)],
        "a long sentence ".repeat(10),
    );
    let names = texts(&names.each_ref().map(String::as_str));
    let rows = batch([
        ("name", names.clone()),
        ("why", texts(&["", &sentence, ""])),
        ("arch", texts(&["sm_90"; 3])),
        ("last", names),
    ]);
    let text = render(Format::Table, None, &rows);
    let lines = Vec::from_iter(
        text.lines()
            .skip(2)
            .map(|it| it.split_once("sm_90  ").unwrap()),
    );
    assert!(
        lines
            .iter()
            .all(|it| it.0.width() == lines[0].0.width() && it.0.width() < 290),
        "{text}"
    );
    assert_ne!(lines[0].0, lines[2].0);
    assert_eq!(lines[2].1, name(2));
}

#[test]
fn a_piped_table_shortens_a_long_name_that_is_not_mangled() {
    let name = |n| format!("triton_poi_fused_{}{n}", "add_mul_".repeat(100));
    let rows = batch([
        ("name", texts(&[&name(1), &name(2)])),
        ("arch", texts(&["sm_90"; 2])),
    ]);
    let text = render(Format::Table, None, &rows);
    let lines = Vec::from_iter(text.lines().skip(2));
    assert!(lines.iter().all(|it| it.width() < 200), "{text}");
    assert_ne!(lines[0], lines[1]);
}

#[test]
fn a_table_names_each_archive_once() {
    let table = |paths: &[&str]| {
        let rows = batch([("path", texts(paths))]);
        assert!(render(Format::Csv, None, &rows).ends_with(&(paths.join("\n") + "\n")));
        Vec::from_iter(render(Format::Table, None, &rows).lines().skip(2)).join("|")
    };
    assert_eq!(
        table(&["a.whl!x.so", "a.whl!y.a!z.o"]),
        "x.so|y.a!z.o|The paths are in a.whl."
    );
    assert_eq!(
        table(&["a.whl!x.so", "b.whl!x.so", "a.whl!y.so", "x.so"]),
        "[1]!x.so|[2]!x.so|[1]!y.so|x.so|[1] is a.whl.|[2] is b.whl."
    );
    assert_eq!(
        table(&["a.whl!x.so", "b.whl!x.so"]),
        "a.whl!x.so|b.whl!x.so"
    );
}

#[test]
fn a_long_table_keeps_every_row_and_fits() {
    let rows = batch([("n", Arc::new(Int64Array::from_iter_values(0..12_345)))]);
    let text = render(Format::Table, Some(20), &rows);
    let numbers = text
        .lines()
        .filter_map(|line| line.trim().parse::<i64>().ok());
    assert!(numbers.eq(0..12_345));
    assert!(text.lines().all(|line| line.width() <= 20));
}

#[test]
fn flat_formats() {
    let rows = kernels();
    assert_eq!(
        render(Format::Csv, Some(10), &rows),
        "name,regs,pct\n\"void ns::k<ns::Tile<8>, 2>(float*)\",168,16.666666666666668\n\
         null,,50.0\n,-8,0.5\n"
    );
    assert_eq!(
        render(Format::Jsonl, None, &rows.slice(1, 2)),
        "{\"name\":\"null\",\"regs\":null,\"pct\":50.0}\n{\"name\":null,\"regs\":-8,\"pct\":0.5}\n"
    );
    assert_eq!(
        render(Format::Markdown, None, &rows.slice(0, 2)),
        "| name | regs | pct |\n| --- | --: | --: |\n\
         | `void ns::k<ns::Tile<8>, 2>(float*)` | 168 | 16.67 |\n| null | *null* | 50.0 |\n"
    );
}

#[test]
fn an_empty_result_has_its_header() {
    for (format, expected) in [
        (Format::Table, "name  regs  pct\n────  ────  ───\n"),
        (Format::Csv, "name,regs,pct\n"),
        (
            Format::Markdown,
            "| name | regs | pct |\n| --- | --: | --: |\n",
        ),
        (Format::Json, "[]\n"),
        (Format::Jsonl, ""),
    ] {
        assert_eq!(render(format, Some(5), &kernels().slice(0, 0)), expected);
    }
}

#[test]
fn json_keeps_every_type_and_repeated_names() {
    let list = ListArray::from_iter_primitive::<Int64Type, _, _>([Some([Some(1), None])]);
    let field = Arc::new(Field::new("s", DataType::Utf8, true));
    let decimal = Decimal128Array::from(vec![125]).with_precision_and_scale(5, 2);
    let rows = batch([
        ("a", Arc::new(list)),
        (
            "a",
            Arc::new(StructArray::from(vec![(field, texts(&["x"]))])),
        ),
        ("a_2", Arc::new(UInt64Array::from(vec![u64::MAX]))),
        (
            "b",
            Arc::new(DictionaryArray::<Int32Type>::from_iter(["d"])),
        ),
        ("c", Arc::new(Float32Array::from(vec![0.1]))),
        ("d", Arc::new(Float64Array::from(vec![f64::INFINITY]))),
        ("e", Arc::new(NullArray::new(1))),
        ("f", Arc::new(decimal.unwrap())),
        ("g", Arc::new(BinaryArray::from_vec(vec![b"\x01\xff"]))),
    ]);
    let expected = json!([{
        "a": [1, null], "a_3": {"s": "x"}, "a_2": u64::MAX, "b": "d", "c": 0.1, "d": "inf",
        "e": null, "f": 1.25, "g": "01ff",
    }]);
    let parsed: Value = serde_json::from_str(&render(Format::Json, None, &rows)).unwrap();
    assert_eq!(parsed, expected);
    assert_eq!(json!(row_objects(&rows)), expected);
    assert_eq!(cell_value(rows.column(0), 0), json!([1, null]));
}

#[test]
fn control_characters_reach_no_output_and_json_stays_exact() {
    let text = "a\x1b[31m\u{9b}\u{202e}\x07\x7f\"\\é";
    let rows = batch([(text, texts(&[text]))]);
    use Format::*;
    for format in [Table, Json, Jsonl, Csv, Markdown] {
        let output = render(format, None, &rows);
        assert!(
            !output.contains(['\x1b', '\u{9b}', '\u{202e}', '\x07', '\x7f']),
            "{output:?}"
        );
    }
    let parsed: Value = serde_json::from_str(&render(Format::Jsonl, None, &rows)).unwrap();
    assert_eq!(parsed, json!({ text: text }));
}

#[test]
fn csv_holds_no_formula() {
    let values = [
        "=1+1", " @x", "-2+3", "+a,b", "\t=1", "-2.5", "", "a\"b", "a;=1",
    ];
    assert_eq!(
        render(Format::Csv, None, &batch([("=h", texts(&values))])),
        "'=h\n'=1+1\n' @x\n'-2+3\n\"'+a,b\"\n\"'\t=1\"\n-2.5\n\"\"\n\"a\"\"b\"\n\"a;=1\"\n"
    );
}

#[test]
fn markdown_holds_no_markup() {
    for (text, expected) in [
        ("a|b\nc", r"a\|b\\nc"),
        ("<img src=x> [a](b) *c*", r"\<img src=x\> \[a\](b) \*c\*"),
        ("spill_bytes __x__", r"spill_bytes \_\_x\_\_"),
        ("@P0 BRA", "`@P0 BRA`"),
        ("f<`|>", r"f\<\`\|\>"),
    ] {
        assert_eq!(markdown_safe(text), expected);
    }
}

#[test]
fn floats_read_well() {
    let floats = [0.0, 100.0, 2.345678, 0.0123456, 1e-9, 1e20, f64::NAN];
    let shown = floats.map(|value| number::rounded(value, number::decimals(value)));
    assert_eq!(
        shown,
        [
            "0.0", "100.0", "2.35", "0.0123", "1.00e-9", "1.00e20", "NaN"
        ]
    );
}
