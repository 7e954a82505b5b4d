//! The statements of one call, in order. A command lists the queries that it wants; the tables that
//! those read and other queries provide are found from their SQL, and each is built once.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::{Result, bail};

use super::view::View;
use crate::answer::{Answer, Layout, Lease, Level, Section};
use crate::engine::{self, Access, Connection, Effect, RowStream, Statement, quote};
use crate::queries::{Argument, Call, Query};
use crate::render::terminal_safe;
use crate::schema::{self, MAIN};
use crate::value::{Object, objects};

/// The two halves of a command.
pub trait Steps {
    const NAME: &'static str;

    /// Lists the queries. It runs none, and opens no binary.
    fn plan(&self, plan: &mut Plan) -> Result<()>;

    /// Judges the rows, and shapes the sections.
    fn conclude(&self, _answer: &mut Answer, _call: &Context) -> Result<()> {
        Ok(())
    }
}

/// What both halves know of the call.
pub struct Context {
    pub connection: Connection,
    pub view: View,
}

impl Context {
    /// Runs a query that is no part of the answer.
    pub fn rows(&self, call: &Call) -> Result<engine::Rows> {
        let statement = engine::parse(&call.sql()?)?.remove(0);
        let rows =
            (self.connection.execute(statement, Access::ReadOnly)).and_then(RowStream::into_rows);
        Ok(rows.map_err(|error| error.in_query(&call.query.name))?)
    }

    pub fn look_up(&self, call: &Call) -> Result<Vec<Object>> {
        Ok(objects(&self.rows(call)?.batches))
    }
}

struct Step {
    query: String,
    sql: String,
    statement: Statement,
    access: Access,
    /// The earlier steps that it rests on, directly or not.
    needs: BTreeSet<usize>,
    section: Option<Section>,
    streams: bool,
}

impl Step {
    /// One that could change what earlier steps give waits for them all. One that reads functions also waits for
    /// the providers that do, to find what they have cached.
    fn waits_for(&self, earlier: &[Self]) -> Vec<usize> {
        let reads_functions = |step: &Self| {
            let mut tables = engine::tables_read(&step.statement);
            tables.any(|it| schema::table(&it).is_some_and(|it| it.has_column("function_id")))
        };
        let changes_things = match Effect::of(&self.statement) {
            Effect::None => false,
            Effect::Creates(_) => self.section.is_some(),
            Effect::Sets | Effect::Other => true,
        };
        let follows_scans = reads_functions(self);
        let is_awaited = |&at: &usize| {
            changes_things
                || self.needs.contains(&at)
                || follows_scans && earlier[at].section.is_none() && reads_functions(&earlier[at])
        };
        (0..earlier.len()).filter(is_awaited).collect()
    }
}

pub struct Plan {
    pub call: Context,
    /// What has been said so far.
    pub answer: Answer,
    /// Whether each step may start as soon as those that it rests on have ended.
    pub is_parallel: bool,
    /// False for a command that opens the inputs itself.
    pub opens_inputs: bool,
    /// For the parameters of the providers.
    pub arguments: Vec<Argument>,
    steps: Vec<Step>,
    providers: Vec<Call>,
    /// The step that builds each table under the present settings.
    built: BTreeMap<String, usize>,
    users_tables: HashSet<String>,
    /// The steps that every later one rests on.
    settings: BTreeSet<usize>,
}

impl Plan {
    pub fn of<T: Steps>(command: &T, connection: Connection, view: View) -> Result<Self> {
        let tables = Vec::new();
        let lease = Some(Lease {
            connection: connection.clone(),
            tables,
        });
        let mut plan = Self {
            users_tables: connection.created().table_names().into_iter().collect(),
            call: Context { connection, view },
            answer: Answer {
                command: T::NAME,
                lease,
                ..Answer::default()
            },
            is_parallel: false,
            opens_inputs: true,
            arguments: Vec::new(),
            steps: Vec::new(),
            providers: Vec::new(),
            built: BTreeMap::new(),
            settings: BTreeSet::new(),
        };
        command.plan(&mut plan).map(|()| plan)
    }

    /// Adds a section that is not drawn.
    pub fn data(&mut self, name: &str, call: Call) -> Result<&mut Section> {
        self.add(name, Layout::Data, call)
    }

