//! A diff as an HTML page.

use anyhow::Result;

use super::{Args, sass};
use crate::cli::page::Builder;
use crate::cli::run::Run;
use crate::queries::Call;

pub fn write(run: &mut Run, args: &Args) -> Result<()> {
    let title = format!(
        "{} → {}",
        args.sides.old.display(),
        args.sides.new.display()
    );
    let hunks = sass::hunks(run, args.top())?;
    let mut page = Builder::new(run, "diff", &title);
    page.note_table("diff_kernels", &Call::stock("diff/kernels")?)?;
    page.note_table("diff_pairs", &Call::stock("diff/pairs")?)?;
    page.note_table(
        "diff_changes",
        &Call::stock("diff/changes")?.with("fast", args.fast),
    )?;
    page.add("diff_summary", &Call::stock("diff/summary")?)?;
    page.add("diff_changes", &Call::stock("page/changes")?)?;
    let instructions = Call::stock("diff/instructions")?.with("top", args.top());
    page.add_rows("diff_steps", &instructions, &[hunks])?;
    page.write()
}
