//! The names and metadata of an export's files. These are a promise: every later release reads them.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use parquet::file::metadata::KeyValue;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Counts, Narrowing};

/// An artifact is whole once its file is in this table, since that file is put in place last.
pub const ARTIFACTS: &str = "artifacts";
/// Its file is put in place first, so one without an artifact shows an export that was cut off.
pub const LABELS: &str = "labels";
pub const PROBLEMS: &str = "problems";

/// Adding a table or a column keeps the version; changing what one means does not. Only the files of a narrowed
/// artifact have version 2, so that a release which would take them for the whole refuses them.
pub const FORMAT_VERSION: u32 = 2;
pub const VERSION_KEY: &str = "cuxray.format_version";

pub fn version_entry(is_narrowed: bool) -> KeyValue {
    let version = if is_narrowed { FORMAT_VERSION } else { 1 };
    KeyValue::new(VERSION_KEY.to_owned(), version.to_string())
}

/// Names an artifact's files. It depends only on what was exported, so writers need not coordinate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ArtifactKey(u128);

impl ArtifactKey {
    pub fn new(sha256: &str, path: &str, labels: &BTreeMap<String, String>) -> Self {
        let digest = Sha256::digest(serde_json::json!([sha256, path, labels]).to_string());
        Self(
            digest[..16]
                .iter()
                .fold(0, |key, &byte| key << 8 | u128::from(byte)),
        )
    }

    /// It keeps the low half, and has ids of its own.
    pub fn narrowed(self, narrowing: &Narrowing) -> Self {
        let other = Self::new(&self.to_string(), &narrowing.flag, &BTreeMap::new());
        Self(other.0 >> 64 << 64 | u128::from(self.origin()))
    }

    /// The same for all exports of one artifact, whatever their `--arch`.
    pub fn origin(self) -> u64 {
        self.0 as u64
    }

    pub fn of_file(name: &str) -> Option<Self> {
        let digits = name
            .strip_suffix(".parquet")
            .filter(|digits| digits.len() == 32)?;
        u128::from_str_radix(digits, 16).ok().map(Self)
    }

    pub fn file(self, export: &Path, table: &str) -> PathBuf {
        export.join(table).join(format!("{self}.parquet"))
    }

    /// What is added to the artifact's ids, so that they differ from those of all others.
    pub fn id_base(self) -> i64 {
        (self.0 >> 66) as i64
    }
}

impl fmt::Display for ArtifactKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

/// What a reader needs of an artifact before it reads any row. It is in the footer of its `artifacts` file.
#[derive(Debug, Deserialize, Serialize)]
pub struct Manifest {
    pub path: String,
    pub labels: BTreeMap<String, String>,
    pub counts: Counts,
    pub problems: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub narrowing: Option<Narrowing>,
}

impl Manifest {
    pub const KEY: &str = "cuxray.manifest";
}