    /// Adds a table under a title, if it has rows.
    pub fn table(&mut self, name: &str, title: &str, call: Call) -> Result<&mut Section> {
        Ok(self.add(name, Layout::Table, call)?.titled(title))
    }

    /// Adds the flat rows, which stream.
    pub fn stream(&mut self, call: Call) -> Result<&mut Section> {
        self.push("rows", Layout::Table, call, Access::Full, true)
    }

    pub fn add(&mut self, name: &str, layout: Layout, call: Call) -> Result<&mut Section> {
        self.push(name, layout, call, Access::Full, false)
    }

    /// Adds SQL that may only query, and only the built-in tables.
    pub fn rule(&mut self, name: &str, call: Call) -> Result<&mut Section> {
        self.push(name, Layout::Data, call, Access::ReadOnly, false)
    }

    /// Has this call build the table that its query provides, should any query read it.
    pub fn provide(&mut self, call: Call) {
        self.providers.push(call);
    }

    /// From now on, tables hold only the functions whose ids a query gives.
    pub fn narrow(&mut self, query: &str) -> Result<()> {
        let sql = format!("set cuxray.functions = ({query})");
        let needs = self.needs(&engine::parse(query)?[0])?;
        let step = self.push_own("", sql, needs)?;
        self.settings
            .extend(self.steps[step].needs.iter().chain([&step]));
        Ok(())
    }

    /// Builds a provided table now, unless that is done. Returns its step.
    pub fn build(&mut self, table: &str) -> Result<Option<usize>> {
        if let Some(&step) = self.built.get(table) {
            return Ok(Some(step));
        }
        let given = self.providers.iter().find(|it| it.query.provides(table));
        let Some(call) = given.cloned().or_else(|| Call::provider_of(table)) else {
            return Ok(None);
        };
        let taken = self
            .arguments
            .extract_if(.., |it| call.query.takes(&it.name));
        let call = call.clone().with_all(&Vec::from_iter(taken));
        let call = call.with_scope(&self.call.connection.scope());
        let sql = call.sql()?;
        let needs = self.needs(&engine::parse(&sql)?[0])?;
        let sql = format!("create or replace table {table} as\n{sql}");
        let step = self.push_own(&call.query.name, sql, needs)?;
        self.built.insert(table.to_owned(), step);
        (self.answer.lease.iter_mut()).for_each(|it| it.tables.push(table.to_owned()));
        Ok(Some(step))
    }

    /// Whether these tables can be read. If not, warns that the answer lacks `what`.
    pub fn has_tables(&mut self, tables: &[&str], what: &str) -> bool {
        let connection = &self.call.connection;
        let lacking = tables.iter().find(|table| connection.lacks(table));
        if let Some(table) = lacking {
            let block = (connection.scope().launch.block).map_or("", |_| " for this block");
            let why = format!("the export has no `{table}` table{block}, so {what} are left out");
            self.answer.tell(Level::Warning, why);
        }
        lacking.is_none()
    }

    /// All of it, as `cuxray sql` would run it.
    pub fn script(&self) -> String {
        let names = self.call.connection.paths().into_keys();
        let attached = names.filter(|name| name != MAIN);
        let hint = |name: String| format!("-- Needs --attach {}=INPUT\n", terminal_safe(&name));
        attached.map(hint).collect::<String>() + &self.script_of(0..self.steps.len())
    }

