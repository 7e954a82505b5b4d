//! Pieces of messages that several commands say.

use super::plan::Context;
use crate::names::shorten;
use crate::value::{Object, text};

/// How much of a kernel's name a message shows.
const NAME_WIDTH: usize = 80;

/// Why no kernel was found.
pub fn nothing_matches(call: &Context) -> String {
    let scope = call.connection.scope();
    let filters = scope
        .settings()
        .filter(|(name, _)| ["kernel", "arch"].contains(name));
    match filters
        .map(|(name, value)| format!("--{name} {value}"))
        .collect::<Vec<_>>()
    {
        none if none.is_empty() => "there is no compiled kernel to match".into(),
        filters => format!("no kernel matches {}", filters.join(" ")),
    }
}

/// Describes rows of `path`, `arch` and `name` that stand for code that has no machine form.
pub fn uncompiled(rows: &[Object]) -> Option<String> {
    let (first, more) = (rows.first()?, and_more(rows.len()));
    let what = first["name"].as_str().map_or("an image".into(), short);
    let path = text(first, "path");
    let arch = first["arch"].as_str().unwrap_or("code in an unknown form");
    Some(format!(
        "{path}: there is only {arch} and no machine code for {what}{more}"
    ))
}

pub fn short(name: &str) -> String {
    shorten(name, NAME_WIDTH).to_string()
}

/// What follows the first of `count` things.
pub fn and_more(count: usize) -> String {
    match count {
        ..2 => String::new(),
        _ => format!(" (and {} more)", count - 1),
    }
}
