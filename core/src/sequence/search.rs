//! Follows a program through a listing, backtracking.
//!
//! Where a way has failed is remembered, also from one start to the next: a match only takes
//! instructions away, so what failed once fails again. That keeps most searches linear.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::TooManySteps;
use super::bindings::{Bindings, Listing};
use super::matcher::Matcher;
use super::program::{Program, Step};
use super::syntax::Alternatives;

/// Forgetting costs only time, which has a limit of its own.
const MOST_REMEMBERED: usize = 50_000;

/// One way through the pattern.
#[derive(Clone, Copy, Default)]
struct Thread {
    step: usize,
    at: usize,
    /// How much of the trail is its own.
    matched: usize,
    counters: u64,
    bindings: Bindings,
}

/// What the rest of a match depends on: the step, the counters and the slots that are still wanted.
type State = (usize, u64, Bindings);

enum Task {
    Follow(Thread),
    /// The gap has been tried with each end from `from` to where the thread is.
    Widen {
        thread: Thread,
        from: usize,
        last: usize,
    },
    /// Both sides of this fork have been tried.
    GiveUp(Thread),
}

pub struct Search<'a> {
    program: &'a Program,
    listing: &'a Listing<'a>,
    steps_left: usize,
    /// By place: whether an earlier match has it.
    is_taken: Vec<bool>,
    /// The places of the instructions that have matched.
    trail: Vec<usize>,
    tasks: Vec<Task>,
    /// With the place, and the end of the region: one region ends where the next starts.
    failed_forks: HashSet<(State, usize, usize)>,
    /// Places that a gap may pass over, and at none of which it can end.
    failed_gaps: HashMap<State, Range<usize>>,
}

impl<'a> Search<'a> {
    pub fn new(program: &'a Program, listing: &'a Listing<'a>, steps_left: usize) -> Self {
        Self {
            program,
            listing,
            steps_left,
            is_taken: vec![false; listing.count()],
            trail: Vec::new(),
            tasks: Vec::new(),
            failed_forks: Default::default(),
            failed_gaps: Default::default(),
        }
    }

    /// The match that starts here and stops before `end`. Later ones cannot have its instructions.
    pub fn at(
        &mut self,
        at: usize,
        end: usize,
    ) -> Result<Option<(&[usize], Bindings)>, TooManySteps> {
        self.tasks.push(Task::Follow(Thread {
            at,
            ..Thread::default()
        }));
        while let Some(task) = self.tasks.pop() {
            self.steps_left = self.steps_left.checked_sub(1).ok_or(TooManySteps)?;
            match task {
                Task::Follow(thread) if matches!(self.program.steps[thread.step], Step::Accept) => {
                    self.accept(&thread);
                    return Ok(Some((&self.trail, thread.bindings)));
                }
                Task::Follow(thread) => self.follow(thread, end),
                Task::Widen {
                    mut thread,
                    from,
                    last,
                } => match thread.at < last && self.may_pass(&thread) {
                    true => {
                        thread.at += 1;
                        self.end_gap(thread, from, last);
                    }
                    false => self.remember_gap(&thread, from),
                },
                Task::GiveUp(thread) => {
                    self.make_room();
                    self.failed_forks
                        .insert((self.state(&thread), thread.at, end));
                }
            }
        }
        Ok(None)
    }

