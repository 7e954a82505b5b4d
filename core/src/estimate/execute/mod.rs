//! Runs the part of a kernel that decides its branches and addresses, a warp at a time, with true numbers.
//!
//! Loaded data is a stand-in that carries a [`value::Doubt`]. Where one decides a branch or an address,
//! the executor makes a [`Guess`]; where it decides a trip count, there is no answer.

mod access;
mod across;
mod address;
mod constants;
mod detours;
mod float;
mod integer;
mod needs;
mod op;
mod paths;
mod pattern;
mod program;
mod request;
mod segments;
mod skip;
mod special;
mod stack;
mod steady;
mod stretches;
mod strides;
mod trace;
mod uses;
mod value;
mod warp;

use foldhash::HashMap;

pub use access::{Access, Memory};
pub use op::Action;
pub use pattern::{LINE_BYTES, Pattern, Piece, sectors_of};
pub use program::Program;
pub use trace::{Cursor, Cut, Request, Trace};
pub use value::WARP;

use super::{Rows, Unknown};

use pattern::Patterns;
use special::Threads;
use value::{Mask, Value, lanes_of};
use warp::Warp;

/// Instructions that may be run for one block, which takes about half a second.
const MOST_WORK: u64 = 8_000_000;
/// What starting a warp across blocks costs, in instructions.
const START: u64 = 32;

/// What to assume of data that decides a branch or an address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Guess {
    /// It is the same everywhere, and every branch takes the shorter way.
    #[default]
    Kind,
    /// It is scattered, and every warp runs both sides of a branch.
    Harsh,
}

pub struct Executor<'a> {
    pub program: &'a Program,
    scratch: Scratch,
}

/// What the warps of a launch have in common.
#[derive(Default)]
struct Scratch {
    guess: Guess,
    first_guess: Option<Unknown>,
    patterns: Patterns,
    /// By instruction.
    rows: Vec<Option<Rows>>,
    /// About how many instructions have been run.
    work: u64,
    /// That after which the present block is given up.
    most_work: u64,
    registers: Vec<Value>,
    stack: stack::Stack,
    log: Vec<steady::Record>,
}

/// By instruction, the first global address that each lane gave it.
#[derive(Default)]
pub struct Firsts {
    addresses: HashMap<usize, (Mask, [u64; WARP])>,
    /// The lanes of each visit in the trace.
    visitors: Vec<Mask>,
}

impl Firsts {
    fn note(&mut self, index: usize, lanes: Mask, address: impl Fn(usize) -> u64) {
        let (seen, firsts) = self.addresses.entry(index).or_default();
        lanes_of(lanes & !*seen).for_each(|lane| firsts[lane] = address(lane));
        *seen |= lanes;
    }

    pub fn get(&self, index: usize) -> [Option<u64>; WARP] {
        let (seen, firsts) = self.addresses.get(&index).copied().unwrap_or_default();
        std::array::from_fn(|lane| (seen >> lane & 1 == 1).then_some(firsts[lane]))
    }
}

impl<'a> Executor<'a> {
    pub fn new(program: &'a Program, guess: Guess) -> Self {
        let scratch = Scratch {
            guess,
            rows: vec![None; program.ops.len()],
            ..Scratch::default()
        };
        Self { program, scratch }
    }

    /// The trace of each of its warps.
    pub fn block(&mut self, block: [u32; 3]) -> Result<Vec<Trace>, Unknown> {
        let Program {
            block: shape,
            cluster,
            ..
        } = *self.program;
        self.scratch.most_work = self.scratch.work + MOST_WORK;
        let run = |warp| Warp::new(self, Threads::of_warp(shape, cluster, block, warp), None).run();
        (0..shape.count().div_ceil(WARP as u32)).map(run).collect()
    }

    /// Runs one thread of up to 32 blocks at once, each in a lane. Without the rest of its warp it can go
    /// astray, and then what it has found so far must do.
    pub fn across(&mut self, blocks: &[[u32; 3]], thread: u32) -> Firsts {
        self.run_across(blocks, thread).0
    }

    /// About how many instructions that thread runs in each block.
    pub fn lengths(&mut self, blocks: &[[u32; 3]], thread: u32) -> Option<[f64; WARP]> {
        let ((mut firsts, trace), mut lengths) = (self.run_across(blocks, thread), [0.0; WARP]);
        trace?.weigh_visits(Cut::NONE, |segment, times| {
            let instructions = times * self.program.segments[segment].instructions.len() as f64;
            lanes_of(firsts.visitors.pop().unwrap_or(0))
                .for_each(|lane| lengths[lane] += instructions);
        });
        Some(lengths)
    }

    fn run_across(&mut self, blocks: &[[u32; 3]], thread: u32) -> (Firsts, Option<Trace>) {
        let (mut firsts, program) = (Firsts::default(), self.program);
        self.scratch.work += START;
        self.scratch.most_work = self.scratch.work + MOST_WORK / 8;
        let threads = Threads::across(program.block, program.cluster, blocks, thread);
        let trace = Warp::new(self, threads, Some(&mut firsts)).run().ok();
        (firsts, trace)
    }

    pub fn patterns(&self) -> &[Pattern] {
        &self.scratch.patterns.all
    }

    pub fn rows(&self, index: usize) -> Option<Rows> {
        self.scratch.rows[index]
    }

    /// The instructions of a replay.
    pub fn instructions(&self, trace: &Trace, cut: Cut) -> f64 {
        trace.sum_of_visits(cut, |segment| {
            self.program.segments[segment].instructions.len()
        })
    }

    /// Its requests, each counted once for each of its lines.
    pub fn lines(&self, trace: &Trace, cut: Cut) -> f64 {
        let mut sum = 0.0;
        trace.weigh_requests(cut, |request, times| {
            sum += times * self.patterns()[request.pattern as usize].pieces.len() as f64
        });
        sum
    }

    pub fn work(&self) -> u64 {
        self.scratch.work
    }

    /// The first thing that depended on data, if any did.
    pub fn first_guess(&self) -> Option<&Unknown> {
        self.scratch.first_guess.as_ref()
    }
}
