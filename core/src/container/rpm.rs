//! An RPM package: a lead, a signature, a header, and then a compressed cpio archive.

use std::collections::HashMap;

use super::cpio::Record;
use super::tree::normal_name;
use crate::error::Fault;

pub const MAGIC: &[u8] = b"\xed\xab\xee\xdb";
const LEAD_BYTES: usize = 96;
const HEADER_MAGIC: &[u8] = b"\x8e\xad\xe8\x01";

const FILE_MODES: u64 = 1030;
const FILE_FLAGS: u64 = 1037;
const FILE_INODES: u64 = 1096;
const FOLDER_INDEXES: u64 = 1116;
const BASE_NAMES: u64 = 1117;
const FOLDER_NAMES: u64 = 1118;
const LONG_FILE_SIZES: u64 = 5008;
/// A file that the package owns but does not hold.
const FLAG_GHOST: u64 = 1 << 6;
/// Of the files' names together, which may all share one long folder.
const MOST_NAME_BYTES: usize = 64 << 20;

pub struct Payload {
    pub start: usize,
    /// Empty unless the archive's own headers are stripped, as they are once a file has 4 GiB.
    pub files: Vec<Record>,
}

pub fn payload(file: &[u8]) -> Result<Payload, Fault> {
    let signature = Header::at(file, LEAD_BYTES)?;
    let header = Header::at(file, signature.end.next_multiple_of(8))?;
    Ok(Payload {
        start: header.end,
        files: header.files().unwrap_or_default(),
    })
}

struct Header<'a> {
    index: &'a [u8],
    data: &'a [u8],
    end: usize,
}

fn big_endian(bytes: &[u8]) -> u64 {
    (bytes.iter()).fold(0, |value, &byte| value << 8 | u64::from(byte))
}

impl<'a> Header<'a> {
    fn at(file: &'a [u8], start: usize) -> Result<Self, Fault> {
        let mut end = start;
        let mut take = |length: u64| {
            let bytes = file.get(end..).and_then(|it| it.get(..length as usize));
            end += bytes.map_or(0, <[u8]>::len);
            bytes.ok_or_else(|| Fault::truncated("it ends inside its RPM header"))
        };
        let fixed = take(16)?;
        if !fixed.starts_with(HEADER_MAGIC) {
            return Err(Fault::corrupt("its RPM header is damaged"));
        }
        let index = take(16 * big_endian(&fixed[8..12]))?;
        let data = take(big_endian(&fixed[12..]))?;
        Ok(Self { index, data, end })
    }

    /// The data from a tag's first value on, and how many values it has.
    fn tag(&self, tag: u64) -> Option<(&'a [u8], usize)> {
        let entry = (self.index.chunks_exact(16)).find(|it| big_endian(&it[..4]) == tag)?;
        let data = self.data.get(big_endian(&entry[8..12]) as usize..)?;
        Some((data, big_endian(&entry[12..]) as usize))
    }

    fn numbers(&self, tag: u64, width: usize) -> Option<Vec<u64>> {
        let (data, count) = self.tag(tag)?;
        Some(
            data.chunks_exact(width)
                .take(count)
                .map(big_endian)
                .collect(),
        )
    }

    fn texts(&self, tag: u64, most: usize) -> Option<Vec<&'a [u8]>> {
        let (data, count) = self.tag(tag)?;
        Some(data.split(|&it| it == 0).take(count.min(most)).collect())
    }

    fn files(&self) -> Option<Vec<Record>> {
        let (sizes, modes) = (
            self.numbers(LONG_FILE_SIZES, 8)?,
            self.numbers(FILE_MODES, 2)?,
        );
        let (inodes, flags) = (self.numbers(FILE_INODES, 4)?, self.numbers(FILE_FLAGS, 4)?);
        let folder_of = self.numbers(FOLDER_INDEXES, 4)?;
        let folders = self.texts(FOLDER_NAMES, sizes.len())?;
        let held = (inodes.iter().zip(&flags).enumerate()).filter(|(_, it)| it.1 & FLAG_GHOST == 0);
        let last_link: HashMap<_, _> = held.map(|(nth, (inode, _))| (inode, nth)).collect();
        let (mut files, mut left) = (Vec::new(), MOST_NAME_BYTES);
        for (nth, name) in self.texts(BASE_NAMES, sizes.len())?.into_iter().enumerate() {
            let path = [*folders.get(*folder_of.get(nth)? as usize)?, name].concat();
            left = left.checked_sub(path.len())?;
            let (mode, has_links) = (
                *modes.get(nth)?,
                last_link.get(inodes.get(nth)?) != Some(&nth),
            );
            let size = match mode & 0o170_000 {
                0o100_000 if !has_links => sizes[nth],
                0o120_000 => sizes[nth],
                _ => 0,
            };
            files.push(Record {
                name: normal_name(&path).ok()?,
                mode,
                size,
                has_links,
            });
        }
        Some(files)
    }
}
