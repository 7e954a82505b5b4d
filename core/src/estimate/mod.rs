//! The counts and the time of a launch, from its binary alone.
//!
//! `execute` runs a block's branches and addresses, and `census` does so for enough blocks to count a whole
//! grid. `l2` finds what goes to DRAM. `sm` replays some blocks on a model of one SM, `waves` carries that
//! over to the grid, and `machine` has the measured figures. `fix` takes a flaw away first.

mod arguments;
mod census;
mod execute;
mod fix;
mod l2;
mod machine;
mod sm;
#[cfg(test)]
mod tests;
mod time;
mod unknown;
mod waves;

pub use arguments::Argument;
pub use census::Traffic;
pub use fix::{Fix, Flaw, Mend, Mends, Rows, in_single_precision};
pub use machine::Machine;
pub use sm::Resource;
pub use time::Time;
pub use unknown::{Cause, Unknown};

use std::sync::Arc;

use crate::analysis::Analysis;
use crate::analysis::ir::step::Direction;
use crate::arch::{Dim3, Occupancy};
use crate::cubin::{Cubin, Function};
use census::Census;
use execute::{Action, Executor, Guess, Program};
use sm::Bursts;

/// A time is given only if the harshest data would take no more than this many times as long as the kindest.
const WIDEST_RANGE: f64 = 1.25;

#[derive(Clone, Copy, Debug)]
pub struct Launch<'a> {
    /// In blocks.
    pub grid: Dim3,
    pub block: Dim3,
    pub cluster: Dim3,
    pub smem_dynamic: u32,
    /// Bytes for each thread.
    pub stack: u32,
    pub has_carveout: bool,
    pub arguments: &'a [Argument],
    pub mends: &'a Mends,
}

/// What one instruction does in a whole launch.
#[derive(Clone, Copy, Debug, Default)]
pub struct Count {
    /// By warps.
    pub executed: f64,
    pub direction: Option<Direction>,
    pub sectors: Traffic,
    pub wavefronts: Traffic,
    /// How its first request that left gaps was spread.
    pub rows: Option<Rows>,
}

#[derive(Clone, Debug, Default)]
pub struct Estimate {
    /// By instruction.
    pub counts: Option<Arc<[Count]>>,
    pub time: Option<Time>,
    /// The least and most microseconds, where data decides a branch or an address.
    pub range: Option<[f64; 2]>,
    /// Why there is no time.
    pub unknown: Option<Unknown>,
}

impl From<Unknown> for Estimate {
    fn from(unknown: Unknown) -> Self {
        Self {
            unknown: Some(unknown),
            ..Self::default()
        }
    }
}

/// Without a GPU to run on, it only counts.
pub fn estimate(
    (cubin, function): (&Cubin, &Function),
    analysis: &Analysis,
    launch: &Launch,
    gpu: Result<(Machine, Occupancy), Unknown>,
) -> Result<Estimate, Unknown> {
    let program = Program::new((cubin, function), analysis, launch)?;
    let gpu = gpu.and_then(|(machine, fit)| {
        Ok((
            Bursts::new(&analysis.code, &program, &machine)?,
            machine,
            fit,
        ))
    });
    let under = |guess| {
        let mut executor = Executor::new(&program, guess);
        let census = Census::take(&mut executor, launch.grid)?;
        let time = gpu.as_ref().ok().map(|(bursts, machine, fit)| {
            Time::of(&mut executor, &census, bursts, launch, machine, fit)
        });
        Ok((
            counts(&executor, &census),
            time.transpose()?,
            executor.first_guess().cloned(),
        ))
    };
    let (counts, time, guessed) = under(Guess::Kind)?;
    let unknown = gpu.as_ref().err().cloned();
    let Some(guessed) = guessed else {
        return Ok(Estimate {
            counts: Some(counts),
            time,
            range: None,
            unknown,
        });
    };
    let Some(kind) = time else {
        return Err(unknown.unwrap_or(guessed));
    };
    let (counts, harsh, _) = under(Guess::Harsh)?;
    let mut times = [harsh.unwrap_or_else(|| kind.clone()), kind];
    times.sort_by(|a, b| a.microseconds.total_cmp(&b.microseconds));
    let range = times.each_ref().map(|it| it.microseconds);
    Ok(match (range[1] <= WIDEST_RANGE * range[0], times) {
        (true, [_, longer]) => Estimate {
            counts: Some(counts),
            time: Some(longer),
            range: Some(range),
            unknown: None,
        },
        (false, _) => Estimate {
            range: Some(range),
            ..guessed.into()
        },
    })
}

fn counts(executor: &Executor, census: &Census) -> Arc<[Count]> {
    let program = executor.program;
    let count = |(index, &[sectors, wavefronts]): (usize, &[Traffic; 2])| Count {
        executed: census.total.visits[program.segment_of[index]],
        direction: match program.ops[index].action {
            Action::Access(access) => Some(access.direction),
            _ => None,
        },
        sectors,
        wavefronts,
        rows: executor.rows(index),
    };
    (0..).zip(&census.total.traffic).map(count).collect()
}

/// Blocks start in this order.
fn block_at(grid: Dim3, mut number: u64) -> [u32; 3] {
    grid.0.map(|size| {
        let own = number % u64::from(size);
        number /= u64::from(size);
        own as u32
    })
}

/// An order of the numbers below `size`. Steps of the golden ratio spread evenly, and come to each once.
fn spread(size: u64) -> impl Fn(u64) -> u64 {
    let gcd = |(mut a, mut b): (u64, u64)| {
        while b != 0 {
            (a, b) = (b, a % b);
        }
        a
    };
    let step = ((size as f64 * 0.618_034) as u64..).find(|&it| gcd((it, size)) == 1);
    let (size, step) = (u128::from(size), u128::from(step.unwrap_or(1)));
    move |nth| ((size / 2 + u128::from(nth) * step) % size) as u64
}

/// A number that looks random, and is the same on every run.
fn scatter(seed: u64) -> u64 {
    let mixed = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9)
}
