//! Mistakes in SQL, and what is said of them.

use cuxray::Session;
use regex::Regex;

use crate::support::{Done, Scratch, assert_has, command, cuxray, fixture};

const SPILLS: &str = "cubins/spills.sm_90a.cubin";

/// Each line has a statement, ` => `, and words of its error.
fn assert_taught(cases: &str) {
    let internals = Regex::new(concat!(
        r"Arrow|DataFusion|Utf8|Int\d|Float\d|Boolean|Date32|Span\(|Ident|sqltorel|[Cc]oerc|",
        r"(Cast|Execution|Internal) error|Error during|Candidate|Projection|wildcard|Schema"
    ))
    .unwrap();
    let session = Session::open([fixture(SPILLS)]).unwrap();
    for case in cases.trim().lines() {
        let (sql, words) = case.split_once(" => ").unwrap();
        let error = session.query(sql).expect_err(sql).to_string();
        assert!(error.contains(words), "{sql}: {error}");
        assert!(!internals.is_match(&error), "{sql}: {error}");
    }
}

#[test]
fn another_word_for_a_name_leads_to_the_name() {
    assert_taught(
        r#"
        select registers from kernels => did you mean `regs`?
        select k.num_regs from kernels k => did you mean `regs`?
        select registers_per_thread from kernels => did you mean `regs`?
        select max_registers from kernels => did you mean `max_regs`?
        select dynamic_shared_memory from kernels => did you mean `smem_dynamic`?
        select instruction_count from kernels => did you mean `instrs`?
        select kernel from kernels => did you mean `name`?
        select spills from kernels => did you mean `spill_bytes`?
        select registers from files => did you mean `regs`, which is in functions,
        select * from sass => did you mean `instructions`?
        select * from kernels where arch = "sm_90" => single quotes, as in 'sm_90'
        select * from kernels where name = gemm_tn => text goes in single quotes
        select regs * 2 as twice from kernels where twice > 1 => only an alias
        select z.* from kernels => no table in `from` is called `z`
        select name from kernels join functions using (function_id) => write TABLE.name
        select name, name from kernels => selected twice
        select 1 from kernels, kernels => is there twice
        select lowr(name) from kernels => did you mean `lower`?
        select zzzzzzzz(name) from kernels => no function `zzzzzzzz`; `cuxray schema`
        select count_if(regs > 1) from kernels => write count(*) filter
        select row_number() from kernels => needs a window
        set threads = 1 => `set cuxray.NAME = VALUE`
        set datafusion.nosuch = 1 => no setting `nosuch`
        "#,
    );
}

#[test]
fn a_value_of_the_wrong_type_is_told_what_to_be() {
    assert_taught(
        "
        select * from kernels where arch = 90 => 'sm_90' for that one target, or compare `sm` with 90
        select * from kernels where 8.6 < arch => 'sm_86' for that one target, or compare `sm` with 86
        select * from kernels where launch_arch in (80, 90) => `arch_sm(kernels.launch_arch)`
        select * from images where toolkit = 12 => such as '12.8'
        select * from kernels where sm = 'sm_90' => a number in `sm = 90`
        select * from kernels where smem > '48KB' => leave out the unit
        select * from kernels where name = 5 => is not a valid bigint
        select * from kernels where is_kernel = 1 => write `true` or `false`
        select * from kernels where 1 < regs < 5 => write `a < x and x < b`
        select * from kernels where (1, 2) = 1 => cannot compare struct
        select * from kernels where regs in (true, 'a') => with a list of boolean, text
        select * from kernels where regs between true and 3 => cannot compare bigint with boolean
        select * from kernels where spill_bytes => expected a condition
        select * from kernels where not regs => expected a condition
        select * from kernels join images on 1 => expected a condition
        select * from kernels where smem and regs => join conditions
        select * from kernels where regs like '3%' => write `cast(x as text)`
        select * from kernels where regs ~ '3' => not bigint and text
        select * from kernels where regs > 1 || smem > 1 => write `or`
        select name + 'x' from kernels => write `a || b`
        select name + 1 from kernels => cannot compute text + bigint
        select (regs > 1) + (smem > 1) from kernels => write `cast(condition as bigint)`
        select case when regs > 1 then true else 1.5 end from kernels => not boolean and double
        select regs from kernels union select is_kernel from kernels => `is_kernel` is boolean
        select cast(regs * 1000 as tinyint) from kernels => does not fit the type tinyint
        select cast(callee_ids as bigint) from kernels => cannot cast list(bigint) to bigint
        select name.first from kernels => type text has no fields
        select nearest_cliff(arch, regs, 128, smem).nosuch from kernels => no field `nosuch`
        select sum(name) from kernels => cannot take (text); write sum(number)
        select sum(*) from kernels => write count(*)
        select repeat(name, 'a') from kernels => write repeat(text, number)
        select max(regs, smem) from kernels => `greatest`
        select coalesce(regs, true) from kernels => need one type
        select [1, true] => need one type, not bigint, boolean
        select occupancy(regs, arch, 128) from kernels => regs must be an integer, not text
        select * from (values (1), (true)) => Was bigint but found boolean
        ",
    );
}

