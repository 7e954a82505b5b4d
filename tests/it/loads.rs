//! `cuxray loads`. The rules themselves are in tests/sql/loads.slt.

use serde_json::json;

use crate::support::{assert_current, cuxray, rows};

fn loads(args: &str) -> crate::support::Done {
    cuxray(["loads"].into_iter().chain(args.split(' ')))
}

#[test]
fn several_devices_give_a_matrix() {
    let args = "loads/targets.fatbin loads/guards.fatbin -d sm_103,A100,9.0 -k everywhere|hopper|guard_empty";
    assert_current("tests/snapshots/loads_matrix.txt", &loads(args).ok());
}

#[test]
fn flat_rows_leave_out_native_kernels() {
    let args = ["loads", "loads/targets.fatbin", "--device", "RTX 4090"];
    assert_eq!(
        rows(args),
        [json!({
            "path": "loads/targets.fatbin", "name": "hopper_only", "mangled": "hopper_only", "device": "RTX 4090",
            "status": "missing", "reason": "the driver picks sm_86, which lacks it",
        })]
    );
    assert_eq!(rows(args.into_iter().chain(["--all"])).len(), 2);
}

#[test]
fn fails_only_on_the_statuses_asked_for() {
    for (flags, code) in [
        ("-d sm_80", 0),
        ("-d sm_80 --fail-on missing,jit", 0),
        ("-d sm_80 --fail-on missing,stub", 1),
        (
            "-d sm_90 --fail-on stub,driver_too_old --driver 580.65.06",
            0,
        ),
        ("-d sm_90 --fail-on driver_too_old --driver 12.8", 1),
        ("-d sm_90,sm_75 --fail-on missing", 1),
    ] {
        assert_eq!(
            loads(&format!("loads/guards.fatbin {flags}")).code,
            code,
            "{flags}"
        );
    }
}

#[test]
fn a_check_of_nothing_does_not_pass() {
    let nothing = "loads/guards.fatbin -d sm_90 --fail-on missing -k nosuch";
    loads(nothing).refused(&["no kernel matches", "--allow-empty"]);
    loads(&format!("{nothing} --allow-empty")).ok();
    loads("loads/guards.fatbin -d sm_90 --fail-on driver_too_old").refused(&["--driver"]);

    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("cut.cubin"), b"\x7fELF").unwrap();
    let folder = folder.path().to_str().unwrap();
    cuxray([
        "loads",
        "loads/guards.fatbin",
        folder,
        "-d",
        "sm_90",
        "--fail-on",
        "missing",
    ])
    .refused(&["cut.cubin", "--allow-"]);
}

#[test]
fn mistakes_list_the_choices() {
    loads("loads/guards.fatbin -d H1000").refused(&["unknown GPU", "sm_103", "RTX 5090"]);
    loads("loads/guards.fatbin -d H100 --fail-on slow").refused(&["not_guaranteed"]);
    loads("loads/guards.fatbin -d H100 --driver new").refused(&["580.65.06"]);
    loads("loads/guards.fatbin -d auto").refused(&["nvidia-smi", "name one"]);
}

#[test]
fn the_shown_sql_gives_the_same_rows() {
    let args = "loads/guards.fatbin -d sm_86 -k trap -f csv";
    let sql = loads(&format!("{args} --show-sql")).ok();
    let again = cuxray(["sql", "-f", "csv", "--", &sql, "loads/guards.fatbin"]).ok();
    assert!(again.ends_with(&loads(args).ok()), "{again}");
}

#[cfg(unix)]
#[test]
fn auto_asks_nvidia_smi_for_gpus_and_driver() {
    use crate::support::{Done, command, fake_program};

    let listing = "NVIDIA H100 80GB HBM3, 9.0, 580.65.06\nNVIDIA H100 80GB HBM3, 9.0, 580.65.06\nNVIDIA Unheard Of, 12.1, 580.65.06";
    let bin = fake_program("nvidia-smi", &format!("echo '{listing}'"));
    let args = "loads loads/guards.fatbin -d auto -k stores --all -f csv".split(' ');
    let text = Done::of(command().args(args).env("PATH", bin.path())).ok();
    let outcomes: Vec<_> = (text.lines().skip(1))
        .map(|line| line.split(',').collect::<Vec<_>>()[3..5].join(" "))
        .collect();
    assert_eq!(outcomes, ["H100 native", "sm_121 driver_too_old"]);
}
