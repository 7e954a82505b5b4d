//! Answers as text, documents, pages and Parquet. A renderer takes only an [`Answer`].

mod archives;
mod card;
mod chart;
mod csv;
mod documents;
mod encoder;
mod findings;
mod gate;
mod json;
mod junit;
mod layout;
mod listing;
mod markdown;
mod number;
mod page;
pub mod palette;
mod parquet;
mod prose;
mod readable;
mod rows;
mod sarif;
mod table;
mod terminal;
mod text;

#[cfg(test)]
mod tests;

use std::io::Write;

use anyhow::{Result, bail, ensure};

pub use documents::SCHEMAS as DOCUMENT_SCHEMAS;
pub use encoder::Style;
use encoder::{Encoder, Output};
pub use findings::{Finding, for_editors};
pub use gate::{junit, verdict as gate_verdict};
pub use listing::is_source;
use listing::{Listing, Sources};
pub use page::page;
pub use readable::readable;
pub use rows::Format;
pub use terminal::write as terminal;
pub use text::{markdown_safe, terminal_safe};

use crate::answer::Answer;

/// The flat rows, for programs.
pub fn flat(answer: &Answer, format: Format, out: &mut dyn Write) -> Result<()> {
    let sections = Vec::from_iter(answer.sections.iter().filter(|it| it.is_flat()));
    if format == Format::Parquet && sections.len() > 1 {
        bail!("a Parquet file holds one result; use `copy` for each of several");
    }
    (sections.into_iter()).try_for_each(|it| rows::write_rows(it, format, Style::default(), out))
}

/// The command's document if it has one, else its flat rows.
pub fn json(answer: &Answer, out: &mut dyn Write) -> Result<()> {
    match documents::of(answer)? {
        Some(document) => Ok(writeln!(out, "{}", json::json_document(&document)?)?),
        None => flat(answer, Format::Json, out),
    }
}

pub fn sarif(answer: &Answer, out: &mut dyn Write) -> Result<()> {
    ensure!(
        ["gate", "advise"].contains(&answer.command),
        "this command does not write sarif; choose a --format"
    );
    let (rules, root) = (answer.objects("rules"), sarif::root_of(answer)?);
    let (rows, errors) = match &answer.lease {
        Some(it) if answer.command == "advise" => (
            answer.objects("rows"),
            Vec::from_iter(it.connection.problems().iter().map(ToString::to_string)),
        ),
        _ => (gate::violations(answer).0, answer.errors()),
    };
    let cell = crate::value::text;
    let log = sarif::Sarif {
        source_root: Some(&root),
        rules: (rules
            .iter()
            .map(|it| (cell(it, "rule"), cell(it, "description"))))
        .collect(),
        errors: &errors,
    };
    Ok(writeln!(out, "{}", json::json_document(&log.log(rows))?)?)
}
