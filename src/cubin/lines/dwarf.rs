//! Reads `.debug_line`: DWARF 2 to 4, with NVIDIA's extension for inlined calls.
//!
//! `-lineinfo` writes no `.debug_info`, so the programs are read back to back from the start.

use std::collections::HashMap;

use super::{FrameId, Lines, LinesBuilder};
use crate::cubin::Elf;
use crate::error::Fault;

/// What is wrong with a table.
type Result<T> = std::result::Result<T, &'static str>;

/// A code section's index and a byte offset in it.
type Address = (usize, u64);

const COPY: u8 = 1;
const ADVANCE_PC: u8 = 2;
const ADVANCE_LINE: u8 = 3;
const SET_FILE: u8 = 4;
const CONST_ADD_PC: u8 = 8;
const FIXED_ADVANCE_PC: u8 = 9;

const EXTENDED: u8 = 0;
const END_SEQUENCE: u8 = 1;
const SET_ADDRESS: u8 = 2;
const DEFINE_FILE: u8 = 3;
const NVIDIA_INLINED_CALL: u8 = 0x90;

/// A file's path repeats its folder's, so a small table could stand for gigabytes of them.
const MOST_PATH_BYTES_PER_BYTE: usize = 64;

const TRUNCATED: &str = "is truncated";

impl Lines {
    pub fn read(elf: &Elf) -> std::result::Result<Lines, Fault> {
        let Some(table) = elf.find(".debug_line") else {
            return Ok(Lines::default());
        };
        // Every section starts at address 0, so only a relocation says which one an address means.
        let relocations: HashMap<_, _> = [".rel.debug_line", ".rela.debug_line"]
            .into_iter()
            .filter_map(|name| elf.find(name))
            .flat_map(|section| elf.relocations(section))
            .map(|relocation| (relocation.offset, relocation))
            .collect();
        let relocate = |offset, stored| {
            let relocation = relocations.get(&offset)?;
            let symbol = elf.symbols.get(relocation.symbol)?;
            let addend = relocation.addend.map_or(stored, i64::cast_unsigned);
            Some((symbol.section?, symbol.value.wrapping_add(addend)))
        };
        Self::from_dwarf(elf.data(table), relocate)
            .map_err(|what| Fault::corrupt(format!("its line table {what}")))
    }

    /// `relocate` gets the offset in `data` of an address, and the value that is stored there.
    fn from_dwarf(data: &[u8], relocate: impl Fn(u64, u64) -> Option<Address>) -> Result<Lines> {
        let (mut reader, mut builder) = (Reader { data, offset: 0 }, LinesBuilder::default());
        while !reader.data.is_empty() {
            let length = u32::from_le_bytes(reader.array()?);
            let mut unit = reader.split(length.into())?;
            if length != 0 {
                let header = Header::read(&mut unit, &mut builder)?;
                let program = Program {
                    header,
                    builder: &mut builder,
                    sequence: Sequence::new(),
                };
                program.run(unit, &relocate)?;
            }
        }
        Ok(builder.finish())
    }
}

struct Header<'a> {
    address_step: u64,
    line_base: i8,
    line_range: u8,
    /// How many operands each standard opcode has, from opcode 1 on.
    operand_counts: &'a [u8],
    folders: Vec<&'a [u8]>,
    /// The builder's number for each file, from file 1 on.
    files: Vec<usize>,
    room_for_paths: usize,
}

impl<'a> Header<'a> {
    fn read(unit: &mut Reader<'a>, builder: &mut LinesBuilder) -> Result<Self> {
        let room_for_paths = unit.data.len().saturating_mul(MOST_PATH_BYTES_PER_BYTE);
        let version = u16::from_le_bytes(unit.array()?);
        if !(2..=4).contains(&version) {
            return Err("has a DWARF version other than 2, 3 or 4");
        }
        let length = u32::from_le_bytes(unit.array()?);
        let mut reader = unit.split(length.into())?;
        let address_step = reader.byte()?.into();
        if version == 4 {
            let _operations_per_instruction = reader.byte()?;
        }
        let [_is_statement, line_base, line_range, opcode_base] = reader.array()?;
        if line_range == 0 || opcode_base == 0 {
            return Err("has a damaged header");
        }
        let mut header = Header {
            address_step,
            line_base: line_base as i8,
            line_range,
            operand_counts: reader.split(u64::from(opcode_base) - 1)?.data,
            folders: Vec::new(),
            files: Vec::new(),
            room_for_paths,
        };
        while let folder @ [_, ..] = reader.string()? {
            header.folders.push(folder);
        }
        while header.read_file(&mut reader, builder)? {}
        Ok(header)
    }

