//! A session: inputs, settings, and the one path that every statement takes.

use std::collections::BTreeMap;
use std::panic::resume_unwind;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::thread;

use arrow::array::RecordBatch;
use datafusion::catalog::{MemorySchemaProvider, SchemaProvider};
use datafusion::datasource::MemTable;
use datafusion::error::DataFusionError;
use datafusion::logical_expr::{LogicalPlan, ScalarUDF, SetVariable};
use datafusion::prelude::SessionContext;
use tokio::runtime::Runtime;

use super::catalog::{Catalog, MAIN};
use super::context::{ROOT, context};
use super::database::Database;
use super::interrupt::Interrupt;
use super::message::explain;
use super::relaunch::TABLES_OF_A_BLOCK;
use super::rewrite::rewrite;
use super::{Access, RowStream, Rows, Scope, Statement, parse};
use crate::error::{Error, Problem};
use crate::functions::functions;
use crate::ingest::{Assembly, Inputs, Work};
use crate::schema;
use crate::sync::lock;

/// Plans are walked recursively, and a gate over many rules is deep.
const WORKER_STACK_BYTES: usize = 16 << 20;

/// SQL over a set of CUDA binaries.
///
/// Its methods block, so call them from outside any async runtime, or in `spawn_blocking`.
pub struct Session {
    context: SessionContext,
    functions: Vec<ScalarUDF>,
    databases: BTreeMap<String, Arc<Database>>,
    created: Arc<MemorySchemaProvider>,
    scope: Arc<Mutex<Scope>>,
    work: Arc<Work>,
    /// What is made of the PTX files among inputs that are opened from now on.
    pub(crate) assembly: Assembly,
    interrupt: Interrupt,
    runtime: Runtime,
}

impl Session {
    /// Opens files and folders. Images are unpacked only when a query needs them.
    pub fn open(inputs: impl IntoIterator<Item = impl Into<PathBuf>>) -> Result<Self, Error> {
        let mut session = Self::new(Arc::default(), None)?;
        session.attach(MAIN, inputs)?;
        Ok(session)
    }

    /// Opens more inputs as `name.kernels`, `name.images` and so on, replacing any of that name.
    pub fn attach(
        &mut self,
        name: &str,
        inputs: impl IntoIterator<Item = impl Into<PathBuf>>,
    ) -> Result<(), Error> {
        let database = Database::new(
            inputs.into_iter().map(Into::into).collect(),
            self.assembly.clone(),
            self.work.clone(),
        );
        database.open()?;
        self.register(name, database)
    }

    /// Runs one or more statements, and returns the rows of the last.
    pub fn query(&self, sql: &str) -> Result<Vec<RecordBatch>, Error> {
        let mut last = Vec::new();
        for statement in parse(sql)? {
            last = self
                .execute(statement, Access::Full)?
                .collect::<Result<_, _>>()?;
        }
        Ok(last)
    }

    /// A session over the current folder, which is read only if a query needs it. Sorts and
    /// aggregations that would pass `memory_limit` spill to disk.
    pub(crate) fn new(work: Arc<Work>, memory_limit: Option<usize>) -> Result<Self, Error> {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .thread_stack_size(WORKER_STACK_BYTES)
            .enable_all()
            .build()
            .map_err(no_threads)?;
        let functions = functions();
        let mut session = Self {
            context: context(&functions, memory_limit).map_err(explain)?,
            functions,
            databases: BTreeMap::new(),
            created: Arc::default(),
            scope: Arc::default(),
            work: work.clone(),
            assembly: Assembly::default(),
            interrupt: Interrupt::default(),
            runtime,
        };
        session.register(
            MAIN,
            Database::new(vec![".".into()], Assembly::default(), work),
        )?;
        Ok(session)
    }

    /// Replaces the inputs that unqualified tables describe.
    pub(crate) fn reopen(&mut self, inputs: &[PathBuf]) -> Result<(), Error> {
        self.attach(MAIN, inputs)
    }

    /// As [`Session::reopen`], with one file that is part of the program.
    pub(crate) fn reopen_embedded(
        &mut self,
        path: &str,
        bytes: &'static [u8],
    ) -> Result<(), Error> {
        let inputs = Inputs::of_bytes(path, bytes.into(), self.work.clone())?;
        self.register(MAIN, Database::of(inputs))
    }

    /// Until the inputs are replaced, queries read these rows and do not scan their table.
    pub(crate) fn keep_scanned(
        &self,
        table: &'static str,
        rows: Vec<RecordBatch>,
    ) -> Result<(), Error> {
        if let Some(schema) = rows.first().map(RecordBatch::schema) {
            let rows = MemTable::try_new(schema, vec![rows]).map_err(explain)?;
            lock(&self.databases[MAIN].scanned).insert(table, Arc::new(rows));
        }
        Ok(())
    }

    pub(crate) fn scope(&self) -> Scope {
        lock(&self.scope).clone()
    }

    pub(crate) fn set_scope(&self, scope: Scope) {
        *lock(&self.scope) = scope;
    }

    /// From now on Ctrl-C ends the running statement with [`Error::Cancelled`], and not the process.
    pub(crate) fn stop_on_interrupt(&self) {
        self.interrupt.listen(&self.runtime);
    }

    pub(crate) fn work(&self) -> &Arc<Work> {
        &self.work
    }

    /// Each table and view, as a query names it, with its columns. No input is opened.
    pub(crate) fn columns_by_table(&self) -> BTreeMap<String, Vec<String>> {
        let mut tables = BTreeMap::new();
        for table in schema::tables() {
            let columns = || table.columns().iter().map(|c| c.name.clone()).collect();
            tables.extend(
                self.databases
                    .keys()
                    .map(|database| match database == MAIN {
                        true => (table.name.to_owned(), columns()),
                        false => (format!("{database}.{}", table.name), columns()),
                    }),
            );
        }
        for name in self.created.table_names() {
            if let Ok(Some(table)) = self.runtime.block_on(self.created.table(&name)) {
                let schema = table.schema();
                let columns = schema.fields().iter().map(|field| field.name().clone());
                tables.insert(name, columns.collect());
            }
        }
        tables
    }

