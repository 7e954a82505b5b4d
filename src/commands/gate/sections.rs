//! The sections of a gate's answer.

use std::sync::Arc;

use anyhow::Result;
use arrow::array::{ArrayRef, Float64Array, Int64Array, RecordBatch, StringViewArray};
use arrow::compute::cast;
use arrow::datatypes::DataType;

use super::check::Checked;
use super::rules::Rules;
use crate::answer::{Answer, Layout, Section};
use crate::commands::plan::Context;
use crate::engine::Rows;
use crate::gate::{Status, Violation};
use crate::schema::MAIN;

/// Unlike a double, it prints a count as an integer.
const FIGURE: DataType = DataType::Decimal128(38, 6);

/// `rows` has the violations that no baseline accepts, those that are certain first. `details` has a
/// row for each of those, and `rules` one for each rule.
pub fn replace(
    answer: &mut Answer,
    call: &Context,
    rules: &Rules,
    checked: &Checked,
) -> Result<()> {
    let mut open = Vec::from_iter(
        checked
            .violations
            .iter()
            .filter(|it| it.status != Status::Accepted),
    );
    open.sort_by_key(|found| !found.fails());
    let counts = [
        ("checked", checked.kernels),
        ("accepted", checked.violations.len() - open.len()),
    ];
    (answer.facts).extend(counts.map(|(name, count)| (name.into(), count.into())));

    let inputs = &call.connection.paths()[MAIN];
    let only = inputs
        .first()
        .filter(|it| inputs.len() == 1 && it.is_file());
    // Code scanning refuses a result with no file. The only input will do, or else the rule's own file.
    let details = |found: &&Violation| {
        let of_rule =
            || (rules.files.iter()).find(|it| it.with_extension("").ends_with(&found.rule));
        let other = only
            .or_else(of_rule)
            .or(inputs.first())
            .map(|it| it.display().to_string());
        let file = found.path.clone().filter(|path| !path.is_empty()).or(other);
        [
            serde_json::json!(found.value).to_string(),
            file.unwrap_or_default(),
        ]
    };
    let details = Rows::of_texts(
        ["exact_value", "file"],
        &Vec::from_iter(open.iter().map(details)),
    );
    let mut rows = Section::new("rows", Layout::Violations, flat_rows(&open)?.into());
    rows.sql = answer.sections.iter().map(|it| it.sql.as_str()).collect();
    answer.sections = vec![
        rows,
        Section::new("details", Layout::Data, details),
        Section::new(
            "rules",
            Layout::Data,
            Rows::of_texts(["rule", "description"], &rules.described()),
        ),
    ];
    Ok(())
}

fn flat_rows(violations: &[&Violation]) -> Result<RecordBatch> {
    let texts = |get: fn(&Violation) -> Option<&str>| {
        Arc::new(StringViewArray::from_iter(
            violations.iter().map(|found| get(found)),
        )) as ArrayRef
    };
    let values = violations
        .iter()
        .map(|found| found.value.as_ref()?.as_f64());
    let lines = violations.iter().map(|found| found.line);
    Ok(RecordBatch::try_from_iter([
        ("rule", texts(|found| Some(&found.rule))),
        ("status", texts(|found| Some(found.status.name()))),
        ("path", texts(|found| found.path.as_deref())),
        ("arch", texts(|found| found.arch.as_deref())),
        ("name", texts(|found| found.name.as_deref())),
        ("mangled", texts(|found| found.mangled.as_deref())),
        ("value", cast(&Float64Array::from_iter(values), &FIGURE)?),
        ("message", texts(|found| Some(&found.message))),
        ("source_file", texts(|found| found.source_file.as_deref())),
        ("line", Arc::new(Int64Array::from_iter(lines))),
    ])?)
}
