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
    for (file, cause) in [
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
