//! The address of each access, as a walk finds it.

use super::lanes::Lanes;
use super::state::Machine;
use super::value::Value;
use super::walk::Observer;
use crate::analysis::ir::program::Program;
use crate::analysis::ir::step::{Operation, Step};

/// An address, and the threads that may use it.
#[derive(Clone, Copy, Debug)]
pub struct Observation {
    pub address: Value,
    /// A constant to add. Kept apart, since many accesses differ in nothing else.
    pub offset: u32,
    pub active: Lanes,
}

pub struct Addresses<'a> {
    /// One for each of the program's sites that is reached.
    pub observations: Vec<Option<Observation>>,
    sites_before: &'a [u32],
    next_site: usize,
}

impl<'a> Addresses<'a> {
    pub fn new(program: &'a Program) -> Self {
        Self {
            observations: vec![None; program.sites.len()],
            sites_before: &program.sites_before,
            next_site: 0,
        }
    }

    fn observe(&mut self, machine: &mut Machine, step: &Step) {
        for (number, site) in step.sites().enumerate() {
            let mut active = machine.algebra.passing(machine.active, machine.guard);
            // A copy fills with zeros, and reads nothing, where its condition fails.
            if number == 1 {
                let reads = machine.condition(step.conditions[0]);
                active = machine.algebra.passing(active, reads);
            }
            self.observations[self.next_site] = Some(Observation {
                address: machine.address(site),
                offset: site.offset.of(machine.encoding) as u32,
                active,
            });
            self.next_site += 1;
        }
    }
}

impl Observer for Addresses<'_> {
    fn enter(&mut self, block: usize) {
        self.next_site = self.sites_before[block] as usize;
    }

    #[inline(always)]
    fn run(&mut self, machine: &mut Machine, _: usize, step: &Step) {
        if let Operation::Memory { .. } = step.operation {
            self.observe(machine, step);
        }
    }
}
