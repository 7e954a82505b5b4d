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

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::answer::Verdict;
use crate::error::Error;
use crate::{container, pending};
use progress::tell;

/// What the main thread has on Linux and macOS. Windows gives it 1 MiB, and planning is recursive.
const STACK_BYTES: usize = 8 << 20;

/// SQL over what the compiler froze into CUDA binaries. No GPU, no CUDA toolkit.
#[derive(Parser)]
#[command(
    name = "cuxray",
    version,
    max_term_width = 110,
    arg_required_else_help = true
)]
#[command(
    after_help = "Try `cuxray demo`.\nExit codes: 0 fine, 1 a gate or --fail-on found something, 2 could not tell."
)]
struct Cli {
    #[command(subcommand)]
    command: Subcommand,
}

#[derive(clap::Subcommand)]
enum Subcommand {
    #[command(flatten)]
    Job(Box<commands::Subcommand>),
    /// Print a script that completes commands and flags in a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page, or write those of all commands
    Man(help::ManArgs),
}

/// Runs the `cuxray` program on the process's arguments.
pub fn main() -> ExitCode {
    // Windows leaves wildcards to the program, and its console shows colour only on request.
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
        match params::parse::<Cli>(wild::args_os().collect())?.command {
            Subcommand::Job(job) => job.run(),
            Subcommand::Completions { shell } => help::completions(Cli::command(), shell),
            Subcommand::Man(args) => help::man(Cli::command(), args),
        }
    };
    let outcome = stacker::maybe_grow(STACK_BYTES / 2, STACK_BYTES, run).unwrap_or_else(|error| {
        match error.downcast_ref() {
            Some(Error::Compiler { .. }) => progress::tell_compilers(&format!("{error:#}")),
            _ => tell("error", format_args!("{error:#}")),
        }
        Verdict::CouldNotTell
    });
    ExitCode::from(outcome as u8)
}
