//! What a statement may not do.

use std::path::Path;

use datafusion::catalog::SchemaProvider;
use datafusion::common::exec_err;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::datasource::listing::ListingTableUrl;
use datafusion::execution::context::SQLOptions;
use datafusion::logical_expr::{DdlStatement, DropTable, DropView, LogicalPlan};

use super::data_files;
use super::message::explain;
use crate::error::Error;
use crate::ingest::is_protected;
use crate::schema;

/// What a statement may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Queries only: nothing is created, set or written.
    ReadOnly,
    Full,
    /// As `Full`, for our own SQL, from which no table of the user's hides a built-in one.
    Stock,
}

impl Access {
    pub(super) fn check(
        self,
        plan: &LogicalPlan,
        created: &dyn SchemaProvider,
    ) -> Result<(), Error> {
        if self == Self::ReadOnly && !is_query(plan) {
            let refusal = "this SQL is run read-only: it may query, but not create, set or copy";
            return Err(Error::Query(refusal.to_owned()));
        }
        refuse_destruction(plan, created)
    }
}

pub(super) fn is_query(plan: &LogicalPlan) -> bool {
    let queries_only = SQLOptions::new()
        .with_allow_ddl(false)
        .with_allow_dml(false)
        .with_allow_statements(false);
    queries_only.verify_plan(plan).is_ok()
}

fn refuse_destruction(plan: &LogicalPlan, created: &dyn SchemaProvider) -> Result<(), Error> {
    let check = |plan: &LogicalPlan| match plan {
        LogicalPlan::Copy(copy) if names_input(&copy.output_url, &copy.input) => {
            exec_err!("{}: will not write over an input", copy.output_url)
        }
        LogicalPlan::Ddl(
            DdlStatement::DropTable(DropTable { name, .. })
            | DdlStatement::DropView(DropView { name, .. }),
        ) if schema::table(name.table()).is_some() && !created.table_exist(name.table()) => {
            exec_err!("`{name}` is a built-in table")
        }
        LogicalPlan::Ddl(DdlStatement::DropCatalogSchema(_)) => {
            exec_err!("a schema cannot be dropped")
        }
        _ => Ok(TreeNodeRecursion::Continue),
    };
    plan.apply(check).map(drop).map_err(explain)
}

/// `target` is a path or a URL.
fn names_input(target: &str, rows: &LogicalPlan) -> bool {
    let read = data_files::read_in(rows);
    let is_input = |path: &Path| is_protected(path) || data_files::is_among(path, &read);
    let of_url = ListingTableUrl::parse(target).map(|url| url.get_url().to_file_path());
    is_input(Path::new(target)) || matches!(of_url, Ok(Ok(path)) if is_input(&path))
}
