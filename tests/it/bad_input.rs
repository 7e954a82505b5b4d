//! Bad input gets an error that names the file and the cause, and hides nothing else.

use std::fs;

use serde_json::json;

use crate::support::{
    Done, Scratch, assert_has, command, count_kernels, patched, read, rows, zip_of,
};

fn cut(name: &str) -> Vec<u8> {
    let whole = read(name);
    whole[..whole.len() * 2 / 3].to_vec()
}

const FATBIN_MAGIC: &[u8] = b"\x50\xed\x55\xba";
const CUBIN_MAGIC: &[u8] = b"\x7fELF\x02\x01\x01\x41";
const ZSTD_MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";

#[test]
fn a_named_file_that_is_useless_is_an_error_with_its_cause() {
    let no_fatbin = patched(read("containers/plain.o"), FATBIN_MAGIC, b"xxxx");
    let no_fatbin = patched(no_fatbin, CUBIN_MAGIC, b"xxxx");
    let no_fatbin = patched(no_fatbin, b".version", b"xxxx");
    let host_only = patched(no_fatbin.clone(), b".nv_fatbin", b".some_data");
    let wheel = zip_of(&[("pkg/k.so", &read("containers/linked.so"))]);
    let folder = Scratch::new();
    for (name, bytes, cause) in [
        ("nothing", Vec::new(), "empty"),
        ("cut.cubin", cut("cubins/spills.sm_75.cubin"), "truncated"),
        ("cut.fatbin", cut("containers/lz4.fatbin"), "truncated"),
        ("cut.so", cut("containers/linked.so"), "truncated"),
        ("cut.dll", cut("containers/windows.dll"), "truncated"),
        ("cut.obj", cut("containers/windows.obj"), "truncated"),
        ("cut.a", cut("containers/static.a"), "truncated"),
        ("cut.whl", wheel[..wheel.len() / 2].to_vec(), "truncated"),
        (
            "cut.ptx",
            b".version 8.0\n.target sm_80\n.entry k() {".to_vec(),
            "truncated",
        ),
        ("stub.so", b"\x7fEL".to_vec(), "truncated"),
        ("damaged.o", no_fatbin.clone(), "corrupt"),
        (
            "amd.o",
            patched(no_fatbin, b".nv_fatbin", b".hip_fatb\0"),
            "AMD",
        ),
        (
            "host.o",
            host_only.clone(),
            "no CUDA code: it is a host-only",
        ),
        (
            "host.whl",
            zip_of(&[("a.o", &host_only), ("__init__.py", b"")]),
            "no CUDA code",
        ),
        (
            "bad.whl",
            zip_of(&[("a.cubin", b"")]),
            "a.cubin: the file is empty",
        ),
        ("notes.txt", b"not a binary".to_vec(), "no CUDA code"),
        ("thin.a", read("containers/thin.a"), "plain.o: no such file"),
    ] {
        folder.write(name, bytes);
        count_kernels(folder.path(), name).refused(&[&format!("error: {name}: "), cause]);
    }
    count_kernels(folder.path(), "absent.so").refused(&["absent.so: no such file"]);
}

#[test]
fn a_bad_file_among_others_is_a_warning_and_a_row() {
    let good = read("containers/zstd.fatbin");
    let members = [
        ("bad.cubin", &cut("cubins/spills.sm_75.cubin")[..]),
        ("good.so", &good),
        ("x.py", b""),
    ];
    let folder = Scratch::new();
    folder.write("k.whl", zip_of(&members));
    folder.write("empty.so", "");
    let done = count_kernels(folder.path(), ".");
    assert_has(&done.stderr, "warning: k.whl!bad.cubin: truncated");
    assert_eq!(done.ok(), "count(*)\n2\n");
    let query = "select regexp_replace(path, '.*[/\\\\]', '') as path, kind from problems";
    assert_eq!(
        rows(["sql", query, folder.dir()]),
        [
            json!({"path": "empty.so", "kind": "empty"}),
            json!({"path": "k.whl!bad.cubin", "kind": "truncated"})
        ]
    );
}

#[test]
fn a_damaged_image_of_a_named_file_leaves_the_others_and_exits_2() {
    let mut bytes = read("containers/zstd.fatbin");
    let first_frame = memchr::memmem::find(&bytes, ZSTD_MAGIC).unwrap();
    bytes[first_frame + 4..first_frame + 40].fill(0xff);
    let folder = Scratch::new();
    folder.write("k.fatbin", bytes);
    let done = count_kernels(folder.path(), "k.fatbin");
    done.refused(&["k.fatbin: sm_80 image at 0x10: corrupt", "zstd"]);
    assert_eq!(done.stdout, "count(*)\n1\n");
}

#[cfg(unix)]
#[test]
fn links_count_once_and_a_fifo_cannot_hang_a_folder() {
    use std::os::unix::fs::symlink;
    let folder = Scratch::new();
    let at = |name| folder.path().join(name);
    fs::write(at("libk.so.1"), read("containers/linked.so")).unwrap();
    for (target, link) in [("libk.so.1", "libk.so"), (".", "loop")] {
        symlink(target, at(link)).unwrap();
    }
    Done::of(std::process::Command::new("mkfifo").arg(at("pipe.so"))).ok();
    let done = count_kernels(folder.path(), ".");
    assert_eq!((&*done.stdout, &*done.stderr), ("count(*)\n2\n", ""));
    count_kernels(folder.path(), "pipe.so").refused(&["pipe.so: it is not a regular file"]);
}

#[test]
fn the_names_in_an_archive_are_only_labels() {
    let folder = Scratch::new();
    let inside = folder.path().join("inside");
    fs::create_dir(&inside).unwrap();
    let absolute = folder.at("absolute.so");
    let good = read("containers/zstd.fatbin");
    let wheel = zip_of(&[
        ("../up.so", &good),
        (&absolute, &good),
        ("..\\up.so", &good),
    ]);
    fs::write(inside.join("k.whl"), wheel).unwrap();
    assert_eq!(count_kernels(&inside, "k.whl").ok(), "count(*)\n6\n");
    let args = ["export", "k.whl", "--to", "out"];
    Done::of(command().current_dir(&inside).args(args)).ok();
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    assert_eq!(fs::read_dir(&inside).unwrap().count(), 2);
}

#[test]
fn a_thin_archive_reads_each_regular_file_once() {
    let folder = Scratch::new();
    folder.write("k.o", read("containers/zstd.fatbin"));
    let member = |name: &&str| format!("{:48}{:10}`\n", format!("{name}/"), "0");
    let thin = |names: &[&str]| {
        let members: String = names.iter().map(member).collect();
        folder.write("t.a", format!("!<thin>\n{members}"));
        count_kernels(folder.path(), "t.a")
    };
    assert_eq!(thin(&["k.o", "k.o"]).ok(), "count(*)\n2\n");
    thin(&["."]).refused(&["not a regular file"]);
    thin(&["t.a"]).refused(&["nested"]);
    thin(&[r"\\host\share"]).refused(&["another machine"]);
}

#[test]
fn a_line_break_in_a_name_starts_no_message() {
    let folder = Scratch::new();
    let wheel = zip_of(&[("a\n::error::b.cubin", b"")]);
    folder.write("k.whl", wheel);
    for input in ["k.whl", "."] {
        let said = count_kernels(folder.path(), input).stderr;
        assert_has(&said, r"a\n::error::b.cubin: the file is empty");
    }
}
