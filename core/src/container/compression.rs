//! Unpacks stored bytes, trusting no declared size.

use std::cell::RefCell;
use std::io::{self, Read};
use std::ops::Range;

use super::{Bytes, Codec, pool, spool};
use crate::error::{Fault, FaultKind};
use crate::units::human_bytes;

/// The most that one image or archive member may unpack to.
const MAX_UNPACKED_BYTES: u64 = 4 << 30;
/// Above this size, the ratio must also be one that real code reaches.
const ANY_RATIO_BYTES: u64 = 64 << 20;
const MAX_RATIO: u64 = 500;

/// The most that this many stored bytes may unpack to, as one image or member.
pub fn most_unpacked(stored: usize) -> u64 {
    ((stored as u64).saturating_mul(MAX_RATIO)).clamp(ANY_RATIO_BYTES, MAX_UNPACKED_BYTES)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    None,
    Lz4,
    Lz4Frame,
    Zstd,
    Zlib,
    /// A zip member, with the CRC-32 of its content.
    Zip(Codec, u32),
    /// Text with a byte-order mark, or in UTF-16.
    Text,
}

impl Compression {
    /// What a fatbin payload's first bytes announce. An LZ4 block announces nothing.
    pub fn sniff(payload: &[u8]) -> Option<Self> {
        match *payload {
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Some(Self::Zstd),
            [0x04, 0x22, 0x4d, 0x18, ..] => Some(Self::Lz4Frame),
            [0x78, 0x01 | 0x5e | 0x9c | 0xda, ..] => Some(Self::Zlib),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::None | Self::Text => "none",
            Self::Lz4 | Self::Lz4Frame => "lz4",
            Self::Zstd => "zstd",
            Self::Zlib => "zlib",
            Self::Zip(codec, _) => codec.name(),
        }
    }
}

/// Some bytes of a file, and how to get their content back.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Packed {
    pub range: Range<usize>,
    pub compression: Compression,
    /// The declared size of the content.
    pub size: u64,
}

/// Where places in the content of a member or stream lie among its stored bytes.
#[derive(Default)]
pub struct Offsets(Vec<(usize, usize)>);

impl Offsets {
    /// Of `size` bytes that are spread evenly over `stored`.
    pub fn even(size: usize, stored: Range<usize>) -> Self {
        Self(vec![(0, stored.start), (size, stored.end)])
    }

    pub(super) fn note(&mut self, unpacked: usize, stored: usize) {
        self.0.push((unpacked, stored));
    }

    /// For stored bytes that begin at `start`.
    pub fn shifted(mut self, start: usize) -> Self {
        (self.0.iter_mut()).for_each(|(_, stored)| *stored += start);
        self
    }

    pub fn stored_range(&self, range: Range<usize>) -> Range<usize> {
        self.stored(range.start)..self.stored(range.end)
    }

    /// Between two recorded places, bytes are taken to cost the same.
    pub fn stored(&self, offset: usize) -> usize {
        let next = self.0.partition_point(|&(unpacked, _)| unpacked <= offset);
        let (start, stored_start) = self.0[..next].last().copied().unwrap_or_default();
        let Some(&(end, stored_end)) = self.0.get(next) else {
            return stored_start;
        };
        let share = (offset - start) as u128 * (stored_end - stored_start) as u128;
        stored_start + (share / (end - start) as u128) as usize
    }
}

impl Packed {
    pub fn plain(range: Range<usize>) -> Self {
        let (compression, size) = (Compression::None, range.len() as u64);
        Self {
            range,
            compression,
            size,
        }
    }

    /// The content of an archive member, and where each part of it lies in the archive. That of a
    /// large one is in a temporary file, if there is room for one.
    pub fn unpack_member(&self, archive: &Bytes) -> Result<(Bytes, Offsets), Fault> {
        let Compression::Zip(codec, crc) = self.compression else {
            let offsets = Offsets::even(self.size as usize, self.range.clone());
            return Ok((self.unpack(archive)?, offsets));
        };
        let (stored, size) = (self.stored(archive)?, self.checked_size()?);
        let unzip = |most_on_heap| {
            codec.unpack(&*stored, size / 2, |content| {
                spool::hold(&mut content.take(self.size + 1), self.size, most_on_heap)
            })
        };
        let (content, offsets) = match unzip(spool::MOST_HEAP_BYTES) {
            (Err(fault), _) if fault.kind == FaultKind::Unreadable => unzip(u64::MAX),
            unzipped => unzipped,
        };
        let content = self.of_declared_size(content?)?;
        match crc32fast::hash(&content) == crc {
            true => Ok((content, offsets.shifted(self.range.start))),
            false => Err(self.corrupt(": the checksum differs")),
        }
    }

    pub fn unpack(&self, file: &Bytes) -> Result<Bytes, Fault> {
        let stored = self.stored(file)?;
        let unpacked = match self.compression {
            Compression::None => return Ok(stored),
            Compression::Text => {
                return Ok(encoding_rs::UTF_8
                    .decode(&stored)
                    .0
                    .as_bytes()
                    .to_vec()
                    .into());
            }
            Compression::Zstd => zstd_frame(&stored, self.checked_size()?),
            Compression::Lz4 => lz4_block(&stored, self.checked_size()?).map(Bytes::from),
            Compression::Lz4Frame => read_all(
                lz4_flex::frame::FrameDecoder::new(&*stored),
                self.checked_size()?,
            )
            .map(Bytes::from),
            Compression::Zlib => read_all(
                flate2::bufread::ZlibDecoder::new(&*stored),
                self.checked_size()?,
            )
            .map(Bytes::from),
            Compression::Zip(..) => return Ok(self.unpack_member(file)?.0),
        };
        let unpacked = unpacked.map_err(|error| self.corrupt(&format!(": {error}")))?;
        self.of_declared_size(unpacked)
    }