    fn follow(&mut self, thread: Thread, end: usize) {
        let Thread {
            at,
            counters,
            bindings,
            ..
        } = thread;
        let go_to = |step, counters| {
            Task::Follow(Thread {
                step,
                counters,
                ..thread
            })
        };
        let next = thread.step + 1;
        let past = |bindings| {
            Task::Follow(Thread {
                step: next,
                at: at + 1,
                matched: thread.matched + 1,
                counters,
                bindings,
            })
        };
        let program = self.program;
        match &program.steps[thread.step] {
            Step::Instruction(_) | Step::Not(_) if at == end || self.is_taken[at] => {}
            Step::Instruction(pattern) => {
                let earlier = self.tasks.len();
                self.matcher(at)
                    .instruction(pattern, bindings, &mut |it| self.tasks.push(past(it)));
                self.tasks[earlier..].reverse();
                self.extend_trail(&thread);
            }
            Step::Not(any) => {
                if self.listing.opcode(at).is_some() && !self.is_any(any, &thread) {
                    self.tasks.push(past(bindings));
                    self.extend_trail(&thread);
                }
            }
            Step::Gap(count, _) => {
                let expiry = bindings.expiry(program.needed[thread.step]);
                let last = count
                    .most
                    .map_or(end, |most| end.min(at.saturating_add(most)))
                    .min(expiry);
                let mut thread = thread;
                while thread.at - at < count.least && thread.at < last && self.may_pass(&thread) {
                    (thread.at, self.steps_left) =
                        (thread.at + 1, self.steps_left.saturating_sub(1));
                }
                if thread.at - at == count.least && thread.at <= last {
                    self.end_gap(thread, thread.at, last);
                }
            }
            &Step::OrElse(other) => {
                if !self.failed_forks.contains(&(self.state(&thread), at, end)) {
                    (self.tasks).extend([
                        Task::GiveUp(thread),
                        go_to(other, counters),
                        go_to(next, counters),
                    ]);
                }
            }
            &Step::Jump(to) => self.tasks.push(go_to(to, counters)),
            &Step::Tally { one, bits, full } => {
                (self.tasks).extend((counters & bits != full).then(|| go_to(next, counters + one)));
            }
            &Step::LeaveIfFull { bits, full, exit } => {
                self.tasks.push(match counters & bits == full {
                    true => go_to(exit, counters & !bits),
                    false => go_to(next, counters),
                })
            }
            Step::Accept => {}
        }
    }

    /// Tries to end a gap where the thread is, or past the places where that has failed before.
    fn end_gap(&mut self, mut thread: Thread, mut from: usize, last: usize) {
        if let Some(failed) = self.failed_gaps.get(&self.state(&thread))
            && failed.contains(&thread.at)
        {
            (from, thread.at) = (from.min(failed.start), failed.end);
        }
        if thread.at <= last {
            let step = thread.step + 1;
            (self.tasks).extend([
                Task::Widen { thread, from, last },
                Task::Follow(Thread { step, ..thread }),
            ]);
        }
    }

    fn remember_gap(&mut self, thread: &Thread, from: usize) {
        if from < thread.at {
            self.make_room();
            self.failed_gaps.insert(self.state(thread), from..thread.at);
        }
    }

    fn make_room(&mut self) {
        if self.failed_forks.len() + self.failed_gaps.len() >= MOST_REMEMBERED {
            self.failed_forks.clear();
            self.failed_gaps.clear();
        }
    }

    fn accept(&mut self, thread: &Thread) {
        self.trail.truncate(thread.matched);
        self.trail.iter().for_each(|&at| self.is_taken[at] = true);
        while let Some(task) = self.tasks.pop() {
            if let Task::Widen { thread, from, .. } = task {
                self.remember_gap(&thread, from);
            }
        }
    }

    fn extend_trail(&mut self, thread: &Thread) {
        self.trail.truncate(thread.matched);
        self.trail.push(thread.at);
    }

    /// Whether the gap that the thread is in may hold the instruction that it is at.
    fn may_pass(&self, thread: &Thread) -> bool {
        !matches!(&self.program.steps[thread.step], Step::Gap(_, without) if self.is_any(without, thread))
    }

    fn is_any(&self, patterns: &Alternatives, thread: &Thread) -> bool {
        let (matcher, mut is_any) = (self.matcher(thread.at), false);
        (patterns.iter())
            .for_each(|it| matcher.instruction(it, thread.bindings, &mut |_| is_any = true));
        is_any
    }

    fn matcher(&self, at: usize) -> Matcher<'a> {
        let (listing, slots) = (self.listing, &self.program.slots[..]);
        Matcher { listing, slots, at }
    }

    fn state(&self, thread: &Thread) -> State {
        let wanted = self.program.wanted[thread.step];
        (thread.step, thread.counters, thread.bindings.only(wanted))
    }
}
