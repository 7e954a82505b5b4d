//! The tables of one set of inputs: the default one, or one attached under a name.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::catalog::{MemorySchemaProvider, SchemaProvider, TableProvider};
use datafusion::common::{internal_datafusion_err, plan_err};
use datafusion::datasource::empty::EmptyTable;
use datafusion::datasource::{ViewTable, provider_as_source};
use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::logical_expr::{Expr, LogicalPlanBuilder, cast, col, in_subquery};
use datafusion::sql::sqlparser::ast;

use super::database::Attachment;
use super::relaunch::relaunch;
use super::shared_scans::SharedScans;
use super::{Scope, Statement, data_files, rewrite, rule_matches, table_calls};
use crate::dataset::{PROBLEMS, StoredTable};
use crate::ingest::LaunchOptions;
use crate::rules;
use crate::schema::{self, TableDef};
use crate::sync::lock;
use crate::tables::{LazyTable, ScanOptions, Search};

tokio::task_local! {
    /// Set while a view, a rule or a stock query is planned, which no table of the user's may change.
    /// It holds the settings that are ignored there.
    pub static IS_BUILT_IN: Vec<&'static str>;
}

/// `fixes`, but empty where no kernel can have a time, so that `findings` does not read the inputs again in vain.
const KNOWN_FIXES: &str = "_known_fixes";
/// Both rest on the same analyses, so they are made in one pass.
const FINDINGS_AND_UNCHECKED: (&str, &str) = (
    "_findings_and_unchecked",
    "select * from findings union all by name select function_id, rule, reason from unchecked",
);

/// Gives the session's current state, while the session lasts.
pub type StateSource = Arc<dyn Fn() -> Option<SessionState> + Send + Sync>;

pub struct Catalog {
    pub name: String,
    pub attachment: Arc<Attachment>,
    pub state: StateSource,
    /// The tables and views that the user's own statements made.
    pub created: Arc<MemorySchemaProvider>,
}

impl Catalog {
    /// A table's rows from the binaries, the exports or both, within the scope.
    fn scoped(
        &self,
        definition: &'static TableDef,
        search: Option<Arc<Search>>,
    ) -> Result<Arc<dyn TableProvider>> {
        let mut scope = lock(&self.attachment.scope).clone();
        ignored()
            .into_iter()
            .try_for_each(|name| scope.set(name, ""))?;
        let attachment = self.attachment.clone();
        let inputs = Arc::new(move || attachment.compiled());
        let (kernel, launch, listing) = (scope.kernel.clone(), scope.launch.clone(), scope.listing);
        let launch = LaunchOptions {
            for_every_image: !scope.archs.is_empty(),
            configurations: scope.variants.clone().unwrap_or_default(),
            ..launch
        };
        let live = LazyTable::new(
            definition,
            inputs,
            ScanOptions {
                kernel,
                launch,
                listing,
                search,
            },
        );
        let live =
            live.ok_or_else(|| internal_datafusion_err!("{} has no rows", definition.name))?;
        let is_stored = self.attachment.database.has_exports()
            && live.reads_inputs()
            && definition.name != PROBLEMS;
        if is_stored && live.is_of_launches() && self.attachment.open()?.is_split() {
            return plan_err!(
                "a profile and its binaries cannot be matched if only one is exported; export them together"
            );
        }
        let is_of_functions = live.is_of_functions();
        let mut rows = scan(definition, Arc::new(live))?;
        let mut is_named = scope.name_condition(definition);
        if let Some(is_named) = is_named.clone().filter(|_| !is_of_functions) {
            rows = rows.filter(is_named)?;
        }
        if is_stored {
            let mut stored = scan(definition, self.stored(definition)?)?;
            if is_of_functions && let Some(is_called) = self.is_stored_callee(&scope)? {
                is_named = is_named.map(|is_named| is_named.or(is_called));
            }
            if let Some(is_named) = is_named {
                stored = stored.filter(is_named)?;
            }
            let stored = relaunch(definition, stored.build()?, &scope, &self.state()?)?;
            rows = if self.attachment.database.has_only_exports() {
                stored.into()
            } else {
                rows.union(stored)?
            };
        }
        if let Some(condition) = scope.condition(definition) {
            rows = rows.filter(condition)?;
        }
        Ok(Arc::new(ViewTable::new(rows.build()?, None)))
    }

    /// Whether an exported function is called by a kernel that `--kernel` matches.
    fn is_stored_callee(&self, scope: &Scope) -> Result<Option<Expr>> {
        let dataset = &self.attachment.open()?.dataset;
        let kernels = schema::table("kernels").filter(|table| dataset.has(table.name));
        let Some((kernels, is_named)) =
            kernels.zip(kernels.and_then(|it| scope.name_condition(it)))
        else {
            return Ok(None);
        };
        let callees = (scan(kernels, self.stored(kernels)?)?.filter(is_named)?)
            .project([col("callee_ids")])?
            .unnest_column("callee_ids")?
            .project([col("callee_ids")])?;
        Ok(Some(in_subquery(
            col("function_id"),
            callees.build()?.into(),
        )))
    }

    fn stored(&self, definition: &'static TableDef) -> Result<Arc<StoredTable>> {
        (self.attachment).check_narrowing(definition, ignored().contains(&"arch"))?;
        Ok(Arc::new(StoredTable::new(
            definition,
            self.attachment.open()?.dataset.clone(),
        )))
    }

