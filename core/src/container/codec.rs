//! Compressed streams, which can be read only from front to back.

use std::cell::Cell;
use std::io::{self, BufRead, Read};
use std::sync::mpsc;

use flate2::bufread::{DeflateDecoder, GzDecoder, ZlibDecoder};
use lz4_flex::frame::FrameDecoder;
use lzma_rust2::{LzmaReader, XzReader};

use super::Offsets;
use crate::error::Fault;

/// A decoder may look back 256 MiB, which is twice what the highest standard levels ask for.
const WINDOW_BITS: u32 = 28;
/// How finely the cost of a stream's parts is measured. Smaller steps would slow unpacking.
const STEPS: usize = 4096;
const LEAST_STEP_BYTES: usize = 1 << 10;
const MOST_STEP_BYTES: usize = 64 << 10;
/// A smaller stream is not worth a thread.
const LEAST_BYTES_AHEAD: usize = 1 << 20;
const CHUNK_BYTES: usize = 256 << 10;
/// Enough to go on unpacking while a large library is searched.
const CHUNKS_AHEAD: usize = 128;

crate::named! {
    Codec {
        Gzip = "gzip",
        Zstd = "zstd",
        Xz = "xz",
        Lzma = "lzma",
        Bzip2 = "bzip2",
        Lz4 = "lz4",
        Zlib = "zlib",
        Deflate = "deflate",
    }
}

impl Codec {
    /// That of a file. Zlib and Deflate have no magic to speak of.
    pub fn of(head: &[u8]) -> Option<Self> {
        Some(match head {
            [0x1f, 0x8b, 8, ..] => Self::Gzip,
            // A zstd file may start with a frame that is to be skipped.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Self::Zstd,
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Self::Xz,
            [0x5d, 0, 0, _, _, 0xff, 0xff, 0xff, 0xff, ..] => Self::Lzma,
            [b'B', b'Z', b'h', b'1'..=b'9', 0x31 | 0x17, 0x41 | 0x72, ..] => Self::Bzip2,
            [0x04, 0x22, 0x4d, 0x18, ..] => Self::Lz4,
            _ => return None,
        })
    }

    /// Hands `read` the content of `input`, which has about `size` bytes. The offsets say where
    /// the part that was read lies in `input`.
    pub fn unpack<T>(
        self,
        input: impl BufRead,
        size: usize,
        read: impl FnOnce(&mut dyn Read) -> T,
    ) -> (T, Offsets) {
        let progress = Progress::default();
        let mut content = Unpacking {
            codec: self,
            decoder: (self.decoder(Counted(input, &progress)))
                .map_err(|it| progress.fault(self, it)),
            progress: &progress,
            step: (size / STEPS).clamp(LEAST_STEP_BYTES, MOST_STEP_BYTES),
            given: 0,
            offsets: Offsets::default(),
        };
        let result = read(&mut content);
        content.offsets.note(content.given, progress.used.get());
        (result, content.offsets)
    }

    /// As [`Self::unpack`], while another thread unpacks ahead.
    pub fn unpack_ahead<T>(
        self,
        input: &[u8],
        read: impl FnOnce(&mut dyn Read) -> T,
    ) -> (T, Offsets) {
        if input.len() < LEAST_BYTES_AHEAD {
            return self.unpack(input, input.len(), read);
        }
        let (sender, chunks) = mpsc::sync_channel(CHUNKS_AHEAD);
        let send = move |content: &mut dyn Read| {
            loop {
                let mut chunk = Vec::with_capacity(CHUNK_BYTES);
                let read = (content.take(CHUNK_BYTES as u64)).read_to_end(&mut chunk);
                if !chunk.is_empty() && sender.send(Ok(chunk)).is_err() {
                    return;
                }
                match read {
                    Ok(0) => return,
                    Ok(_) => {}
                    Err(error) => return drop(sender.send(Err(error.into()))),
                }
            }
        };
        std::thread::scope(|scope| {
            let unpacker = scope.spawn(move || self.unpack(input, input.len(), send).1);
            let current = Ok(io::Cursor::default());
            let result = read(&mut Chunks { chunks, current });
            let offsets = unpacker.join();
            let offsets = offsets.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            (result, offsets)
        })
    }

    /// It reads every member, frame or stream that follows the first.
    fn decoder<'a>(self, input: impl BufRead + 'a) -> io::Result<Box<dyn Read + 'a>> {
        let window_kib = (1 << (WINDOW_BITS - 10)) + 1024;
        Ok(match self {
            Self::Gzip => Box::new(Gzip(Some(GzDecoder::new(input)))),
            Self::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(input)?;
                decoder.window_log_max(WINDOW_BITS)?;
                Box::new(decoder)
            }
            Self::Xz => Box::new(XzReader::new_mem_limit(input, true, window_kib)),
            Self::Lzma => Box::new(LzmaReader::new_mem_limit(input, window_kib, None)?),
            Self::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(input)),
            Self::Lz4 => Box::new(Lz4(FrameDecoder::new(input))),
            Self::Zlib => Box::new(ZlibDecoder::new(input)),
            Self::Deflate => Box::new(DeflateDecoder::new(input)),
        })
    }
}

/// How far a decoder has got in its input.
#[derive(Default)]
struct Progress {
    used: Cell<usize>,
    wanted_more: Cell<bool>,
}

impl Progress {
    fn fault(&self, codec: Codec, error: io::Error) -> Fault {
        let codec = codec.name();
        match error.downcast() {
            Ok(of_input) => of_input,
            Err(_) if self.wanted_more.get() => {
                Fault::truncated(format!("its {codec} data ends early"))
            }
            Err(error) => Fault::corrupt(format!("its {codec} data does not unpack: {error}")),
        }
    }
}

