//! What people see in a terminal, and what they can copy from it.

use crate::support::{Done, Scratch, assert_has, command, cuxray, read, rows, words, zip_of};

fn in_columns(columns: usize, line: &str) -> String {
    let text = Done::of(
        command()
            .env("COLUMNS", columns.to_string())
            .args(words(line)),
    )
    .ok();
    assert!(
        text.lines().all(|it| it.chars().count() <= columns),
        "{text}"
    );
    text
}

#[test]
fn help_lists_each_command_once_under_its_job() {
    let help = cuxray(["--help"]).ok();
    let (_, shipping) = help.split_once("Check what you ship:\n").unwrap();
    let names = shipping
        .lines()
        .map_while(|it| it.split_whitespace().next());
    assert_eq!(Vec::from_iter(names), ["size", "loads"]);
    for name in ["ls", "tune-regs", "completions", "help"] {
        assert_eq!(help.matches(&format!("\n  {name} ")).count(), 1, "{name}");
    }
}

#[test]
fn loads_on_every_gpu_fits_a_screen_in_the_order_of_the_architectures() {
    let folder = Scratch::new();
    let members = [
        ("k/sm_80.so", "diff/target_sm_80.fatbin"),
        ("k/compute_90.so", "diff/target_compute_90.fatbin"),
    ];
    let members = members.map(|(name, file)| (name, read(file)));
    let wheel = folder.write(
        "k.whl",
        zip_of(&members.each_ref().map(|(name, bytes)| (*name, &bytes[..]))),
    );
    let text = in_columns(80, &format!("loads {wheel} --device all"));
    let lines = Vec::from_iter(
        text.lines()
            .map(|it| Vec::from_iter(it.split_whitespace()).join(" ")),
    );
    assert!(lines.len() <= 30 && !text.contains("k.whl!"), "{text}");
    assert_eq!(
        lines[1],
        "# path kernels 70 72 75 80 86 87 88 89 90 100 103 107 110 120 121"
    );
    // PTX runs from its own target on, and a cubin within its major version, where sm_87 is a Tegra.
    assert!(
        lines[3].starts_with("1 k/compute_90.so")
            && lines[3].ends_with(" M M M M M M M M J J J J J J J"),
        "{text}"
    );
    assert!(
        lines[4].starts_with("2 k/sm_80.so")
            && lines[4].ends_with(" M M M ✓ ✓ G ✓ ✓ M M M M M M M"),
        "{text}"
    );
    assert_has(&text, "✓ native, J jit, G not_guaranteed, M missing.");
    assert_has(
        &in_columns(200, &format!("loads {wheel} --device all")),
        "sm_70–sm_75, sm_90–sm_121",
    );
    let failures = cuxray(["loads", &wheel, "--device", "all", "--fail-on", "missing"]).stderr;
    assert!(failures.find("on sm_90").unwrap() < failures.find("on sm_100").unwrap());
}

#[test]
fn each_name_in_a_narrow_table_picks_its_own_overload() {
    let symbols = [
        "_Z21scale_rows_of_a_batchPKfPfiii",
        "_Z21scale_rows_of_a_batchPKdPdiii",
    ];
    let listing = symbols.map(|it| {
        format!("\t\tFunction : {it}\n/*0000*/ EXIT ;\n/*0010*/ BRA 0x10 ;\n\t\t..........\n")
    });
    let folder = Scratch::new();
    let input = folder.write("k.sass", format!("\tcode for sm_90\n{}", listing.concat()));
    let table = in_columns(28, &format!("sql 'select name from kernels' {input}"));
    let shown = Vec::from_iter(table.lines().skip(2));
    assert_eq!(shown.len(), 2, "{table}");
    for (shown, symbol) in shown.into_iter().zip(symbols) {
        let picked = rows([
            "sql",
            "select mangled from kernels",
            &input,
            "--kernel",
            shown,
        ]);
        assert_eq!(picked, [serde_json::json!({"mangled": symbol})], "{shown}");
    }
    let whole = "scale_rows_of_a_batch(double const*, double*, int, int, int)";
    assert_eq!(rows(["ls", &input, "--kernel", whole]).len(), 1);
    let cards = in_columns(60, &format!("report {input}"));
    assert!(
        cards.contains("\nscale_rows_of_a_batch(") && cards.contains("double"),
        "{cards}"
    );
}
