//! Names the ways in which a spreadsheet saves a CSV file that would be misread.

use std::sync::Arc;

use arrow::array::AsArray;
use arrow::datatypes::{DataType, FieldRef, Schema, SchemaRef};
use datafusion::catalog::TableProvider;
use datafusion::dataframe::DataFrame;
use datafusion::datasource::provider_as_source;
use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::logical_expr::LogicalPlanBuilder;
use futures::TryStreamExt;
use regex::Regex;

const OTHER_DELIMITER: &str =
    "if `;` separates them, save it with commas or use `create external table`";

/// The cause of an error of the reader's, with what to do.
pub fn explain(why: String) -> String {
    match why.to_lowercase() {
        lower if lower.contains("utf-8") => {
            "its encoding is not supported; save it as UTF-8".to_owned()
        }
        lower if lower.contains("fields") || lower.contains("unequal lengths") => {
            format!("{why}; {OTHER_DELIMITER}")
        }
        lower if lower.starts_with("two columns are called") => {
            "two of its columns have the same name, or none; name or remove them".to_owned()
        }
        _ => why,
    }
}

/// With a name for each column that has none. An error says why the header cannot be what was meant.
pub fn columns(schema: &Schema) -> Result<SchemaRef, String> {
    match &schema.fields()[..] {
        [first, ..] if first.name().contains('\0') => return Err(explain("UTF-8".to_owned())),
        [first, ..] if first.name().starts_with("sep=") => {
            return Err("its first line must name the columns; remove `sep=`".to_owned());
        }
        [only] if only.name().contains(';') => {
            return Err(format!("its header is one field; {OTHER_DELIMITER}"));
        }
        _ => {}
    }
    let named = |(place, field): (usize, &FieldRef)| match field.name().trim() {
        "" => (**field).clone().with_name(format!("column{place}")),
        name => (**field).clone().with_name(name),
    };
    let fields = Vec::from_iter(schema.fields().iter().enumerate().map(named));
    Ok(Arc::new(Schema::new(fields)))
}

/// Says which column holds numbers that a few cells turn into text, where 900 would be more than 1000.
pub async fn spoilt_numbers(
    state: &SessionState,
    table: Arc<dyn TableProvider>,
) -> Result<Option<String>> {
    let pattern = r"^\s*(#[A-Z/0]+[!?]?|N/?A|n/a|-|null|NULL|None|-?\d{1,3}(,\d{3})+(\.\d+)?|-?\d+(\.\d+)?)\s*$";
    let is_numeric = Regex::new(pattern).expect("the pattern is valid");
    let schema = table.schema();
    // By column, whether it has a number, and a cell that is nearly one. A shape such as 128,128 is no number.
    let may_be =
        |it: &FieldRef| it.data_type() == &DataType::Utf8 && !it.name().ends_with("_shape");
    let mut columns = Vec::from_iter(
        schema
            .fields()
            .iter()
            .map(|it| may_be(it).then_some((false, None))),
    );
    let rows = LogicalPlanBuilder::scan("file", provider_as_source(table), None)?.build()?;
    let mut batches = DataFrame::new(state.clone(), rows).execute_stream().await?;
    while columns.iter().any(Option::is_some)
        && let Some(batch) = batches.try_next().await?
    {
        for (column, cells) in columns.iter_mut().zip(batch.columns()) {
            for cell in cells.as_string_opt::<i32>().into_iter().flatten().flatten() {
                match column {
                    Some((has_number, odd)) if is_numeric.is_match(cell) => {
                        *has_number |=
                            !cell.contains('#') && cell.contains(|it: char| it.is_ascii_digit());
                        if cell.parse::<f64>().is_err() {
                            odd.get_or_insert_with(|| cell.to_owned());
                        }
                    }
                    _ => *column = None,
                }
            }
        }
    }
    Ok((schema.fields().iter().zip(columns)).find_map(|(field, column)| {
        let (name, odd) = (field.name(), column.filter(|it| it.0)?.1?);
        Some(format!("column `{name}` holds numbers, but also `{odd}`; write plain numbers, and leave missing ones empty"))
    }))
}
