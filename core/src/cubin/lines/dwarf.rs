//! Reads `.debug_line`, with NVIDIA's extension for inlined calls.
//!
//! `-lineinfo` writes no `.debug_info`, so the programs are read back to back from the start.

use std::collections::HashMap;

use gimli::{
    AttributeValue, DebugLine, DebugLineOffset, EndianSlice, FileEntry, LineInstruction,
    LineProgramHeader, LittleEndian, Reader, RelocateReader,
};

use super::{FrameId, Lines, LinesBuilder};
use crate::binary::{u32_at, until_nul};
use crate::cubin::Elf;
use crate::error::Fault;

const NVIDIA_INLINED_CALL: gimli::DwLne = gimli::DwLne(0x90);
const ADDRESS_BYTES: u8 = 8;
/// A file's path repeats its folder's, so a small table could stand for gigabytes of them.
const MOST_PATH_BYTES_PER_BYTE: usize = 64;

type Table<'a> = RelocateReader<EndianSlice<'a, LittleEndian>, &'a Relocations<'a>>;

/// Every section starts at address 0, so only a relocation says which one an address means.
#[derive(Debug)]
struct Relocations<'a> {
    /// By offset in the table: a symbol's section and value, and the addend unless it is stored there.
    targets: HashMap<u64, (usize, u64, Option<i64>)>,
    /// `.debug_line_str` and `.debug_str`, which hold the names of DWARF 5.
    strings: [&'a [u8]; 2],
}

impl gimli::Relocate for &Relocations<'_> {
    /// The upper half is one more than the section's index, and 0 for none.
    fn relocate_address(&self, offset: usize, stored: u64) -> gimli::Result<u64> {
        let address = |&(section, value, addend): &(usize, u64, Option<i64>)| {
            let offset = value.wrapping_add(addend.map_or(stored, i64::cast_unsigned));
            Some((section as u64 + 1) << 32 | u64::from(u32::try_from(offset).ok()?))
        };
        Ok((self.targets.get(&(offset as u64)).and_then(address)).unwrap_or(0))
    }

    fn relocate_offset(&self, offset: usize, stored: usize) -> gimli::Result<usize> {
        Ok(match self.targets.contains_key(&(offset as u64)) {
            true => self.relocate_address(offset, stored as u64)? as u32 as usize,
            false => stored,
        })
    }
}

impl Lines {
    pub fn read(elf: &Elf) -> Result<Lines, Fault> {
        let mut lines = Self::read_table(elf, ".debug_line")?;
        lines.guess_callers(|| Self::read_table(elf, ".nv_debug_line_sass").unwrap_or_default());
        Ok(lines)
    }

    fn read_table(elf: &Elf, table: &str) -> Result<Lines, Fault> {
        let data = |name| elf.find(name).map_or(&[][..], |section| elf.data(section));
        let targets = [".rel", ".rela"]
            .into_iter()
            .filter_map(|prefix| elf.find(&format!("{prefix}{table}")))
            .flat_map(|section| elf.relocations(section))
            .filter_map(|it| {
                let symbol = elf.symbols.get(it.symbol)?;
                Some((it.offset, (symbol.section?, symbol.value, it.addend)))
            });
        let relocations = Relocations {
            targets: targets.collect(),
            strings: [data(".debug_line_str"), data(".debug_str")],
        };
        Self::from_dwarf(data(table), &relocations)
    }

    fn from_dwarf(data: &[u8], relocations: &Relocations) -> Result<Lines, Fault> {
        let table = Table::new(EndianSlice::new(data, LittleEndian), relocations);
        let (table, mut builder, mut offset) = (DebugLine::from(table), LinesBuilder::default(), 0);
        while offset < data.len() {
            if u32_at(data, offset) == Some(0) {
                offset += 4;
                continue;
            }
            let program = table.program(DebugLineOffset(offset), ADDRESS_BYTES, None, None)?;
            let header = program.header();
            offset += usize::from(header.format().initial_length_size()) + header.unit_length();
            run(header, relocations, &mut builder)?;
        }
        Ok(builder.finish())
    }
}