    /// Returns false at the end of the list.
    fn read_file(&mut self, reader: &mut Reader, builder: &mut LinesBuilder) -> Result<bool> {
        let name = reader.string()?;
        if name.is_empty() {
            return Ok(false);
        }
        let (folder, _time, _size) = (reader.unsigned()?, reader.unsigned()?, reader.unsigned()?);
        let is_absolute = matches!(name, [b'/' | b'\\', ..] | [_, b':', ..]);
        let path = match counted_from_one(&self.folders, folder).filter(|_| !is_absolute) {
            Some(folder) => [folder.strip_suffix(b"/").unwrap_or(folder), b"/", name].concat(),
            None => name.to_vec(),
        };
        self.room_for_paths = (self.room_for_paths.checked_sub(path.len()))
            .ok_or("repeats the name of a folder too often")?;
        self.files
            .push(builder.file(&String::from_utf8_lossy(&path)));
        Ok(true)
    }
}

fn counted_from_one<T: Copy>(items: &[T], number: u64) -> Option<T> {
    let index = usize::try_from(number).ok()?.checked_sub(1)?;
    items.get(index).copied()
}

/// The registers of DWARF's line machine, and the rows that it has made since it was reset.
struct Sequence {
    section: Option<usize>,
    address: u64,
    file: u64,
    line: u32,
    /// The row, counted from 1, at which the current code was inlined; 0 if it was not.
    call_site: u64,
    rows: Vec<FrameId>,
    /// Where the last row starts.
    open: Option<Address>,
}

impl Sequence {
    fn new() -> Self {
        Self {
            section: None,
            address: 0,
            file: 1,
            line: 1,
            call_site: 0,
            rows: Vec::new(),
            open: None,
        }
    }
}

struct Program<'a> {
    header: Header<'a>,
    builder: &'a mut LinesBuilder,
    sequence: Sequence,
}

