//! A cubin: the ELF file that holds machine code for one architecture.

pub mod attributes;
mod calls;
pub mod elf;
mod function;
mod header;
mod layout;
mod lines;
mod owners;
mod params;
mod shared;
mod spills;

pub use attributes::Attribute;
pub use calls::{CallGraph, Callees};
pub use elf::Elf;
pub use function::Function;
pub use header::{Header, Note};
pub use lines::{Lines, LinesBuilder, Location, SectionLines, Source, is_system_header};
pub use params::{Param, params};
pub use shared::{SharedVariable, shared_variables};
pub use spills::{SpillSite, Spills, local_instrs};

use std::sync::OnceLock;

use crate::container::Bytes;
use crate::error::Fault;

pub struct Cubin {
    pub elf: Elf,
    pub header: Header,
    /// In the order of their code sections. A callee inside a kernel's section is part of the kernel.
    pub functions: Vec<Function>,
    lines: OnceLock<Result<Lines, Fault>>,
}

impl Cubin {
    /// Checks every table and attribute list, so that later reads cannot fail.
    pub fn parse(bytes: Bytes) -> Result<Self, Fault> {
        let elf = Elf::parse(bytes)?;
        let header = Header::read(&elf);
        let functions = function::all(&elf, &header)?;
        Ok(Self {
            elf,
            header,
            functions,
            lines: OnceLock::new(),
        })
    }

    /// All of the function's code section.
    pub fn code(&self, function: &Function) -> &[u8] {
        self.elf.data(function.section)
    }

    /// The records of the function's own `.nv.info` section.
    pub fn attributes(&self, function: &Function) -> impl Iterator<Item = Attribute<'_>> + use<'_> {
        let records = function.info_section.map(|section| self.elf.data(section));
        attributes::records(records.unwrap_or_default()).map_while(Result::ok)
    }

    /// Empty without `-lineinfo`. The table is read, and so checked, only when first asked for.
    pub fn lines(&self, function: &Function) -> Result<SectionLines<'_>, &Fault> {
        let lines = self.lines.get_or_init(|| Lines::read(&self.elf));
        lines.as_ref().map(|it| it.of_section(function.section))
    }

    /// Bytes of `__device__` variables.
    pub fn global_size(&self) -> u64 {
        let is_global = |name: &str| matches!(name, ".nv.global" | ".nv.global.init");
        (self.elf.sections.iter())
            .filter(|section| is_global(&self.elf.section_name(section)))
            .fold(0, |sum, section| sum.saturating_add(section.size))
    }
}
