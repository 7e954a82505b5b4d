//! What `nsys export --type sqlite` writes.

use std::io::Read;

use memchr::memmem;
use rusqlite::types::ValueRef;

use super::{Cell, KERNELS, MAX_ROWS, SESSION_START, STRINGS, Tables};
use crate::binary::text;
use crate::container::sqlite::{Database, check_length, fault, has_log};
use crate::error::Fault;
use crate::profile::builder::within;
use crate::profile::{PREFIX_BYTES, Profile, stream};

/// A packed database has to be held whole.
const MAX_UNPACKED_BYTES: usize = 4 << 30;

pub fn mentions_strings(prefix: &[u8]) -> bool {
    memmem::find(prefix, b"TABLE StringIds").is_some()
}

pub fn is_export(bytes: &[u8]) -> bool {
    // A search costs less than the copy that opening would need.
    if has_log(bytes) && memmem::find(bytes, STRINGS.as_bytes()).is_none() {
        return false;
    }
    let found = Database::open(bytes).and_then(|database| {
        let has = |table| database.columns(table).map(|columns| !columns.is_empty());
        Ok(has(STRINGS)? && (has(KERNELS)? || has(SESSION_START)?))
    });
    // A damaged export is still one, and reading it says what is wrong.
    found.unwrap_or_else(|_| mentions_strings(&bytes[..bytes.len().min(PREFIX_BYTES)]))
}

pub fn read(bytes: &[u8]) -> Result<Profile, Fault> {
    let mut unpacked = Vec::new();
    if stream::is_packed(bytes) {
        (stream::open(bytes)?.take(MAX_UNPACKED_BYTES as u64 + 1)).read_to_end(&mut unpacked)?;
        within(unpacked.len(), MAX_UNPACKED_BYTES, "bytes once unpacked")?;
    }
    let bytes = if unpacked.is_empty() {
        bytes
    } else {
        &unpacked
    };
    check_length(bytes)?;
    super::read(&Database::open(bytes).map_err(fault)?)
}

impl Tables for Database<'_> {
    fn scan<const N: usize>(
        &self,
        table: &str,
        columns: [&str; N],
        mut visit: impl FnMut([Cell; N]) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let stored = self.columns(table).map_err(fault)?;
        if stored.is_empty() {
            return Ok(());
        }
        let columns = columns.map(|column| match stored.iter().any(|it| it == column) {
            true => format!("[{column}]"),
            false => "null".to_owned(),
        });
        let sql = format!("select {} from {table} not indexed", columns.join(", "));
        let mut statement = self.connection.prepare(&sql).map_err(fault)?;
        let mut rows = statement.query([]).map_err(fault)?;
        let mut count = 0;
        while let Some(row) = rows.next().map_err(fault)? {
            count += 1;
            within(count, MAX_ROWS.min(self.bytes.len()), "rows in a table")?;
            let values: [_; N] = std::array::from_fn(|index| row.get_ref(index).ok());
            let texts = values.map(|value| value?.as_bytes().ok().map(text));
            visit(std::array::from_fn(|index| {
                match (values[index], &texts[index]) {
                    (Some(ValueRef::Integer(value)), _) => Cell::Integer(value),
                    (_, Some(text)) => Cell::Text(text),
                    _ => Cell::Null,
                }
            }))?;
        }
        Ok(())
    }
}
