//! The tables of one set of inputs: the default one, or one attached under a name.

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use async_trait::async_trait;
use datafusion::catalog::{MemorySchemaProvider, SchemaProvider, TableProvider};
use datafusion::common::internal_datafusion_err;
use datafusion::datasource::{ViewTable, provider_as_source};
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::SessionState;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, cast};
use datafusion::sql::sqlparser::ast;

use super::rewrite::rewrite;
use super::shared_scans::SharedScans;
use super::{Scope, Statement, rule_matches};
use crate::error::Error;
use crate::functions::functions;
use crate::ingest::{Inputs, Work};
use crate::rules;
use crate::schema::{self, TableDef};
use crate::sync::lock;
use crate::tables::LazyTable;

/// The name of the catalog that unqualified tables are in.
pub const MAIN: &str = "main";

/// Gives the session's current state, while the session lasts.
pub type StateSource = Arc<dyn Fn() -> Option<SessionState> + Send + Sync>;

/// Inputs that may not have been opened yet.
pub struct Database {
    paths: Vec<PathBuf>,
    work: Arc<Work>,
    inputs: OnceLock<Arc<Inputs>>,
}

impl Database {
    pub fn unopened(paths: Vec<PathBuf>, work: Arc<Work>) -> Arc<Self> {
        let inputs = OnceLock::new();
        Arc::new(Self {
            paths,
            work,
            inputs,
        })
    }

    pub fn of(inputs: Arc<Inputs>) -> Arc<Self> {
        let (paths, work) = (Vec::new(), inputs.work.clone());
        Arc::new(Self {
            paths,
            work,
            inputs: inputs.into(),
        })
    }

    pub fn open(&self) -> Result<Arc<Inputs>, Error> {
        if let Some(inputs) = self.opened() {
            return Ok(inputs.clone());
        }
        let inputs = Inputs::open(&self.paths, self.work.clone())?;
        Ok(self.inputs.get_or_init(|| inputs).clone())
    }

    pub fn opened(&self) -> Option<&Arc<Inputs>> {
        self.inputs.get()
    }
}

pub struct Catalog {
    pub name: String,
    pub database: Arc<Database>,
    pub scope: Arc<Mutex<Scope>>,
    pub state: StateSource,
    /// The tables and views that the user's own statements made.
    pub created: Arc<MemorySchemaProvider>,
}

impl Catalog {
    fn scoped(&self, definition: &'static TableDef) -> Result<Arc<dyn TableProvider>> {
        let scope = lock(&self.scope).clone();
        let database = self.database.clone();
        let table = LazyTable::new(definition, Arc::new(move || database.open()), scope.launch);
        let table = Arc::new(
            table.ok_or_else(|| internal_datafusion_err!("{} has no rows", definition.name))?,
        );
        let Some(condition) = scope.condition(definition) else {
            return Ok(table);
        };
        let plan = LogicalPlanBuilder::scan(definition.name, provider_as_source(table), None)?;
        Ok(Arc::new(ViewTable::new(
            plan.filter(condition)?.build()?,
            None,
        )))
    }

    /// Plans a statement over this catalog's own tables.
    pub(super) async fn plan(&self, mut statement: Statement) -> Result<LogicalPlan> {
        let mut state =
            (self.state)().ok_or_else(|| internal_datafusion_err!("the session has ended"))?;
        state.config_mut().options_mut().catalog.default_schema = self.name.clone();
        rewrite(&mut statement, &functions())
            .map_err(|error| DataFusionError::External(error.into()))?;
        state.statement_to_plan(statement).await
    }

    async fn rule_matches(&self) -> Result<Arc<dyn TableProvider>> {
        let paths = lock(&self.scope).rules.clone();
        let rules = rules::all(&paths).map_err(|error| DataFusionError::External(error.into()))?;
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
        match definition.view() {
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
