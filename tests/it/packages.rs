//! A package gives the rows of its unpacked files, and its bytes add up.

use fastrand::Rng;
use serde_json::{Value, json};
use tar::EntryType;

use crate::folders::gzip;
use crate::support::{Done, Scratch, assert_has, command, cuxray, document, read, rows, zip_of};

const LIBRARY: &str = "containers/linked.so";
const FATBIN: &str = "containers/zstd.fatbin";

/// `a/` is a folder, `a>b` a link and `a=b` a hard link. Names are stored as they are.
pub fn tar_of(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for &(name, bytes) in members {
        let (kind, (name, target)) = match (name.split_once('>'), name.split_once('=')) {
            (Some(link), _) => (EntryType::Symlink, link),
            (_, Some(link)) => (EntryType::Link, link),
            _ if name.ends_with('/') => (EntryType::Directory, (name, "")),
            _ => (EntryType::Regular, (name, "")),
        };
        let long = (name.len() > 100).then_some(("path", name.as_bytes()));
        archive.append_pax_extensions(long).unwrap();
        let (mut header, short) = (tar::Header::new_ustar(), name.len().min(100));
        header.as_old_mut().name[..short].copy_from_slice(&name.as_bytes()[..short]);
        header.set_link_name_literal(target).unwrap();
        header.set_entry_type(kind);
        header.set_size(bytes.len() as u64);
        header.set_cksum();
        archive.append(&header, bytes).unwrap();
    }
    archive.into_inner().unwrap()
}

/// The rows of a query, as lines of CSV.
#[track_caller]
pub fn lines(query: &str, input: &str) -> Vec<String> {
    let text = cuxray(["sql", query, input, "-f", "csv"]).ok();
    text.lines().skip(1).map(str::to_owned).collect()
}

/// The parts of `size` have no negative bytes, and make up the input. Gives the document.
#[track_caller]
pub fn assert_adds_up(input: &str, size: usize) -> Value {
    let mut parts = rows(["run", "size/composition", input]);
    let bytes = |part: &Value| part["file_size"].as_u64().unwrap() as usize;
    let total = parts.pop().unwrap();
    assert_eq!([bytes(&total), parts.iter().map(bytes).sum()], [size; 2]);
    document(&["size", input])
}

