//! The `sections` table.

use std::rc::Rc;
use std::sync::Arc;

use super::{Cell, Rows, Table};
use crate::ingest::{OpenFunction, OpenImage};
use crate::layout::Part;

pub(super) static TABLE: Table = Table::Images(&Rows::<Arc<OpenImage>, Row> {
    rows,
    columns: &[
        ("function_id", |_, row| row.owner().map(|f| f.id()).into()),
        ("name", |_, row| {
            row.owner().map(|f| &f.name().demangled).into()
        }),
        ("mangled", |_, row| row.owner().map(|f| f.mangled()).into()),
        ("section", |_, row| row.section()),
        ("category", |_, row| row.part.category.name().into()),
        ("size", |_, row| row.part.size.into()),
        ("file_size", |_, row| row.part.file_size.into()),
    ],
});

struct Row {
    part: Part,
    owner: Option<Rc<OpenFunction>>,
}

impl Row {
    fn owner(&self) -> Option<&OpenFunction> {
        self.owner.as_deref()
    }

    fn section(&self) -> Cell<'_> {
        match self.owner().filter(|_| self.part.ends_in_function_name) {
            Some(function) => [&self.part.stem, &*function.mangled()].concat().into(),
            None => (&*self.part.stem).into(),
        }
    }
}

fn rows(image: &Arc<OpenImage>) -> Vec<Row> {
    let parts = &image.layout().parts;
    let mut rows = Vec::with_capacity(parts.len());
    for owned in parts.chunk_by(|a, b| a.function == b.function) {
        let open = |index: u32| Rc::new(OpenFunction::new(image.clone(), index as usize));
        let owner = owned[0].function.map(open);
        rows.extend(owned.iter().map(|part| Row {
            part: part.clone(),
            owner: owner.clone(),
        }));
    }
    rows
}
