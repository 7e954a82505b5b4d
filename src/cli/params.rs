//! The values of a query's parameters: `--param max_regs=128`, or a flag of its own, `--max-regs 128`.

use std::ffi::OsString;
use std::path::Path;

use clap::{Arg, ArgAction, ArgMatches, Command, FromArgMatches, Parser};

use crate::engine::SETTINGS;
use crate::error::Error;
use crate::files::{is_sql_file, sql_files};
use crate::queries::{Argument, Param, Query};

const HEADING: &str = "Parameters";
const PARAM: &str = "param";
/// Starts the id of a parameter's own flag.
const OWN_FLAG: &str = "param:";

#[derive(Clone, Debug, Default)]
pub struct Params(pub Vec<Argument>);

impl clap::Args for Params {
    fn augment_args(command: Command) -> Command {
        let param = (Arg::new(PARAM).long(PARAM).short('p'))
            .value_name("NAME=VALUE")
            .value_parser(clap::value_parser!(Argument))
            .action(ArgAction::Append);
        command.arg(param.help("The value of the parameter $NAME"))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Params {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let own_flags = matches.ids().filter_map(|id| {
            let name = id.as_str().strip_prefix(OWN_FLAG)?.to_owned();
            let value = matches.get_one::<String>(id.as_str())?.clone();
            Some(Argument { name, value })
        });
        let named = matches.get_many(PARAM).into_iter().flatten().cloned();
        Ok(Self(named.chain(own_flags).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|params| *self = params)
    }
}

/// Parses the process's arguments, with flags for the parameters of the queries that they name.
pub fn parse<Cli: Parser>(args: Vec<OsString>) -> anyhow::Result<Cli> {
    let refused = |why: String| {
        if args.get(1).is_some_and(|name| name == "gate") {
            super::gate_failure::rewrite_reports(&args, &why);
        }
    };
    let command = with_flags(super::help::grouped(Cli::command()), &args)
        .inspect_err(|why| refused(why.to_string()))?;
    let matches = command.try_get_matches_from(&args);
    let parsed = matches.and_then(|matches| Cli::from_arg_matches(&matches));
    parsed.map_err(|error| {
        let said = error.to_string();
        let said = said.trim_start_matches("error: ").trim_end();
        if error.use_stderr() {
            refused(said.split("\n\n").take(1).collect());
        }
        // clap would quote the argument as it is.
        match (args.iter()).any(|arg| arg.to_string_lossy().contains(char::is_control)) {
            true if error.use_stderr() => anyhow::anyhow!("{said}"),
            _ => error.exit(),
        }
    })
}

pub fn with_flags(mut command: Command, args: &[OsString]) -> Result<Command, Error> {
    if let Some(name @ ("run" | "gate")) = args.get(1).and_then(|name| name.to_str()) {
        let queries = (command.find_subcommand(name)).map(|known| named_queries(known, &args[1..]));
        let queries = queries.transpose()?.unwrap_or_default();
        command = command.mut_subcommand(name, |command| {
            let command = match &queries[..] {
                [query] if name == "run" => command.about(query.description.clone()),
                _ => command,
            };
            (queries.iter().flat_map(|query| &query.params)).fold(command, with_flag)
        });
    }
    Ok(command)
}

/// The queries that are named before the first flag that `command` does not know yet.
fn named_queries(command: &Command, args: &[OsString]) -> Result<Vec<Query>, Error> {
    let lenient = command.clone().ignore_errors(true).disable_help_flag(true);
    let matches = lenient.try_get_matches_from(args);
    let matches = matches.unwrap_or_default();
    let values = |id| {
        matches
            .try_get_raw(id)
            .into_iter()
            .flatten()
            .flatten()
            .map(Path::new)
    };
    let (mut files, mut queries) = (Vec::new(), Vec::new());
    for name in values("query").chain(values("stock")) {
        match name == "-" || is_sql_file(name) {
            true => files.push(name.to_owned()),
            false => queries.push(Query::stock(&name.to_string_lossy())?),
        }
    }
    for root in values("sql") {
        files.extend(sql_files(root)?);
    }
    // A pipe can be read only once, so that is left to the command.
    for file in files.iter().filter(|file| file.is_file()) {
        queries.push(Query::read(file)?);
    }
    Ok(queries)
}

fn with_flag(mut command: Command, param: &Param) -> Command {
    let long = param.name.replace('_', "-");
    // A query is free to mean something else by these.
    let is_own = ["arg", "device"].contains(&&*long);
    if is_own {
        command = command.mut_arg(&long, |flag| flag.long(format!("launch-{long}")).hide(true));
    }
    let help = match param.default_text() {
        Some(default) => format!("{} [default: {default}]", param.doc.trim_end_matches('.')),
        None => format!("{} [required]", param.doc.trim_end_matches('.')),
    };
    let help = help.trim_start().to_owned();
    let is_taken = (command.get_arguments()).any(|flag| flag.get_long() == Some(&long));
    let has_id = (command.get_arguments()).any(|flag| flag.get_id() == param.name.as_str());
    if SETTINGS.contains(&param.name.as_str()) && has_id && !is_own {
        return command.mut_arg(&param.name, |flag| flag.help(help).help_heading(HEADING));
    }
    if is_taken || long == "help" || long.starts_with('-') {
        return command;
    }
    let flag = (Arg::new(format!("{OWN_FLAG}{}", param.name)).long(long))
        .value_name(param.sql_type.to_uppercase())
        .allow_negative_numbers(true)
        .help(help)
        .help_heading(HEADING);
    command.arg(match param.sql_type.as_str() {
        "boolean" => (flag.num_args(0..=1).require_equals(true)).default_missing_value("true"),
        _ => flag,
    })
}