    fn stored(&self, file: &Bytes) -> Result<Bytes, Fault> {
        (file.slice(self.range.clone()))
            .ok_or_else(|| Fault::truncated("the data ends past the end of the file"))
    }

    fn of_declared_size(&self, content: Bytes) -> Result<Bytes, Fault> {
        match content.len() as u64 == self.size {
            true => Ok(content),
            false => Err(self.corrupt(&format!(" to the declared {} bytes", self.size))),
        }
    }

    fn corrupt(&self, detail: &str) -> Fault {
        let format = self.compression.name();
        Fault::corrupt(format!("its {format} data does not unpack{detail}"))
    }

    /// The first `length` bytes of a member, enough to tell whether the rest matters.
    pub fn peek(&self, file: &[u8], length: usize) -> Option<Vec<u8>> {
        let stored = file.get(self.range.clone())?;
        match self.compression {
            Compression::Zip(codec, _) => {
                let read = |content: &mut dyn Read| read_all(content, length - 1);
                codec.unpack(stored, usize::MAX, read).0.ok()
            }
            _ => Some(stored[..length.min(stored.len())].to_vec()),
        }
    }

    /// The size of the content, unless it is more than these bytes may unpack to.
    pub fn checked_size(&self) -> Result<usize, Fault> {
        if self.compression == Compression::None {
            return Ok(self.range.len());
        }
        let stored = self.range.len() as u64;
        let most = most_unpacked(self.range.len());
        let size = usize::try_from(self.size)
            .ok()
            .filter(|_| self.size <= most);
        size.ok_or_else(|| {
            let [stored, size, most] =
                [stored, self.size, most].map(|n| human_bytes(n.try_into().unwrap_or(i64::MAX)));
            Fault::too_large(format!(
                "{stored} claim to unpack to {size}, and {most} is the most allowed for them"
            ))
        })
    }
}

fn zstd_frame(stored: &[u8], size: usize) -> io::Result<Bytes> {
    thread_local!(static CONTEXT: RefCell<zstd::bulk::Decompressor<'static>> = RefCell::default());
    CONTEXT.with_borrow_mut(|context| {
        if let Some(mut buffer) = pool::take(size) {
            let length = context.decompress_to_buffer(stored, &mut buffer.pages[..size])?;
            return Ok(Bytes::pooled(buffer, length));
        }
        let mut buffer = Vec::new();
        buffer.try_reserve_exact(size)?;
        context.decompress_to_buffer(stored, &mut buffer)?;
        Ok(buffer.into())
    })
}

fn lz4_block(stored: &[u8], size: usize) -> io::Result<Vec<u8>> {
    // A length byte adds at most 255 bytes.
    let mut buffer = vec![0; size.min(stored.len().saturating_mul(255))];
    let length = lz4_flex::block::decompress_into(stored, &mut buffer).map_err(io::Error::other)?;
    buffer.truncate(length);
    Ok(buffer)
}

/// Reads one byte past `size` at most, which is enough to see that there is too much.
fn read_all(reader: impl Read, size: usize) -> io::Result<Vec<u8>> {
    let mut buffer = Vec::new();
    // Reserved pages cost nothing until they are written, so a false size takes no memory.
    buffer.try_reserve_exact(size + 1)?;
    reader.take(size as u64 + 1).read_to_end(&mut buffer)?;
    Ok(buffer)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn unpack(stored: Vec<u8>, compression: Compression, size: u64) -> Result<Vec<u8>, FaultKind> {
        let range = 0..stored.len();
        let unpacked = Packed {
            range,
            compression,
            size,
        }
        .unpack(&stored.into());
        unpacked
            .map(|bytes| bytes.to_vec())
            .map_err(|fault| fault.kind)
    }

    #[test]
    fn every_format_gives_its_content_back_and_only_at_the_declared_size() {
        let content = b"cubin ".repeat(100);
        let mut frame = lz4_flex::frame::FrameEncoder::new(Vec::new());
        frame.write_all(&content).unwrap();
        let mut zlib = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::default());
        zlib.write_all(&content).unwrap();
        for (stored, compression) in [
            (
                zstd::bulk::compress(&content, 3).unwrap(),
                Compression::Zstd,
            ),
            (lz4_flex::block::compress(&content), Compression::Lz4),
            (frame.finish().unwrap(), Compression::Lz4Frame),
            (zlib.finish().unwrap(), Compression::Zlib),
        ] {
            assert_eq!(
                Compression::sniff(&stored).unwrap_or(Compression::Lz4),
                compression
            );
            assert_eq!(
                unpack(stored.clone(), compression, 600),
                Ok(content.clone())
            );
            assert_eq!(
                unpack(stored.clone(), compression, 599),
                Err(FaultKind::Corrupt)
            );
            assert_eq!(
                unpack(stored.clone(), compression, 601),
                Err(FaultKind::Corrupt)
            );
            assert_eq!(
                unpack(stored, compression, 1 << 30),
                Err(FaultKind::TooLarge)
            );
        }
    }

    #[test]
    fn a_reused_buffer_shows_nothing_of_its_last_content() {
        pool::change_budget(|bytes| bytes + (1 << 20));
        let stored = |byte, size| zstd::bulk::compress(&vec![byte; size], 1).unwrap();
        for (byte, size) in [(1, 300_000), (2, 200_000), (3, 400_000)] {
            let content = unpack(stored(byte, size), Compression::Zstd, size as u64);
            assert!(content == Ok(vec![byte; size]));
        }
        for declared in [199_999, 200_001] {
            let content = unpack(stored(4, 200_000), Compression::Zstd, declared);
            assert_eq!(content.err(), Some(FaultKind::Corrupt));
        }
    }
}
