//! The options of `cuxray gate`, and the rules that they stand for.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};

use crate::commands::Allowances;
use crate::engine::Scope;
use crate::files::{read_text, sql_files};
use crate::gate::{Budget, Clause, Parts, Rule, Selection};
use crate::queries::{Argument, Call, Kind, Query, Value};

/// Fail unless every kernel keeps to some rules
#[derive(clap::Args, Clone, Debug, Default)]
pub struct Gate {
    /// Such as "regs<=168, spill_bytes==0"
    #[arg(skip)]
    pub clauses: Option<String>,
    /// A file or folder of queries, of which each returned row is a violation
    #[arg(long, value_name = "FILE")]
    pub sql: Vec<PathBuf>,
    /// Gates from `cuxray queries`, such as no_spills_in_loops
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub stock: Vec<String>,
    /// The values of their parameters
    #[arg(skip)]
    pub params: Vec<Argument>,
    /// Those of them whose types are known, and so are not guessed from their text
    #[arg(skip)]
    pub values: Vec<(String, Value)>,
    /// A JSON file that gives different kernels different clauses
    #[arg(long, value_name = "FILE")]
    pub budget: Option<PathBuf>,
    /// A file of accepted violations; only new or worse ones fail
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// Accept the present violations, and write them to the baseline
    #[arg(long, requires = "baseline")]
    pub update_baseline: bool,
    /// Give source files relative to this folder [default: the current one]
    #[arg(long, value_name = "FOLDER", help_heading = "Output")]
    pub source_root: Option<PathBuf>,
    /// What it lets pass
    #[command(flatten)]
    pub allowances: Allowances,
}

#[derive(Default)]
pub struct Rules {
    /// The rules that apply to every kernel.
    pub general: Vec<Rule>,
    pub budget: Option<Parts>,
    /// The files that they came from.
    pub files: Vec<PathBuf>,
}

impl Rules {
    /// Gives `scope` a budget's block size.
    pub fn read(args: &Gate, scope: &mut Scope, absent: Vec<&'static str>) -> Result<Self> {
        let mut rules = Self::default();
        let everything = Selection {
            absent,
            carveout_kb: scope.launch.carveout_kb,
            ..Selection::default()
        };
        ensure!(
            args.clauses.is_some()
                || args.budget.is_some()
                || args.sql.len() + args.stock.len() > 0,
            "give the inputs and then what must hold: clauses such as \"regs<=168\", --sql, --budget or --stock"
        );
        if let Some(clauses) = &args.clauses {
            let clauses = Clause::parse_all(clauses)?;
            (rules.general).extend(clauses.iter().map(|it| it.rule(&everything)));
        }
        if let Some(path) = &args.budget {
            let text = read_text(path)?;
            (rules.add_budget(&text, &everything, scope))
                .with_context(|| path.display().to_string())?;
            rules.files.push(path.clone());
        }
        rules.add_queries(args, scope)?;
        Ok(rules)
    }

    pub fn all(&self) -> impl Iterator<Item = &Rule> {
        let of_budget = self.budget.iter().flat_map(|it| &it.rules);
        self.general.iter().chain(of_budget.map(|it| &it.0))
    }

    /// What the rule with this place among all is called for a function: in a budget, the clause of its part.
    pub fn id_for(&self, place: usize, names: [Option<&str>; 2]) -> String {
        let of_budget = place
            .checked_sub(self.general.len())
            .zip(self.budget.as_ref());
        let Some((place, budget)) = of_budget else {
            return self.general[place].id.clone();
        };
        let (rule, clauses) = &budget.rules[place];
        (clauses.get(&budget.of(names))).map_or(rule.id.clone(), Clause::to_string)
    }

    /// Each id once, with its description.
    pub fn described(&self) -> Vec<[String; 2]> {
        let general = (self.general.iter()).map(|it| [it.id.clone(), it.description.clone()]);
        let clauses = (self.budget.iter().flat_map(|it| &it.rules)).flat_map(|it| it.1.values());
        let all = general.chain(clauses.map(|it| [it.to_string(), it.description()]));
        let mut seen = HashSet::new();
        all.filter(|[id, _]| seen.insert(id.clone())).collect()
    }

    fn add_budget(&mut self, text: &str, everything: &Selection, scope: &mut Scope) -> Result<()> {
        let budget = Budget::parse(text)?;
        let threads = budget.threads().map(|threads| threads.parse()).transpose();
        scope.launch.block =
            (scope.launch.block).or(threads.map_err(|why| anyhow!("`threads`: {why}"))?);
        self.budget = Some(budget.parts(everything)?);
        Ok(())
    }

    fn add_queries(&mut self, args: &Gate, scope: &Scope) -> Result<()> {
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
        if let Some(unused) = args.params.iter().find(|given| !is_taken(given)) {
            bail!("no query of this gate has a parameter `{}`", unused.name);
        }
        for (id, mut query) in queries {
            for (name, value) in &args.values {
                if query.takes(name) {
                    query.bind(name, value);
                }
            }
            let is_new = self.general.iter().all(|rule| rule.id != id);
            ensure!(is_new, "two rules are named `{id}`; rename one");
            let taken = args.params.iter().filter(|it| query.takes(&it.name));
            let taken = Vec::from_iter(taken.cloned());
            let description = Some(query.summary.clone()).filter(|it| !it.is_empty());
            let description = description.unwrap_or(id.clone());
            let sql = Call::new(query).with_all(&taken).with_scope(scope).sql()?;
            self.general.push(Rule {
                id,
                description,
                decisive_sql: sql.clone(),
                sql,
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
