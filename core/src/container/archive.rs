//! The members of static archives, Debian packages and zip archives.

use std::collections::HashSet;
use std::io::Cursor;

use object::read::archive::ArchiveFile;
use zip::{CompressionMethod, ZipArchive};

use super::{Codec, Compression, FileKind, Packed};
use crate::binary::{range_within, u16_at};
use crate::error::Fault;

/// The longest path that Linux takes. A name is repeated in the path of all that its member holds.
const MAX_NAME_BYTES: usize = 4096;
const THIN_MAGIC: &[u8] = b"!<thin>\n";

pub struct Member {
    pub name: String,
    pub data: Result<MemberData, Fault>,
}

pub enum MemberData {
    Inside(Packed),
    /// A thin archive holds only the name, which is a path from the archive's folder.
    Beside,
}

/// The members of an `ar` archive, and the fault that ended the list early, if one did.
pub fn ar_members(file: &[u8]) -> (Vec<Member>, Option<Fault>) {
    let mut members = Vec::new();
    let listed = match is_thin(file) {
        true => list_thin_members(file, &mut members),
        false => list_ar_members(file, &mut members),
    };
    (members, listed.err())
}

pub fn is_thin(file: &[u8]) -> bool {
    file.starts_with(THIN_MAGIC)
}

/// GNU ar names a member of another archive as `/NAME:OFFSET`, which `object` refuses.
fn list_thin_members(file: &[u8], members: &mut Vec<Member>) -> Result<(), Fault> {
    let damaged = || Fault::truncated("the list of members is cut or damaged");
    let number = |text: &[u8]| str::from_utf8(text).ok()?.trim_end().parse::<usize>().ok();
    let (mut rest, mut names, mut seen) = (&file[THIN_MAGIC.len()..], &file[..0], HashSet::new());
    while !rest.is_empty() {
        let header = rest.split_off(..60).filter(|it| it.ends_with(b"`\n"));
        let header = header.ok_or_else(damaged)?;
        let name = match header[..16].trim_ascii_end() {
            // Only the tables of symbols and of names have their data here.
            table @ (b"/" | b"/SYM64/" | b"//") => {
                let size = number(&header[48..58]).ok_or_else(damaged)?;
                let data = rest.split_off(..size).ok_or_else(damaged)?;
                rest = rest.get(size % 2..).unwrap_or_default();
                names = if table == b"//" { data } else { names };
                continue;
            }
            [b'/', place @ ..] => {
                let start = place.split(|it| b": ".contains(it)).next().and_then(number);
                let name =
                    start.and_then(|start| names.get(start..)?.split(|&it| it == b'\n').next());
                name.ok_or_else(damaged)?
            }
            name => name,
        };
        let name = name.strip_suffix(b"/").unwrap_or(name);
        if seen.insert(name) {
            let (name, data) = (member_name(name)?, Ok(MemberData::Beside));
            members.push(Member { name, data });
        }
    }
    Ok(())
}

fn list_ar_members(file: &[u8], members: &mut Vec<Member>) -> Result<(), Fault> {
    let damaged =
        |error| Fault::truncated(format!("the list of members is cut or damaged: {error}"));
    for member in ArchiveFile::parse(file).map_err(damaged)?.members() {
        let member = member.map_err(damaged)?;
        let name = member_name(member.name())?;
        let (offset, size) = member.file_range();
        let data = match range_within(offset, size, file.len()) {
            Some(range) => Ok(MemberData::Inside(Packed::plain(range))),
            // The files of a package are a stream, which says itself where it was cut.
            None if FileKind::of(file) == FileKind::Deb && name.starts_with("data.tar") => {
                let rest = (offset as usize).min(file.len())..file.len();
                let data = Ok(MemberData::Inside(Packed::plain(rest)));
                members.push(Member { name, data });
                return Err(Fault::truncated(
                    "its files end past the end of the package",
                ));
            }
            None => {
                return Err(Fault::truncated(format!(
                    "member {name} ends past the end of the archive"
                )));
            }
        };
        members.push(Member { name, data });
    }
    let has_files = members.iter().any(|it| it.name.starts_with("data.tar"));
    match FileKind::of(file) == FileKind::Deb && !has_files {
        true => Err(Fault::truncated("the package ends before its data.tar")),
        false => Ok(()),
    }
}

