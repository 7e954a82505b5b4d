//! Bad input gets an error that names the file and the cause, and hides nothing else.

use std::fs;
use std::path::Path;

use cuxray::Session;
use serde_json::json;
use tempfile::TempDir;

use crate::support::{Done, command, fixture, rows, zip_of};

fn read(name: &str) -> Vec<u8> {
    fs::read(fixture(name)).unwrap()
}

fn cut(name: &str) -> Vec<u8> {
    let whole = read(name);
    whole[..whole.len() * 2 / 3].to_vec()
}

/// `bytes` with every `from` replaced by `to`, which is as long.
fn patched(mut bytes: Vec<u8>, from: &[u8], to: &[u8]) -> Vec<u8> {
    let places: Vec<_> = memchr::memmem::find_iter(&bytes, from).collect();
    assert!(!places.is_empty());
    for place in places {
        bytes[place..place + to.len()].copy_from_slice(to);
    }
    bytes
}

const FATBIN_MAGIC: &[u8] = b"\x50\xed\x55\xba";
const CUBIN_MAGIC: &[u8] = b"\x7fELF\x02\x01\x01\x41";
const ZSTD_MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";

fn count_kernels(folder: &Path, input: &str) -> Done {
    Done::of(command().current_dir(folder).args([
        "sql",
        "select count(*) from kernels",
        input,
        "-f",
        "csv",
    ]))
}

#[test]
fn a_named_file_that_is_useless_is_an_error_with_its_cause() {
    let no_fatbin = patched(read("containers/plain.o"), FATBIN_MAGIC, b"xxxx");
    let no_fatbin = patched(no_fatbin, CUBIN_MAGIC, b"xxxx");
    let host_only = patched(no_fatbin.clone(), b".nv_fatbin", b".some_data");
    let wheel = zip_of(&[("pkg/k.so", &read("containers/linked.so"))]);
    let folder = TempDir::new().unwrap();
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
        fs::write(folder.path().join(name), bytes).unwrap();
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
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("k.whl"), zip_of(&members)).unwrap();
    fs::write(folder.path().join("empty.so"), "").unwrap();
    let done = count_kernels(folder.path(), ".");
    assert!(
        done.stderr.contains("warning: k.whl!bad.cubin: truncated"),
        "{done:?}"
    );
    assert_eq!(done.ok(), "count(*)\n2\n");
    let query = "select regexp_replace(path, '.*[/\\\\]', '') as path, kind from problems";
    assert_eq!(
        rows(["sql", query, folder.path().to_str().unwrap()]),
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
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("k.fatbin"), bytes).unwrap();
    let done = count_kernels(folder.path(), "k.fatbin");
    done.refused(&["k.fatbin: sm_80 image at 0x10: corrupt", "zstd"]);
    assert_eq!(done.stdout, "count(*)\n1\n");
}

#[test]
fn a_size_that_no_real_image_has_is_refused_unallocated() {
    let mut bytes = read("containers/zstd.fatbin");
    bytes[16 + 0x38..16 + 0x40].copy_from_slice(&(1u64 << 50).to_le_bytes());
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("bomb.fatbin"), bytes).unwrap();
    count_kernels(folder.path(), "bomb.fatbin").refused(&["over a limit", "1.0 PiB"]);
}

#[test]
fn archives_nest_only_so_deep() {
    let nested = (0..9).fold(read("containers/zstd.fatbin"), |inner, _| {
        zip_of(&[("z", &inner)])
    });
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("deep.zip"), nested).unwrap();
    count_kernels(folder.path(), "deep.zip").refused(&["nested more than 8 deep"]);
}

#[cfg(unix)]
#[test]
fn links_count_once_and_a_fifo_cannot_hang_a_folder() {
    use std::os::unix::fs::symlink;
    let folder = TempDir::new().unwrap();
    let at = |name| folder.path().join(name);
    fs::write(at("libk.so.1"), read("containers/linked.so")).unwrap();
    for (target, link) in [
        ("libk.so.1", "libk.so"),
        (".", "loop"),
        ("nowhere", "dangling.so"),
    ] {
        symlink(target, at(link)).unwrap();
    }
    assert!(
        std::process::Command::new("mkfifo")
            .arg(at("pipe.so"))
            .status()
            .unwrap()
            .success()
    );
    let done = count_kernels(folder.path(), ".");
    assert_eq!((&*done.stdout, &*done.stderr), ("count(*)\n2\n", ""));
    count_kernels(folder.path(), "pipe.so").refused(&["pipe.so: it is not a regular file"]);
}

/// A panic in a scan is caught and fails the query, so every table must answer.
#[test]
fn cut_and_mutated_files_never_panic() {
    let folder = TempDir::new().unwrap();
    let mut random =
        fastrand::Rng::with_seed(std::env::var("SEED").map_or(1, |seed| seed.parse().unwrap()));
    let copies = std::env::var("COPIES").map_or(25, |copies| copies.parse().unwrap());
    let sources = [
        "cubins/resources.sm_90.cubin",
        "cubins/resources.cuda11.sm_90.cubin",
        "cubins/shared_spills.sm_90.cubin",
        "containers/plain.o",
        "containers/concat.fatbin",
        "containers/lz4.fatbin",
        "containers/static.a",
        "containers/windows.dll",
        "containers/data.o",
        "flow/sm_90.cubin",
        "ptx/syntax.ptx",
    ];
    for (source, copy) in sources
        .into_iter()
        .flat_map(|source| (0..copies).map(move |copy| (source, copy)))
    {
        let mut bytes = read(source);
        for _ in 0..random.usize(1..40) {
            // Headers and tables are at the two ends.
            let near = random.usize(..bytes.len().min(2048) - 8);
            let at = *random
                .choice(&[
                    near,
                    bytes.len() - 8 - near,
                    random.clone().usize(..bytes.len() - 8),
                ])
                .unwrap();
            let value = random
                .choice([
                    0,
                    1,
                    0xff,
                    0xffff,
                    u32::MAX.into(),
                    u64::MAX,
                    random.clone().u64(..),
                ])
                .unwrap();
            let width = 1 << random.usize(..4);
            bytes[at..at + width].copy_from_slice(&u64::to_le_bytes(value)[..width]);
        }
        if copy % 10 == 0 {
            bytes.truncate(random.usize(..bytes.len()));
        }
        fs::write(
            folder
                .path()
                .join(format!("{copy}-{}", source.replace('/', "-"))),
            bytes,
        )
        .unwrap();
    }
    let session = Session::open([folder.path()]).unwrap();
    let mut tables: Vec<_> = rows(["schema"])
        .into_iter()
        .map(|column| column["table_name"].clone())
        .collect();
    tables.dedup();
    for table in tables.iter().map(|table| table.as_str().unwrap()) {
        let batches = session
            .query(&format!("select * from {table}"))
            .unwrap_or_else(|error| panic!("{table}: {error}"));
        assert!(!batches.is_empty() || !["kernels", "problems"].contains(&table));
    }
}
