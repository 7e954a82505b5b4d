//! `.cu` files as inputs; `tune`, `doctor` and `setup nvcc`.
//!
//! A script stands in for nvcc, and gives back the transposes that the real one made. `.ci/checks/nvcc` runs that.
#![cfg(unix)]

use std::fs;

use serde_json::{Value, json};

use crate::documents::assert_in_schema;
use crate::support::{
    Done, Scratch, assert_has, command, cuxray, fake_program, fixture, read, rows, words, zip_of,
};

const LAUNCH: &str = "--threads 32,8 --grid 128,128 --arg 2=4096 -d H100";
const ERROR: &str = "k.cu(3): error: identifier \"x\" is undefined\n      x = 1;\n      ^";

/// A folder with `k.cu`, and an nvcc that notes each call. It compiles `PAD=0` and `PAD=1`.
struct Project {
    folder: Scratch,
    bin: Scratch,
}

impl Project {
    fn new() -> Self {
        let script = format!(
            r#"PATH=/usr/bin:/bin; [ "$1" = --version ] && echo 'release 13.5, V13.5.37' && exit
            printf '%s\n' "$*" >> "${{0%/*}}/calls"
            pad=$(echo "$*" | sed -n 's/.*PAD=\([0-9]*\).*/\1/p')
            cp "{}/transpose.pad${{pad:-0}}.cubin" "$6" 2> /dev/null || {{ echo '{ERROR}' >&2; exit 1; }}"#,
            fixture("timing").display()
        );
        let (folder, bin) = (Scratch::new(), fake_program("nvcc", &script));
        folder.write("k.cu", "__global__ void transpose() {}");
        Self { folder, bin }
    }

    fn run(&self, line: &str) -> Done {
        let mut command = command();
        command.current_dir(self.folder.path());
        Done::of(command.env("PATH", self.bin.path()).args(words(line)))
    }

    fn rows(&self, line: &str) -> Vec<Value> {
        let text = self.run(&format!("{line} -f jsonl")).ok();
        Vec::from_iter(text.lines().map(|it| serde_json::from_str(it).unwrap()))
    }

    /// What follows the output's name in each call since the last look.
    fn calls(&self) -> Vec<String> {
        let text = fs::read_to_string(self.bin.at("calls")).unwrap_or_default();
        self.bin.write("calls", "");
        let rest = |it: &str| it.split_once("output.cubin ").unwrap().1.to_owned();
        text.lines().map(rest).collect()
    }
}

fn column(rows: &[Value], name: &str) -> Value {
    rows.iter().map(|it| it[name].clone()).collect()
}

#[test]
fn a_named_source_is_compiled_once_with_its_flags() {
    let project = Project::new();
    project
        .run("report k.cu -D PAD=1 -I inc --flag=--use_fast_math --threads 32,8")
        .ok();
    assert_eq!(
        project.calls(),
        ["-arch=sm_90 -Iinc -DPAD=1 --use_fast_math k.cu"]
    );
    // The padded tile has 32 rows of 33 floats.
    assert_eq!(project.rows("ls k.cu -D PAD=1")[0]["smem"], 32 * 33 * 4);
    project.calls();
    project.run("sql 'select * from files' k.cu -d A100").ok();
    assert_eq!(project.calls(), ["-arch=sm_80 k.cu"]);
}

#[test]
fn a_source_in_a_folder_or_an_archive_is_never_compiled() {
    let project = Project::new();
    let cubin = read("page/new.cubin");
    project
        .folder
        .write("x.zip", zip_of(&[("k.cu", b"int x;"), ("k.cubin", &cubin)]));
    project.run("ls .").ok();
    project.run("ls x.zip").ok();
    assert_eq!(project.calls(), [""; 0]);
}