struct Counted<'a, R>(R, &'a Progress);

impl<R: BufRead> Read for Counted<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.fill_buf()?.read(buffer)?;
        self.consume(length);
        Ok(length)
    }
}

impl<R: BufRead> BufRead for Counted<'_, R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        let bytes = self.0.fill_buf()?;
        self.1.wanted_more.set(bytes.is_empty());
        Ok(bytes)
    }

    fn consume(&mut self, length: usize) {
        self.0.consume(length);
        self.1.used.update(|used| used + length);
    }
}

/// Once it has failed, every read fails in the same way.
struct Unpacking<'a> {
    codec: Codec,
    decoder: Result<Box<dyn Read + 'a>, Fault>,
    progress: &'a Progress,
    step: usize,
    given: usize,
    offsets: Offsets,
}

impl Read for Unpacking<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let decoder = self.decoder.as_mut().map_err(|fault| fault.clone())?;
        let (used, step) = (self.progress.used.get(), self.step.min(buffer.len()));
        let read = decoder.read(&mut buffer[..step]);
        // Most decoders take a whole block, and give its content over the next reads.
        if self.progress.used.get() > used {
            self.offsets.note(self.given, used);
        }
        let read = read.map_err(|error| self.progress.fault(self.codec, error));
        self.given += read.as_ref().unwrap_or(&0);
        Ok(read.inspect_err(|fault| self.decoder = Err(fault.clone()))?)
    }
}

struct Chunks {
    chunks: mpsc::Receiver<Result<Vec<u8>, Fault>>,
    current: Result<io::Cursor<Vec<u8>>, Fault>,
}

impl Read for Chunks {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Ok(chunk) = &mut self.current
            && chunk.fill_buf()?.is_empty()
            && let Ok(next) = self.chunks.recv()
        {
            self.current = next.map(io::Cursor::new);
        }
        (self.current.as_mut().map_err(|fault| fault.clone())?).read(buffer)
    }
}

/// Unlike flate2's reader of many members, it accepts the zeros with which bsdtar pads its output.
struct Gzip<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Read for Gzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let length = member.read(buffer)?;
            if length > 0 || buffer.is_empty() {
                return Ok(length);
            }
            let input = member.get_mut();
            while let zeros @ 1.. = input.fill_buf()?.iter().take_while(|&&it| it == 0).count() {
                input.consume(zeros);
            }
            let has_more = !input.fill_buf()?.is_empty();
            let ended = self.0.take().filter(|_| has_more);
            self.0 = ended.map(|member| GzDecoder::new(member.into_inner()));
        }
        Ok(0)
    }
}

/// The crate's reader stops at the end of each frame.
struct Lz4<R: Read>(FrameDecoder<R>);

impl<R: BufRead> Read for Lz4<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let length = self.0.read(buffer)?;
            if length > 0 || buffer.is_empty() || self.0.get_mut().fill_buf()?.is_empty() {
                return Ok(length);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;
    use crate::error::FaultKind;

    fn pack(codec: Codec, content: &[u8]) -> Vec<u8> {
        let mut packed = Vec::new();
        match codec {
            Codec::Gzip => {
                _ = flate2::read::GzEncoder::new(content, Default::default())
                    .read_to_end(&mut packed)
            }
            Codec::Bzip2 => {
                _ = bzip2::read::BzEncoder::new(content, Default::default())
                    .read_to_end(&mut packed)
            }
            Codec::Zstd => packed = zstd::encode_all(content, 1).unwrap(),
            _ => {
                let mut frame = lz4_flex::frame::FrameEncoder::new(&mut packed);
                frame.write_all(content).unwrap();
                frame.finish().unwrap();
            }
        }
        packed
    }

    fn unpack(packed: &[u8]) -> (Result<Vec<u8>, FaultKind>, Offsets) {
        Codec::of(packed).unwrap().unpack_ahead(packed, |content| {
            let mut bytes = Vec::new();
            let read = content.read_to_end(&mut bytes);
            read.map(|_| bytes).map_err(|it| Fault::from(it).kind)
        })
    }

    #[test]
    fn streams_may_follow_each_other_and_one_that_is_cut_says_so() {
        let mut random = fastrand::Rng::with_seed(1);
        for codec in [Codec::Gzip, Codec::Zstd, Codec::Bzip2, Codec::Lz4] {
            for most in [100, 10_000, 2 * LEAST_BYTES_AHEAD] {
                let mut content = vec![0; random.usize(most * 3 / 4..most)];
                random.fill(&mut content);
                let (first, second) = content.split_at(random.usize(1..content.len() / 2));
                let packed = [pack(codec, first), pack(codec, second)].concat();
                let (unpacked, offsets) = unpack(&packed);
                assert!(unpacked.as_ref() == Ok(&content), "{codec:?}");
                assert_eq!(offsets.stored(content.len()), packed.len());
                let cut = unpack(&packed[..packed.len() - random.usize(9..30)]).0;
                assert_eq!(cut.err(), Some(FaultKind::Truncated), "{codec:?}");
            }
        }
    }

    #[test]
    fn what_packs_well_costs_little_of_the_stream() {
        let mut content = vec![0; 2 << 20];
        fastrand::Rng::with_seed(1).fill(&mut content[1 << 20..]);
        for codec in [Codec::Gzip, Codec::Zstd] {
            let zeros = unpack(&pack(codec, &content)).1.stored_range(0..1 << 20);
            assert!(zeros.len() < 50_000, "{codec:?}: {zeros:?}");
        }
    }
}
