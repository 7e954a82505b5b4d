//! CSV and Parquet files as tables.

use crate::support::{Scratch, fixture};

#[test]
fn a_file_is_a_table_by_its_name() {
    let folder = Scratch::new();
    // As a spreadsheet writes it, and with its only fraction far down.
    let filler = "none,1\r\n".repeat(2000);
    folder.write(
        "my [1] Times.csv",
        format!("\u{feff}name,us\r\n{filler}\"a,\r\nb\",2\r\ncopy_wide,2.5\r\n"),
    );
    folder.write("caps.tsv", "name\tcap\nsum_rows\t8\n");
    folder.write("notes.txt", "n\n7\n");
    folder.write("runs.jsonl", "{\"n\": 3}\n");
    folder.write(
        "k.cubin",
        std::fs::read(fixture("sequences/sm_90.cubin")).unwrap(),
    );
    let script = "
        select name, us from 'my [1] Times.csv' join kernels using (name);
        select caps.cap from kernels join 'caps.tsv' using (name);
        from read_csv('notes.txt') union all from 'runs.jsonl' order by n;
        create table first as select 1 as n;
        copy first to 'parts/1.parquet';
        select sum(n) as n from 'parts/*.parquet';
        copy (select 2 as n) to 'parts/2.parquet';
        select sum(n) as n from 'parts/*.parquet';
        select sum(n) as n from read_parquet('parts')";
    let printed = folder.run(["sql", script, "k.cubin", "-f", "jsonl"]).ok();
    let printed = Vec::from_iter(printed.lines().filter(|it| !it.contains("count")));
    let expected =
        r#"{"name":"copy_wide","us":2.5} {"cap":8} {"n":3} {"n":7} {"n":1} {"n":3} {"n":3}"#;
    assert_eq!(printed.join(" "), expected);
    folder.write(
        "over.sql",
        "select name from kernels join 'caps.tsv' using (name) where regs > cap",
    );
    assert_eq!(folder.run(["gate", "k.cubin", "--sql", "over.sql"]).code, 1);
}

#[test]
fn a_file_that_cannot_be_read_is_named() {
    let folder = Scratch::new();
    folder.write("ragged.csv", "a,b\n1,2\n3\n");
    folder.write("empty.csv", "");
    folder.write("text.parquet", "a,b\n1,2\n3,4\n");
    folder.write("wide.csv", b"\xff\xfea\0,\0b\0\n\x001\0,\x002\0\n\0");
    folder.write("western.csv", b"a,b\n\xb5s,2\n");
    folder.write("semicolons.csv", "a;b\n1;2\n");
    folder.write("decimals.csv", "a;b\n1;2,5\n");
    folder.write("padded.csv", "a,b,,\n1,2,,\n");
    folder.write("sep.csv", "sep=,\na,b\n1,2\n");
    folder.write("missing.csv", "a,us\nx,900\ny,#N/A\nz,1000\n");
    folder.write("thousands.csv", "a,us\nx,900\ny,\"1,200\"\n");
    for (file, cause) in [
        ("wide.csv", "save it as UTF-8"),
        ("western.csv", "save it as UTF-8"),
        ("semicolons.csv", "if `;` separates them"),
        ("decimals.csv", "if `;` separates them"),
        ("padded.csv", "the same name, or none"),
        ("sep.csv", "remove `sep=`"),
        ("missing.csv", "`us` holds numbers, but also `#N/A`"),
        ("thousands.csv", "`us` holds numbers, but also `1,200`"),
        ("absent.csv", "no such file"),
        ("none/*.parquet", "no file matches"),
        ("ragged.csv", "line 3"),
        ("empty.csv", "the file is empty"),
        ("text.parquet", "footer"),
    ] {
        folder
            .run(["sql", &format!("from '{file}'")])
            .refused(&[&format!("{file}: "), cause]);
    }
}

#[test]
fn columns_without_a_name_are_numbered() {
    let folder = Scratch::new();
    folder.write("padded.csv", "name, us,\nk,2,\n");
    let rows = folder.run([
        "sql",
        "select name, us, column2 from 'padded.csv'",
        "-f",
        "csv",
    ]);
    assert_eq!(rows.ok(), "name,us,column2\nk,2,\n");
}

#[test]
fn an_empty_limit_passes_no_gate() {
    let (folder, cubin) = (Scratch::new(), fixture("sequences/sm_90.cubin"));
    folder.write("caps.csv", "name,cap\ncopy_wide,\nsum_rows,255\n");
    for (cap, code) in [
        ("cap", 2),
        ("coalesce(cap, 255)", 0),
        ("coalesce(cap, 1)", 1),
    ] {
        let rule =
            format!("select name from kernels join 'caps.csv' using (name) where regs > {cap}");
        folder.write("over.sql", rule);
        let done = folder.run(["gate", cubin.to_str().unwrap(), "--sql", "over.sql"]);
        assert_eq!(done.code, code, "{cap}: {}", done.stderr);
    }
}

#[test]
fn no_output_replaces_a_file_that_its_query_reads() {
    let (folder, rows) = (Scratch::new(), "n\n1\n2\n");
    folder.write("n.csv", rows);
    for query in [
        "from 'n.csv' limit 1",
        "select (select max(n) from '*.csv')",
    ] {
        folder
            .run(["sql", query, "-o", "./n.csv"])
            .refused(&["will not write over an input"]);
        let copy = format!("copy ({query}) to 'n.csv'");
        folder
            .run(["sql", &copy])
            .refused(&["will not write over an input"]);
    }
    assert_eq!(
        std::fs::read_to_string(folder.path().join("n.csv")).unwrap(),
        rows
    );
    for _ in 0..2 {
        folder.run(["sql", "from 'n.csv'", "-o", "other.csv"]).ok();
    }
}
