//! Functions over the costs of accesses and instructions.

use std::sync::Arc;

use arrow::array::{Array, BooleanArray, Float64Array, Int64Array};
use arrow::buffer::BooleanBuffer;

use super::arguments::Evaluate;
use crate::analysis::census::Category;
use crate::analysis::ir::cost::is_uncoalesced;

pub const FUNCTIONS: &[(&str, Evaluate)] = &[
    ("is_uncoalesced", |call| {
        let (costs, ideals) = (call.doubles(0)?, call.doubles(1)?);
        let verdicts = BooleanArray::from_binary(&costs, &ideals, is_uncoalesced);
        Ok(Arc::new(verdicts))
    }),
    ("loop_weight", |call| {
        let weight = |depth: Option<i64>| match depth.unwrap_or(0) {
            depth @ 0..21 => (1_i64 << (3 * depth)) as f64,
            depth => 8_f64.powf(depth as f64),
        };
        let depths = call.column(0)?;
        Ok(Arc::new(Float64Array::from_iter_values(
            depths.iter().map(weight),
        )))
    }),
    ("unit_cycles", |call| {
        let named = |name: &str| Category::from_name(name).ok_or("no such category of instruction");
        let categories = call.texts(0, named)?;
        let columns = [call.column(1)?, call.column(2)?, call.column(3)?];
        let at = |column: usize, row| {
            (columns[column].is_valid(row)).then(|| columns[column].value(row))
        };
        let cycles = |(row, category): (usize, &Option<Category>)| {
            category.map_or(0, |it| unit_cycles(it, at(0, row), at(1, row), at(2, row)))
        };
        let cycles = Vec::from_iter(categories.iter().enumerate().map(cycles));
        let is_known = BooleanBuffer::collect_bool(call.rows, |row| categories[row].is_some());
        Ok(Arc::new(Int64Array::new(
            cycles.into(),
            Some(is_known.into()),
        )))
    }),
];

fn unit_cycles(category: Category, width: Option<i64>, flops: Option<i64>, sm: Option<i64>) -> i64 {
    use Category::*;
    let width = width.unwrap_or(4);
    match category {
        // 4 for each sector or wavefront. A spill also waits for its refill.
        GlobalLoad | GlobalStore | GlobalAtomic | AsyncCopy | Texture => width.saturating_mul(4),
        SharedLoad | SharedStore | SharedAtomic => width.max(4),
        LocalLoad | LocalStore => width.max(4).saturating_mul(2),
        Tensor => flops.map_or(64, |flops| flops / 16),
        Tma => 64,
        Barrier => 16,
        Sfu => 8,
        // Only the large data-center parts have more than two FP64 units in an SM.
        Fp64 if matches!(sm, Some(60 | 70 | 80 | 90 | 100)) => 4,
        Fp64 => 64,
        _ => 1,
    }
}
