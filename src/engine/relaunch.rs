//! An export holds what followed from the launch that its binaries declared. Where the user gives
//! another, this works those columns out again, or makes them NULL if that would need the code.

use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, cast, lit};
use datafusion::scalar::ScalarValue;

use crate::ingest::LaunchOptions;

pub fn relaunch(
    stored: LogicalPlan,
    launch: LaunchOptions,
    state: &SessionState,
) -> Result<LogicalPlan> {
    let given = |value: Option<u32>, otherwise: &str| {
        value.map_or(otherwise.to_owned(), |value| value.to_string())
    };
    let threads = given(launch.block.map(|block| block.threads()), "threads");
    let smem_dynamic = given(launch.smem_dynamic, "smem_dynamic");
    let carveout = given(launch.carveout_kb, "null");
    let fit = |function: &str| {
        let total = format!("smem + coalesce({smem_dynamic}, 0)");
        format!(
            "case when smem is not null then {function}(arch, regs, {threads}, {total}, barriers, {carveout}) end"
        )
    };
    let schema = stored.schema().clone();
    let columns = schema.iter().map(|(table, field)| {
        let formula = match field.name().as_str() {
            "threads" => threads.clone(),
            "smem_dynamic" => smem_dynamic.clone(),
            "occupancy_pct" => fit("occupancy"),
            name @ ("blocks_per_sm" | "occupancy_limiter") => fit(name),
            "bank_ways" | "uncoalesced" | "unanalyzed_accesses" | "per_request" | "ideal"
                if launch.block.is_some() =>
            {
                return Ok(lit(ScalarValue::try_from(field.data_type())?).alias(field.name()));
            }
            _ => return Ok(Expr::from((table, field))),
        };
        Ok(cast(
            state.create_logical_expr(&formula, &schema)?,
            field.data_type().clone(),
        )
        .alias(field.name()))
    });
    LogicalPlanBuilder::from(stored)
        .project(columns.collect::<Result<Vec<_>>>()?)?
        .build()
}
