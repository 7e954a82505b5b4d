//! What a statement may not do.

use std::path::Path;

use datafusion::common::exec_err;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::datasource::listing::ListingTableUrl;
use datafusion::execution::context::SQLOptions;
use datafusion::logical_expr::{
    CreateMemoryTable, CreateView, DdlStatement, DropTable, LogicalPlan,
};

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
}

impl Access {
    pub(super) fn check(self, plan: &LogicalPlan) -> Result<(), Error> {
        if self == Self::ReadOnly && !is_query(plan) {
            let refusal = "this SQL is run read-only: it may query, but not create, set or copy";
            return Err(Error::Query(refusal.to_owned()));
        }
        refuse_destruction(plan)
    }
}

pub(super) fn is_query(plan: &LogicalPlan) -> bool {
    let queries_only = SQLOptions::new()
        .with_allow_ddl(false)
        .with_allow_dml(false)
        .with_allow_statements(false);
    queries_only.verify_plan(plan).is_ok()
}

fn refuse_destruction(plan: &LogicalPlan) -> Result<(), Error> {
    let check = |plan: &LogicalPlan| match plan {
        LogicalPlan::Copy(copy) if names_protected(&copy.output_url) => {
            exec_err!("{}: will not write over an input", copy.output_url)
        }
        LogicalPlan::Ddl(DdlStatement::DropTable(DropTable { name, .. }))
        | LogicalPlan::Ddl(DdlStatement::CreateMemoryTable(CreateMemoryTable { name, .. }))
        | LogicalPlan::Ddl(DdlStatement::CreateView(CreateView { name, .. }))
            if schema::table(name.table()).is_some() =>
        {
            exec_err!("`{name}` is a built-in table")
        }
        _ => Ok(TreeNodeRecursion::Continue),
    };
    plan.apply(check).map(drop).map_err(explain)
}

/// `target` is a path or a URL.
fn names_protected(target: &str) -> bool {
    let of_url = ListingTableUrl::parse(target).map(|url| url.get_url().to_file_path());
    is_protected(Path::new(target)) || matches!(of_url, Ok(Ok(path)) if is_protected(&path))
}
