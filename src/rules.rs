//! The rules behind `findings`: the SQL files in `queries/rules/`, and the user's own.

use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};
use walkdir::WalkDir;

use crate::error::Error;

static STOCK: Dir = include_dir!("$CARGO_MANIFEST_DIR/queries/rules");

#[derive(Clone, Debug)]
pub struct Rule {
    /// The file's name without `.sql`.
    pub name: String,
    /// What to call it in an error.
    pub origin: String,
    pub sql: String,
}

impl Rule {
    /// The first line of the comment that opens it.
    pub fn summary(&self) -> Option<&str> {
        Some(self.sql.lines().next()?.strip_prefix("--")?.trim())
    }
}

/// The stock rules and those in these files and folders. A later rule replaces one of its name.
pub fn all(paths: &[PathBuf]) -> Result<Vec<Rule>, Error> {
    let stock = |file: &include_dir::File| {
        let name = name_of(file.path());
        Some(Rule {
            origin: format!("rules/{name}"),
            sql: file.contents_utf8()?.to_owned(),
            name,
        })
    };
    let mut rules: Vec<_> = STOCK.files().filter_map(stock).collect();
    for path in paths {
        for file in sql_files(path)? {
            let name = name_of(&file);
            rules.retain(|rule| rule.name != name);
            rules.push(Rule {
                origin: file.display().to_string(),
                sql: crate::text::read(&file)?,
                name,
            });
        }
    }
    Ok(rules)
}

fn name_of(file: &Path) -> String {
    file.file_stem().unwrap_or_default().display().to_string()
}

pub fn is_sql_file(path: &Path) -> bool {
    (path.extension()).is_some_and(|extension| extension.eq_ignore_ascii_case("sql"))
}

/// The `.sql` files below a folder, or else the file that is named.
pub fn sql_files(root: &Path) -> Result<Vec<PathBuf>, Error> {
    if !root.is_dir() {
        return Ok(vec![root.to_owned()]);
    }
    let error = |message| Error::Input {
        path: root.display().to_string(),
        message,
    };
    let mut files = Vec::new();
    for entry in WalkDir::new(root).follow_links(true).sort_by_file_name() {
        let entry = entry.map_err(|cause| error(cause.to_string()))?;
        files.extend(Some(entry.into_path()).filter(|path| is_sql_file(path) && !path.is_dir()));
    }
    match files.is_empty() {
        true => Err(error("the folder holds no .sql file".to_owned())),
        false => Ok(files),
    }
}
