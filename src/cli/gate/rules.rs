//! Gathers a gate's rules from its command line.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};

use crate::cli::args::ScopeArgs;
use crate::cli::params::Params;
use crate::engine::Scope;
use crate::gate::{Budget, Clause, Part, Rule, Selection};
use crate::queries::{Argument, Kind, Query};
use crate::rules::sql_files;

#[derive(clap::Args)]
pub struct RuleArgs {
    /// A file or folder of queries, of which each returned row is a violation
    #[arg(long, value_name = "FILE")]
    sql: Vec<PathBuf>,
    /// Gates from `cuxray queries`, such as no_spills_in_loops
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    stock: Vec<String>,
    #[command(flatten)]
    params: Params,
    /// A JSON file that gives different kernels different clauses
    #[arg(long, value_name = "FILE")]
    budget: Option<PathBuf>,
}

#[derive(Default)]
pub struct Rules {
    /// The rules that apply to every kernel.
    pub general: Vec<Rule>,
    pub budget: Vec<Part>,
    /// The files that they came from.
    pub files: Vec<PathBuf>,
}

impl Rules {
    /// Takes the clauses off the end of `inputs`, and gives `scope` a budget's block size.
    pub fn read(args: &RuleArgs, inputs: &mut Vec<PathBuf>, scope: &mut ScopeArgs) -> Result<Self> {
        let mut rules = Self::default();
        let everything = Selection {
            conditions: Vec::new(),
            carveout_kb: scope.carveout,
        };
        let has_other = !args.sql.is_empty() || !args.stock.is_empty() || args.budget.is_some();
        let is_clauses = |last: &mut PathBuf| {
            !last.exists() && (!has_other || last.to_string_lossy().contains(['<', '>', '=']))
        };
        match inputs.len() > 1 {
            true if let Some(clauses) = inputs.pop_if(is_clauses) => {
                let clauses = Clause::parse_all(&clauses.to_string_lossy())?;
                (rules.general).extend(clauses.iter().map(|clause| clause.rule(&everything)));
            }
            _ => ensure!(
                has_other,
                "give the inputs and then what must hold: clauses such as \"regs<=168\", --sql, --budget or --stock"
            ),
        }
        if let Some(path) = &args.budget {
            let text = crate::text::read(path)?;
            (rules.add_budget(&text, &everything, scope))
                .with_context(|| path.display().to_string())?;
            rules.files.push(path.clone());
        }
        rules.add_queries(args, &scope.scope())?;
        Ok(rules)
    }

    pub fn all(&self) -> impl Iterator<Item = &Rule> {
        (self.general.iter()).chain(self.budget.iter().flat_map(|part| &part.rules))
    }

    fn add_budget(
        &mut self,
        text: &str,
        everything: &Selection,
        scope: &mut ScopeArgs,
    ) -> Result<()> {
        let budget = Budget::parse(text)?;
        let threads = budget.threads().map(|threads| threads.parse()).transpose();
        scope.threads = (scope.threads).or(threads.map_err(|why| anyhow!("`threads`: {why}"))?);
        self.budget = budget.parts(everything)?;
        Ok(())
    }

    fn add_queries(&mut self, args: &RuleArgs, scope: &Scope) -> Result<()> {
        let mut queries = Vec::new();
        for name in &args.stock {
            let query = Query::stock(name)?;
            ensure!(
                query.kind == Kind::Gate,
                "{name} is a {} and not a gate",
                query.kind.name()
            );
            queries.push((name.clone(), query));
        }
        for root in &args.sql {
            for file in sql_files(root)? {
                queries.push((rule_id(root, &file), Query::read(&file)?));
                self.files.push(file);
            }
        }
        let is_taken =
            |given: &&Argument| queries.iter().any(|(_, query)| query.takes(&given.name));
        if let Some(unused) = args.params.0.iter().find(|given| !is_taken(given)) {
            bail!("no query of this gate has a parameter `{}`", unused.name);
        }
        for (id, query) in queries {
            let is_new = self.general.iter().all(|rule| rule.id != id);
            ensure!(is_new, "two rules are named `{id}`; rename one");
            let taken = args
                .params
                .0
                .iter()
                .filter(|given| query.takes(&given.name));
            let taken = Params(taken.cloned().collect());
            let description = if query.summary.is_empty() {
                &id
            } else {
                &query.summary
            }
            .clone();
            let sql = taken.call(query, scope).sql()?;
            self.general.push(Rule {
                id,
                description,
                sql,
                is_query: true,
            });
        }
        Ok(())
    }
}

/// The file's name without `.sql`, after any folders below `root`.
fn rule_id(root: &Path, file: &Path) -> String {
    let folder = if root == file {
        root.parent().unwrap_or(root)
    } else {
        root
    };
    let id = file.strip_prefix(folder).unwrap_or(file).with_extension("");
    id.to_string_lossy().replace('\\', "/")
}
