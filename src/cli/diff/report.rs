//! A diff for people: as a table or in Markdown.

use std::io::Write;

use anyhow::Result;

use super::{Args, Summary, sass};
use crate::cli::args::Format;
use crate::cli::run::Run;
use crate::queries::Call;
use crate::render::{markdown_safe, terminal_safe, text};
use crate::units::counted;

pub fn write(run: &mut Run, args: &Args, summary: &Summary) -> Result<()> {
    run.heading(&sentence(summary))?;
    for side in run.objects(&Call::stock("diff/sides")?)? {
        let (name, toolkit) = (text(&side, "side"), text(&side, "toolkit"));
        let path = if name == "old" {
            &args.sides.old
        } else {
            &args.sides.new
        };
        let kernels = counted(side["kernels"].as_u64().unwrap_or(0) as usize, "kernel");
        let toolkit = if toolkit.is_empty() {
            "an unknown toolkit".into()
        } else {
            format!("CUDA {toolkit}")
        };
        line(
            run,
            &format!("{name}: {}, {kernels} from {toolkit}", path.display()),
        )?;
    }
    let top = |name| Call::stock(name).map(|call| call.with("top", args.top()));
    run.section("Architectures", &Call::stock("diff/archs")?)?;
    run.section("Kernels added or removed", &top("diff/unmatched")?)?;
    let title = match summary.changed as i64 > args.top() {
        true => format!(
            "Changes: the first {} of {} kernels (--top 0 lists all)",
            args.top, summary.changed
        ),
        false => "Changes".into(),
    };
    run.section(&title, &top("diff/headlines")?)?;
    let cliffs = top("diff/cliffs")?.with_optional("carveout", args.sides.common.scope.carveout);
    run.section("Occupancy cliffs crossed", &cliffs)?;
    if !args.fast {
        run.materialize("diff_spill_sites", &Call::stock("diff/spill_sites")?)?;
        run.section("Spill sites", &top("diff/spill_lines")?)?;
    }
    if args.sass {
        sass::write(run, args.top())?;
    }
    Ok(())
}

fn sentence(summary: &Summary) -> String {
    let matched = counted(summary.matched, "kernel");
    if summary.changed + summary.added + summary.removed == 0 {
        return format!("No change in {matched}");
    }
    let list = |counts: &[(usize, &str)]| {
        let present = counts.iter().filter(|(count, _)| *count > 0);
        Vec::from_iter(present.map(|(count, what)| format!("{count} {what}"))).join(", ")
    };
    let mut sentence = format!(
        "{matched} matched: {} identical, {} changed",
        summary.identical, summary.changed
    );
    let kinds = list(&[
        (summary.regressed, "worse"),
        (summary.reallocated, "in register names only"),
        (summary.renamed, "renamed"),
    ]);
    if !kinds.is_empty() {
        sentence += &format!(" ({kinds})");
    }
    match list(&[(summary.added, "added"), (summary.removed, "removed")]) {
        none if none.is_empty() => sentence,
        unmatched => format!("{sentence}; {unmatched}"),
    }
}

/// A line of text under a heading.
pub fn line(run: &mut Run, text: &str) -> Result<()> {
    match run.format {
        Format::Markdown => writeln!(run, "- {}", markdown_safe(text))?,
        _ => writeln!(run, "{}", terminal_safe(text))?,
    }
    Ok(())
}
