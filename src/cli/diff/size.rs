//! `cuxray diff --size`.

use anyhow::Result;

use super::{Args, has_kernels};
use crate::cli::args::Format;
use crate::cli::phrases::nothing_matches;
use crate::cli::run::Run;
use crate::cli::verdict::Doubts;
use crate::queries::Call;
use crate::render::text;

pub fn write(run: &mut Run, args: &Args, doubts: &mut Doubts) -> Result<()> {
    run.materialize("diff_sizes", &Call::stock("diff/size")?)?;
    if !has_kernels(run)? {
        doubts.empty(nothing_matches(run));
    }
    if !matches!(run.format, Format::Table | Format::Markdown) {
        return run.stream(&Call::stock("diff/size_rows")?).map(drop);
    }
    let part = |part| {
        Call::stock("diff/size_part").map(|call| call.with("part", part).with("top", args.top()))
    };
    let title = match run.objects(&part("total")?)?.first() {
        Some(total) => format!(
            "{} → {} ({})",
            text(total, "old"),
            text(total, "new"),
            text(total, "change")
        ),
        None => "No change in size".into(),
    };
    run.heading(&title)?;
    run.section("Why", &Call::stock("diff/size_causes")?)?;
    for (title, name) in [
        ("By architecture", "arch"),
        ("By library", "library"),
        ("By template", "template"),
    ] {
        run.section(title, &part(name)?)?;
    }
    Ok(())
}
