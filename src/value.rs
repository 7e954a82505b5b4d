//! Arrow's many types, reduced to the few kinds of value that a format tells apart.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, StructArray, downcast_integer_array};
use arrow::datatypes::{DataType, Fields, Float64Type, Int64Type};
use arrow::util::display::array_value_to_string;
use serde_json::{Map, Value};

/// A row, by the names of its columns.
pub type Object = Map<String, Value>;

/// One cell of a result.
pub enum Cell<'a> {
    /// NULL.
    Null,
    /// A boolean.
    Bool(bool),
    /// A `bigint`.
    Integer(i64),
    /// A float of any width.
    Float(f64),
    /// The digits of a number that `i64` and `f64` may not hold exactly.
    Digits(String),
    /// Text, or a value of any other type as Arrow prints it.
    Text(Cow<'a, str>),
    /// A list, struct or map.
    Nested(Value),
}

type Reader<'a> = Box<dyn Fn(usize) -> Cell<'a> + 'a>;

/// Reads the cells of an array, having looked at its type once.
pub struct Column<'a> {
    nulls: Option<arrow::buffer::NullBuffer>,
    read: Reader<'a>,
}

impl<'a> Column<'a> {
    /// One for each column.
    pub fn all(batch: &'a RecordBatch) -> Vec<Self> {
        batch.columns().iter().map(|a| Self::new(a)).collect()
    }

    fn new(array: &'a dyn Array) -> Self {
        Self {
            nulls: array.logical_nulls(),
            read: reader(array),
        }
    }

    /// The cell of a row.
    pub fn cell(&self, row: usize) -> Cell<'a> {
        match &self.nulls {
            Some(nulls) if nulls.is_null(row) => Cell::Null,
            _ => (self.read)(row),
        }
    }
}

fn reader<'a>(array: &'a dyn Array) -> Reader<'a> {
    fn with<'a, A>(array: &'a A, read: impl Fn(&'a A, usize) -> Cell<'a> + 'a) -> Reader<'a> {
        Box::new(move |row| read(array, row))
    }
    let text = |text: &'a str| Cell::Text(text.into());
    // Arrow can print every type; should it fail, its message is the best text there is.
    let printed = move |row| array_value_to_string(array, row).unwrap_or_else(|e| e.to_string());
    match array.data_type() {
        DataType::Boolean => with(array.as_boolean(), |a, row| Cell::Bool(a.value(row))),
        DataType::Int64 => with(array.as_primitive::<Int64Type>(), |a, row| {
            Cell::Integer(a.value(row))
        }),
        DataType::Float64 => with(array.as_primitive::<Float64Type>(), |a, row| {
            Cell::Float(a.value(row))
        }),
        DataType::Utf8 => with(array.as_string::<i32>(), move |a, row| text(a.value(row))),
        DataType::LargeUtf8 => with(array.as_string::<i64>(), move |a, row| text(a.value(row))),
        DataType::Utf8View => with(array.as_string_view(), move |a, row| text(a.value(row))),
        DataType::Dictionary(..) => {
            let dictionary = array.as_any_dictionary();
            let (keys, values) = (dictionary.keys(), Column::new(dictionary.values()));
            Box::new(move |row| values.cell(key_at(keys, row)))
        }
        DataType::List(_) => with(array.as_list::<i32>(), |a, row| list(a.value(row))),
        DataType::LargeList(_) => with(array.as_list::<i64>(), |a, row| list(a.value(row))),
        DataType::FixedSizeList(..) => {
            with(array.as_fixed_size_list(), |a, row| list(a.value(row)))
        }
        DataType::Map(..) => with(array.as_map(), |a, row| map(&a.value(row))),
        DataType::Struct(fields) => {
            let keys = unique_names(fields);
            let arrays = array.as_struct().columns();
            let columns: Vec<_> = arrays.iter().map(|a| Column::new(a)).collect();
            Box::new(move |row| Cell::Nested(Value::Object(object(&keys, &columns, row))))
        }
        // Through its text, so that the 32-bit 0.1 stays 0.1.
        narrow if narrow.is_floating() => {
            Box::new(move |row| Cell::Float(printed(row).parse().unwrap_or(f64::NAN)))
        }
        decimal if decimal.is_decimal() => {
            Box::new(move |row| Cell::Digits(without_trailing_zeros(&printed(row)).into()))
        }
        other if other.is_numeric() => Box::new(move |row| Cell::Digits(printed(row))),
        _ => Box::new(move |row| Cell::Text(printed(row).into())),
    }
}

