//! How DataFusion is set up.

use std::sync::Arc;

use datafusion::error::DataFusionError;
use datafusion::execution::SessionStateBuilder;
use datafusion::execution::memory_pool::FairSpillPool;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::logical_expr::ScalarUDF;
use datafusion::prelude::{SessionConfig, SessionContext};

use super::arithmetic::WideArithmetic;
use super::catalog::MAIN;

pub const ROOT: &str = "cuxray";
/// The least that one partition needs in order to spill, and not fail.
const BYTES_PER_PARTITION: usize = 128 << 20;

pub fn context(
    functions: &[ScalarUDF],
    memory_limit: Option<usize>,
) -> Result<SessionContext, DataFusionError> {
    // A scan is one ordered partition that is parallel inside. Splitting it again would shuffle
    // the rows, and would keep a join's keys from reaching the scan.
    let mut config = SessionConfig::new()
        .with_default_catalog_and_schema(ROOT, MAIN)
        .with_information_schema(true)
        .with_round_robin_repartition(false)
        .with_repartition_joins(false);
    let mut runtime = RuntimeEnvBuilder::new();
    if let Some(limit) = memory_limit {
        runtime = runtime.with_memory_pool(Arc::new(FairSpillPool::new(limit)));
        let partitions = config
            .target_partitions()
            .min(limit / BYTES_PER_PARTITION)
            .max(1);
        config = config
            .with_target_partitions(partitions)
            .with_sort_spill_reservation_bytes((limit / 16).min(10 << 20))
            // Merging batches in memory before a spill needs room that the pool no longer has.
            .with_sort_in_place_threshold_bytes(limit);
    }
    let mut state = SessionStateBuilder::new()
        .with_runtime_env(runtime.build_arc()?)
        .with_config(config)
        .with_default_features();
    state
        .expr_planners()
        .get_or_insert_default()
        .insert(0, Arc::new(WideArithmetic));
    state
        .scalar_functions()
        .get_or_insert_default()
        .extend(functions.iter().cloned().map(Arc::new));
    Ok(SessionContext::new_with_state(state.build()))
}
