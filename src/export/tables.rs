//! Which tables an export holds.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::compute::take;

use crate::engine::suggestion;
use crate::error::Error;
use crate::schema;

fn is(table: &str, export: &str) -> bool {
    schema::table(table).is_some_and(|it| it.has_property("export", export))
}

/// The tables with this value of the property `export`.
pub fn exported(how: &str) -> impl Iterator<Item = &'static schema::TableDef> {
    (schema::tables().iter()).filter(move |table| table.has_property("export", how))
}

/// Tables on request add to the usual ones; any other replaces them.
pub fn adds_to_usual(asked: &[String]) -> bool {
    asked.iter().all(|name| is(name, "on_request"))
}

/// The tables that `--tables` stands for.
pub fn choose(asked: &[String]) -> Result<Vec<&'static str>, Error> {
    let known: Vec<_> = (schema::tables().iter())
        .filter(|table| table.view().is_none() || is(table.name, "stored"))
        .filter(|table| !is(table.name, "never"))
        .map(|table| table.name)
        .collect();
    if let Some(unknown) = asked
        .iter()
        .find(|name| *name != "all" && !known.contains(&name.as_str()))
    {
        let hint = match schema::table(unknown) {
            Some(_) if is(unknown, "never") => {
                "; it depends on a launch or on arguments, so write its rows with `cuxray sql -o`"
                    .to_owned()
            }
            Some(_) => {
                "; it is a view, and works on an export of the tables that it reads".to_owned()
            }
            None => suggestion(unknown, known.iter().copied()),
        };
        return Err(Error::Query(format!(
            "cannot export a table `{unknown}`{hint}"
        )));
    }
    let adds = adds_to_usual(asked);
    let brought = asked.iter().filter_map(|name| schema::table(name));
    let brought = Vec::from_iter(brought.flat_map(|it| it.listed("exported_with")));
    let is_chosen = |name: &&str| {
        asked.iter().any(|asked| asked == name || asked == "all")
            || brought.contains(name)
            || is(name, "of_profiles")
            || adds && !is(name, "on_request")
    };
    let is_per_artifact = |name: &&str| !is(name, "always") && !is(name, "once");
    Ok(known
        .into_iter()
        .filter(is_chosen)
        .filter(is_per_artifact)
        .collect())
}

/// The columns for which the stored views would have to unpack every image again.
pub fn read_by_views(table: &str, rows: &RecordBatch) -> Option<RecordBatch> {
    let table = schema::table(table)?;
    let places = (table.listed("read_by_views")).map(|name| rows.schema_ref().index_of(name).ok());
    let places = (places.collect::<Option<Vec<_>>>()).filter(|it| !it.is_empty())?;
    let schema = Arc::new(table.arrow().project(&places).ok()?);
    let column = |&place: &usize| match rows.column(place).as_any_dictionary_opt() {
        Some(text) => {
            let texts = take(text.values(), text.keys(), None).ok()?;
            // These are kept long, so without the spare room of their buffers.
            Some(Arc::new(texts.as_string_view().gc()) as ArrayRef)
        }
        None => Some(rows.column(place).clone()),
    };
    RecordBatch::try_new(schema, places.iter().map(column).collect::<Option<_>>()?).ok()
}
