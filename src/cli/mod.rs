//! The command line. It parses flags, picks a renderer and sets the exit code; `commands` does the rest.

mod args;
mod commands;
mod gate;
mod gate_failure;
mod help;
mod output;
mod params;
mod progress;
mod queries;
mod repl;
mod run;
mod schema;
mod scope;
mod setup;
mod sql;

use std::ffi::OsString;

use clap::{CommandFactory, Parser};

use crate::answer::Verdict;
use crate::error::Error;
use crate::{container, pending};
use progress::tell;

pub use args::{Common, Format, OutputArgs};
pub use commands::Subcommand;
pub use gate_failure::write_report;
pub use params::{Params, with_flags};
pub use queries::answer as stock_queries;
pub use run::{check_attached_name, draw, session};
pub use schema::answer as definitions;
pub use setup::run as set_up;
pub use sql::EXAMPLE;

/// What the main thread has on Linux and macOS. Windows gives it 1 MiB, and planning is recursive.
const STACK_BYTES: usize = 8 << 20;

/// SQL over what the compiler froze into CUDA binaries. No GPU, no CUDA toolkit.
#[derive(Parser)]
#[command(
    name = "cuxray",
    version,
    max_term_width = help::HELP_WIDTH,
    arg_required_else_help = true
)]
#[command(
    after_help = "Try `cuxray demo`.\nExit codes: 0 fine, 1 a gate or --fail-on found something, 2 could not tell."
)]
struct Cli {
    #[command(subcommand)]
    command: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    #[command(flatten)]
    Job(Box<Subcommand>),
    /// Print a script that completes commands and flags in a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page, or write those of all commands
    Man(help::ManArgs),
}

pub fn command() -> clap::Command {
    Cli::command()
}

/// Runs the `cuxray` program on a command line. It takes over the process's signals, and may end it.
pub fn main(words: Vec<OsString>) -> Verdict {
    // The console of Windows shows colour only on request.
    anstyle_query::windows::enable_ansi_colors();
    let report_bug = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        // A parser may trip over bytes that change under it, which is no bug of its own.
        let Some(problem) = container::changed_file() else {
            return report_bug(panic);
        };
        tell("error", problem);
        pending::abandon();
        std::process::exit(Verdict::CouldNotTell as i32)
    }));
    let run = || {
        #[cfg(unix)]
        pending::abandon_on_signals()?;
        match params::parse::<Cli>(words.clone())?.command {
            Action::Job(job) => job.run(&words),
            Action::Completions { shell } => help::completions(Cli::command(), shell),
            Action::Man(args) => help::man(Cli::command(), args),
        }
    };
    stacker::maybe_grow(STACK_BYTES / 2, STACK_BYTES, run).unwrap_or_else(|error| {
        match error.downcast_ref() {
            Some(Error::Compiler { .. }) => progress::tell_compilers(&format!("{error:#}")),
            _ => tell("error", format_args!("{error:#}")),
        }
        Verdict::CouldNotTell
    })
}
