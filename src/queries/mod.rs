//! Stock queries and users' query files: SQL under a header that says what it is for and what it takes.

mod bind;
mod header;
mod value;

use std::collections::HashMap;
use std::path::Path;
use std::sync::LazyLock;

use include_dir::{Dir, File, include_dir};

pub use bind::Call;
pub use header::{Kind, Param, Query};
pub use value::{Argument, Value};

use crate::engine::suggestion;
use crate::error::Error;
use crate::files::{is_sql_file, read_text};

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/queries");

impl Query {
    /// The stock query in `queries/NAME.sql`.
    pub fn stock(name: &str) -> Result<Self, Error> {
        match FILES
            .get_file(format!("{name}.sql"))
            .and_then(|file| file.contents_utf8())
        {
            Some(text) => Self::parse(name, text),
            None => {
                let hint = suggestion(name, stock_names());
                let hint = if hint.is_empty() {
                    "; `cuxray queries --all` lists them"
                } else {
                    &hint
                };
                Err(Error::Query(format!("no stock query `{name}`{hint}")))
            }
        }
    }

    /// A user's file; `-` is standard input.
    pub fn read(path: &Path) -> Result<Self, Error> {
        Self::parse(&path.display().to_string(), &read_text(path)?)
    }

    /// A file if `name` ends in `.sql`, else a stock query.
    pub fn find(name: &str) -> Result<Self, Error> {
        match name == "-" || is_sql_file(Path::new(name)) {
            true => Self::read(Path::new(name)),
            false => Self::stock(name),
        }
    }
}

impl Call {
    /// The stock query that provides a table, the last by name if several do.
    pub fn provider_of(table: &str) -> Option<Self> {
        static PROVIDERS: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
            let provided = |(name, file): (_, &'static File)| {
                let text = file.contents_utf8()?;
                let mut header = text.lines().take_while(|line| line.starts_with("--"));
                let table =
                    header.find_map(|line| line.strip_prefix("-- provides: ")?.split(' ').next());
                Some((table?, name))
            };
            stock_files().into_iter().filter_map(provided).collect()
        });
        let query = Query::stock(PROVIDERS.get(table)?).ok()?;
        let (_, arguments) = query.provides.clone()?;
        Some(Self::new(query).with_all(&arguments))
    }
}

/// The names of the stock queries, those outside any folder first. A folder holds one command's.
pub fn stock_names() -> Vec<&'static str> {
    stock_files().into_iter().map(|(name, _)| name).collect()
}

fn stock_files() -> Vec<(&'static str, &'static File<'static>)> {
    let (mut files, mut folders) = (Vec::new(), vec![&FILES]);
    while let Some(folder) = folders.pop() {
        let named = |file: &'static File| Some((file.path().to_str()?.strip_suffix(".sql")?, file));
        files.extend(folder.files().filter_map(named));
        folders.extend(folder.dirs());
    }
    files.sort_by_cached_key(|&(name, _)| (name.contains('/'), name));
    files
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_stock_query_has_a_full_header() {
        for name in stock_names() {
            let query = Query::stock(name).unwrap();
            assert!(query.summary.ends_with('.'), "{name} has no summary");
            assert!(query.text.contains("\n-- kind: "), "{name} has no kind");
            assert!(
                query.params.iter().all(|param| !param.doc.is_empty()),
                "{name}"
            );
        }
    }
}