impl From<gimli::Error> for Fault {
    fn from(error: gimli::Error) -> Self {
        match error {
            gimli::Error::UnexpectedEof(_) => damaged("is truncated"),
            other => damaged(&format!("cannot be read: {other}")),
        }
    }
}

fn damaged(what: &str) -> Fault {
    Fault::corrupt(format!("its line table {what}"))
}

fn path<'a>(
    header: &LineProgramHeader<Table<'a>>,
    file: &FileEntry<Table<'a>>,
    strings: [&[u8]; 2],
) -> Vec<u8> {
    let text = |value| match value {
        AttributeValue::String(text) => Table::inner(&text).slice().to_vec(),
        AttributeValue::DebugLineStrRef(at) => {
            until_nul(strings[0].get(at.0..).unwrap_or(&[])).to_vec()
        }
        AttributeValue::DebugStrRef(at) => {
            until_nul(strings[1].get(at.0..).unwrap_or(&[])).to_vec()
        }
        _ => Vec::new(),
    };
    let name = text(file.path_name());
    let is_absolute = matches!(name[..], [b'/' | b'\\', ..] | [_, b':', ..]);
    match file.directory(header).filter(|_| !is_absolute).map(text) {
        Some(folder) => [folder.strip_suffix(b"/").unwrap_or(&folder), b"/", &name].concat(),
        None => name,
    }
}

/// The registers of DWARF's line machine, and the rows that it has made since it was reset.
#[derive(Default)]
struct Sequence {
    section: Option<usize>,
    address: u64,
    file: Option<u64>,
    lines_past_first: i64,
    /// The row, counted from 1, at which the current code was inlined; 0 if it was not.
    call_site: usize,
    rows: Vec<FrameId>,
    /// The section and address at which the last row starts.
    open: Option<(usize, u64)>,
}

impl Sequence {
    fn close_row(&self, builder: &mut LinesBuilder) {
        if let (Some((section, start)), Some(&frame)) = (self.open, self.rows.last())
            && self.section == Some(section)
            && let (Ok(start), Ok(end)) = (start.try_into(), self.address.try_into())
        {
            builder.span(section, start..end, frame);
        }
    }
}

