//! The rules behind `findings`: the SQL files in `queries/rules/`, and the user's own.

use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};

use crate::error::{Error, Fault};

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
        for file in files(path)? {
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

pub fn files(path: &Path) -> Result<Vec<PathBuf>, Error> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let error = |message| Error::Input {
        path: path.display().to_string(),
        message,
    };
    let mut files: Vec<PathBuf> = (path.read_dir())
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
        .map_err(|cause| error(Fault::from(cause).message))?;
    files.retain(|file| {
        file.extension()
            .is_some_and(|it| it.eq_ignore_ascii_case("sql"))
    });
    files.sort();
    match files.is_empty() {
        true => Err(error("the folder holds no .sql file".to_owned())),
        false => Ok(files),
    }
}
