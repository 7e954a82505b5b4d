//! Riegeli, the file of records in which XLA saves a compiled program.

use std::io::Read;

use super::Codec;
use crate::binary::{u64_at, varint};
use crate::error::Fault;

/// The first block's header, which is the same in every file.
pub const MAGIC: &[u8] = b"\x83\xaf\x70\xd1\x0d\x88\x4a\x3f";
const BLOCK_BYTES: usize = 64 << 10;
const BLOCK_HEADER_BYTES: usize = 24;
const CHUNK_HEADER_BYTES: usize = 40;

/// The records of the file that `bytes` start with, back to back, and where that file ends.
pub fn records(bytes: &[u8], most: usize) -> Result<(Vec<u8>, usize), Fault> {
    let (mut records, mut at) = (Vec::new(), 0);
    while let Some((header, start)) =
        take(bytes, at, CHUNK_HEADER_BYTES).filter(|(header, _)| is_chunk(header))
    {
        let (data, end) = take(bytes, start, u64_at(&header, 8).unwrap_or(0) as usize)
            .ok_or_else(|| Fault::truncated("it ends inside a Riegeli chunk"))?;
        at = end;
        match header[24] {
            b'r' => records.extend(simple_chunk(&data, most - records.len())?),
            b't' => return Err(Fault::unsupported("it has a transposed Riegeli chunk")),
            _ => {}
        }
    }
    match records.is_empty() {
        true => Err(Fault::corrupt("its Riegeli file has no records")),
        false => Ok((records, at)),
    }
}

/// `length` bytes from `at`, and their end. A header interrupts them at the start of each block.
fn take(file: &[u8], mut at: usize, length: usize) -> Option<(Vec<u8>, usize)> {
    let mut taken = Vec::new();
    while taken.len() < length {
        if at.is_multiple_of(BLOCK_BYTES) {
            at += BLOCK_HEADER_BYTES;
        }
        let step = (length - taken.len()).min(BLOCK_BYTES - at % BLOCK_BYTES);
        taken.extend(file.get(at..at + step)?);
        at += step;
    }
    Some((taken, at))
}

/// Nothing marks the end of a file that lies among other bytes. A real size and count are small.
fn is_chunk(header: &[u8]) -> bool {
    b"smprt".contains(&header[24])
        && [13..16, 29..32, 37..40]
            .into_iter()
            .all(|it| header[it] == [0; 3])
}

/// A codec, the sizes of the records, and the records.
fn simple_chunk(mut data: &[u8], most: usize) -> Result<Vec<u8>, Fault> {
    let damaged = || Fault::corrupt("a Riegeli chunk is damaged");
    let codec = *data.split_off_first().ok_or_else(damaged)?;
    let sizes = varint(&mut data).ok_or_else(damaged)?;
    data = data.get(sizes as usize..).ok_or_else(damaged)?;
    let size = match codec {
        0 => data.len(),
        _ => varint(&mut data).ok_or_else(damaged)? as usize,
    };
    if size > most {
        return Err(Fault::too_large("a Riegeli chunk unpacks to too much"));
    }
    let mut records = Vec::new();
    match codec {
        0 => records.extend(data),
        b's' if snap::raw::decompress_len(data).is_ok_and(|it| it == size) => {
            records = (snap::raw::Decoder::new().decompress_vec(data)).map_err(|_| damaged())?;
        }
        b'z' => {
            let read = |it: &mut dyn Read| it.take(size as u64 + 1).read_to_end(&mut records);
            Codec::Zstd.unpack(data, data.len(), read).0?;
        }
        b'b' => return Err(Fault::unsupported("its Riegeli chunks are in Brotli")),
        _ => return Err(damaged()),
    }
    (records.len() == size)
        .then_some(records)
        .ok_or_else(damaged)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A file with one record in each chunk, none of them compressed.
    fn file(records: &[Vec<u8>]) -> Vec<u8> {
        let mut chunks = Vec::new();
        for record in records {
            let mut header = [0; CHUNK_HEADER_BYTES];
            header[8..16].copy_from_slice(&(record.len() as u64 + 2).to_le_bytes());
            header[24] = b'r';
            chunks.extend([&header[..], &[0, 0], record].concat());
        }
        let blocks = chunks.chunks(BLOCK_BYTES - BLOCK_HEADER_BYTES);
        Vec::from_iter(blocks.flat_map(|it| [&[0xee; BLOCK_HEADER_BYTES][..], it].concat()))
    }

    #[test]
    fn records_come_back_wherever_the_blocks_cut_them() {
        let mut random = fastrand::Rng::with_seed(1);
        for short in 0..100 {
            // The end of the first chunk, and so the next header, moves across a block's start.
            let written =
                [BLOCK_BYTES - 20 - short, random.usize(1..3 * BLOCK_BYTES)].map(|size| {
                    let mut record = vec![0; size];
                    random.fill(&mut record);
                    record
                });
            let (whole, expected) = (file(&written), written.concat());
            let followed = [&whole[..], &[0xff; 100]].concat();
            assert!(records(&followed, expected.len()) == Ok((expected.clone(), whole.len())));
            assert!(records(&whole, expected.len() - 1).is_err());
            assert!(records(&whole[..whole.len() - 1], usize::MAX).is_err());
        }
    }
}
