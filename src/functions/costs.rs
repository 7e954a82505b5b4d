//! Functions over the costs of accesses and instructions.

use std::sync::Arc;

use arrow::array::{Array, BooleanArray, Int64Array};

use super::arguments::Evaluate;
use crate::analysis::census::Category;
use crate::analysis::ir::cost::is_uncoalesced;

pub const FUNCTIONS: &[(&str, Evaluate)] = &[
    ("is_uncoalesced", |call| {
        let costs = call.doubles(0)?.into_iter().zip(call.doubles(1)?);
        let verdicts = costs.map(|(cost, ideal)| Some(is_uncoalesced(cost?, ideal?)));
        Ok(Arc::new(BooleanArray::from_iter(verdicts)))
    }),
    ("unit_cycles", |call| {
        let named = |name: &str| Category::from_name(name).ok_or("no such category of instruction");
        let categories = call.texts(0, named)?;
        let columns = [call.column(1)?, call.column(2)?, call.column(3)?];
        let cycles = |row: usize| {
            let [width, flops, sm] =
                (columns.each_ref()).map(|it| it.is_valid(row).then(|| it.value(row)));
            Some(unit_cycles(categories[row]?, width, flops, sm))
        };
        Ok(Arc::new(Int64Array::from_iter((0..call.rows).map(cycles))))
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
