//! The arguments of one call, as a value for each row.
//!
//! NULL has two meanings. An argument that is left out, or is a bare `NULL` (as the engine writes
//! for one that a named argument skips), takes its default. A typed NULL, from a column, an
//! expression or a cast, is an unknown value. So `smem + smem_dynamic` is never mistaken for 0.

use std::fmt::Display;

use arrow::array::{Array, ArrayRef, Float64Array, Int64Array};
use datafusion::common::cast::{as_float64_array, as_int64_array, as_string_view_array};
use datafusion::common::{Result, exec_datafusion_err, exec_err};

const RECENT_BITS: u32 = 8;

#[derive(Clone, Debug)]
pub struct Param {
    pub name: &'static str,
    pub sql_type: &'static str,
    pub is_required: bool,
    pub doc: String,
}

pub type Evaluate = fn(&Arguments) -> Result<ArrayRef>;

#[derive(Default)]
pub struct Arguments<'a> {
    pub params: &'a [Param],
    pub columns: Vec<ArrayRef>,
    pub rows: usize,
}

impl Arguments<'_> {
    fn given(&self, index: usize) -> Option<&ArrayRef> {
        self.columns
            .get(index)
            .filter(|column| !column.data_type().is_null())
    }

    /// Integers, with no copy.
    pub fn column(&self, index: usize) -> Result<Int64Array> {
        match self.given(index) {
            Some(column) => as_int64_array(column).cloned(),
            None => Ok(Int64Array::new_null(self.rows)),
        }
    }

    pub fn integers(&self, index: usize) -> Result<Vec<Option<i64>>> {
        Ok(self.column(index)?.iter().collect())
    }

    pub fn doubles(&self, index: usize) -> Result<Float64Array> {
        match self.given(index) {
            Some(column) => as_float64_array(column).cloned(),
            None => Ok(Float64Array::new_null(self.rows)),
        }
    }

    /// Integers that may not be negative. One too large for any GPU stays too large.
    pub fn counts(&self, index: usize, default: Option<u32>) -> Result<Vec<Option<u32>>> {
        if self.given(index).is_none() {
            return Ok(vec![default; self.rows]);
        }
        let name = self.params[index].name;
        let count = |value: i64| match value {
            ..0 => exec_err!("{name} must not be negative, but is {value}"),
            _ => Ok(u32::try_from(value).unwrap_or(u32::MAX)),
        };
        let values = self.integers(index)?.into_iter();
        values.map(|value| value.map(count).transpose()).collect()
    }

    /// Text, converted by `read`. Columns repeat a few values, or others in long runs, and repeats are not read again.
    pub fn texts<T: Clone, E: Display>(
        &self,
        index: usize,
        read: impl Fn(&str) -> Result<T, E>,
    ) -> Result<Vec<Option<T>>> {
        let Some(column) = self.given(index) else {
            return Ok(vec![None; self.rows]);
        };
        let column = as_string_view_array(column)?;
        // Each with the last row whose view, and so whose text, hashed to its place.
        let mut recent = [None::<(u128, usize)>; 1 << RECENT_BITS];
        let mut values = Vec::<Option<T>>::with_capacity(self.rows);
        for (row, &view) in column.views().iter().enumerate() {
            let hash = (view as u64 ^ (view >> 64) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            let recent = &mut recent[(hash >> (u64::BITS - RECENT_BITS)) as usize];
            let goes_on = || {
                row > 0 && values[row - 1].is_some() && column.value(row - 1) == column.value(row)
            };
            values.push(match *recent {
                _ if column.is_null(row) => None,
                Some((known, earlier)) if known == view => values[earlier].clone(),
                _ if goes_on() => values[row - 1].clone(),
                _ => {
                    *recent = Some((view, row));
                    Some(read(column.value(row)).map_err(|why| exec_datafusion_err!("{why}"))?)
                }
            });
        }
        Ok(values)
    }
}
