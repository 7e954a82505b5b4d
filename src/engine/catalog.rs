//! The tables of one set of inputs: the default one, or one attached under a name.

use std::fmt;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use datafusion::catalog::{MemorySchemaProvider, SchemaProvider, TableProvider};
use datafusion::common::internal_datafusion_err;
use datafusion::datasource::{ViewTable, provider_as_source};
use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, cast};
use datafusion::sql::sqlparser::ast;

use super::database::Database;
use super::relaunch::relaunch;
use super::rewrite::rewrite;
use super::shared_scans::SharedScans;
use super::{Scope, Statement, rule_matches};
use crate::dataset::{PROBLEMS, STORED_VIEWS, StoredTable};
use crate::functions::functions;
use crate::ingest::LaunchOptions;
use crate::rules;
use crate::schema::{self, TableDef};
use crate::sync::lock;
use crate::tables::LazyTable;

/// The name of the catalog that unqualified tables are in.
pub const MAIN: &str = "main";

/// Gives the session's current state, while the session lasts.
pub type StateSource = Arc<dyn Fn() -> Option<SessionState> + Send + Sync>;

pub struct Catalog {
    pub name: String,
    pub database: Arc<Database>,
    pub scope: Arc<Mutex<Scope>>,
    pub state: StateSource,
    /// The tables and views that the user's own statements made.
    pub created: Arc<MemorySchemaProvider>,
}

impl Catalog {
    /// A table's rows from the binaries, the exports or both, within the scope.
    fn scoped(&self, definition: &'static TableDef) -> Result<Arc<dyn TableProvider>> {
        let scope = lock(&self.scope).clone();
        let database = self.database.clone();
        let inputs = Arc::new(move || Ok(database.open()?.inputs.clone()));
        let live = LazyTable::new(definition, inputs, scope.launch);
        let live =
            live.ok_or_else(|| internal_datafusion_err!("{} has no rows", definition.name))?;
        let is_stored =
            self.database.has_exports() && live.reads_inputs() && definition.name != PROBLEMS;
        let mut rows = scan(definition, Arc::new(live))?;
        if is_stored {
            let mut stored = scan(definition, self.stored(definition)?)?;
            if scope.launch != LaunchOptions::default() {
                stored = relaunch(
                    definition.name,
                    stored.build()?,
                    scope.launch,
                    &self.state()?,
                )?
                .into();
            }
            rows = if self.database.has_only_exports() {
                stored
            } else {
                rows.union(stored.build()?)?
            };
        }
        if let Some(condition) = scope.condition(definition) {
            rows = rows.filter(condition)?;
        }
        Ok(Arc::new(ViewTable::new(rows.build()?, None)))
    }

    fn stored(&self, definition: &'static TableDef) -> Result<Arc<StoredTable>> {
        Ok(Arc::new(StoredTable::new(
            definition,
            self.database.open()?.dataset.clone(),
        )))
    }

    /// Whether the exports hold a view's very rows, so that it need not be computed.
    fn is_stored_view(&self, name: &str) -> Result<bool> {
        let is_unscoped = lock(&self.scope).settings().next().is_none();
        let may_be =
            STORED_VIEWS.contains(&name) && is_unscoped && self.database.has_only_exports();
        Ok(may_be && self.database.open()?.dataset.has(name))
    }

    fn state(&self) -> Result<SessionState> {
        (self.state)().ok_or_else(|| internal_datafusion_err!("the session has ended"))
    }

    /// Plans a statement over this catalog's own tables.
    pub(super) async fn plan(&self, mut statement: Statement) -> Result<LogicalPlan> {
        let mut state = self.state()?;
        state.config_mut().options_mut().catalog.default_schema = self.name.clone();
        rewrite(&mut statement, &functions())?;
        state.statement_to_plan(statement).await
    }

    async fn rule_matches(&self) -> Result<Arc<dyn TableProvider>> {
        let paths = lock(&self.scope).rules.clone();
        let rules = rules::all(&paths)?;
        Ok(Arc::new(SharedScans(
            rule_matches::plan(self, &rules).await?,
        )))
    }

    async fn view(
        &self,
        definition: &TableDef,
        query: &ast::Query,
    ) -> Result<Arc<dyn TableProvider>> {
        let statement = ast::Statement::Query(Box::new(query.clone()));
        let plan = self.plan(Statement::Statement(Box::new(statement))).await?;
        let declared = definition.arrow();
        let columns = declared.fields().iter().map(|field| {
            let column = plan
                .schema()
                .qualified_field_with_unqualified_name(field.name())?;
            Ok(cast(Expr::from(column), field.data_type().clone()).alias(field.name()))
        });
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let plan = LogicalPlanBuilder::from(plan).project(columns)?.build()?;
        Ok(match SharedScans::around(&plan)? {
            Some(shared) => Arc::new(shared),
            None => Arc::new(ViewTable::new(plan, None)),
        })
    }
}

fn scan(definition: &TableDef, table: Arc<dyn TableProvider>) -> Result<LogicalPlanBuilder> {
    LogicalPlanBuilder::scan(definition.name, provider_as_source(table), None)
}

impl fmt::Debug for Catalog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

#[async_trait]
impl SchemaProvider for Catalog {
    fn table_names(&self) -> Vec<String> {
        let ours = schema::tables().iter().map(|table| table.name.to_owned());
        ours.chain(self.created.table_names()).collect()
    }

    async fn table(&self, name: &str) -> Result<Option<Arc<dyn TableProvider>>> {
        if name == rule_matches::NAME {
            return self.rule_matches().await.map(Some);
        }
        let Some(definition) = schema::table(name) else {
            return self.created.table(name).await;
        };
        if let Some(rows) = lock(&self.database.scanned).get(name) {
            return Ok(Some(rows.clone()));
        }
        match definition.view() {
            Some(_) if self.is_stored_view(name)? => Ok(Some(self.stored(definition)?)),
            Some(query) => self.view(definition, query).await.map(Some),
            None => self.scoped(definition).map(Some),
        }
    }

    fn table_exist(&self, name: &str) -> bool {
        schema::table(name).is_some() || self.created.table_exist(name)
    }

    fn register_table(
        &self,
        name: String,
        table: Arc<dyn TableProvider>,
    ) -> Result<Option<Arc<dyn TableProvider>>> {
        self.created.register_table(name, table)
    }

    fn deregister_table(&self, name: &str) -> Result<Option<Arc<dyn TableProvider>>> {
        self.created.deregister_table(name)
    }
}
