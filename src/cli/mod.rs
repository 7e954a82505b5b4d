//! The command line: arguments, commands and exit codes.

mod advise;
mod args;
mod demo;
mod devices;
mod diff;
mod document;
mod export;
mod gate;
mod help;
mod listing;
mod loads;
mod ls;
mod occupancy;
mod output;
mod page;
mod params;
mod phrases;
mod pivot;
mod progress;
mod queries;
mod repl;
mod report;
mod roofline;
mod run;
mod sass;
mod sched;
mod schema;
mod setup;
mod size;
mod solve;
mod sql;
mod triton;
mod tune_regs;
mod verdict;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::render::terminal_safe;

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
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Answer SQL over binaries
    Sql(sql::SqlArgs),
    /// Answer SQL at a prompt
    Repl(repl::Args),
    /// Run a stock query or a query file
    Run(sql::RunArgs),
    /// List the stock queries, or print one
    Queries(queries::Args),
    /// Describe the tables and functions
    Schema(schema::Args),
    /// List kernels and their resources
    Ls(ls::Args),
    /// Show spills, register pressure and occupancy, the worst kernels first
    Report(report::Args),
    /// List machine code with source lines, loops, live registers and spills
    Sass(sass::Args),
    /// Compare the variants in a Triton or Inductor cache
    Triton(triton::Args),
    /// Show where the bytes go
    Size(size::Args),
    /// Show which kernels a GPU runs, compiles first, or lacks
    Loads(loads::Args),
    /// Work out the occupancy of a launch, with no binary
    Occupancy(occupancy::Args),
    /// Say what probably slows each kernel, and how to fix it
    Advise(advise::Args),
    /// Rank the kernels of a library by what they have to gain
    Survey(advise::SurveyArgs),
    /// Tell whether memory or arithmetic bounds a kernel on a GPU
    Roofline(roofline::Args),
    /// Propose paddings and swizzles that remove bank conflicts
    Solve(solve::Args),
    /// Estimate the cycles per iteration of each loop
    Sched(sched::Args),
    /// Assemble PTX under a ladder of register caps, and show spills against occupancy
    TuneRegs(tune_regs::Args),
    /// Show what changed between two builds
    Diff(diff::Args),
    /// Put the main figures of two builds side by side
    Compare(diff::Sides),
    /// Fail unless every kernel keeps to some rules
    Gate(gate::Args),
    /// Write the tables as Parquet, for fleets and other engines
    Export(export::Args),
    /// Find the spills of a bundled example
    Demo(demo::Args),
    /// Install ptxas, for the machine code of .ptx files
    Setup(setup::Args),
    /// Print a script that completes commands and flags in a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page, or write those of all commands
    Man(help::ManArgs),
}

impl Command {
    fn run(self) -> anyhow::Result<Outcome> {
        match self {
            Self::Advise(args) => advise::advise(args),
            Self::Survey(args) => advise::survey(args),
            Self::Roofline(args) => roofline::run(args),
            Self::Sql(args) => sql::sql(args),
            Self::Repl(args) => repl::run(args),
            Self::Size(args) => size::run(args),
            Self::Run(args) => sql::run(args),
            Self::Ls(args) => ls::run(args),
            Self::Report(args) => report::run(args),
            Self::Triton(args) => triton::run(args),
            Self::Loads(args) => loads::run(args),
            Self::Occupancy(args) => occupancy::run(args),
            Self::Solve(args) => solve::run(args),
            Self::Sched(args) => sched::run(args),
            Self::Diff(args) => diff::run(args),
            Self::Compare(args) => diff::compare::run(args),
            Self::Gate(args) => gate::run(args),
            Self::Export(args) => export::run(args),
            Self::TuneRegs(args) => tune_regs::run(args),
            Self::Setup(args) => setup::run(args),
            Self::Queries(args) => queries::run(args),
            Self::Sass(args) => sass::run(args),
            Self::Schema(args) => schema::run(args),
            Self::Completions { shell } => help::completions(shell),
            Self::Man(args) => help::man(args),
            Self::Demo(args) => demo::run(args),
        }
    }
}

/// How a command ended. The greater of two outcomes is that of both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    Fine = 0,
    /// A gate or a `--fail-on-*` found something.
    Found = 1,
    CouldNotTell = 2,
}

/// Runs the `cuxray` program on the process's arguments.
pub fn main() -> ExitCode {
    // Windows leaves wildcards to the program, and its console shows colour only on request.
    anstyle_query::windows::enable_ansi_colors();
    let run = || {
        params::parse::<Cli>(wild::args_os().collect())?
            .command
            .run()
    };
    let outcome = stacker::maybe_grow(STACK_BYTES / 2, STACK_BYTES, run).unwrap_or_else(|error| {
        tell("error", format_args!("{error:#}"));
        Outcome::CouldNotTell
    });
    ExitCode::from(outcome as u8)
}

/// Writes a message to standard error. It may quote a binary, so it is made safe for a terminal.
fn tell(level: &str, message: impl std::fmt::Display) {
    progress::clear();
    let message = message.to_string();
    let lines: Vec<_> = message.lines().map(terminal_safe).collect();
    let _ = writeln!(io::stderr(), "{level}: {}", lines.join("\n"));
}
