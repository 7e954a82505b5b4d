//! An export holds what followed from the launch that its binaries declared. Where the user gives
//! another, this works those columns out again, or makes them NULL if that would need the code.

use datafusion::common::plan_err;
use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, cast};

use crate::ingest::LaunchOptions;

/// These say what code costs in one block shape.
pub const TABLES_OF_A_BLOCK: [&str; 3] = ["accesses", "loop_schedule", "shared_layouts"];
const COSTS: [&str; 8] = [
    "bank_ways",
    "uncoalesced",
    "unanalyzed_accesses",
    "per_request",
    "ideal",
    "unknown_pc",
    "cycles",
    "wait_cycles",
];

pub fn relaunch(
    table: &str,
    stored: LogicalPlan,
    launch: LaunchOptions,
    state: &SessionState,
) -> Result<LogicalPlan> {
    if launch.regs.is_some() || launch.smem.is_some() {
        return plan_err!("--regs and --smem need the listing itself, and not its export");
    }
    let has_block = launch.block.is_some();
    // An access is the same instruction in any block, and can say that its cost is unknown.
    if has_block && TABLES_OF_A_BLOCK.contains(&table) && table != "accesses" {
        return plan_err!("with --threads, `{table}` needs the binary itself, and not its export");
    }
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
            name if has_block && COSTS.contains(&name) => "null".to_owned(),
            "unknown_cause" if has_block => "'shape'".to_owned(),
            "unknown_reason" if has_block => "'the export was made for another block'".to_owned(),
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
