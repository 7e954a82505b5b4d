//! The `sequences` table, whose rows depend on the pattern that it is called with.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion::error::Result;

use super::filter::Filter;
use super::launched::Launched;
use super::{Of, Rows, Table};
use crate::analysis::Obstacle;
use crate::error::Error;
use crate::sass::{Word, pc_of};
use crate::sequence::{Match, Pattern, STEPS_PER_INSTRUCTION, Within};

pub(super) static TABLE: Table = Table::Functions {
    of: Of::Sass,
    bytes_per_row: 2 * Word::SIZE,
    rows: &ROWS,
};

static ROWS: Rows<Launched, Match> = Rows {
    rows: |_| unreachable!("a scan of `sequences` has a pattern"),
    columns: columns! { |f, row|
        pc: pc_of(row.instructions[0]),
        last_pc: row.instructions.last().copied().map(pc_of),
        pcs: Vec::from_iter(row.instructions.iter().map(|&it| i64::from(pc_of(it)))),
        instrs: row.instructions.len(),
        text: text(f, row),
        variables: &row.registers,
        loop_id: loops_around(f, row).and_then(|it| it.first().copied()).map(super::cfg_loops::id),
        loop_depth: loops_around(f, row).map(|it| it.len()),
        ..at(pc_of(row.instructions[0])): source_file, line
    },
};

/// The arguments of one call of `sequences`.
pub struct Search {
    text: String,
    within: Within,
    pattern: Pattern,
}

impl PartialEq for Search {
    fn eq(&self, other: &Self) -> bool {
        (&self.text, self.within) == (&other.text, other.within)
    }
}

impl Search {
    pub fn of(arguments: &[Option<String>]) -> Result<Arc<Self>, Error> {
        let refusal = |why: String| Error::Query(format!("sequences: {why}"));
        let [Some(text), within] = arguments else {
            let example = "from sequences('LDG.128 %v; ...; STG.128 *, %v')";
            return Err(refusal(format!("it needs a pattern, as in `{example}`")));
        };
        let within = within.as_deref().unwrap_or(Within::Function.name());
        let known = (Within::ALL.into_iter()).find(|it| it.name().eq_ignore_ascii_case(within));
        let within = known.ok_or_else(|| {
            refusal(format!(
                "`within` is 'function', 'loop' or 'block', and not '{within}'"
            ))
        })?;
        let pattern = Pattern::parse(text, within)
            .map_err(|why| refusal(format!("in the pattern, {why}")))?;
        let text = text.clone();
        Ok(Arc::new(Self {
            text,
            within,
            pattern,
        }))
    }

    pub(super) fn batch(
        &self,
        functions: &[Launched],
        filters: &[Filter],
        schema: &SchemaRef,
    ) -> Result<RecordBatch> {
        let matches = functions.iter().map(|it| self.matches(it));
        ROWS.batch_of(
            functions,
            matches.collect::<Result<_, _>>()?,
            filters,
            schema,
        )
    }

    fn matches(&self, function: &Launched) -> Result<Vec<Match>, Error> {
        let Some(analysis) = function.analysis() else {
            return Ok(Vec::new());
        };
        let matches = self.pattern.find(&analysis).map_err(|_| Error::Input {
            path: function.image.file.path.clone(),
            message: format!(
                "in {}, the pattern takes more than {STEPS_PER_INSTRUCTION} steps for each instruction; \
                 bound its gaps, as in `...{{0,16}}`, or give `within => 'block'`",
                function.name().template()
            ),
        })?;
        function.known(matches.obstacle.map_or(Ok(()), Err));
        Ok(matches.all)
    }
}

fn text(function: &Launched, row: &Match) -> Option<String> {
    let (code, mut parts) = (function.analysis()?.code, Vec::new());
    for run in row.instructions.chunk_by(|a, b| a + 1 == *b) {
        parts.extend((!parts.is_empty()).then(|| "...".to_owned()));
        for &at in run {
            let instruction = code.instruction(at).ok_or(Obstacle::UnknownEncoding(at));
            parts.push(function.known(instruction)?.to_string());
        }
    }
    Some(parts.join("; "))
}

/// The loops that hold all of it, from the innermost.
fn loops_around(function: &Launched, row: &Match) -> Option<Vec<usize>> {
    let analysis = function.analysis()?;
    let (cfg, loops) = function.known(analysis.loops())?;
    let blocks = || row.instructions.iter().filter_map(|&at| cfg.block_of(at));
    let first = loops.innermost(blocks().next()?);
    let around = std::iter::successors(first, |&id| loops.all()[id].parent);
    Some((around.filter(|&id| blocks().all(|block| loops.contains(id, block)))).collect())
}
