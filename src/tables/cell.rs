//! One value of a table, and the Arrow arrays that such values are gathered in.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanBuilder, Float64Builder, Int64Builder, ListBuilder};
use arrow::datatypes::DataType;

use super::text::TextBuilder;

#[derive(Clone, Debug, PartialEq)]
pub enum Cell<'a> {
    Null,
    Int(i64),
    Float(f64),
    Bool(bool),
    Text(Cow<'a, str>),
    Ints(Vec<i64>),
}

macro_rules! from_integers {
    ($($integer:ty),*) => {$(
        /// A count that no `i64` holds came from a damaged header, so it is unknown.
        impl From<$integer> for Cell<'_> {
            fn from(value: $integer) -> Self {
                i64::try_from(i128::from(value)).map_or(Self::Null, Self::Int)
            }
        }
    )*};
}
from_integers!(u8, u16, u32, u64, i32, i64);

macro_rules! from_values {
    ($($source:ty => $variant:ident),*) => {$(
        impl<'a> From<$source> for Cell<'a> {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}
from_values!(f64 => Float, bool => Bool, Vec<i64> => Ints);
from_values!(&'a str => Text, &'a String => Text, String => Text, Cow<'a, str> => Text);

impl From<usize> for Cell<'_> {
    fn from(value: usize) -> Self {
        (value as u64).into()
    }
}

impl<'a, T: Into<Cell<'a>>> From<Option<T>> for Cell<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

pub enum ColumnBuilder<'a> {
    Int(Int64Builder),
    Float(Float64Builder),
    Bool(BooleanBuilder),
    Text(Box<TextBuilder<'a>>),
    Ints(ListBuilder<Int64Builder>),
}

impl<'a> ColumnBuilder<'a> {
    pub fn new(data_type: &DataType, rows: usize) -> Self {
        match data_type {
            DataType::Int64 => Self::Int(Int64Builder::with_capacity(rows)),
            DataType::Float64 => Self::Float(Float64Builder::with_capacity(rows)),
            DataType::Boolean => Self::Bool(BooleanBuilder::with_capacity(rows)),
            DataType::Utf8View | DataType::Dictionary(..) => {
                Self::Text(TextBuilder::new(data_type, rows).into())
            }
            _ => Self::Ints(ListBuilder::with_capacity(
                Int64Builder::with_capacity(rows),
                rows,
            )),
        }
    }

    /// A cell for each row, which comes with the place of its parent.
    #[inline(always)]
    pub fn extend<P, R>(
        &mut self,
        parents: &'a [P],
        rows: &'a [(u32, R)],
        get: impl Fn(&'a P, &'a R) -> Cell<'a>,
    ) {
        for (parent, row) in rows {
            self.append(get(&parents[*parent as usize], row));
        }
    }

    /// Panics if the value's type is not the one in `schema/`; a test selects every column.
    #[inline(always)]
    pub fn append(&mut self, cell: Cell<'a>) {
        match (self, cell) {
            (Self::Int(column), Cell::Int(value)) => column.append_value(value),
            (Self::Float(column), Cell::Float(value)) => column.append_value(value),
            (Self::Bool(column), Cell::Bool(value)) => column.append_value(value),
            (Self::Text(column), Cell::Text(value)) => column.append(Some(value)),
            (Self::Ints(column), Cell::Ints(values)) => {
                column.append_value(values.into_iter().map(Some))
            }
            (column, Cell::Null) => column.append_null(),
            (_, cell) => panic!("{cell:?} is not of its column's type"),
        }
    }

    #[inline]
    fn append_null(&mut self) {
        match self {
            Self::Int(column) => column.append_null(),
            Self::Float(column) => column.append_null(),
            Self::Bool(column) => column.append_null(),
            Self::Text(column) => column.append(None),
            Self::Ints(column) => column.append_null(),
        }
    }

    pub fn finish(self) -> ArrayRef {
        match self {
            Self::Int(mut column) => Arc::new(column.finish()),
            Self::Float(mut column) => Arc::new(column.finish()),
            Self::Bool(mut column) => Arc::new(column.finish()),
            Self::Text(column) => column.finish(),
            Self::Ints(mut column) => Arc::new(column.finish()),
        }
    }
}
