//! The columns that say where an instruction came from, for any row that names one.

use super::Cell;
use crate::cubin::{Source, SpillSite};
use crate::ingest::OpenFunction;

/// A row that is about one instruction.
pub trait Located {
    fn pc(&self) -> u32;
}

impl Located for SpillSite {
    fn pc(&self) -> u32 {
        self.pc
    }
}

pub fn source_file<'a>(function: &'a OpenFunction, row: &impl Located) -> Cell<'a> {
    of(function, row).map(|it| it.own.file).into()
}

pub fn line<'a>(function: &'a OpenFunction, row: &impl Located) -> Cell<'a> {
    of(function, row).map(|it| it.own.line).into()
}

pub fn inner_file<'a>(function: &'a OpenFunction, row: &impl Located) -> Cell<'a> {
    of(function, row).map(|it| it.inner.file).into()
}

pub fn inner_line<'a>(function: &'a OpenFunction, row: &impl Located) -> Cell<'a> {
    of(function, row).map(|it| it.inner.line).into()
}

pub fn kernel_line<'a>(function: &'a OpenFunction, row: &impl Located) -> Cell<'a> {
    of(function, row).map(|it| it.outer.line).into()
}

pub fn loop_depth<'a>(function: &'a OpenFunction, row: &impl Located) -> Cell<'a> {
    function.loop_depth(row.pc()).into()
}

fn of<'a>(function: &'a OpenFunction, row: &impl Located) -> Option<Source<'a>> {
    function.lines().at(row.pc())
}
