//! No damaged input makes a parser panic. `SEED` and `COPIES` try others; `fuzz/` searches deeper.

use cuxray::Session;
use cuxray_core::container::Codec;
use cuxray_core::ingest::{Cache, Inputs};
use fastrand::Rng;

use crate::folders::gzip;
use crate::support::{Scratch, cuxray, read, rows, words, zip_of};

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// Puts extreme values in fields, most often at the two ends, where headers and tables are.
fn damage_fields(bytes: &mut Vec<u8>, random: &mut Rng) {
    for _ in 0..random.usize(1..40) {
        let near = random.usize(..bytes.len().min(2048) - 8);
        let anywhere = random.usize(..bytes.len() - 8);
        let at = random.choice([near, bytes.len() - 8 - near, anywhere]);
        let values = [
            0,
            1,
            0xff,
            0xffff,
            u32::MAX.into(),
            u64::MAX,
            random.u64(..),
        ];
        let (value, width) = (random.choice(values).unwrap(), 1 << random.usize(..4));
        bytes[at.unwrap()..][..width].copy_from_slice(&value.to_le_bytes()[..width]);
    }
    if random.u8(..10) == 0 {
        bytes.truncate(random.usize(..bytes.len()));
    }
}

/// Flips single bits, which mostly leaves the tables sound and so reaches code and line tables.
fn flip_bits(bytes: &mut [u8], random: &mut Rng) {
    for _ in 0..bytes.len() / 500 {
        let at = random.usize(..bytes.len());
        bytes[at] ^= 1 << random.u8(..8);
    }
}

fn damage_text(text: &mut Vec<u8>, random: &mut Rng) {
    let pieces = [
        "",
        "é",
        "255",
        "99999999999999999999",
        "-",
        ",",
        "(",
        "[",
        "{",
        "}",
        "\"",
    ];
    for _ in 0..random.usize(1..=text.len().div_ceil(300)) {
        let at = random.usize(..text.len());
        text.splice(at..=at, random.choice(pieces).unwrap().bytes());
    }
}

/// A panic in a scan is caught and fails the query, so every table must answer.
#[test]
fn binaries_and_listings() {
    let (folder, mut random) = (Scratch::new(), Rng::with_seed(setting("SEED", 1)));
    let mut write = |name: &str, whole: Vec<u8>, damage: fn(&mut Vec<u8>, &mut Rng)| {
        for _ in 0..setting("COPIES", 20) {
            let mut bytes = whole.clone();
            damage(&mut bytes, &mut random);
            let name = format!("{:x}-{}", random.u32(..), name.replace('/', "-"));
            folder.write(&name, bytes);
        }
    };
    for name in words(
        "cubins/resources.sm_90.cubin cubins/resources.cuda11.sm_90.cubin cubins/shared_spills.sm_90.cubin containers/plain.o containers/concat.fatbin containers/lz4.fatbin containers/static.a containers/windows.dll containers/data.o packages/k.rpm packages/saved.tar programs/offload_lto.o programs/open.sm_80.so caches/cutile/cache.db",
    ) {
        write(name, read(name), damage_fields);
    }
    let wheel = zip_of(&[("k.so", &read("containers/zstd.fatbin"))]);
    write("k.whl", wheel, damage_fields);
    write("flow.cubin", read("flow/sm_90.cubin"), |bytes, random| {
        flip_bits(bytes, random)
    });
    write("syntax.ptx", read("ptx/syntax.ptx"), damage_text);
    // Without addresses and headings, a damaged line does not spoil the whole listing.
    let recorded = include_str!("../../core/tests/decode/sm_90.txt")
        .lines()
        .step_by(8);
    let texts = recorded.filter_map(|line| line.splitn(3, ' ').nth(2)?.split(';').next());
    let listing: String = texts.flat_map(|text| [text, ";\n"]).collect();
    write("bare.sass", listing.into(), damage_text);

    let session = Session::open([folder.path()]).unwrap();
    let mut tables: Vec<_> = (rows(["schema"]).into_iter())
        .map(|column| column["table_name"].clone())
        .collect();
    tables.dedup();
    for table in tables.iter().map(|table| table.as_str().unwrap()) {
        let arguments = match table {
            "sequences" => "('LDG %v; ...{0,20}; * *, %v')",
            _ => "",
        };
        let batches = session
            .query(&format!("select * from {table}{arguments}"))
            .unwrap_or_else(|error| panic!("{table}: {error}"));
        assert!(!batches.is_empty() || !["kernels", "problems"].contains(&table));
    }
}

