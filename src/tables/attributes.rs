//! The `attributes` table.

use std::sync::Arc;

use foldhash::HashMap;

use super::{Cell, Rows, Table};
use crate::binary::{hex, u16_at, words};
use crate::cubin::attributes::{self as id, records};
use crate::cubin::elf::SHT_CUDA_INFO;
use crate::cubin::{Attribute, Elf, Param};
use crate::ingest::{OpenFunction, OpenImage};

struct Record {
    function: Option<Arc<OpenFunction>>,
    id: u8,
    format: u8,
    payload: Vec<u8>,
}

impl Record {
    fn attribute(&self) -> Attribute<'_> {
        Attribute {
            id: self.id,
            format: self.format,
            payload: &self.payload,
        }
    }

    fn of_function<'a>(&'a self, get: fn(&'a OpenFunction) -> Cell<'a>) -> Cell<'a> {
        self.function.as_deref().map(get).into()
    }
}

pub(super) static TABLE: Table = Table::Images(&Rows::<Arc<OpenImage>, Record> {
    rows,
    columns: &[
        ("function_id", |_, record| {
            record.of_function(|f| f.id().into())
        }),
        ("name", |_, record| {
            record.of_function(|f| f.name().demangled.as_str().into())
        }),
        ("mangled", |_, record| {
            record.of_function(|f| f.mangled().into())
        }),
        ("attribute_id", |_, record| record.id.into()),
        ("attribute", |_, record| record.attribute().name().into()),
        ("format", |_, record| {
            record.attribute().format_name().into()
        }),
        ("value", |_, record| record.attribute().number().into()),
        ("words", |_, record| {
            (record.payload.len() >= 4)
                .then(|| words(&record.payload).map(i64::from).collect::<Vec<_>>())
                .into()
        }),
        ("decoded", |image, record| {
            image
                .cubin()
                .and_then(|cubin| decoded(&cubin.elf, record.attribute()))
                .into()
        }),
        ("raw", |_, record| hex(&record.payload).into()),
    ],
});

fn rows(image: &Arc<OpenImage>) -> Vec<Record> {
    let Some(cubin) = image.cubin() else {
        return Vec::new();
    };
    let (mut by_symbol, mut by_section) = (HashMap::default(), HashMap::default());
    for (info, function) in cubin
        .functions
        .iter()
        .zip(image.functions().into_iter().map(Arc::new))
    {
        by_section.insert(info.info_section, function.clone());
        by_symbol.insert(info.symbol, function);
    }
    let mut rows = Vec::new();
    for (index, _) in
        (cubin.elf.sections.iter().enumerate()).filter(|(_, section)| section.kind == SHT_CUDA_INFO)
    {
        rows.extend(
            records(cubin.elf.data(index))
                .map_while(Result::ok)
                .map(|record| Record {
                    function: match record.symbol() {
                        Some(symbol) => by_symbol.get(&symbol).cloned(),
                        None => by_section.get(&Some(index)).cloned(),
                    },
                    id: record.id,
                    format: record.format,
                    payload: record.payload.to_vec(),
                }),
        );
    }
    rows
}

fn decoded(elf: &Elf, record: Attribute) -> Option<String> {
    let list = |show: &dyn Fn(u32) -> String| {
        words(record.payload)
            .map(show)
            .collect::<Vec<_>>()
            .join(", ")
    };
    if let Some(Param {
        ordinal,
        byte_offset,
        size,
    }) = Param::read(record)
    {
        return Some(format!(
            "ordinal {ordinal}, offset {byte_offset}, size {size}"
        ));
    }
    Some(match (record.id, record.number()) {
        _ if record.payload.is_empty() => return None,
        (id::MAX_THREADS | id::REQNTID | id::CTA_PER_CLUSTER, _) => {
            list(&|count| count.to_string())
        }
        (id::PARAM_CBANK, _) => format!(
            "offset {:#x}, size {}",
            u16_at(record.payload, 4)?,
            u16_at(record.payload, 6)?
        ),
        (id::EXTERNS, _) => list(&|index| {
            elf.symbols
                .get(index as usize)
                .map(|symbol| elf.symbol_name(symbol).into_owned())
                .unwrap_or_default()
        }),
        (id::MIN_STACK_SIZE, Some(u32::MAX)) => "unknown".to_owned(),
        (_, Some(number)) if !record.name().is_some_and(|name| name.ends_with("OFFSETS")) => {
            number.to_string()
        }
        _ => list(&|word| format!("{word:#x}")),
    })
}
