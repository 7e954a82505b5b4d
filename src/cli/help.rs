//! The command line, described for `--help`, for shells and for `man`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Command;

use super::output::Output;
use crate::answer::Verdict;

pub const HELP_WIDTH: usize = 110;

/// A command that is in none of these goes with the last.
const JOBS: [(&str, &str); 8] = [
    ("Look at kernels", "ls report sass occupancy triton caches"),
    (
        "Find what is slow",
        "hot advise survey estimate roofline sched solve why",
    ),
    ("Choose among variants", "tune tune-regs"),
    ("Check what you ship", "size loads"),
    ("Compare builds, and fail them", "diff compare gate"),
    (
        "Ask your own question",
        "sql repl run queries schema export",
    ),
    ("Work in an editor", "lsp"),
    ("Get started", "demo setup doctor"),
];

/// Has `--help` list the commands by job.
pub fn grouped(command: Command) -> Command {
    let help = Command::new("help").about("Print this message, or the help of a command");
    let all = Vec::from_iter(
        command
            .get_subcommands()
            .chain([&help])
            .filter(|it| !it.is_hide_set()),
    );
    let width = all.iter().map(|it| it.get_name().len()).max().unwrap_or(0);
    let place = |name: &str| {
        let within = |(job, (_, names)): (usize, &(_, &str))| {
            Some((job, names.split(' ').position(|it| it == name)?))
        };
        (JOBS.iter().enumerate().find_map(within)).unwrap_or((JOBS.len() - 1, usize::MAX))
    };
    let header = command.get_styles().get_header();
    let mut template = String::from("{about}\n\n{usage-heading} {usage}\n\n");
    for (job, (title, _)) in JOBS.iter().enumerate() {
        let mut members = Vec::from_iter(all.iter().filter(|it| place(it.get_name()).0 == job));
        members.sort_by_key(|it| place(it.get_name()));
        // Padded, so that the groups line up.
        let line = |it: &&Command| {
            Command::new(format!("{:width$}", it.get_name()))
                .about(it.get_about().cloned().unwrap_or_default())
        };
        let list = (Command::new("job").max_term_width(HELP_WIDTH))
            .disable_help_subcommand(true)
            .subcommands(members.into_iter().map(line))
            .help_template("{subcommands}")
            .render_help();
        template += &format!("{header}{title}:{header:#}\n{}\n", list.ansi());
    }
    template += &format!("{header}Options:{header:#}\n{{options}}{{after-help}}");
    command.help_template(template)
}

#[derive(clap::Args)]
pub struct ManArgs {
    /// Write a page for each command into this folder, such as ~/.local/share/man/man1
    #[arg(long, value_name = "FOLDER")]
    to: Option<PathBuf>,
}

pub fn completions(mut command: Command, shell: clap_complete::Shell) -> Result<Verdict> {
    let mut out = Output::open(None)?;
    clap_complete::generate(shell, &mut command, "cuxray", &mut out);
    out.commit().map(|()| Verdict::Fine)
}

pub fn man(command: Command, args: ManArgs) -> Result<Verdict> {
    let command = command.disable_help_subcommand(true);
    if let Some(folder) = args.to {
        std::fs::create_dir_all(&folder)
            .and_then(|()| clap_mangen::generate_to(command, &folder))
            .with_context(|| format!("{}: cannot write", folder.display()))?;
    } else {
        let mut out = Output::open(None)?;
        clap_mangen::Man::new(command).render(&mut out)?;
        out.commit()?;
    }
    Ok(Verdict::Fine)
}