fn noise(size: usize, seed: u64) -> Vec<u8> {
    let mut bytes = vec![0; size];
    Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

fn kernels(input: &str) -> Vec<Value> {
    let query = "select name, arch, regs, code_hash, is_exported, sha256, files.device_file_size
                 from kernels join files using (file_id) order by function_id";
    rows(["sql", query, input])
}

#[test]
fn what_the_real_tools_pack_gives_the_rows_of_its_library() {
    let expected = kernels(LIBRARY);
    assert_eq!(expected.len(), 2);
    for name in ["tar.bz2", "tar.xz", "tar.zst", "tar.lzma", "rpm", "deb"] {
        let input = format!("packages/k.{name}");
        assert_eq!(kernels(&input), expected, "{input}");
        let inner = if name == "deb" { "!data.tar.xz" } else { "" };
        assert_eq!(
            lines("select distinct path from kernels", &input),
            [format!("{input}{inner}!usr/lib/libk.so.1")]
        );
        assert_adds_up(&input, read(&input).len());
    }
    let sparse = "select count(*), max(files.file_size) from kernels join files using (file_id)";
    assert_eq!(lines(sparse, "packages/sparse.tar"), ["2,1048576"]);
}

#[test]
fn any_nest_of_archives_gives_the_rows_of_its_library() {
    let (folder, mut random, expected) = (Scratch::new(), Rng::with_seed(1), kernels(LIBRARY));
    for _ in 0..12 {
        let (mut name, mut bytes) = ("libk.so".to_owned(), read(LIBRARY));
        for _ in 0..random.usize(1..6) {
            let (other, deep) = (noise(random.usize(..50_000), 2), "d/".repeat(70) + &name);
            let mut members = [(&*deep, &*bytes), ("other", &other), ("empty", b"")];
            random.shuffle(&mut members);
            let (suffix, packed) = match random.u8(..3) {
                0 => (".tar", tar_of(&members)),
                1 => (".zip", zip_of(&members)),
                _ => (".gz", gzip(&bytes)),
            };
            (name, bytes) = (name + suffix, packed);
        }
        let input = folder.write(&name, &bytes);
        assert_eq!(kernels(&input), expected, "{name}");
        assert_adds_up(&input, bytes.len());
    }
}

#[test]
fn size_counts_what_each_member_costs_in_a_stream() {
    let (weights, zeros) = (noise(300_000, 1), vec![0; 3_000_000]);
    let members = [
        ("zeros", &*zeros),
        ("k", &read(FATBIN)),
        ("weights", &weights),
    ];
    let (folder, packed) = (Scratch::new(), gzip(&tar_of(&members)));
    let size = assert_adds_up(&folder.write("k.tgz", &packed), packed.len());
    let largest = &size["without_cuda"][0];
    assert_has(largest["path"].as_str().unwrap(), "k.tgz!weights");
    assert!(largest["file_size"].as_u64().unwrap().abs_diff(300_000) < 3000);
}

#[test]
fn a_zip_member_in_zstd() {
    // One frame with one raw block, in a stored member whose headers are then made to say zstd.
    let (content, folder) = (read(FATBIN), Scratch::new());
    let block = (content.len() << 3 | 1).to_le_bytes();
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    let stored =
        zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    zip.start_file("k", stored).unwrap();
    let frame = [b"\x28\xb5\x2f\xfd\0\x58", &block[..3], &content].concat();
    std::io::Write::write_all(&mut zip, &frame).unwrap();
    let (mut zip, mut crc) = (zip.finish().unwrap().into_inner(), flate2::Crc::new());
    crc.update(&content);
    for method in [8, memchr::memmem::rfind(&zip, b"PK\x01\x02").unwrap() + 10] {
        zip[method] = 93;
        zip[method + 6..][..4].copy_from_slice(&crc.sum().to_le_bytes());
        zip[method + 14..][..4].copy_from_slice(&(content.len() as u32).to_le_bytes());
    }
    assert_eq!(kernels(&folder.write("k.zip", zip)), kernels(FATBIN));
}

/// Once a file has 4 GiB, only the package's header has the names and sizes.
#[test]
fn an_rpm_with_stripped_headers() {
    let (content, folder) = (read(FATBIN), Scratch::new());
    let pair = |width: usize, values: [usize; 2]| {
        values
            .map(|it| it.to_be_bytes()[8 - width..].to_vec())
            .concat()
    };
    let (mut index, mut data) = (Vec::new(), Vec::new());
    for (tag, values) in [
        (1030, pair(2, [0o100_644; 2])),
        (1037, pair(4, [0, 0])),
        (1096, pair(4, [7, 7])),
        (1116, pair(4, [0, 1])),
        (1117, b"link\0k\0".to_vec()),
        (1118, b"/a/\0/b/\0".to_vec()),
        (5008, pair(8, [content.len(); 2])),
    ] {
        index.extend([pair(4, [tag, 0]), pair(4, [data.len(), 2])].concat());
        data.extend(values);
    }
    let header = |counts| [b"\x8e\xad\xe8\x01\0\0\0\0".to_vec(), pair(4, counts)].concat();
    let trailer = format!("070701{:0>96}{:0>8}TRAILER!!!\0\0\0\0", "b", "");
    let cpio = [
        b"07070X00000000\0\x0007070X00000001\0\0",
        &*content,
        trailer.as_bytes(),
    ]
    .concat();
    let lead = read("packages/k.rpm")[..96].to_vec();
    let rpm = [
        lead,
        header([0, 0]),
        header([7, data.len()]),
        index,
        data,
        gzip(&cpio),
    ];
    let input = folder.write("k.rpm", rpm.concat());
    assert_eq!(kernels(&input), kernels(FATBIN));
    assert_eq!(
        lines("select distinct path from kernels", &input),
        [input + "!b/k"]
    );
}

#[test]
fn a_stream_that_is_cut_says_so_and_keeps_what_came_before() {
    let (folder, fatbin) = (Scratch::new(), read(FATBIN));
    let tar = tar_of(&[
        ("first", &fatbin),
        ("noise", &noise(50_000, 1)),
        ("last", &fatbin),
    ]);
    let first_end = 512 + fatbin.len().next_multiple_of(512);
    for bytes in [
        &tar[..first_end],
        &tar[..first_end + 100],
        &tar[..30_000],
        &gzip(&tar)[..30_000],
        &gzip(&tar[..30_000]),
    ] {
        folder.write("in/k", bytes);
        let query = "select distinct path from kernels";
        let named = folder.run(["sql", query, "in/k", "-f", "csv"]);
        assert_eq!(named.stdout, "path\nin/k!first\n");
        named.refused(&["error: in/k: ", "truncated"]);
        assert_eq!(
            lines("select kind from problems", &folder.at("in")),
            ["truncated"]
        );
    }
}

#[test]
fn no_cut_or_damage_of_a_package_passes_for_whole() {
    let (folder, mut random) = (Scratch::new(), Rng::with_seed(1));
    for name in ["tar.bz2", "tar.xz", "tar.zst", "tar.lzma", "deb", "rpm"] {
        let whole = read(&format!("packages/k.{name}"));
        for copy in 0..20 {
            let cut = &whole[..random.usize(20..whole.len() - 1)];
            folder.write(&format!("{name}/cut{copy}"), cut);
        }
        let mut flipped = whole.clone();
        flipped[whole.len() - 3000] ^= 1;
        // This format alone has no checksum.
        if name != "tar.lzma" && name != "rpm" {
            folder.write(&format!("{name}/flipped"), flipped);
        }
    }
    let passing = "select path from files where parent_id is null
                   and path not in (select split_part(path, '!', 1) from problems)";
    assert_eq!(lines(passing, folder.dir()), [""; 0]);
}

#[test]
fn names_and_links_lead_nowhere_but_into_the_archive() {
    let (folder, fatbin) = (Scratch::new(), read(FATBIN));
    let outside = folder.write("outside", &fatbin);
    let tar = tar_of(&[
        ("../../up", &fatbin),
        ("/root", &read(LIBRARY)),
        ("root", &fatbin),
        ("twin=up", b""),
        ("soft>../outside", b""),
        ("hard=../outside", b""),
        (&format!("absolute>{outside}"), b""),
    ]);
    for input in [
        folder.write("in/k.tar", &tar),
        folder.write("in/k.tgz", gzip(&tar)),
    ] {
        let query = "select split_part(path, '!', 2), kind from files where parent_id > 0";
        assert_eq!(lines(query, &input), ["../../up,fatbin", "root,fatbin"]);
    }
    assert_eq!(walkdir::WalkDir::new(folder.path()).into_iter().count(), 5);
}

#[test]
fn members_with_distinct_names_do_not_replace_each_other() {
    let (folder, fatbin) = (Scratch::new(), read(FATBIN));
    let mut archive = tar::Builder::new(Vec::new());
    let names: [&[u8]; 6] = [
        b"b\xe9",
        b"b\xe8",
        b"b\xef\xbf\xbde9",
        b"a/k",
        b"../a/k",
        b"a/l/../k",
    ];
    for name in names {
        let mut header = tar::Header::new_ustar();
        header.as_old_mut().name[..name.len()].copy_from_slice(name);
        header.set_size(fatbin.len() as u64);
        header.set_cksum();
        archive.append(&header, &*fatbin).unwrap();
    }
    let tar = archive.into_inner().unwrap();
    for input in [
        folder.write("k.tar", &tar),
        folder.write("k.tgz", gzip(&tar)),
    ] {
        assert_eq!(
            lines("select count(distinct path) from images", &input),
            ["6"]
        );
    }
}

#[test]
fn a_zip_archive_that_counts_too_few_members_is_damaged() {
    let (folder, fatbin) = (Scratch::new(), read(FATBIN));
    for count in [0, 1] {
        let mut zip = zip_of(&[("a", &fatbin), ("b", &fatbin)]);
        let end = zip.len() - 22;
        (zip[end + 8], zip[end + 10]) = (count, count);
        cuxray(["ls", &folder.write("k.zip", zip)]).refused(&["k.zip", "corrupt"]);
    }
}

#[test]
fn a_debian_package_that_ends_before_its_files_is_cut() {
    let (folder, deb) = (Scratch::new(), read("packages/k.deb"));
    let cut = &deb[..memchr::memmem::find(&deb, b"data.tar").unwrap()];
    cuxray(["ls", &folder.write("k.deb", cut)]).refused(&["truncated", "before its data.tar"]);
}

#[test]
fn an_archive_after_a_script_is_read_or_is_a_problem() {
    let (folder, fatbin) = (Scratch::new(), read(FATBIN));
    let members: &[(&str, &[u8])] = &[("k", &fatbin)];
    let application = [b"#!/usr/bin/env python3\n", &*zip_of(members)].concat();
    let script = format!("#!/bin/sh\n{}exit\n", "# licence\n".repeat(3000));
    let installer = [script.as_bytes(), &gzip(&tar_of(members))].concat();
    let tar = tar_of(&[
        ("app", &application),
        ("install", &installer),
        ("run", script.as_bytes()),
    ]);
    for input in [
        folder.write("k.tar", &tar),
        folder.write("k.tgz", gzip(&tar)),
    ] {
        assert_eq!(
            lines("select distinct path from images", &input),
            [format!("{input}!app!k")]
        );
        assert_eq!(
            lines("select path from problems", &input),
            [format!("{input}!install")]
        );
    }
    assert_adds_up(&folder.write("app.pyz", &application), application.len());
}

#[test]
fn the_limits_hold_through_streams() {
    let folder = Scratch::new();
    let open = |bytes: &[u8]| cuxray(["ls", &folder.write("input", bytes)]);
    let nest = |depth| (0..depth).fold(read(FATBIN), |inner, _| gzip(&tar_of(&[("t", &inner)])));
    open(&nest(8)).ok();
    open(&nest(9)).refused(&["nested more than 8 deep"]);
    open(&tar_of(&[(&"n".repeat(4097), b"")])).refused(&["longer than 4096 bytes"]);
    // Gzip members follow each other, so a large member is cheap to make.
    let large = |head: &[u8], mib: usize| {
        let mut header = tar::Header::new_gnu();
        header.set_path("large").unwrap();
        header.set_size((head.len() + (mib << 20)) as u64);
        header.set_cksum();
        let zeros = gzip(&vec![0; 1 << 20]).repeat(mib);
        [
            gzip(&[header.as_bytes(), head].concat()),
            zeros,
            gzip(&vec![0; 2048 - head.len() % 512]),
        ]
        .concat()
    };
    open(&large(&read(LIBRARY), 65)).refused(&["over a limit", "64.0 MiB"]);
    open(&gzip(&large(b"", 1100))).refused(&["over a limit", "2000 times"]);
}

#[test]
fn code_that_outgrows_its_share_of_memory_goes_to_a_temporary_file() {
    let (folder, library) = (Scratch::new(), read("containers/demo.fatbin").repeat(100));
    let input = folder.write("k.tgz", gzip(&tar_of(&[("a", &library), ("b", &library)])));
    let with_room_in = |name: &str| {
        let query = "select count(regs) as n from kernels";
        let args = ["sql", query, &input, "--memory-limit", "64M", "-f", "jsonl"];
        Done::of(command().env("TMPDIR", folder.at(name)).args(args))
    };
    let once = rows([
        "sql",
        "select count(*) as n from kernels",
        "containers/demo.fatbin",
    ]);
    let found: Value = serde_json::from_str(&with_room_in("").ok()).unwrap();
    assert_eq!(found["n"], json!(200 * once[0]["n"].as_u64().unwrap()));
    assert_has(
        &with_room_in("missing").stderr,
        "TMPDIR names another folder",
    );
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn two_releases_of_a_package_are_compared_by_library() {
    let folder = Scratch::new();
    let release = |version: &str, cubin| {
        let files = gzip(&tar_of(&[(
            &format!("lib/libk.so.{version}"),
            &read(cubin),
        )]));
        let package = zip_of(&[(&format!("pkg-k-{version}.tar.gz"), &files)]);
        folder.write(&format!("k-{version}.conda"), package)
    };
    let packed = [
        release("1.0", "page/old.cubin"),
        release("1.1", "page/new.cubin"),
    ];
    let count = |old: &str, new: &str| rows(["diff", old, new]).len();
    assert_eq!(
        count(&packed[0], &packed[1]),
        count("page/old.cubin", "page/new.cubin")
    );
}