/// gimli's own machine would hide NVIDIA's opcode.
fn run<'a>(
    header: &LineProgramHeader<Table<'a>>,
    relocations: &Relocations,
    builder: &mut LinesBuilder,
) -> Result<(), Fault> {
    let names = relocations.strings.iter().map(|it| it.len()).sum::<usize>();
    let mut room = (header.unit_length() + names).saturating_mul(MOST_PATH_BYTES_PER_BYTE);
    let mut add_file = |file: &FileEntry<Table<'a>>, builder: &mut LinesBuilder| {
        let path = path(header, file, relocations.strings);
        room = (room.checked_sub(path.len()))
            .ok_or_else(|| damaged("repeats the name of a folder too often"))?;
        Ok::<_, Fault>(builder.file(&String::from_utf8_lossy(&path)))
    };
    let listed = header.file_names().iter().map(|it| add_file(it, builder));
    let mut files = listed.collect::<Result<Vec<_>, _>>()?;
    let (first_file, range) = (u64::from(header.version() < 5), header.line_range());
    let bytes = |steps: u64| steps.wrapping_mul(header.minimum_instruction_length().into());
    let steps_of = |opcode: u8| u64::from((opcode - header.opcode_base()) / range);
    let (mut instructions, mut at) = (header.instructions(), Sequence::default());
    while let Some(instruction) = instructions.next_instruction(header)? {
        let (mut advance, mut lines, mut adds_row) = (0, 0, false);
        match instruction {
            LineInstruction::Special(opcode) => {
                let past_base = (opcode - header.opcode_base()) % range;
                lines = i64::from(header.line_base()) + i64::from(past_base);
                (advance, adds_row) = (bytes(steps_of(opcode)), true);
            }
            LineInstruction::Copy => adds_row = true,
            LineInstruction::AdvancePc(steps) => advance = bytes(steps),
            LineInstruction::ConstAddPc => advance = bytes(steps_of(u8::MAX)),
            LineInstruction::FixedAddPc(count) => advance = count.into(),
            LineInstruction::AdvanceLine(count) => lines = count,
            LineInstruction::SetFile(file) => at.file = Some(file),
            LineInstruction::DefineFile(file) => files.push(add_file(&file, builder)?),
            LineInstruction::SetAddress(address) => {
                at.section = ((address >> 32) as usize).checked_sub(1);
                at.address = (address as u32).into();
            }
            LineInstruction::UnknownExtended(NVIDIA_INLINED_CALL, mut operands) => {
                at.call_site = operands.read_uleb128()? as usize;
            }
            LineInstruction::EndSequence => std::mem::take(&mut at).close_row(builder),
            _ => {}
        }
        at.address = at.address.wrapping_add(advance);
        at.lines_past_first = at.lines_past_first.wrapping_add(lines);
        // Of several rows at one address the last applies; the others are its call sites.
        if adds_row {
            at.close_row(builder);
            let file = (files.get(at.file.unwrap_or(1).wrapping_sub(first_file) as usize))
                .ok_or_else(|| damaged("names a file that it does not list"))?;
            let caller = at.rows.get(at.call_site.wrapping_sub(1)).copied();
            let line = at.lines_past_first.wrapping_add(1) as u32;
            at.rows.push(builder.frame(*file, line, caller));
            at.open = at.section.map(|section| (section, at.address));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(data: &[u8]) -> Result<Lines, Fault> {
        let relocations = Relocations {
            targets: (0..data.len() as u64)
                .map(|at| (at, (1, 0, None)))
                .collect(),
            strings: [b"/src\0k.cu\0", b""],
        };
        Lines::from_dwarf(data, &relocations)
    }

    #[test]
    fn a_damaged_table_is_refused_or_survived() {
        let cubin: &[u8] = include_bytes!("../../../../fixtures/flow/sm_90.cubin");
        let elf = Elf::parse(cubin.into()).unwrap();
        let table = elf.data(elf.find(".debug_line").unwrap());
        assert!(read(table).is_ok());
        let cut = read(&table[..table.len() - 1]).unwrap_err();
        assert_eq!(cut, damaged("is truncated"));
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let mut damaged = table.to_vec();
            damaged[random.usize(..table.len())] = [0, 0x80, 0xff][random.usize(..3)];
            if let Ok(lines) = read(&damaged) {
                lines.of_section(1).at(0x40);
            }
        }
    }

    /// Assembled by hand from section 6.2 of the standard.
    #[test]
    fn dwarf_5_counts_files_from_0_and_keeps_names_apart() {
        let header = [
            &[1, 1, 1, 0xfb, 14, 13, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1][..],
            &[1, 1, 0x1f, 1, 0, 0, 0, 0],
            &[2, 1, 0x1f, 2, 0x0b, 1, 5, 0, 0, 0, 0],
        ];
        let program = [&[0, 9, 2][..], &[0; 8], &[4, 0, 3, 6, 1, 2, 16, 0, 1, 1]];
        let sized = |bytes: Vec<u8>| [&(bytes.len() as u32).to_le_bytes()[..], &bytes].concat();
        let unit = [vec![5, 0, 8, 0], sized(header.concat()), program.concat()];
        let lines = read(&sized(unit.concat())).unwrap();
        let source = lines.of_section(1).at(0).unwrap().own;
        assert_eq!((source.file, source.line), ("/src/k.cu", 7));
    }
}
