//! Why a gate or diff could not tell, and the flags that let it go on regardless.

use anyhow::Result;

use super::phrases::and_more;
use super::run::Run;
use super::{Outcome, tell};
use crate::error::{FaultKind, one_line};

#[derive(clap::Args, Clone, Copy, Debug, Default)]
#[command(next_help_heading = "What would otherwise exit with 2")]
pub struct Allowances {
    /// Go on if no kernel matches
    #[arg(long)]
    allow_empty: bool,
    /// Go on if a file in a folder or archive, or an image in a file, cannot be read
    #[arg(long)]
    allow_unreadable: bool,
    /// Go on if a value that is needed is unknown
    #[arg(long)]
    allow_unknown: bool,
}

#[derive(Default)]
pub struct Doubts {
    allowances: Allowances,
    /// Each names the flag that would allow it.
    pub errors: Vec<String>,
    warnings: Vec<String>,
}

impl Doubts {
    pub fn new(allowances: Allowances) -> Self {
        Self {
            allowances,
            ..Self::default()
        }
    }

    pub fn empty(&mut self, why: String) {
        self.add(why, "--allow-empty", self.allowances.allow_empty);
    }

    pub fn unknown(&mut self, why: String) {
        self.add(why, "--allow-unknown", self.allowances.allow_unknown);
    }

    /// Something that is worth saying, but that no verdict rests on.
    pub fn warn(&mut self, why: String) {
        self.warnings.push(one_line(&why));
    }

    /// Takes in the problems that the queries have met, so it comes after the last of them.
    pub fn unreadable(&mut self, run: &Run) {
        let mut problems = run.session.problems();
        // PTX with no machine code was read; whether that matters is for `uncompiled` to say.
        problems.retain(|problem| problem.fault.kind != FaultKind::NoPtxas);
        if let Some(first) = problems
            .first()
            .filter(|_| !self.allowances.allow_unreadable)
        {
            let why = format!(
                "could not read all of {}{}",
                first.path,
                and_more(problems.len())
            );
            self.add(why, "--allow-unreadable", false);
        }
    }

    /// Ends the run. What it `found` counts only if there is no doubt.
    pub fn finish(self, run: Run, found: bool) -> Result<Outcome> {
        run.finish_where(|_| false)?;
        self.warnings.iter().for_each(|why| tell("warning", why));
        self.errors.iter().for_each(|why| tell("error", why));
        Ok(match (self.errors.is_empty(), found) {
            (false, _) => Outcome::CouldNotTell,
            (true, true) => Outcome::Found,
            (true, false) => Outcome::Fine,
        })
    }

    fn add(&mut self, why: String, flag: &str, is_allowed: bool) {
        let why = one_line(&why);
        match is_allowed {
            true => self.warnings.push(why),
            false => self.errors.push(format!("{why}; {flag} allows this")),
        }
    }
}
