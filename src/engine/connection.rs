//! One call's scope, temporary tables and cancellation, and the one path that every statement takes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::Int64Type;
use datafusion::catalog::{MemorySchemaProvider, SchemaProvider};
use datafusion::dataframe::DataFrame;
use datafusion::datasource::MemTable;
use datafusion::datasource::listing::ListingTableUrl;
use datafusion::error::DataFusionError;
use datafusion::logical_expr::{
    CreateMemoryTable, DdlStatement, DropView, LogicalPlan, SetVariable,
};
use datafusion::prelude::SessionContext;

use super::catalog::{Catalog, IS_BUILT_IN};
use super::context::{ROOT, Resources};
use super::control::{Control, Executor};
use super::data_files;
use super::database::{Attachment, Database};
use super::domain_rule::Domains;
use super::message::explain;
use super::pushdown::without_late_pushdown;
use super::statement::narrowing_query;
use super::{Access, RowStream, Scope, Statement, copy, rewrite};
use crate::error::{Error, Problem};
use crate::ingest::{Cache, Reader};
use crate::schema::{self, MAIN};
use crate::sync::lock;

/// Its clones are the same connection.
#[derive(Clone)]
pub struct Connection {
    pub executor: Executor,
    context: SessionContext,
    cache: Arc<Cache>,
    attachments: Arc<Mutex<BTreeMap<String, Arc<Attachment>>>>,
    created: Arc<MemorySchemaProvider>,
    /// The name and definition of each view among those, in order.
    pub(super) views: Arc<Mutex<Vec<(String, Statement)>>>,
    /// The CSV, Parquet and JSON files that its statements have read.
    data_files: Arc<Mutex<Vec<ListingTableUrl>>>,
    scope: Arc<Mutex<Scope>>,
    pub(super) domains: Arc<Domains>,
}

impl Connection {
    pub(super) fn new(resources: &Resources, scope: Scope, control: Control) -> Self {
        let (scope, runtime) = (Arc::new(Mutex::new(scope)), resources.runtime.clone());
        let domains = Arc::new(Domains::new(scope.clone()));
        Self {
            executor: Executor { runtime, control },
            context: resources.context(domains.clone()),
            cache: resources.cache.clone(),
            attachments: Arc::default(),
            created: Arc::default(),
            views: Arc::default(),
            data_files: Arc::default(),
            scope,
            domains,
        }
    }

    /// Opens the inputs that were named, so that one which cannot be used is an error at once.
    pub fn open(&self) -> Result<(), Error> {
        let mut named = self
            .attachments()
            .filter(|it| !it.database.paths.is_empty());
        named.try_for_each(|it| it.open().map(drop))
    }

    /// Runs nvcc on the sources among them, which a scan would otherwise do.
    pub fn compile(&self) -> Result<(), Error> {
        let mut opened = self.attachments().filter(|it| it.opened.get().is_some());
        opened.try_for_each(|it| it.compiled().map(drop))
    }

    /// Opens inputs for this connection alone, replacing any of that name.
    pub fn attach(&self, name: &str, paths: Vec<PathBuf>) -> Result<(), Error> {
        let attachment = self.attachment(Database::new(paths, self.cache.clone()).into());
        attachment.open()?;
        self.register(name, attachment)
    }

    /// Lets go of all that has been read, so that a later statement opens the inputs anew.
    pub fn close(&self) {
        let attachments = lock(&self.attachments).clone();
        for (name, it) in attachments {
            let unread = Database::new(it.database.paths.clone(), self.cache.clone());
            let _ = self.register(&name, self.attachment(unread.into()));
        }
    }

    /// The inputs under each name, as they were given.
    pub fn paths(&self) -> BTreeMap<String, Vec<PathBuf>> {
        let paths =
            |(name, it): (&String, &Arc<Attachment>)| (name.clone(), it.database.paths.clone());
        lock(&self.attachments).iter().map(paths).collect()
    }

    /// Until the inputs are replaced, queries read these rows and do not scan their table.
    pub fn keep_scanned(&self, table: &'static str, rows: Vec<RecordBatch>) -> Result<(), Error> {
        if let Some(schema) = rows.first().map(RecordBatch::schema) {
            let rows = MemTable::try_new(schema, vec![rows]).map_err(explain)?;
            lock(&lock(&self.attachments)[MAIN].scanned).insert(table, Arc::new(rows));
        }
        Ok(())
    }

    pub fn scope(&self) -> Scope {
        lock(&self.scope).clone()
    }

    pub fn change_scope(&self, change: impl FnOnce(&mut Scope)) {
        change(&mut lock(&self.scope));
    }

    /// The tables and views that statements have made.
    pub fn created(&self) -> &dyn SchemaProvider {
        &*self.created
    }

