//! Turns the figures of a report into what people read, going by the names of their columns.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, StringViewArray};
use arrow::datatypes::{DataType, Float64Type, Int64Type};
use arrow::error::ArrowError;

use crate::units::human_bytes;

/// Gives `*size` a unit and percentages their sign, leaves blank what does not apply, and drops
/// lists and structs, which only JSON has room for.
pub fn readable(batch: &RecordBatch) -> Result<RecordBatch, ArrowError> {
    let columns = batch.schema_ref().fields().iter().zip(batch.columns());
    let flat = columns.filter(|(field, _)| !field.data_type().is_nested());
    RecordBatch::try_from_iter_with_nullable(
        flat.map(|(field, column)| (field.name(), readable_column(field.name(), column), true)),
    )
}

fn readable_column(name: &str, column: &ArrayRef) -> ArrayRef {
    fn texts<T>(values: impl Iterator<Item = Option<T>>, text: fn(T) -> String) -> ArrayRef {
        let texts = values.map(|value| value.map(text).unwrap_or_default());
        Arc::new(StringViewArray::from_iter_values(texts))
    }
    let integers = || column.as_primitive::<Int64Type>().iter();
    match column.data_type() {
        DataType::Int64 if name.ends_with("size") => texts(integers(), human_bytes),
        DataType::Int64 => texts(integers(), |count| count.to_string()),
        DataType::Float64 if name.ends_with("_pct") || name.starts_with("percentage") => {
            let shares = column.as_primitive::<Float64Type>().iter();
            texts(shares, |share| format!("{share:.1}%"))
        }
        DataType::Utf8View => texts(column.as_string_view().iter(), str::to_owned),
        _ => column.clone(),
    }
}
