//! Which tables an export holds.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::compute::take;

use crate::dataset::{ARTIFACTS, LABELS, PROBLEMS, STORED_VIEWS};
use crate::engine::suggestion;
use crate::error::Error;
use crate::schema;

/// These have a row for each instruction or nearly, so they are exported only on request.
const ON_REQUEST: [&str; 5] = [
    "accesses",
    "instructions",
    "loop_schedule",
    "ptx_instructions",
    "shared_layouts",
];
/// The same for every artifact, so an export has them once.
pub const REFERENCE: [&str; 2] = ["archs", "gpus"];
pub const ALWAYS: [&str; 3] = [LABELS, PROBLEMS, ARTIFACTS];

/// The tables that `--tables` stands for. Those on request add to the usual ones; any other replaces them.
pub fn choose(asked: &[String]) -> Result<Vec<&'static str>, Error> {
    let known: Vec<_> = (schema::tables().iter())
        .filter(|table| table.view().is_none() || STORED_VIEWS.contains(&table.name))
        .map(|table| table.name)
        .collect();
    if let Some(unknown) = asked
        .iter()
        .find(|name| *name != "all" && !known.contains(&name.as_str()))
    {
        let hint = match schema::table(unknown) {
            Some(_) => {
                "; it is a view, and works on an export of the tables that it reads".to_owned()
            }
            None => suggestion(unknown, known.iter().copied()),
        };
        return Err(Error::Query(format!(
            "cannot export a table `{unknown}`{hint}"
        )));
    }
    let adds = asked.iter().all(|name| ON_REQUEST.contains(&name.as_str()));
    let is_chosen = |name: &&str| {
        asked.iter().any(|asked| asked == name || asked == "all")
            || adds && !ON_REQUEST.contains(name)
    };
    let is_per_artifact = |name: &&str| !ALWAYS.contains(name) && !REFERENCE.contains(name);
    Ok(known
        .into_iter()
        .filter(is_chosen)
        .filter(is_per_artifact)
        .collect())
}

/// The columns for which the stored views would have to unpack every image again.
pub fn read_by_views(table: &str, rows: &RecordBatch) -> Option<RecordBatch> {
    let names = match table {
        "functions" => "file_id fatbin_id arch mangled is_kernel stub",
        "kernels" => {
            "function_id arch regs smem smem_dynamic barriers max_threads required_threads"
        }
        _ => return None,
    };
    let places = names
        .split(' ')
        .map(|name| rows.schema_ref().index_of(name).ok());
    let places = places.collect::<Option<Vec<_>>>()?;
    let schema = Arc::new(schema::table(table)?.arrow().project(&places).ok()?);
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
