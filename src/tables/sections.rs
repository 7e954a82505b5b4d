//! The `sections` table.

use std::rc::Rc;
use std::sync::Arc;

use super::{Rows, Table};
use crate::ingest::OpenFunction;
use crate::ingest::OpenImage;
use crate::layout::{Part, Place};

pub(super) static TABLE: Table = Table::Images(&Rows::<Arc<OpenImage>, Row> {
    rows,
    columns: columns! { |image, row|
        function_id: row.owner().map(|f| f.id()),
        name: row.owner().map(|f| &f.name().demangled),
        mangled: row.owner().map(|f| f.mangled()),
        section: match row.part.place {
            Place::Section(at) => image.cubin().map(|it| it.elf.section_name(&it.elf.sections[at as usize])),
            Place::Outside(region) => Some(region.name().into()),
        },
        category: row.part.category.name(),
        size: row.part.size,
        file_size: row.part.file_size,
    },
});

struct Row {
    part: Part,
    owner: Option<Rc<OpenFunction>>,
}

impl Row {
    fn owner(&self) -> Option<&OpenFunction> {
        self.owner.as_deref()
    }
}

fn rows(image: &Arc<OpenImage>) -> Vec<Row> {
    let parts = &image.layout().parts;
    let mut rows = Vec::with_capacity(parts.len());
    for owned in parts.chunk_by(|a, b| a.function == b.function) {
        let open = |index: u32| Rc::new(OpenFunction::new(image.clone(), index as usize));
        let owner = owned[0].function.map(open);
        rows.extend(owned.iter().map(|part| Row {
            part: *part,
            owner: owner.clone(),
        }));
    }
    rows
}
