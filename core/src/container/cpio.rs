//! Cpio archives in the "new ASCII" form, and the stripped form of it that RPM writes.

use std::io::{self, Read};

use super::tree::{Header, Node, Visit, normal_name};
use crate::binary::until_nul;
use crate::error::Fault;

const STRIPPED_MAGIC: &[u8; 6] = b"07070X";
const TRAILER: &str = "TRAILER!!!";
/// One more than a name may have, its NUL, and padding.
const MOST_NAME_FIELD_BYTES: u64 = 4104;

/// What a header says, or what the package says in place of a stripped one.
#[derive(Clone)]
pub struct Record {
    pub name: String,
    pub mode: u64,
    /// The bytes that follow the header. Of several hard links, only the last has any.
    pub size: u64,
    pub has_links: bool,
}

pub fn is_cpio(head: &[u8]) -> bool {
    let fields = head.get(6..14).unwrap_or(b"-");
    matches!(head, [b'0', b'7', b'0', b'7', b'0', b'1' | b'2' | b'X', ..])
        && fields.iter().all(u8::is_ascii_hexdigit)
}

/// `visit` must read each member to its end. Stripped headers are numbers among `listed`.
pub fn read(input: &mut dyn Read, listed: &[Record], visit: &mut Visit) -> Result<(), Fault> {
    let mut input = input.take(u64::MAX);
    let position = |input: &io::Take<_>| (u64::MAX - input.limit()) as usize;
    let align = |input: &mut io::Take<_>| field(input, position(input).wrapping_neg() as u64 % 4);
    loop {
        let record = record(&mut input, listed)?;
        if record.name == TRAILER {
            // The checksum of the compression around it comes last.
            return Ok(io::copy(&mut input, &mut io::sink()).map(drop)?);
        }
        align(&mut input)?;
        let node = match record.mode & 0o170_000 {
            0o100_000 if record.size > 0 || !record.has_links => Node::File,
            0o040_000 => Node::Folder,
            _ => Node::Special,
        };
        let start = position(&input);
        let header = Header {
            name: record.name,
            node,
            size: record.size,
            stored: start..start.saturating_add(record.size as usize),
            fault: None,
        };
        visit(header, &mut input.by_ref().take(record.size))?;
        align(&mut input)?;
    }
}

fn record(input: &mut impl Read, listed: &[Record]) -> Result<Record, Fault> {
    let magic = field(input, 6)?;
    if magic == STRIPPED_MAGIC {
        let record = listed.get(number(input)? as usize).cloned();
        return record.ok_or_else(|| Fault::corrupt("it holds a file that it does not list"));
    }
    if !matches!(&magic[..], b"070701" | b"070702") {
        return Err(damaged());
    }
    let fields: Vec<_> = (0..13).map(|_| number(input)).collect::<Result<_, _>>()?;
    let name = field(input, fields[11].min(MOST_NAME_FIELD_BYTES))?;
    Ok(Record {
        name: normal_name(until_nul(&name))?,
        mode: fields[1],
        size: fields[6],
        has_links: fields[4] > 1,
    })
}

fn number(input: &mut impl Read) -> Result<u64, Fault> {
    let digits = field(input, 8)?;
    u64::from_str_radix(&String::from_utf8_lossy(&digits), 16).map_err(|_| damaged())
}

fn field(input: &mut impl Read, length: u64) -> Result<Vec<u8>, Fault> {
    let mut bytes = Vec::new();
    match input.take(length).read_to_end(&mut bytes)? as u64 == length {
        true => Ok(bytes),
        false => Err(Fault::truncated("its cpio archive ends before the trailer")),
    }
}

fn damaged() -> Fault {
    Fault::corrupt("a cpio header is damaged")
}
