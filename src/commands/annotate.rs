//! What the language server shows of some functions.

use anyhow::Result;

use super::plan::{Plan, Steps, stock};

/// Its sections are the queries in `queries/lsp/`.
pub struct Annotate;

impl Steps for Annotate {
    const NAME: &'static str = "lsp";

    fn plan(&self, plan: &mut Plan) -> Result<()> {
        // On a small cubin nearly all the time goes to planning, of which each query has its own.
        plan.is_parallel = true;
        for name in ["findings", "kernels", "lines"] {
            plan.data(name, stock(&format!("lsp/{name}")))?;
        }
        Ok(())
    }
}