    /// Whether the exports hold a view's very rows, so that it need not be computed.
    fn is_stored_view(&self, view: &TableDef) -> Result<bool> {
        let is_ignored = |(name, _): (&str, _)| view.has_property("ignores", name);
        let is_unscoped = lock(&self.attachment.scope).settings().all(is_ignored);
        let may_be = view.has_property("export", "stored")
            && is_unscoped
            && self.attachment.database.has_only_exports();
        Ok(may_be && self.attachment.open()?.dataset.has(view.name))
    }

    /// In it, unqualified tables are this catalog's own.
    fn state(&self) -> Result<SessionState> {
        let mut state =
            (self.state)().ok_or_else(|| internal_datafusion_err!("the call has ended"))?;
        state.config_mut().options_mut().catalog.default_schema = self.name.clone();
        Ok(state)
    }

    /// Without a profile, the rules about launches are not even planned.
    async fn rule_matches(&self, name: &str) -> Result<Arc<dyn TableProvider>> {
        let mut rules = rules::all(&lock(&self.attachment.scope).rules)?;
        let has_launches = self.attachment.may_have_launches();
        rules.retain(|rule| match name == rule_matches::OF_LAUNCHES {
            true => rule.is_about_launches(),
            false => has_launches || !rule.is_about_launches(),
        });
        let plan = IS_BUILT_IN
            .scope(ignored(), rule_matches::plan(&self.state()?, &rules))
            .await;
        // A user's rule may compare functions, and those about launches weigh them against each other.
        // The rows of an export would be in every part.
        let is_by_function = !has_launches
            && lock(&self.attachment.scope).rules.is_empty()
            && !self.attachment.database.has_exports();
        Ok(Arc::new(SharedScans::around(plan?, is_by_function)?))
    }

    async fn view(
        &self,
        definition: &TableDef,
        query: &ast::Query,
    ) -> Result<Arc<dyn TableProvider>> {
        let statement = ast::Statement::Query(Box::new(query.clone()));
        let (state, statement) = (self.state()?, Statement::Statement(statement.into()));
        let ignored = definition.listed("ignores").chain(ignored()).collect();
        let plan = IS_BUILT_IN
            .scope(ignored, rewrite::plan(&state, statement))
            .await?;
        let declared = definition.arrow();
        let columns = declared.fields().iter().map(|field| {
            if field.name() == "sm" {
                let number = state.create_logical_expr("arch_sm(arch)", plan.schema())?;
                return Ok(number.alias("sm"));
            }
            let column = plan
                .schema()
                .qualified_field_with_unqualified_name(field.name())?;
            Ok(cast(Expr::from(column), field.data_type().clone()).alias(field.name()))
        });
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let plan = LogicalPlanBuilder::from(plan).project(columns)?.build()?;
        let is_by_function = definition.has_property("scans", "by_function");
        Ok(match definition.has_property("scans", "shared") {
            true => Arc::new(SharedScans::around(plan, is_by_function)?),
            false => Arc::new(ViewTable::new(plan, None)),
        })
    }
}

fn ignored() -> Vec<&'static str> {
    IS_BUILT_IN.try_get().unwrap_or_default()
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
        if [rule_matches::NAME, rule_matches::OF_LAUNCHES].contains(&name) {
            return self.rule_matches(name).await.map(Some);
        }
        if name == rule_matches::NEEDS {
            let needs = rule_matches::needs(&rules::all(&lock(&self.attachment.scope).rules)?)?;
            return Ok(Some(Arc::new(ViewTable::new(needs, None))));
        }
        if name == FINDINGS_AND_UNCHECKED.0 {
            let statement = super::parse(FINDINGS_AND_UNCHECKED.1)?.remove(0);
            let state = self.state()?;
            let plan = IS_BUILT_IN.scope(ignored(), rewrite::plan(&state, statement));
            return Ok(Some(Arc::new(SharedScans::around(plan.await?, true)?)));
        }
        if name == KNOWN_FIXES {
            let fixes = schema::table("fixes").expect("it is in the schema");
            let has_grid = lock(&self.attachment.scope).launch.grid.is_some();
            let may_be_timed = has_grid || self.attachment.may_have_launches();
            return match may_be_timed && !self.attachment.database.has_exports() {
                true => self.scoped(fixes, None).map(Some),
                false => Ok(Some(Arc::new(EmptyTable::new(fixes.arrow())))),
            };
        }
        let (called, arguments) = table_calls::of_name(name);
        if let [Some(path)] = &arguments[..]
            && data_files::is_reader(called)
        {
            return data_files::read(&self.state()?, called, path)
                .await
                .map(Some);
        }
        let is_shadowed = self.created.table_exist(name) && IS_BUILT_IN.try_get().is_err();
        let Some(definition) = schema::table(name).filter(|_| !is_shadowed) else {
            return self.created.table(name).await;
        };
        if let Some(rows) = lock(&self.attachment.scanned).get(name) {
            return Ok(Some(rows.clone()));
        }
        let is_of_profiles = definition.has_property("needs_rows", "launches");
        match definition.view() {
            // Every report joins one, and should not pay for planning it in vain.
            Some(_) if is_of_profiles && !self.attachment.may_have_launches() => {
                Ok(Some(Arc::new(EmptyTable::new(definition.arrow()))))
            }
            Some(_) if self.is_stored_view(definition)? => Ok(Some(self.stored(definition)?)),
            Some(query) => self.view(definition, query).await.map(Some),
            None => {
                let search = (definition.name == "sequences").then(|| Search::of(&arguments));
                self.scoped(definition, search.transpose()?).map(Some)
            }
        }
    }

    fn table_exist(&self, name: &str) -> bool {
        self.created.table_exist(name)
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