/// Each byte that is not UTF-8 becomes U+FFFD and its value in hex, so that names stay distinct.
fn distinct_text(bytes: &[u8]) -> String {
    const MARK: char = char::REPLACEMENT_CHARACTER;
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text += &chunk.valid().replace(MARK, "\u{fffd}\u{fffd}");
        text.extend(
            chunk
                .invalid()
                .iter()
                .map(|byte| format!("{MARK}{byte:02x}")),
        );
    }
    text
}

pub(super) fn member_name(name: &[u8]) -> Result<String, Fault> {
    match name.len() {
        ..=MAX_NAME_BYTES => Ok(distinct_text(name)),
        _ => Err(Fault::too_large(format!(
            "the name of a member is longer than {MAX_NAME_BYTES} bytes"
        ))),
    }
}

/// The files of a zip archive, and a fault if there are more.
pub fn zip_members(file: &[u8]) -> Result<(Vec<Member>, Option<Fault>), Fault> {
    let mut archive = ZipArchive::new(Cursor::new(file)).map_err(|error| {
        match memchr::memmem::rfind(&file[file.len().saturating_sub(1 << 16)..], b"PK\x05\x06") {
            Some(_) => Fault::corrupt(error),
            None => Fault::truncated("the zip directory, which ends the archive, is missing"),
        }
    })?;
    let names: Vec<_> = archive
        .file_names_raw()
        .map(member_name)
        .collect::<Result<_, _>>()?;
    let files = names
        .into_iter()
        .enumerate()
        .filter(|(_, name)| !name.ends_with('/'));
    // Members that share bytes can unpack to far more than any one ratio allows.
    let (mut members, mut unclaimed) = (Vec::new(), file.len());
    for (index, name) in files {
        let packed = zip_data(&mut archive, index, file.len());
        unclaimed = (unclaimed.checked_sub(packed.as_ref().map_or(0, |it| it.range.len())))
            .ok_or_else(|| Fault::corrupt("members of the zip archive overlap"))?;
        let data = packed.map(MemberData::Inside);
        members.push(Member { name, data });
    }
    let why = "the zip directory has more members than its last record counts";
    let fault = has_uncounted(&archive, file).then(|| Fault::corrupt(why));
    Ok((members, fault))
}

/// The crate stops at the stated count, but Python, and so pip, reads the whole directory.
fn has_uncounted(archive: &ZipArchive<Cursor<&[u8]>>, file: &[u8]) -> bool {
    let entries = (0..archive.len()).filter_map(|index| archive.by_index_data(index).ok());
    let Some(last) = entries.map(|it| it.central_header_start()).max() else {
        return !file.starts_with(b"PK\x05\x06");
    };
    let record = file.get(last as usize..).unwrap_or_default();
    // Its name, extra field and comment follow 46 fixed bytes.
    let lengths = [28, 30, 32].map(|at| usize::from(u16_at(record, at).unwrap_or(0)));
    let next = record.get(46 + lengths.iter().sum::<usize>()..);
    next.is_some_and(|it| it.starts_with(b"PK\x01\x02"))
}

fn zip_data(
    archive: &mut ZipArchive<Cursor<&[u8]>>,
    index: usize,
    limit: usize,
) -> Result<Packed, Fault> {
    let member = archive.by_index_raw(index).map_err(Fault::corrupt)?;
    let range = (member.data_start())
        .and_then(|start| range_within(start, member.compressed_size(), limit))
        .ok_or_else(|| Fault::truncated("its data ends past the end of the archive"))?;
    let codec = match member.compression() {
        _ if member.encrypted() => return Err(Fault::unsupported("it is encrypted")),
        CompressionMethod::STORE => return Ok(Packed::plain(range)),
        CompressionMethod::DEFLATE => Codec::Deflate,
        CompressionMethod::ZSTD | CompressionMethod::ZSTD_DEPRECATED => Codec::Zstd,
        CompressionMethod::BZIP2 => Codec::Bzip2,
        CompressionMethod::XZ => Codec::Xz,
        method => {
            return Err(Fault::unsupported(format!(
                "zip compression method {method}"
            )));
        }
    };
    Ok(Packed {
        range,
        compression: Compression::Zip(codec, member.crc32()),
        size: member.size().min(i64::MAX as u64),
    })
}
