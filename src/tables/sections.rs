//! The `sections` table.

use std::sync::Arc;

use super::{Cell, Rows, Table};
use crate::ingest::{OpenFunction, OpenImage};
use crate::layout::Part;

pub(super) static TABLE: Table = Table::Images(&Rows::<Arc<OpenImage>, usize> {
    rows: |image| (0..image.layout().parts.len()).collect(),
    columns: &[
        ("function_id", |image, &at| {
            let index = part(image, at).function;
            index.map(|index| image.function_id(index as usize)).into()
        }),
        ("name", |image, &at| {
            owner(image, at).map(|f| f.name().demangled.clone()).into()
        }),
        ("mangled", |image, &at| {
            owner(image, at).map(|f| f.mangled().into_owned()).into()
        }),
        ("section", |image, &at| section(image, at)),
        ("category", |image, &at| {
            part(image, at).category.name().into()
        }),
        ("size", |image, &at| part(image, at).size.into()),
        ("file_size", |image, &at| part(image, at).file_size.into()),
    ],
});

fn part(image: &OpenImage, at: usize) -> &Part {
    &image.layout().parts[at]
}

fn owner(image: &Arc<OpenImage>, at: usize) -> Option<OpenFunction> {
    let index = part(image, at).function?;
    Some(OpenFunction::new(image.clone(), index as usize))
}

fn section(image: &Arc<OpenImage>, at: usize) -> Cell<'_> {
    let part = part(image, at);
    match owner(image, at).filter(|_| part.ends_in_function_name) {
        Some(function) => format!("{}{}", part.stem, function.mangled()).into(),
        None => (&*part.stem).into(),
    }
}
