//! `cuxray loads`. The rules themselves are in tests/sql/loads.slt.

use serde_json::json;

use crate::support::{Scratch, assert_current, cuxray, fixture, read, rows, words};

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
    loads("loads/guards.fatbin -d sm_90 --fail-on missing,driver_too_old").refused(&["--driver"]);
    let tile = "loads/tile.fatbin loads/guards.fatbin -d sm_90 --fail-on missing";
    assert_eq!(loads(tile).code, 2);
    assert_eq!(loads(&format!("{tile} --allow-unknown")).code, 0);

    let folder = Scratch::new();
    folder.write("cut.cubin", b"\x7fELF");
    let folder = folder.dir();
    cuxray(words(&format!(
        "loads loads/guards.fatbin {folder} -d sm_90 --fail-on missing"
    )))
    .refused(&["cut.cubin", "--allow-"]);
}

fn loads_on(args: &str) -> i32 {
    let gate = ["gate", "--stock", "loads_on"];
    cuxray(gate.into_iter().chain(args.split(' '))).code
}

/// The rows of a file of measurements, without its header.
fn measured(path: &str) -> Vec<Vec<String>> {
    let text = std::fs::read_to_string(fixture(path)).unwrap();
    let cells = |line: &str| line.split(',').map(String::from).collect();
    text.lines().skip(1).map(cells).collect()
}

#[test]
fn statuses_are_what_driver_580_said_on_hopper() {
    let args = "loads hardware/load -d H200 --driver 580.65.06 --all";
    let found = rows(args.split(' '));
    let expected = measured("hardware/load/load.csv");
    assert_eq!(found.len(), expected.len());
    for row in expected {
        let is_of_file = |it: &&serde_json::Value| it["path"].as_str().unwrap().ends_with(&row[0]);
        let status = found.iter().find(is_of_file).unwrap()["status"].as_str();
        let allowed: &[&str] = match row[1].as_str() {
            "CUDA_SUCCESS" => &["native", "jit"],
            _ if row[0] == "concat.fatbin" => &["driver_too_old"],
            "CUDA_ERROR_UNSUPPORTED_PTX_VERSION" => &["driver_too_old"],
            _ => &["missing"],
        };
        assert!(allowed.contains(&status.unwrap()), "{row:?}: {status:?}");
    }
}

#[test]
fn the_gate_fails_where_a_launch_failed() {
    for row in measured("hardware/linking/linking.csv") {
        if row[2] != "ran" {
            let args = format!("hardware/linking/{} --device H200", row[0]);
            assert_eq!(loads_on(&args), 1, "{row:?}");
        }
    }
}

#[test]
fn the_gate_takes_a_driver_and_all_devices() {
    for (args, code) in [
        ("PTX --device H200", 0),
        ("PTX --device H200 --driver 616.56", 1),
        ("PTX --device H200 --driver 621.01", 0),
        ("PTX --device all", 1),
        // The driver chooses among all images, whatever --arch says.
        ("containers/demo.fatbin --device H100 --arch sm_80", 0),
        ("loads/targets.fatbin --device sm_86 --arch sm_80", 1),
        // Limits hold for what the driver compiles, too.
        ("PTX --device B200 --threads 2048", 1),
        ("PTX --device sm_120 --smem-dynamic 200000", 1),
        ("PTX --device B200 --smem-dynamic 200000", 0),
        ("loads/volta.ptx --device all", 0),
        ("loads/volta.ptx --device V100 --driver 580.65.06", 0),
        ("loads/volta.ptx --device V100 --driver 590.44.01", 1),
        ("loads/volta.ptx --device A100 --driver 470", 0),
        ("loads/volta.ptx --device H100 --driver 470", 1),
        ("loads/tile.fatbin loads/volta.ptx --device B200", 2),
    ] {
        let args = args.replace("PTX", "hardware/load/cuda135_ptx_80.fatbin");
        assert_eq!(loads_on(&args), code, "{args}");
    }
}

#[test]
fn an_export_gives_the_verdicts_of_its_binaries() {
    let folder = Scratch::new();
    let export = folder.dir();
    let inputs = ["hardware/linking", "hardware/load", "loads"];
    cuxray([&["export", "--to", export], &inputs[..]].concat()).ok();
    for query in [
        "select * from loads where device in ('sm_80', 'sm_90') order by path, mangled, device",
        "select * from gpu_coverage order by path, device, status",
    ] {
        let facts = |inputs: &[&str]| {
            let mut found = rows([&["sql", query], inputs].concat());
            for row in &mut found {
                (row.as_object_mut().unwrap()).retain(|column, _| !column.ends_with("_id"));
            }
            found
        };
        assert_eq!(facts(&[export]), facts(&inputs), "{query}");
    }
}

#[test]
fn a_kernel_that_the_gpu_refuses_cannot_launch() {
    let refused = |flags: &[&str]| {
        let input = ["loads", "launch/refusals.sm_90.cubin", "-d", "H100"];
        let rows = rows([&input, flags].concat());
        assert!(rows.iter().all(|row| row["status"] == "cannot_launch"));
        Vec::from_iter(
            rows.iter()
                .map(|row| row["mangled"].as_str().unwrap().to_owned()),
        )
    };
    assert_eq!(refused(&[]), ["thirty_twos"]);
    assert!(refused(&["--threads", "129"]).contains(&"bounded".to_owned()));
}

#[test]
fn the_ptx_beside_a_triton_cubin_is_not_loaded() {
    let folder = Scratch::new();
    let place = |from: &str, to: &str| folder.write(to, read(from));
    place("cubins/spills.sm_90a.cubin", "k.cubin");
    place("loads/volta.ptx", "k.ptx");
    let path = folder.dir();
    let code = || cuxray(["loads", path, "-d", "H100", "--fail-on", "jit"]).code;
    assert_eq!(code(), 1);
    let sidecar = r#"{"name": "k", "num_warps": 4, "num_stages": 2, "shared": 0}"#;
    folder.write("k.json", sidecar);
    assert_eq!(code(), 0);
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

#[test]
fn a_kernel_that_only_some_gpus_refuse_keeps_its_rows() {
    // Two of its three kernels have launch bounds below this block.
    let query = "select count(*) / (select count(*) from archs) as kernels from loads";
    let args = ["sql", query, "page/library.fatbin", "--threads", "1024"];
    assert_eq!(rows(args)[0]["kernels"], 3);
}