#[test]
fn what_cannot_be_compiled_says_why() {
    let project = Project::new();
    project.run("ls k.cu -D PAD=2").refused(&["k.cu", ERROR]);
    project.run("tune k.cu -D PAD=2,3").refused(&[ERROR]);
    project.calls();
    project.run("ls k.cu -D PAD=0,1").refused(&["cuxray tune"]);
    project
        .run("ls k.cu --flag=-arch=sm_80")
        .refused(&["--arch"]);
    project.run("ls k.cu -D A=$(id)").refused(&["shell"]);
    project.folder.write("`id`.cu", "int x;");
    project.run("ls `id`.cu").refused(&["shell"]);
    for line in ["size k.cu", "loads k.cu -d H100", "export k.cu --to out"] {
        project
            .run(line)
            .refused(&["k.cu", "the file that you ship"]);
    }
    assert_eq!(project.calls(), [""; 0]);
    project
        .folder
        .run(["ls", "k.cu"])
        .refused(&["k.cu", "cuxray setup nvcc"]);
}

#[test]
fn flags_come_from_the_nearest_compile_commands() {
    let project = Project::new();
    let command =
        "nvcc -ccbin ./cc -DPAD=1 -gencode arch=compute_90a,code=sm_90a -c ../k.cu -o k.o";
    let entries =
        json!([{"directory": project.folder.at("build"), "file": "../k.cu", "command": command}]);
    project
        .folder
        .write("build/compile_commands.json", format!("\u{feff}{entries}"));
    project.run("sql 'select * from files' k.cu -D B=2").ok();
    assert_eq!(project.calls(), ["-arch=sm_90a -D PAD=1 -DB=2 k.cu"]);
    let entries = json!([{"directory": project.folder.dir(), "file": "k.cu", "command": "nvcc --options-file f.rsp"}]);
    project.folder.write("other.json", entries.to_string());
    project.folder.write("f.rsp", "-DPAD=1\r\n-DB=2\r\n");
    project.run("ls k.cu --compile-commands other.json").ok();
    assert_eq!(project.calls(), ["-arch=sm_90 -D PAD=1 -D B=2 k.cu"]);
    project.folder.write("other.json", "[]");
    let other = project.run("ls k.cu --compile-commands other.json");
    other.refused(&["other.json has no command for it"]);
    project.folder.write("build/compile_commands.json", "[{");
    project
        .run("ls k.cu")
        .refused(&["compile_commands.json", "EOF"]);
}

#[test]
fn variants_go_by_time_and_those_that_do_not_run_say_why() {
    let project = Project::new();
    let line = "tune k.cu -D PAD=0,1,2 -D ROWS=8,64 --threads '32, ROWS' --grid '4096 / 32, 128' --arg 2=4096 -d H100";
    let found = project.rows(line);
    assert_eq!(project.calls().len(), 6);
    assert_eq!(
        column(&found[..2], "defines"),
        json!(["PAD=1 ROWS=8", "PAD=0 ROWS=8"])
    );
    assert_eq!(column(&found[..2], "bound"), json!(["dram", "l1"]));
    assert_eq!(column(&found[..2], "bank_ways"), json!([1, 32]));
    let why = |defines: &str| {
        let row = found.iter().find(|it| it["defines"] == defines).unwrap();
        assert!(row["rank"].is_null() && row["time_us"].is_null());
        row["error"].as_str().unwrap().to_owned()
    };
    assert_has(&why("PAD=1 ROWS=64"), "cannot launch");
    assert_eq!(why("PAD=2 ROWS=8"), ERROR);
    let table = project.run(line);
    assert_eq!(table.stderr, "");
    assert_has(&table.ok(), "identifier \"x\" is undefined");
}

#[test]
fn expressions_choose_the_variants_before_any_is_compiled() {
    let project = Project::new();
    let line = "tune k.cu -D PAD=0,1,2 -D order=1,2 --where 'PAD < order'";
    let mut kept = Vec::from_iter(
        project
            .rows(line)
            .iter()
            .map(|it| it["defines"].to_string()),
    );
    kept.sort();
    assert_eq!(
        kept.concat(),
        r#""PAD=0 order=1""PAD=0 order=2""PAD=1 order=2""#
    );
    assert_eq!(project.calls().len(), 3);
    for (flags, said) in [
        ("--where 'PAD > 5'", "leaves no variant"),
        ("--threads PADS", "the macros: PAD"),
        ("--grid 'PAD - 1'", "gives [-1] with `PAD=0`"),
        ("--smem-dynamic 'PAD / 2.0'", "whole number"),
        ("--where 'PAD = '", "not a whole expression"),
        (
            "--where 'PAD > 0 && cdiv(PAD, 8) > 1 || PAD > 1'",
            "leaves no variant",
        ),
        ("-D PAD=3", "given twice"),
    ] {
        project
            .run(&format!("tune k.cu -D PAD=0,1 {flags}"))
            .refused(&[said]);
    }
    assert_eq!(project.calls(), [""; 0]);
}

