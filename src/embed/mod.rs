//! The commands for a program that holds cuxray inside it, as Python does.
//!
//! A call is a command line. The program's own parser reads it, so the two have the same options and
//! the same checks. Nothing is printed, and no signal is handled.

mod options;
mod reply;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::{Result, anyhow};
use clap::{ArgMatches, FromArgMatches};

pub use options::{commands, devices};
pub use reply::{Reply, format_of, table};

pub use crate::cli::EXAMPLE;
pub use crate::container::{Held, changed_file};
pub use crate::engine::Rows;
pub use crate::pending::abandon;
pub use crate::queries::Value;
pub use crate::value::{Cell, Column, unique_names};

use crate::answer::Answer;
use crate::cli::{self, Common, Params, Subcommand};
use crate::commands::{Command, Doctor, Gate, Request, Sql, public};
use crate::engine::{Control, Created, Session};
use crate::error::Error;
use crate::schema::MAIN;
use crate::sync::lock;
use crate::units::parse_bytes;

/// One use of a command.
#[derive(Clone, Debug, Default)]
pub struct Call {
    /// The command line, without the program's name.
    pub words: Vec<String>,
    /// The clauses of a gate, which a command line tells from its inputs only by guessing.
    pub clauses: Option<String>,
    /// The parameters of `sql` and `run`, whose types a command line would lose. A gate's are in `words` too.
    pub values: Vec<(String, Value)>,
    /// It shows the call's progress, and can cancel it.
    pub control: Control,
}

/// The tables and views that last from one query to the next.
#[derive(Default)]
pub struct Tables(Mutex<Created>);

impl Tables {
    /// Adds a table, in place of any of that name.
    pub fn register(&self, name: &str, rows: Rows) -> Result<(), Error> {
        lock(&self.0).replace(&name.to_lowercase(), rows)
    }
}

/// A session that has read nothing yet. Unlike the program, it takes no inputs to mean no files.
pub fn session(
    inputs: Vec<PathBuf>,
    attached: BTreeMap<String, Vec<PathBuf>>,
    memory_limit: Option<&str>,
) -> Result<Session, Error> {
    let limit = memory_limit.map(parse_bytes).transpose();
    let mut session = Session::new(limit.map_err(Error::Query)?)?;
    session.attach_unopened(MAIN, inputs)?;
    for (name, inputs) in attached {
        cli::check_attached_name(&name).map_err(public)?;
        session.attach_unopened(&name, inputs)?;
    }
    Ok(session)
}

/// Unlike [`Control::cancel`], it also stops the listing of inputs and the compiling of sources, for good.
pub fn cancel(control: &Control) {
    control.work.give_up();
    control.cancel();
}

impl Call {
    /// Checks the flags of this `sql` call, and opens the inputs without compiling any.
    pub fn open(&self, session: &Session) -> Result<(), Error> {
        let scope = self.parse().and_then(|matches| {
            let (_, own) = matches.subcommand().unwrap_or(("", &matches));
            Common::from_arg_matches(own)?.scope.scope()
        });
        (session.connect(scope.map_err(public)?, self.control.clone())?).open()
    }

    /// Runs the command as far as its answer, whose last section may stream.
    pub fn run(&self, session: &Session, tables: &Tables) -> Result<Reply, Error> {
        self.dispatch(session, tables).map_err(public)
    }

    fn dispatch(&self, session: &Session, tables: &Tables) -> Result<Reply> {
        let matches = self.parse()?;
        let (name, own) = matches.subcommand().unwrap_or(("", &matches));
        let text = |id| own.get_one::<String>(id).map(String::as_str);
        let query = || text("query").unwrap_or_default();
        let answer = match name {
            "sql" => return self.query(Sql::new(query())?, own, session, tables),
            "run" => return self.query(Sql::named(query())?, own, session, tables),
            "gate" => {
                let (params, mut common) = Self::shared(own)?;
                common.scope.share_device(&params.0);
                let gate = Gate {
                    clauses: self.clauses.clone(),
                    params: params.0,
                    values: self.values.clone(),
                    ..Gate::from_arg_matches(own)?
                };
                gate.run(session, &self.request(&common)?)?
            }
            "setup" => {
                cli::set_up(FromArgMatches::from_arg_matches(own)?)?;
                Doctor {}.run(session, &Request::default())?
            }
            "queries" => cli::stock_queries(text("name"), own.get_flag("all"))?,
            "schema" => cli::definitions(text("table"))?,
            _ => self.job(Subcommand::from_arg_matches(&matches)?, session)?,
        };
        Ok(Reply::new(answer, Vec::new()))
    }

    fn job(&self, command: Subcommand, session: &Session) -> Result<Answer> {
        let job = command.job()?;
        let request = self.request(&job.common)?;
        // Some commands find their own inputs.
        Ok(match session.has_inputs() || job.inputs.is_empty() {
            true => job.command.run(session, &request)?,
            false => (job.command).run(&cli::session(&job.inputs, &job.common)?, &request)?,
        })
    }

    fn query(
        &self,
        mut sql: Sql,
        matches: &ArgMatches,
        session: &Session,
        tables: &Tables,
    ) -> Result<Reply> {
        let (params, mut common) = Self::shared(matches)?;
        common.scope.share_device(&params.0);
        sql.params = params.0;
        (self.values.iter()).for_each(|(name, value)| sql.bind(name, value));
        let scope = common.scope.scope()?;
        let connection = session.connect(scope.clone(), self.control.clone())?;
        let before = lock(&tables.0).clone();
        before.add_to(&connection);
        // A view that does not plan in this call's scope may plan in the next one's.
        let before = Created::of(&connection, &[])?;
        let answer = sql.run_on(connection.clone())?;
        let provided = answer.lease.as_ref().map_or(&[][..], |it| &it.tables);
        let after = Created::of(&connection, provided)?;
        lock(&tables.0).update(&before, after);
        Ok(Reply::new(answer, connection.scope().changes_since(&scope)))
    }

    fn shared(matches: &ArgMatches) -> Result<(Params, Common)> {
        Ok((
            Params::from_arg_matches(matches)?,
            Common::from_arg_matches(matches)?,
        ))
    }

    fn request(&self, common: &Common) -> Result<Request> {
        Ok(Request {
            view: common.output.format().view(),
            control: self.control.clone(),
            scope: common.scope.scope()?,
        })
    }

    fn parse(&self) -> Result<ArgMatches> {
        let words = ["cuxray"]
            .into_iter()
            .chain(self.words.iter().map(|it| &**it));
        let words = Vec::from_iter(words.map(Into::into));
        let matches = cli::with_flags(cli::command(), &words)?.try_get_matches_from(words);
        matches.map_err(|error| {
            let said = error.to_string();
            let cause = said.trim_start_matches("error: ").split("\n\n").next();
            let cause = cause.unwrap_or_default().split_whitespace();
            anyhow!("{}", Vec::from_iter(cause).join(" "))
        })
    }
}