    pub fn run(mut self, command: &impl Steps) -> Result<Answer> {
        let connection = self.call.connection.clone();
        if self.opens_inputs {
            connection.open()?;
        }
        // A script may say how to compile.
        if !self
            .steps
            .iter()
            .any(|it| it.access != Access::Stock && Effect::of(&it.statement) == Effect::Sets)
        {
            connection.compile()?;
        }
        for at in 0..self.steps.len() {
            let sql = self.script_of(self.steps[at].needs.iter().copied().chain([at]));
            (self.steps[at].section.iter_mut()).for_each(|section| section.sql = sql.clone());
        }
        let (mut answer, mut steps) = (self.answer, self.steps);
        // A query can wait to be read only if no later statement changes what it gives.
        let is_query = |step: &Step| Effect::of(&step.statement) == Effect::None;
        let last_eager = steps.iter().rposition(|it| !(it.streams && is_query(it)));
        let lazy = steps.split_off(last_eager.map_or(0, |at| at + 1));
        let mut together = self.is_parallel.then(|| {
            connection.use_one_partition();
            let waiting = |(at, it): (_, &Step)| {
                (it.statement.clone(), it.access, it.waits_for(&steps[..at]))
            };
            (connection.execute_together(steps.iter().enumerate().map(waiting).collect()))
                .into_iter()
        });
        for step in steps {
            let alone = || connection.execute(step.statement, step.access)?.into_rows();
            let rows = together
                .as_mut()
                .and_then(Iterator::next)
                .unwrap_or_else(alone);
            let rows = rows.map_err(|error| error.in_query(&step.query))?;
            if let Some(mut section) = step.section.filter(|_| !rows.schema.fields().is_empty()) {
                section.rows = rows;
                answer.sections.push(section);
            }
        }
        for step in lazy {
            let mut section = step.section.unwrap_or_default();
            section.stream = Some((connection.clone(), step.statement, step.access, step.query));
            answer.sections.push(section);
        }
        command.conclude(&mut answer, &self.call)?;
        connection.check_unchanged()?;
        Ok(answer)
    }

    fn push(
        &mut self,
        name: &str,
        layout: Layout,
        call: Call,
        access: Access,
        streams: bool,
    ) -> Result<&mut Section> {
        let call = call.with_scope(&self.call.connection.scope());
        let (sql, query) = (call.sql()?, &call.query.name);
        let statements = engine::parse(&sql).map_err(|error| error.in_query(query))?;
        let count = statements.len();
        let is_stock = access == Access::Full && Query::stock(query).is_ok();
        let access = if is_stock { Access::Stock } else { access };
        if count == 0 {
            bail!(call.query.error("there is no SQL statement"));
        }
        for statement in statements {
            let effect = Effect::of(&statement);
            if let Effect::Creates(table) = &effect {
                self.users_tables.insert(table.clone());
            }
            let needs = match access {
                Access::ReadOnly => BTreeSet::new(),
                _ => self.needs(&statement)?,
            };
            if effect == Effect::Sets {
                self.built.clear();
            }
            if effect != Effect::None {
                self.settings
                    .extend(needs.iter().chain([&self.steps.len()]));
            }
            self.steps.push(Step {
                query: query.clone(),
                sql: if count == 1 {
                    sql.clone()
                } else {
                    statement.to_string()
                },
                statement,
                access,
                needs,
                section: Some(Section::new(name, layout, Default::default())),
                streams,
            });
        }
        let last = self.steps.len() - 1;
        Ok(self.steps[last].section.get_or_insert_default())
    }

    fn push_own(&mut self, query: &str, sql: String, needs: BTreeSet<usize>) -> Result<usize> {
        self.steps.push(Step {
            query: query.to_owned(),
            statement: engine::parse(&sql)?.remove(0),
            sql,
            access: Access::Stock,
            needs,
            section: None,
            streams: false,
        });
        Ok(self.steps.len() - 1)
    }

    /// Builds the provided tables that a statement reads.
    fn needs(&mut self, statement: &Statement) -> Result<BTreeSet<usize>> {
        let mut needs = self.settings.clone();
        for table in engine::tables_read(statement) {
            if !self.users_tables.contains(&table)
                && let Some(step) = self.build(&table)?
            {
                needs.extend(self.steps[step].needs.iter().chain([&step]));
            }
        }
        Ok(needs)
    }

    fn script_of(&self, steps: impl Iterator<Item = usize>) -> String {
        let setting =
            |(name, value): (_, String)| format!("set cuxray.{name} = {};\n", quote(&value));
        let statement = |step: usize| {
            let sql = self.steps[step].sql.trim_end();
            match sql.lines().next_back() {
                Some(last) if last.contains("--") => format!("{sql}\n;\n\n"),
                _ => format!("{};\n\n", sql.trim_end_matches(';')),
            }
        };
        (self.call.connection.scope().settings().map(setting))
            .chain(steps.map(statement))
            .collect()
    }
}

/// A stock query that is known to be there.
pub fn stock(name: &str) -> Call {
    Call::new(Query::stock(name).unwrap_or_else(|error| panic!("{error}")))
}