#[test]
fn without_a_grid_the_document_has_the_frontier() {
    let text = Project::new()
        .run("tune k.cu --arch sm_90 -D PAD=0,1,2 --threads 32,8 --json")
        .ok();
    let document: Value = serde_json::from_str(&text).unwrap();
    assert_in_schema(&document, "tune");
    let variants = document["variants"].as_array().unwrap();
    assert_eq!(
        column(variants, "config"),
        json!([{"PAD": "1"}, {"PAD": "0"}, {"PAD": "2"}])
    );
    assert_eq!(column(variants, "pareto"), json!([true, false, null]));
    assert_eq!(document["failed"], 1);
}

#[test]
fn built_variants_are_ranked_as_they_are() {
    let folder = Scratch::new();
    for pad in 0..2 {
        folder.write(
            &format!("PAD={pad},ROWS=8.cubin"),
            read(&format!("timing/transpose.pad{pad}.cubin")),
        );
    }
    let line = format!(
        "tune {} {}",
        folder.dir(),
        LAUNCH.replace("32,8", "32,ROWS")
    );
    assert_eq!(
        column(&rows(words(&line)), "defines"),
        json!(["PAD=1 ROWS=8", "PAD=0 ROWS=8"])
    );
    let cache = rows(words(
        "tune triton/cache -k product --where 'num_warps > 2'",
    ));
    assert_eq!(
        column(&cache, "defines"),
        json!(["num_warps=4 num_stages=2", "num_warps=8 num_stages=3"])
    );
    cuxray(words("tune triton/cache -D A=1")).refused(&["needs a .cu file"]);
}

#[test]
fn shown_sql_compiles_the_same_variants() {
    let project = Project::new();
    let line = format!("tune k.cu -D PAD=0,1 {LAUNCH}");
    let script = project.run(&format!("{line} -f jsonl --show-sql")).ok();
    project.folder.write("tune.sql", script);
    assert_eq!(project.rows("run tune.sql k.cu"), project.rows(&line));
}

#[test]
fn register_caps_get_times() {
    let project = Project::new();
    let trials = project.rows(&format!("tune-regs k.cu --caps 32 {LAUNCH}"));
    assert_eq!(column(&trials, "cap"), json!([32, null]));
    assert_eq!(column(&trials, "bound"), json!(["l1", "l1"]));
    assert!(
        project
            .calls()
            .iter()
            .any(|it| it.contains("-maxrregcount=32"))
    );
}

#[test]
fn doctor_says_what_it_finds_and_what_is_missing() {
    let project = Project::new();
    let found = project.rows("doctor");
    let row = |name: &str| found.iter().find(|it| it["name"] == name).unwrap();
    assert_eq!(row("nvcc")["status"], "13.5.37");
    assert_eq!(row("nvcc")["detail"], project.bin.at("nvcc"));
    assert_eq!(row("ptxas")["status"], "missing");
    assert_eq!(row("nvidia-smi")["status"], "missing");
}

#[test]
fn setup_refuses_an_nvcc_without_its_front_end() {
    let (home, project) = (Scratch::new(), Project::new());
    let setup = |parts: &str| {
        let script = format!(
            "PATH=/usr/bin:/bin; [ $1 = --version ] && exit; mkdir -p packages/nvidia/cu13 && cd packages/nvidia/cu13 \
             && mkdir -p bin {parts} && cp '{}' bin",
            project.bin.at("nvcc")
        );
        let pip = fake_program("pip", &script);
        Done::of(
            command()
                .env("PATH", pip.path())
                .env("HOME", home.path())
                .args(["setup", "nvcc"]),
        )
    };
    setup("").refused(&["pip did not deliver nvcc"]);
    setup("nvvm/bin include/crt include/cuda_runtime.h").ok();
    Done::of(
        command()
            .env("HOME", home.path())
            .args(["ls", &project.folder.at("k.cu")]),
    )
    .ok();
}