/// So that a column that mixes counts with percentages gives `48` and `62.5`.
fn without_trailing_zeros(digits: &str) -> &str {
    match digits.contains('.') {
        true => digits.trim_end_matches('0').trim_end_matches('.'),
        false => digits,
    }
}

fn key_at(keys: &dyn Array, row: usize) -> usize {
    use arrow::datatypes::ArrowNativeType;
    downcast_integer_array!(
        keys => keys.value(row).as_usize(),
        _ => unreachable!("Arrow allows only integer keys")
    )
}

fn list<'a>(items: ArrayRef) -> Cell<'a> {
    let column = Column::new(&items);
    Cell::Nested(
        (0..items.len())
            .map(|i| column.cell(i).into_json())
            .collect(),
    )
}

fn map<'a>(entries: &StructArray) -> Cell<'a> {
    let [keys, values] = [0, 1].map(|index| Column::new(entries.column(index)));
    let entry = |row| {
        let key = match keys.cell(row).into_json() {
            Value::String(text) => text,
            other => other.to_string(),
        };
        (key, values.cell(row).into_json())
    };
    Cell::Nested((0..entries.len()).map(entry).collect())
}

fn object(keys: &[String], columns: &[Column], row: usize) -> Object {
    let values = columns.iter().map(|column| column.cell(row).into_json());
    keys.iter().cloned().zip(values).collect()
}

impl Cell<'_> {
    pub(crate) fn into_json(self) -> Value {
        match self {
            Self::Null => Value::Null,
            Self::Bool(value) => value.into(),
            Self::Integer(value) => value.into(),
            Self::Float(value) if value.is_finite() => value.into(),
            // JSON has no such numbers, and null would say "unknown".
            Self::Float(value) => value.to_string().into(),
            Self::Digits(digits) => digits.parse().map_or(digits.into(), Value::Number),
            Self::Text(text) => text.into(),
            Self::Nested(value) => value,
        }
    }
}

/// One cell as JSON.
pub fn cell_value(array: &dyn Array, row: usize) -> Value {
    Column::new(array).cell(row).into_json()
}

/// Each row as a JSON object, with the keys in the order of the columns.
pub fn row_objects(batch: &RecordBatch) -> Vec<Object> {
    let keys = unique_names(batch.schema_ref().fields());
    let columns = Column::all(batch);
    let rows = 0..batch.num_rows();
    rows.map(|row| object(&keys, &columns, row)).collect()
}

/// As [`row_objects`], for a whole result.
pub fn objects(batches: &[RecordBatch]) -> Vec<Object> {
    batches.iter().flat_map(row_objects).collect()
}

/// A row's text, which is empty where it is NULL.
pub fn text<'a>(row: &'a Object, column: &str) -> &'a str {
    row.get(column).and_then(Value::as_str).unwrap_or_default()
}

/// The fields' names, a repeated `name` becoming `name_2`, so that no key hides another.
pub fn unique_names(fields: &Fields) -> Vec<String> {
    let given: HashSet<&str> = fields.iter().map(|field| field.name().as_str()).collect();
    let mut used = HashSet::new();
    let unique = |field: &arrow::datatypes::FieldRef| {
        let mut name = field.name().clone();
        let mut copy = 1;
        while (copy > 1 && given.contains(name.as_str())) || !used.insert(name.clone()) {
            copy += 1;
            name = format!("{}_{copy}", field.name());
        }
        name
    };
    fields.iter().map(unique).collect()
}

/// The rows for each value of a column, in their order and without that column.
pub fn group_by(column: &str, rows: Vec<Object>) -> HashMap<Value, Vec<Object>> {
    let mut groups = HashMap::<_, Vec<_>>::new();
    for mut row in rows {
        let key = row.shift_remove(column).unwrap_or_default();
        groups.entry(key).or_default().push(row);
    }
    groups
}
