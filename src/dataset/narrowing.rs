//! An artifact that was exported with `--arch`, and so lacks the code of other targets.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// The label that shows it to other engines.
pub const ARCH_LABEL: &str = "cuxray.arch";

#[derive(Clone, Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Narrowing {
    /// The value of `--arch`.
    pub flag: String,
    /// The targets that it stands for.
    pub targets: BTreeSet<String>,
}

impl Narrowing {
    /// Whether an export with `held` has all that one with `wanted` has. `None` is the whole artifact.
    pub fn covers(held: Option<&Self>, wanted: Option<&Self>) -> bool {
        held.is_none_or(|held| wanted.is_some_and(|wanted| wanted.targets.is_subset(&held.targets)))
    }
}