/// Gives each tar header the checksum of its bytes, so that damage gets past it.
fn mend_tar_headers(file: &mut [u8]) {
    for block in file
        .chunks_exact_mut(512)
        .filter(|it| it[257..].starts_with(b"ustar"))
    {
        let mut header = tar::Header::from_byte_slice(block).clone();
        header.set_cksum();
        block.copy_from_slice(header.as_bytes());
    }
}

/// They are damaged under their compression, whose checksum would stop the rest from being read.
#[test]
fn packages_images_and_cache_entries() {
    let mut random = Rng::with_seed(setting("SEED", 1));
    let unpacked = |codec: Codec, packed: &[u8]| {
        let mut content = Vec::new();
        (codec.unpack(packed, 0, |it| it.read_to_end(&mut content)).0).unwrap();
        content
    };
    let rpm = read("packages/k.rpm");
    let (header, payload) = rpm.split_at(memchr::memmem::find(&rpm, b"\x28\xb5\x2f\xfd").unwrap());
    let cpio = unpacked(Codec::Zstd, payload);
    let mut wholes = vec![
        ("k.rpm".into(), [header, &cpio].concat()),
        ("k.cpio".into(), cpio),
    ];
    for name in words(
        "packages/saved.tar packages/sparse.tar packages/k.deb programs/thin.a programs/offload_lto.o programs/gcc_lto.o",
    ) {
        wholes.push((name.to_owned(), read(name)));
    }
    let entries = crate::caches::files("caches").into_iter();
    wholes.extend(entries.filter(|(_, bytes)| bytes.len() > 2000));
    for (name, whole) in wholes {
        let is_jax = name.starts_with("jit_");
        let whole = if is_jax {
            unpacked(Codec::Zlib, &whole)
        } else {
            whole
        };
        for _ in 0..setting("COPIES", 20) {
            let mut bytes = whole.clone();
            match random.u8(..3) {
                0 => damage_fields(&mut bytes, &mut random),
                // Sizes in these formats are digits.
                _ => (0..random.usize(1..20)).for_each(|_| {
                    let from = random.usize(..bytes.len());
                    let digit = bytes[from..].iter_mut().find(|it| it.is_ascii_digit());
                    digit.into_iter().for_each(|it| *it = random.u8(b'0'..b'8'));
                }),
            }
            mend_tar_headers(&mut bytes);
            if is_jax || random.bool() {
                bytes = gzip(&bytes);
            }
            let inputs = Inputs::of_bytes(&name, bytes.into(), Cache::new(None));
            for file in inputs.iter().flat_map(|it| &it.files) {
                assert!(file.device_size <= file.size, "{}", file.path);
            }
        }
    }
}

#[test]
fn gate_expressions() {
    let mut random = Rng::with_seed(setting("SEED", 1));
    for _ in 0..setting("COPIES", 20) {
        let mut gate = b"regs<=168, occupancy(threads=256,carveout=64)>12.5".to_vec();
        damage_text(&mut gate, &mut random);
        let done = cuxray([
            "gate",
            "containers/zstd.fatbin",
            str::from_utf8(&gate).unwrap(),
        ]);
        assert!(done.code <= 2 && !done.stderr.contains("panic"), "{done:?}");
    }
}
