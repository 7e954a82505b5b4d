//! What may hide device code in a folder is a problem, so no gate passes over it. Nothing else is.

use std::io::Write;
use std::path::Path;

use serde_json::json;

use crate::packages::tar_of;
use crate::support::{Scratch, cuxray, patched, read, rows, zip_of};

const CUBIN: &str = "triton/cache/A7F7MF/product.cubin";

/// A folder with one good cubin, `k.cubin`, and one more file.
fn folder_with(name: &str, bytes: &[u8]) -> Scratch {
    let folder = Scratch::new();
    folder.write("k.cubin", read(CUBIN));
    folder.write(name, bytes);
    folder
}

#[track_caller]
fn assert_problem(folder: &Path, name: &str, cause: &str) {
    let path = folder.to_str().unwrap();
    cuxray(["gate", path, "regs<=255"]).refused(&[name, cause]);
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    packer.write_all(bytes).unwrap();
    packer.finish().unwrap()
}

#[test]
fn a_file_that_may_hide_device_code_is_a_problem() {
    let mut headless = read("containers/linked.so");
    headless[..64].fill(0);
    let packed = gzip(&tar_of(&[("lib/kernels", &read(CUBIN))]));
    // The first entry of each fatbin claims more bytes than the file has.
    let overlong = |name| {
        let mut object = read(name);
        let fatbin = memchr::memmem::find(&object, b"\x50\xed\x55\xba\x01\0\x10\0").unwrap();
        object[fatbin + 24..fatbin + 28].fill(0x78);
        object
    };
    for (name, bytes, cause) in [
        ("libk.so.1.2", headless.clone(), "does not start as a .so"),
        (
            "k.whl",
            zip_of(&[("_C.pyd", &headless)]),
            "does not start as a .pyd",
        ),
        (
            "libk.so",
            b"version https://git-lfs.github.com/spec/v1\n".to_vec(),
            "Git LFS",
        ),
        (
            "k.tar",
            tar_of(&[("a.so", &headless)]),
            "does not start as a .so",
        ),
        ("k.tar.gz", headless.clone(), "does not start as a .tar.gz"),
        ("k.tgz", gzip(&headless), "does not start as a .tar"),
        ("cut.tar.gz", packed[..20].to_vec(), "gzip data ends early"),
        (
            "k.7z",
            b"7z\xbc\xaf\x27\x1c\0\x04".to_vec(),
            "7z files are not read",
        ),
        ("plain.o", overlong("containers/plain.o"), "fatbin at"),
        ("data.o", overlong("containers/data.o"), "fatbin at"),
    ] {
        assert_problem(folder_with(name, &bytes).path(), name, cause);
    }
}

#[test]
fn a_file_that_hides_nothing_is_no_problem() {
    let library = read("containers/linked.so");
    for (name, bytes) in [
        (
            "libc.so",
            b"/* GNU ld script */\nGROUP ( libc.so.6 )\n".to_vec(),
        ),
        ("teapot.obj", b"v 0.0 1.0 0.5\n".to_vec()),
        ("model.pth.tar", b"\x80\x02 weights".to_vec()),
        ("nothing.tgz", gzip(&tar_of(&[]))),
        ("table.csv.gz", gzip(b"a,b\n1,2\n")),
        ("zones.tar.gz", gzip(&tar_of(&[("Europe/Paris", b"TZif2")]))),
        (
            "links.whl",
            zip_of(&[("libk.so", b"libk.so.1"), ("libk.so.1", &library)]),
        ),
        ("k.json", read("triton/cache/A7F7MF/product.json")),
    ] {
        let folder = folder_with(name, &bytes);
        let problems = rows(["sql", "from problems", folder.dir()]);
        assert!(problems.is_empty(), "{problems:?}");
    }
}

#[cfg(unix)]
#[test]
fn a_dangling_link_is_a_problem() {
    for name in ["libk.so", "build", "k.json"] {
        let folder = folder_with("notes.txt", b"");
        std::os::unix::fs::symlink("gone", folder.path().join(name)).unwrap();
        assert_problem(folder.path(), name, "gone, which leads nowhere");
    }
}

#[test]
fn a_damaged_sidecar_is_a_problem() {
    let whole = read("triton/cache/A7F7MF/product.json");
    for (bytes, cause) in [
        (whole[..500].to_vec(), "EOF"),
        (Vec::new(), "no `num_warps`"),
        (b"[]".to_vec(), "no `num_warps`"),
        (
            patched(whole.clone(), b"\"shared\"", b"\"shored\""),
            "`shared` is null",
        ),
        (
            br#"{"num_warps": 4, "shared": -1}"#.to_vec(),
            "`shared` is -1",
        ),
        (
            br#"{"num_warps": 0, "shared": 0}"#.to_vec(),
            "`num_warps` is 0",
        ),
        (
            br#"{"num_warps": 4.5, "shared": 0}"#.to_vec(),
            "`num_warps` is 4.5",
        ),
    ] {
        let folder = folder_with("k.json", &bytes);
        assert_problem(folder.path(), "k.json", cause);
        assert_problem(&folder.path().join("k.cubin"), "k.json", cause);
    }
}

#[test]
fn a_sidecar_may_give_its_counts_as_floats_or_text() {
    let sidecar = br#"{"num_warps": "4", "num_stages": null, "shared": 4096.0}"#;
    let folder = folder_with("k.json", sidecar);
    let query = "select threads, smem_dynamic from kernels";
    assert_eq!(
        rows(["sql", query, folder.dir()]),
        [json!({"threads": 128, "smem_dynamic": 4096})]
    );
}