    /// Each table and view, as a query names it, with its columns. No input is opened.
    pub fn columns_by_table(&self) -> BTreeMap<String, Vec<String>> {
        let mut tables = BTreeMap::new();
        for table in schema::tables() {
            let columns = || table.columns().iter().map(|c| c.name.clone()).collect();
            tables.extend(self.paths().keys().map(|database| match database == MAIN {
                true => (table.name.to_owned(), columns()),
                false => (format!("{database}.{}", table.name), columns()),
            }));
        }
        for name in self.created.table_names() {
            if let Ok(Some(table)) = self.executor.runtime.block_on(self.created.table(&name)) {
                let schema = table.schema();
                let columns = schema.fields().iter().map(|field| field.name().clone());
                tables.insert(name, columns.collect());
            }
        }
        tables
    }

    /// Ours and DataFusion's.
    pub fn function_names(&self) -> Vec<String> {
        let state = self.context.state();
        let scalar = state.scalar_functions().keys();
        let others = (state.aggregate_functions().keys()).chain(state.window_functions().keys());
        scalar.chain(others).cloned().collect()
    }

    /// Of the inputs that have been opened so far.
    pub fn readers(&self) -> impl Iterator<Item = Arc<Reader>> + use<> {
        (self.attachments()).filter_map(|it| Some(it.opened.get()?.reader.clone()))
    }

    /// Whether some export was written without this table, or for another block than the scope's.
    pub fn lacks(&self, table: &str) -> bool {
        let is_outdated = self.scope().launch.block.is_some()
            && schema::table(table).is_some_and(|it| it.has_property("of_block", "*"));
        let mut exports = self.attachments().filter(|it| it.database.has_exports());
        exports.any(|it| is_outdated || it.open().is_ok_and(|it| !it.dataset.has(table)))
    }

    /// Whether the inputs of this name were given, and hold a launch.
    pub fn has_launches(&self, name: &str) -> bool {
        let attachment = lock(&self.attachments).get(name).cloned();
        attachment.is_some_and(|it| !it.database.paths.is_empty() && it.may_have_launches())
    }

    /// Whether some inputs turned out to hold no device code, as a folder may.
    pub fn has_empty_input(&self) -> bool {
        self.attachments().any(|it| {
            (it.opened.get()).is_some_and(|it| {
                it.reader.images.is_empty() && !it.reader.has_recordings() && it.dataset.is_empty()
            })
        })
    }

    /// Fails if a binary was written to since it was opened, since no answer about it can be trusted.
    pub fn check_unchanged(&self) -> Result<(), Error> {
        self.readers()
            .try_for_each(|it| it.changed().try_for_each(Err))?;
        Ok(())
    }

    /// The problems that queries have met so far.
    pub fn problems(&self) -> Vec<Problem> {
        let mut problems: Vec<_> = self.readers().flat_map(|it| it.problems()).collect();
        problems.sort();
        problems.dedup();
        problems
    }

    /// Starts a statement. One that only defines or sets something gives no columns.
    pub fn execute(&self, statement: Statement, access: Access) -> Result<RowStream, Error> {
        if let Some(query) = narrowing_query(&statement).filter(|_| access != Access::ReadOnly) {
            let ids = Some(self.ids(query)?);
            self.change_scope(|scope| scope.functions = ids);
            self.renew_views();
            return self.run(LogicalPlan::default());
        }
        let mut plan = match access {
            Access::Stock => IS_BUILT_IN.sync_scope(Vec::new(), || self.plan(statement.clone()))?,
            _ => self.plan(statement.clone())?,
        };
        access.check(&plan, self.created())?;
        if self.apply_setting(&plan)? {
            self.renew_views();
            plan = LogicalPlan::default();
        }
        match &plan {
            LogicalPlan::Ddl(DdlStatement::CreateView(view)) => {
                lock(&self.views).push((view.name.table().to_owned(), statement));
            }
            LogicalPlan::Ddl(
                DdlStatement::DropView(DropView { name, .. })
                | DdlStatement::CreateMemoryTable(CreateMemoryTable { name, .. }),
            ) => {
                lock(&self.views).retain(|view| view.0 != name.table());
            }
            _ => {}
        }
        self.domains.note_table(&plan);
        self.let_shadow(&mut plan);
        match plan {
            LogicalPlan::Copy(plan) => copy::run(plan, |plan| self.run(plan)),
            plan => self.run(plan),
        }
    }

    /// Splits no later statement among threads. That is cheaper to plan, and scans stay parallel.
    pub fn use_one_partition(&self) {
        let state = self.context.state_ref();
        (state.write().config_mut().options_mut().execution).target_partitions = 1;
    }

    /// Has the optimiser go over each later statement only once, which does for simple ones.
    pub fn optimize_once(&self) {
        let state = self.context.state_ref();
        (state.write().config_mut().options_mut().optimizer).max_passes = 1;
    }

    pub(super) fn plan(&self, statement: Statement) -> Result<LogicalPlan, Error> {
        let plan = (self.executor).wait(rewrite::plan(&self.context.state(), statement))?;
        lock(&self.data_files).extend(data_files::read_in(&plan));
        Ok(plan)
    }

    /// Whether a statement has read this file as a table.
    pub fn has_read(&self, file: &Path) -> bool {
        data_files::is_among(file, &lock(&self.data_files))
    }

