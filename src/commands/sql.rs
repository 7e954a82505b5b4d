//! `cuxray sql` and `cuxray run`.

use std::path::Path;

use anyhow::{Result, bail};
use arrow::array::RecordBatch;

use super::View;
use super::plan::{Context, Plan, Steps};
use super::request::public;
use crate::answer::Answer;
use crate::engine::{Connection, Session, quote};
use crate::error::Error;
use crate::queries::{Argument, Call, Kind, Query, Value};

/// Statements with the values of their parameters. Each that gives rows is a section.
#[derive(Clone, Debug)]
pub struct Sql {
    /// The value of each `$name`, in the query or in those that provide its tables.
    pub params: Vec<Argument>,
    pub(crate) query: Query,
}

impl Sql {
    /// One or more statements.
    pub fn new(text: &str) -> Result<Self, Error> {
        Query::parse("", text).map(Self::of)
    }

    /// A file of statements; `-` is standard input.
    pub fn read(path: &Path) -> Result<Self, Error> {
        Query::read(path).map(Self::of)
    }

    /// A stock query, or a file if the name ends in `.sql`.
    pub fn named(name: &str) -> Result<Self, Error> {
        Query::find(name).map(Self::of)
    }

    /// Runs it among the tables and settings that earlier statements have left.
    pub(crate) fn run_on(&self, connection: Connection) -> Result<Answer, Error> {
        (Plan::of(self, connection, View::Rows).and_then(|plan| plan.run(self))).map_err(public)
    }

    /// Gives a parameter a value, and that value's type unless the query declares one.
    pub(crate) fn bind(&mut self, name: &str, value: &Value) {
        self.params.extend(self.query.bind(name, value));
    }

    fn of(query: Query) -> Self {
        let params = Vec::new();
        Self { params, query }
    }
}

impl Session {
    /// Runs one or more statements, and returns the rows of the last. What they set or create lasts
    /// for later queries, and has no effect on commands.
    pub fn query(&self, sql: &str) -> Result<Vec<RecordBatch>, Error> {
        let answer = Sql::new(sql)?.run_on(self.own()?)?;
        (answer.sections.iter()).try_fold(Vec::new(), |_, section| section.batches())
    }
}

impl Steps for Sql {
    const NAME: &'static str = "sql";

    fn plan(&self, plan: &mut Plan) -> Result<()> {
        let (own, others): (Vec<_>, _) = self
            .params
            .iter()
            .cloned()
            .partition(|it| self.query.takes(&it.name));
        let call = Call::new(self.query.clone()).with_all(&own);
        plan.arguments = others;
        let planned = plan.stream(call.clone()).map(drop);
        // A value that no provider took may be a mistyped one, which is then the error to tell.
        if !plan.arguments.is_empty() {
            call.with_all(&plan.arguments).sql()?;
        }
        planned
    }

    /// A query over builds that finds none would look like an all-clear.
    fn conclude(&self, _: &mut Answer, call: &Context) -> Result<()> {
        let given = self.params.iter().rfind(|param| param.name == "build");
        let label = given.map_or("build", |param| &param.value);
        let labelled = format!(
            "select 1 from labels where label = {} limit 1",
            quote(label)
        );
        if self.query.kind != Kind::Fleet || !self.query.takes("build") {
            return Ok(());
        }
        call.connection.refuse_narrowed()?;
        if call.rows(&Call::of_sql("", &labelled))?.is_empty() {
            bail!("no artifact has the label `{label}`; give it with `export --label {label}=...`");
        }
        Ok(())
    }
}