#[test]
fn what_cannot_be_run_says_what_can() {
    assert_taught(
        "
        select regs / smem from kernels => nullif(b, 0)
        select name, max(regs) from kernels => `kernels.name` has many values in a group
        select name from kernels having regs > 1 => or write `where`
        select * from kernels where row_number() over () = 1 => write `qualify`
        select * from kernels k order by (select max(sm) from images i where i.sm < k.sm) => select it under a name
        select * from kernels where smem > 48KB => write 48 * 1024
        select * from kernels where regs > 1 && smem > 1 => write `and`
        select * from kernels where !is_kernel => write `not`
        select * from kernels where name regexp 'a' => write `text ~ 'pattern'`
        select * from kernels where name glob 'a' => unexpected `glob`
        select name collate nocase from kernels => not supported: Collate
        select substr(name) from kernels => needs a start
        select * from kernels limit 1 where regs > 1 => the order is `select
        select BM from (values (1)) t(\"BM\") => needs quotes: \"BM\"
        select ? => --param name=VALUE
        ",
    );
    let folder = Scratch::new();
    let input = fixture(SPILLS).display().to_string();
    let copy = |sql| folder.run(["sql", sql, &input]);
    copy("copy kernels to 'k.xls'").refused(&["choose csv"]);
    copy("copy (select callee_ids from kernels) to 'k.csv'").refused(&["cannot hold a list"]);
}

#[test]
fn the_users_text_in_an_error_stays_as_it_is() {
    cuxray(["sql", "select cast('an Int64 List' as bigint)"]).refused(&["'an Int64 List'"]);
    cuxray(["sql", r#"select "Utf8" from kernels"#, SPILLS]).refused(&["`Utf8`"]);
}

fn csv(sql: &str) -> String {
    cuxray(["sql", sql, SPILLS, "-f", "csv"]).ok()
}

#[test]
fn a_condition_is_summed_as_zero_or_one() {
    let sql = "select sum(x > 0), avg(x > 0) from (values (0), (2), (3), (7), (null)) t(x)";
    assert_eq!(csv(sql), "sum(x > 0),avg(x > 0)\n3,0.75\n");
    let sql =
        "select sum(x > 0) over (order by x) as n from (values (0), (2), (3)) t(x) order by x";
    assert_eq!(csv(sql), "n\n0\n1\n2\n");
}

#[test]
fn distinct_rows_are_ordered_by_an_expression_that_they_select() {
    let sql = "select distinct 0 as z, x % 3 from (values (4), (2), (1)) t(x) order by x % 3 desc";
    assert_eq!(csv(sql), "z,x % 3\n0,2\n0,1\n");
}

#[test]
fn a_number_stands_for_a_device_or_bounds_a_version() {
    let sql = "select distinct device from loads where device in (90, 8.6) order by 1";
    assert_eq!(csv(sql), "device\nsm_86\nsm_90\n");
    let sql = "select arch from archs where capability >= 9 and capability < 10";
    assert_eq!(csv(sql), "arch\nsm_90\n");
}

#[test]
fn a_column_is_headed_by_its_expression() {
    for (sql, headings) in [
        (
            "select max(regs) + 1, 'a' from kernels",
            "max(regs) + 1,'a'",
        ),
        (
            "select * from (select min(k.sm) from kernels k)",
            "min(k.sm)",
        ),
        ("select (name), k.regs from kernels k", "name,regs"),
        ("select 0x10, 7 // 2, len('a')", "X'10',7 // 2,len('a')"),
        ("select 1, 1 union all select 2, 2", "1,1 (2)"),
        (
            "select regs % 2, count(*) from kernels group by regs % 2 order by count(*)",
            "regs % 2,count(*)",
        ),
    ] {
        assert_eq!(csv(sql).lines().next(), Some(headings));
    }
}

#[test]
fn gates_rules_and_the_prompt_teach_the_same() {
    let folder = Scratch::new();
    let hint = "did you mean `regs`?";
    let file = folder.write("mine.sql", "select registers from kernels;\n");
    cuxray(["gate", SPILLS, "registers<=64"]).refused(&[hint]);
    cuxray(["gate", SPILLS, "--sql", &file]).refused(&[hint]);
    cuxray(["advise", SPILLS, "--rules", &file]).refused(&["mine.sql", hint]);
    let typed = std::fs::File::open(&file).unwrap();
    let prompt = Done::of(command().args(["repl", SPILLS]).stdin(typed));
    assert_has(&prompt.stderr, hint);

    let sql = "select arch from kernels group by arch having sum(spill_bytes > 0) > 0";
    let gate = folder.write("gate.sql", sql);
    assert_eq!(cuxray(["gate", SPILLS, "--sql", &gate]).code, 1);
}