    pub(super) fn optimize(&self, plan: &LogicalPlan) -> Result<LogicalPlan, DataFusionError> {
        self.context.state().optimize(plan)
    }

    pub(super) fn run(&self, plan: LogicalPlan) -> Result<RowStream, Error> {
        let start = async {
            (self.context.execute_logical_plan(plan).await?)
                .execute_stream()
                .await
        };
        let (batches, executor) = (self.executor.wait(start)?, self.executor.clone());
        Ok(RowStream { executor, batches })
    }

    /// As `run`, for a plan with layer upon layer of `case`.
    pub(super) fn run_layered(&self, plan: LogicalPlan) -> Result<RowStream, Error> {
        let rows = DataFrame::new(without_late_pushdown(self.context.state()), plan);
        let (batches, executor) = (
            self.executor.wait(rows.execute_stream())?,
            self.executor.clone(),
        );
        Ok(RowStream { executor, batches })
    }

    pub(super) fn attachment(&self, database: Arc<Database>) -> Attachment {
        Attachment {
            database,
            scope: self.scope.clone(),
            work: self.executor.control.work.clone(),
            opened: Default::default(),
            scanned: Mutex::default(),
        }
    }

    pub(super) fn register(&self, name: &str, attachment: Attachment) -> Result<(), Error> {
        let (name, attachment) = (name.to_lowercase(), Arc::new(attachment));
        let state = self.context.state_weak_ref();
        let catalog = Catalog {
            name: name.clone(),
            attachment: attachment.clone(),
            state: Arc::new(move || state.upgrade().map(|state| state.read().clone())),
            created: Some(self.created.clone())
                .filter(|_| name == MAIN)
                .unwrap_or_default(),
        };
        if let Some(root) = self.context.catalog(ROOT) {
            (root.register_schema(&name, Arc::new(catalog))).map_err(explain)?;
        }
        lock(&self.attachments).insert(name, attachment);
        self.renew_views();
        Ok(())
    }

    /// A view's plan holds the inputs and settings of its day. One that no longer plans is gone.
    fn renew_views(&self) {
        let views = std::mem::take(&mut *lock(&self.views));
        (views.iter()).for_each(|(name, _)| _ = self.created.deregister_table(name));
        (views.into_iter()).for_each(|(_, view)| _ = self.execute(view, Access::Full));
    }

    pub(super) fn attachments(&self) -> impl Iterator<Item = Arc<Attachment>> + use<> {
        lock(&self.attachments).clone().into_values()
    }

    fn ids(&self, query: Statement) -> Result<Vec<i64>, Error> {
        let mut ids = Vec::new();
        for batch in self.execute(query, Access::ReadOnly)? {
            let batch = batch?;
            let column =
                (batch.columns().first()).and_then(|it| it.as_primitive_opt::<Int64Type>());
            let wrong = || Error::Query("cuxray.functions: expected a query that gives ids".into());
            ids.extend(column.ok_or_else(wrong)?.iter().flatten());
        }
        Ok(ids)
    }

    /// Carries out `set cuxray.NAME = VALUE`, and says whether the plan was that.
    fn apply_setting(&self, plan: &LogicalPlan) -> Result<bool, Error> {
        use datafusion::logical_expr::Statement::{ResetVariable, SetVariable as Set};
        let (variable, value) = match plan {
            LogicalPlan::Statement(Set(SetVariable { variable, value })) => (variable, &value[..]),
            LogicalPlan::Statement(ResetVariable(reset)) => (&reset.variable, ""),
            _ => return Ok(false),
        };
        match variable.strip_prefix("cuxray.") {
            Some(name) => {
                let before = self.scope().assembly();
                lock(&self.scope).set(name, value)?;
                if self.scope().assembly() != before {
                    self.reassemble()?;
                }
                Ok(true)
            }
            None => Ok(false),
        }
    }

    /// Inputs with source or PTX among them are opened anew, for the images that the settings now ask for.
    fn reassemble(&self) -> Result<(), Error> {
        let attachments = lock(&self.attachments).clone();
        let depends = |it: &Attachment| {
            it.opened
                .get()
                .is_some_and(|it| it.reader.depend_on_assembly())
        };
        (attachments.iter().filter(|it| depends(it.1)))
            .try_for_each(|(name, it)| self.register(name, self.attachment(it.database.clone())))
    }

    /// A user's table may take a built-in name, so that a new built-in table breaks no script.
    fn let_shadow(&self, plan: &mut LogicalPlan) {
        let is_free = |name: &str| schema::table(name).is_some() && !self.created.table_exist(name);
        match plan {
            LogicalPlan::Ddl(DdlStatement::CreateMemoryTable(it)) if is_free(it.name.table()) => {
                (it.or_replace, it.if_not_exists) = (true, false);
            }
            LogicalPlan::Ddl(DdlStatement::CreateView(it)) if is_free(it.name.table()) => {
                it.or_replace = true;
            }
            _ => {}
        }
    }
}