    /// Ours and DataFusion's.
    pub(crate) fn function_names(&self) -> Vec<String> {
        let state = self.context.state();
        let scalar = state.scalar_functions().keys();
        let others = (state.aggregate_functions().keys()).chain(state.window_functions().keys());
        scalar.chain(others).cloned().collect()
    }

    /// The inputs that have been opened so far.
    pub(crate) fn inputs(&self) -> impl Iterator<Item = &Arc<Inputs>> {
        self.databases
            .values()
            .filter_map(|database| Some(&database.opened()?.inputs))
    }

    /// Whether some export was written without this table, or for another block than the scope's.
    pub(crate) fn lacks(&self, table: &str) -> bool {
        let is_outdated = self.scope().launch.block.is_some() && TABLES_OF_A_BLOCK.contains(&table);
        self.databases.values().any(|database| {
            is_outdated && database.has_exports()
                || database.opened().is_some_and(|it| !it.dataset.has(table))
        })
    }

    /// Whether some inputs turned out to hold no device code, as a folder may.
    pub(crate) fn has_empty_input(&self) -> bool {
        let mut opened = self
            .databases
            .values()
            .filter_map(|database| database.opened());
        opened.any(|opened| opened.inputs.images.is_empty() && opened.dataset.is_empty())
    }

    /// The problems that queries have met so far.
    pub(crate) fn problems(&self) -> Vec<Problem> {
        let mut problems: Vec<_> = self.inputs().flat_map(|inputs| inputs.problems()).collect();
        problems.sort();
        problems.dedup();
        problems
    }

    /// Starts a statement. One that only defines or sets something gives no columns.
    pub(crate) fn execute(
        &self,
        statement: Statement,
        access: Access,
    ) -> Result<RowStream<'_>, Error> {
        self.interrupt.forget();
        let mut plan = self.plan(statement)?;
        access.check(&plan)?;
        if self.apply_setting(&plan)? {
            plan = LogicalPlan::default();
        }
        self.run(plan)
    }

    /// The last rows of each read-only script. Each has a thread, since planning takes as long as running.
    pub(crate) fn query_together(&self, scripts: Vec<Vec<Statement>>) -> Vec<Result<Rows, Error>> {
        let run = |script: Vec<Statement>| {
            script
                .into_iter()
                .try_fold(Rows::default(), |_, statement| {
                    self.execute(statement, Access::ReadOnly)?.into_rows()
                })
        };
        thread::scope(|scope| {
            let start = |script| {
                let thread = thread::Builder::new().stack_size(WORKER_STACK_BYTES);
                thread
                    .spawn_scoped(scope, move || run(script))
                    .map_err(no_threads)
            };
            let threads: Vec<_> = scripts.into_iter().map(start).collect();
            (threads.into_iter())
                .map(|thread| thread?.join().unwrap_or_else(|panic| resume_unwind(panic)))
                .collect()
        })
    }

    pub(super) fn plan(&self, mut statement: Statement) -> Result<LogicalPlan, Error> {
        rewrite(&mut statement, &self.functions)?;
        self.wait(self.context.state().statement_to_plan(statement))
    }

    pub(super) fn run(&self, plan: LogicalPlan) -> Result<RowStream<'_>, Error> {
        let batches = self.wait(async {
            self.context
                .execute_logical_plan(plan)
                .await?
                .execute_stream()
                .await
        })?;
        Ok(RowStream {
            session: self,
            batches,
        })
    }

    pub(super) fn wait<T>(
        &self,
        task: impl Future<Output = Result<T, DataFusionError>>,
    ) -> Result<T, Error> {
        self.runtime.block_on(async {
            tokio::select! {
                biased;
                () = self.interrupt.pressed() => Err(Error::Cancelled),
                outcome = task => outcome.map_err(explain),
            }
        })
    }

    /// Carries out `set cuxray.NAME = VALUE`, and says whether the plan was that.
    fn apply_setting(&self, plan: &LogicalPlan) -> Result<bool, Error> {
        use datafusion::logical_expr::Statement::{ResetVariable, SetVariable as Set};
        let (variable, value) = match plan {
            LogicalPlan::Statement(Set(SetVariable { variable, value })) => {
                (variable, Some(value.as_str()))
            }
            LogicalPlan::Statement(ResetVariable(reset)) => (&reset.variable, None),
            _ => return Ok(false),
        };
        match variable.strip_prefix("cuxray.") {
            Some(name) => lock(&self.scope)
                .set(name, value.filter(|value| !value.is_empty()))
                .map(|()| true),
            None => Ok(false),
        }
    }

    fn register(&mut self, name: &str, database: Arc<Database>) -> Result<(), Error> {
        let name = name.to_lowercase();
        let state = self.context.state_weak_ref();
        let catalog = Catalog {
            name: name.clone(),
            database: database.clone(),
            scope: self.scope.clone(),
            state: Arc::new(move || state.upgrade().map(|state| state.read().clone())),
            created: if name == MAIN {
                self.created.clone()
            } else {
                Arc::default()
            },
        };
        if let Some(root) = self.context.catalog(ROOT) {
            root.register_schema(&name, Arc::new(catalog))
                .map_err(explain)?;
        }
        self.databases.insert(name, database);
        Ok(())
    }
}

fn no_threads(error: std::io::Error) -> Error {
    Error::Query(format!("cannot start threads: {error}"))
}