impl Program<'_> {
    fn run(
        mut self,
        mut reader: Reader,
        relocate: impl Fn(u64, u64) -> Option<Address>,
    ) -> Result<()> {
        let first_special = self.header.operand_counts.len() as u8 + 1;
        let range = self.header.line_range;
        while let Ok(opcode) = reader.byte() {
            match opcode {
                _ if opcode >= first_special => {
                    let special = opcode - first_special;
                    self.advance((special / range).into());
                    self.advance_line(
                        i64::from(self.header.line_base) + i64::from(special % range),
                    );
                    self.add_row()?;
                }
                EXTENDED => {
                    let length = reader.unsigned()?;
                    self.run_extended(reader.split(length)?, &relocate)?;
                }
                COPY => self.add_row()?,
                ADVANCE_PC => self.advance(reader.unsigned()?),
                ADVANCE_LINE => self.advance_line(reader.signed()?),
                SET_FILE => self.sequence.file = reader.unsigned()?,
                CONST_ADD_PC => self.advance(((u8::MAX - first_special) / range).into()),
                FIXED_ADVANCE_PC => {
                    let bytes = u16::from_le_bytes(reader.array()?);
                    self.sequence.address = self.sequence.address.wrapping_add(bytes.into());
                }
                _ => {
                    for _ in 0..self.header.operand_counts[usize::from(opcode) - 1] {
                        reader.unsigned()?;
                    }
                }
            }
        }
        Ok(())
    }

    fn run_extended(
        &mut self,
        mut operands: Reader,
        relocate: impl Fn(u64, u64) -> Option<Address>,
    ) -> Result<()> {
        match operands.byte()? {
            END_SEQUENCE => {
                self.close_row();
                self.sequence = Sequence::new();
            }
            SET_ADDRESS => {
                let address = relocate(operands.offset, u64::from_le_bytes(operands.array()?));
                self.sequence.section = address.map(|(section, _)| section);
                self.sequence.address = address.map_or(0, |(_, offset)| offset);
            }
            DEFINE_FILE => _ = self.header.read_file(&mut operands, self.builder)?,
            NVIDIA_INLINED_CALL => self.sequence.call_site = operands.unsigned()?,
            _ => {}
        }
        Ok(())
    }

    fn advance(&mut self, steps: u64) {
        let bytes = steps.wrapping_mul(self.header.address_step);
        self.sequence.address = self.sequence.address.wrapping_add(bytes);
    }

    fn advance_line(&mut self, lines: i64) {
        self.sequence.line = self.sequence.line.wrapping_add(lines as u32);
    }

    /// Of several rows at one address the last applies; the others are its call sites.
    fn add_row(&mut self) -> Result<()> {
        self.close_row();
        let sequence = &mut self.sequence;
        let file = counted_from_one(&self.header.files, sequence.file)
            .ok_or("names a file that it does not list")?;
        let caller = counted_from_one(&sequence.rows, sequence.call_site);
        let frame = self.builder.frame(file, sequence.line, caller);
        sequence.rows.push(frame);
        sequence.open = sequence.section.map(|section| (section, sequence.address));
        Ok(())
    }

    fn close_row(&mut self) {
        let sequence = &self.sequence;
        if let (Some((section, start)), Some(&frame)) = (sequence.open, sequence.rows.last())
            && sequence.section == Some(section)
            && let (Ok(start), Ok(end)) = (start.try_into(), sequence.address.try_into())
        {
            self.builder.span(section, start..end, frame);
        }
    }
}

/// The unread bytes of a part of the section, and where they start in it.
struct Reader<'a> {
    data: &'a [u8],
    offset: u64,
}

impl<'a> Reader<'a> {
    fn split(&mut self, length: u64) -> Result<Reader<'a>> {
        let count = usize::try_from(length).map_err(|_| TRUNCATED)?;
        let data = self.data.split_off(..count).ok_or(TRUNCATED)?;
        let offset = self.offset;
        self.offset += length;
        Ok(Reader { data, offset })
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.split(N as u64)?.data.try_into().map_err(|_| TRUNCATED)
    }

    fn byte(&mut self) -> Result<u8> {
        self.array().map(|[byte]| byte)
    }

    fn string(&mut self) -> Result<&'a [u8]> {
        let length = memchr::memchr(0, self.data).ok_or(TRUNCATED)?;
        Ok(&self.split(length as u64 + 1)?.data[..length])
    }

    fn unsigned(&mut self) -> Result<u64> {
        self.leb128().map(|(value, _)| value)
    }

    fn signed(&mut self) -> Result<i64> {
        let (value, bits) = self.leb128()?;
        let spare = u64::BITS.saturating_sub(bits);
        Ok(((value << spare) as i64) >> spare)
    }

    /// A number of variable length, and how many bits it had.
    fn leb128(&mut self) -> Result<(u64, u32)> {
        let mut value = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte & 0x80 == 0 {
                return Ok((value, shift + 7));
            }
        }
        Err("holds a number of more than 64 bits")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_table_is_refused_or_survived() {
        let cubin: &[u8] = include_bytes!("../../../fixtures/flow/sm_90.cubin");
        let elf = Elf::parse(cubin.into()).unwrap();
        let table = elf.data(elf.find(".debug_line").unwrap());
        let read = |data: &[u8]| Lines::from_dwarf(data, |_, _| Some((1, 0)));
        assert!(read(table).is_ok());
        assert_eq!(read(&table[..table.len() - 1]).unwrap_err(), TRUNCATED);
        for (at, byte) in (0..table.len()).flat_map(|at| [(at, 0), (at, 0x80), (at, 0xff)]) {
            let mut damaged = table.to_vec();
            damaged[at] = byte;
            if let Ok(lines) = read(&damaged) {
                lines.of_section(1).at(0x40);
            }
        }
    }
}
