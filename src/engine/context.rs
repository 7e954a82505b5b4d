//! How DataFusion is set up.

use std::sync::Arc;

use datafusion::execution::SessionStateBuilder;
use datafusion::execution::memory_pool::FairSpillPool;
use datafusion::execution::runtime_env::{RuntimeEnv, RuntimeEnvBuilder};
use datafusion::optimizer::{Analyzer, Optimizer, OptimizerRule};
use datafusion::prelude::{SessionConfig, SessionContext};
use tokio::runtime::Runtime;

use super::arithmetic::WideArithmetic;
use super::compact::NoViewsInArrayAgg;
use super::domain_rule::Domains;
use super::message::explain;
use super::pushdown::BoundedPushDown;
use super::sorted_input::KeepSortedInput;
use super::spill::CompactBeforeSort;
use crate::error::Error;
use crate::functions::functions;
use crate::ingest::Cache;
use crate::schema::MAIN;

pub const ROOT: &str = "cuxray";
/// The least that one partition needs in order to spill, and not fail.
const BYTES_PER_PARTITION: usize = 128 << 20;
/// A merge holds several batches at once, and a kernel's names can take kilobytes.
const BYTES_PER_ROW: usize = 128 << 10;

/// Plans are walked recursively, and a gate over many rules is deep.
pub const WORKER_STACK_BYTES: usize = 16 << 20;

/// The threads and memory of a session.
pub struct Resources {
    pub runtime: Arc<Runtime>,
    pub cache: Arc<Cache>,
    environment: Arc<RuntimeEnv>,
    /// The bytes of the cache, and likewise of sorts and aggregations.
    half_limit: Option<usize>,
}

pub fn no_threads(error: std::io::Error) -> Error {
    Error::Query(format!("cannot start threads: {error}"))
}

impl Resources {
    pub fn new(memory_limit: Option<usize>) -> Result<Self, Error> {
        let half_limit = memory_limit.map(|limit| limit / 2);
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        runtime.thread_stack_size(WORKER_STACK_BYTES).enable_all();
        // The files that a pattern matches may change from one query to the next.
        let mut environment = RuntimeEnvBuilder::new().with_object_list_cache_limit(0);
        environment.memory_pool = half_limit.map(|limit| Arc::new(FairSpillPool::new(limit)) as _);
        Ok(Self {
            runtime: runtime.build().map_err(no_threads)?.into(),
            cache: Cache::new(half_limit),
            environment: environment.build_arc().map_err(explain)?,
            half_limit,
        })
    }

    pub fn context(&self, domains: Arc<Domains>) -> SessionContext {
        // A scan is one ordered partition that is parallel inside. Splitting it again would shuffle
        // the rows, and would keep a join's keys from reaching the scan.
        let mut config = SessionConfig::new()
            .with_default_catalog_and_schema(ROOT, MAIN)
            .with_information_schema(true)
            .with_round_robin_repartition(false)
            .with_repartition_joins(false);
        let dialect = &mut config.options_mut().sql_parser;
        dialect.default_null_ordering = "nulls_last".into();
        dialect.enable_subquery_sort_elimination = false;
        let mut state = SessionStateBuilder::new();
        if let Some(limit) = self.half_limit {
            let partitions = config
                .target_partitions()
                .min(limit / BYTES_PER_PARTITION)
                .max(1);
            config = config
                .with_target_partitions(partitions)
                .with_batch_size((limit / BYTES_PER_ROW).clamp(64, 8192))
                .with_sort_spill_reservation_bytes(limit / partitions / 4);
            state = state.with_physical_optimizer_rule(Arc::new(CompactBeforeSort));
        }
        // It comes first, since it must see literals as they were written.
        let mut analyzer = Analyzer::new();
        analyzer.rules.insert(0, domains);
        analyzer.rules.insert(1, Arc::new(KeepSortedInput));
        analyzer.rules.push(Arc::new(NoViewsInArrayAgg));
        let bounded: Arc<dyn OptimizerRule + Send + Sync> = Arc::new(BoundedPushDown::default());
        let mut optimizer = Optimizer::new();
        for rule in (optimizer.rules.iter_mut()).filter(|it| it.name() == bounded.name()) {
            *rule = bounded.clone();
        }
        state = state
            .with_optimizer_rules(optimizer.rules)
            .with_runtime_env(self.environment.clone())
            .with_config(config)
            .with_analyzer_rules(analyzer.rules)
            .with_default_features();
        state
            .expr_planners()
            .get_or_insert_default()
            .insert(0, Arc::new(WideArithmetic));
        state
            .scalar_functions()
            .get_or_insert_default()
            .extend(functions().iter().cloned().map(Arc::new));
        SessionContext::new_with_state(state.build())
    }
}
