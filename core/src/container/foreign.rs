//! Files of no kind that is read. Most hold no device code; this finds those that may.

use super::FileKind;
use crate::error::{Fault, FaultKind};
use crate::names;

/// Files with these extensions are always meant to be what they say.
const STRICT_EXTENSIONS: [&str; 18] = [
    "cubin", "fatbin", "ptx", "whl", "pt2", "zip", "conda", "deb", "rpm", "tgz", "txz", "tbz2",
    "tzst", "tar", "tar.gz", "tar.xz", "tar.bz2", "tar.zst",
];
/// These may also be linker scripts, or in another toolchain's format.
const BINARY_EXTENSIONS: [&str; 8] = ["so", "dll", "pyd", "exe", "o", "obj", "a", "lib"];
/// Mach-O, WebAssembly, LLVM bitcode, MSVC's import and LTCG objects, and Go's.
const OTHER_OBJECTS: [&[u8]; 8] = [
    b"\xcf\xfa\xed\xfe",
    b"\xce\xfa\xed\xfe",
    b"\xca\xfe\xba\xbe",
    b"\0asm",
    b"BC\xc0\xde",
    b"\xde\xc0\x17\x0b",
    b"\0\0\xff\xff",
    b"go object ",
];

/// Whether [`fault`] has to see all of a file that starts so.
pub fn is_suspect(path: &str, head: &[u8]) -> bool {
    packing(head).is_some() || head.starts_with(b"#!") || binary_extension(path).is_some()
}

/// Why a file of [`FileKind::Other`] cannot be passed over.
pub fn fault(path: &str, bytes: &[u8]) -> Option<Fault> {
    match packing(bytes).or_else(|| has_payload(bytes).then_some("self-extracting")) {
        Some(format) => Some(Fault::unsupported(format!(
            "{format} files are not read, and it may hold device code; unpack it"
        ))),
        None => misnamed(path, bytes),
    }
}

/// The format of an archive or a compressed file that cannot be opened.
fn packing(head: &[u8]) -> Option<&'static str> {
    Some(match head {
        [0x1f, 0x9d, 0x90, ..] => "compress",
        [b'L', b'Z', b'I', b'P', 1, ..] => "lzip",
        [b'7', b'z', 0xbc, 0xaf, ..] => "7z",
        [b'R', b'a', b'r', b'!', 0x1a, ..] => "rar",
        [b'0', b'7', b'0', b'7', b'0', b'7', ..] => "old-style cpio",
        [b'h', b's', b'q', b's', ..] => "squashfs",
        [b'M', b'S', b'C', b'F', 0, ..] => "cab",
        [b'#', b'!', ..] if has(head, "generated using Makeself") => "makeself",
        [b'#', b'!', ..] if has(head, "run-singularity\n\0") => "sif",
        _ => return None,
    })
}

/// Whether a script ends in an archive or a binary, as installers do. That starts a line, not long
/// before the first NUL.
fn has_payload(file: &[u8]) -> bool {
    const MOST_LINES: usize = 256;
    let is_payload = |kind: FileKind| kind.has_members() || kind == FileKind::Elf;
    file.starts_with(b"#!")
        && memchr::memchr(0, file).is_some_and(|nul| {
            let mut ends = memchr::memrchr_iter(b'\n', &file[..nul]).take(MOST_LINES);
            ends.any(|end| is_payload(FileKind::of(&file[end + 1..])))
        })
}

/// The extension, if it promises a binary or an archive. `libx.so.1.2` has `so`.
fn binary_extension(path: &str) -> Option<&'static str> {
    let name = names::file_name(path).to_ascii_lowercase();
    // macOS leaves `._name` beside the files that it copies, `.wh.name` marks one that a layer
    // deletes, `ld.so.8` is a man page, and PyTorch's examples call a pickle `.pth.tar`.
    let is_other = name.starts_with("._")
        || name.starts_with(".wh.")
        || name == "ld.so.8"
        || name.ends_with(".pth.tar");
    let unversioned = name.trim_end_matches(|c: char| c == '.' || c.is_ascii_digit());
    let name = match unversioned.ends_with(".so") && name.contains(".so.") {
        true => unversioned,
        false => &name,
    };
    let mut known = STRICT_EXTENSIONS.into_iter().chain(BINARY_EXTENSIONS);
    let is_named = |known| name.strip_suffix(known).is_some_and(|it| it.ends_with('.'));
    known.find(|&known| is_named(known) && !is_other)
}

/// What is wrong with a file, going by its name.
fn misnamed(path: &str, bytes: &[u8]) -> Option<Fault> {
    let extension = binary_extension(path)?;
    let is_text = !bytes.iter().take(FileKind::HEAD_BYTES).any(|&it| it == 0);
    let is_script = || ["INPUT", "GROUP"].iter().any(|word| has(bytes, word));
    let corrupt = || Fault::corrupt(format!("it does not start as a .{extension} file does"));
    Some(match bytes.len() {
        0 => Fault::new(FaultKind::Empty, "the file is empty"),
        1..8 => Fault::truncated("the file is too short for any header"),
        _ if bytes.starts_with(b"version https://git-lfs") => Fault::new(
            FaultKind::Unreadable,
            "it is a Git LFS pointer; `git lfs pull` fetches the file",
        ),
        _ if STRICT_EXTENSIONS.contains(&extension) => corrupt(),
        // A host object registers each fatbin that it holds.
        _ if OTHER_OBJECTS.iter().any(|magic| bytes.starts_with(magic)) => {
            memchr::memmem::find(bytes, b"__cudaRegister")?;
            Fault::unsupported("it holds device code, but is neither ELF nor COFF")
        }
        // Meshes and circuit libraries share these two extensions.
        _ if is_text && (matches!(extension, "obj" | "lib") || is_script()) => return None,
        _ => corrupt(),
    })
}

fn has(bytes: &[u8], text: &str) -> bool {
    let head = &bytes[..bytes.len().min(FileKind::HEAD_BYTES)];
    memchr::memmem::find(head, text.as_bytes()).is_some()
}
