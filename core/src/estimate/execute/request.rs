//! A warp makes an access: which lanes take part, the request that goes into its trace, and what it loads.

use super::Guess;
use super::access::{Access, Memory};
use super::address::{Addresses, LOCAL_WINDOW, SHARED_WINDOW, Sum};
use super::needs::Need;
use super::op::{Flag, Op};
use super::pattern::{LINE_BYTES, Shape};
use super::trace::Request;
use super::value::{
    Doubt, FRACTION, Lanes, Mask, ORDINARY, Origin, Predicate, Value, WARP, by_value, each,
    lanes_of,
};
use super::warp::Warp;
use crate::analysis::ir::step::{Direction, Slot};
use crate::estimate::{Mend, Rows, Unknown};

impl Warp<'_> {
    pub fn access(&mut self, op: &Op, access: &Access, guard: Predicate) -> Result<(), Unknown> {
        let (program, index) = (self.program, self.index as usize);
        let (lanes, addresses) = (
            self.taking_part(op, guard)?,
            self.addresses(&access.address),
        );
        let destination = access.destination.as_ref().map(|it| self.addresses(it));
        let doubt = addresses.doubt | destination.as_ref().map_or(Doubt::default(), |it| it.doubt);
        self.shared.guess(
            program,
            index,
            "the address at {pc}",
            doubt.within(lanes).blind().origin,
        )?;
        if access.is_compare_and_swap {
            self.is_locking = self.doubt(&op.inputs[1], 0).lanes == 0;
        }
        let first = lanes.trailing_zeros() as usize % WARP;
        let memory = match access.memory {
            Memory::Generic => self.memory_at(&access.address, first),
            memory => memory,
        };
        if self.firsts.is_some() {
            self.note_firsts(
                &access.address,
                if memory == Memory::Global { lanes } else { 0 },
            );
        } else if program.mends[index] != Some(Mend::Removed) {
            let shape = Shape {
                memory,
                direction: access.direction,
                service: access.service,
                width: access.width,
                skips_l1: access.skips_l1,
                is_conflict_free: program.mends[index] == Some(Mend::ConflictFree),
                lanes,
            };
            self.request(
                shape,
                &access.address,
                &addresses.low,
                destination.as_ref().map(|it| &it.low),
            );
        }
        match (program.needs[index], access.direction, memory) {
            (Need::NONE, ..) => {}
            (_, Direction::Store, Memory::Local) => self.store_local(op, access.width, &addresses),
            (_, Direction::Store, _) => {}
            _ => self.load(op, access, memory, &addresses),
        }
        Ok(())
    }

    fn request(&mut self, shape: Shape, sum: &Sum, low: &Lanes, destinations: Option<&Lanes>) {
        let (index, first) = (
            self.index as usize,
            shape.lanes.trailing_zeros() as usize % WARP,
        );
        let moved;
        let low = match (self.program.mends[index], shape.memory) {
            (Some(Mend::Transposed(_)), Memory::Global) => {
                moved = each(|lane| self.global_address(sum, lane) as u32);
                &moved
            }
            _ => low,
        };
        let pattern = self.shared.patterns.find(index, shape, low, destinations);
        let sectors = self.shared.patterns.all[pattern as usize].sectors;
        if sectors.actual > sectors.ideal + 1 && self.shared.rows[index].is_none() {
            let addresses = lanes_of(shape.lanes).map(|lane| self.address(sum, lane));
            self.shared.rows[index] = Rows::of(addresses, shape.width);
        }
        let address = match shape.memory {
            Memory::Global if shape.lanes != 0 => self.global_address(sum, first),
            // Each word of the stack is a line, in which every lane has its own place.
            Memory::Local if shape.lanes != 0 => u64::from(low[first] / 4) * LINE_BYTES,
            _ => 0,
        };
        self.shared.work += 1 + self.shared.patterns.take_work();
        self.trace.requests.push(Request {
            address,
            pattern,
            index: self.index,
        });
    }

    fn global_address(&self, sum: &Sum, lane: usize) -> u64 {
        match self.program.mends[self.index as usize] {
            Some(Mend::Transposed(rows)) => rows.transposed(self.address(sum, lane)),
            _ => self.address(sum, lane),
        }
    }

    fn taking_part(&mut self, op: &Op, guard: Predicate) -> Result<Mask, Unknown> {
        if op.guard == Flag::TRUE && op.conditions[0] == Flag::TRUE {
            return Ok(self.mask);
        }
        let Predicate { holds, doubt } = guard.and(self.flag(op.conditions[0]));
        if matches!(doubt.origin, Origin::Usual(_)) && doubt.lanes & !holds == 0 {
            return Ok(self.mask & holds);
        }
        let what = "which lanes make the access at {pc}";
        let guess = self
            .shared
            .guess(self.program, self.index as usize, what, doubt.origin)?;
        Ok(self.mask
            & match guess {
                Guess::Kind => holds & !doubt.lanes,
                Guess::Harsh => holds | doubt.lanes,
            })
    }

    /// A pointer that was loaded is taken to be global.
    pub fn memory_at(&self, sum: &Sum, lane: usize) -> Memory {
        match (self.address(sum, lane) >> 32) as u32 {
            SHARED_WINDOW => Memory::Shared,
            LOCAL_WINDOW => Memory::Local,
            _ => Memory::Global,
        }
    }

    fn note_firsts(&mut self, sum: &Sum, lanes: Mask) {
        let Some(firsts) = self.firsts.take() else {
            return;
        };
        firsts.note(self.index as usize, lanes, |lane| {
            self.global_address(sum, lane)
        });
        self.firsts = Some(firsts);
    }

    fn load(&mut self, op: &Op, access: &Access, memory: Memory, addresses: &Addresses) {
        let unused = 32_u32.saturating_sub(8 * access.width);
        for word in 0..op.words {
            let (places, mut value) = (
                at_word(addresses, word),
                Value::unknown(Origin::Data(self.index)),
            );
            if self.shared.guess == Guess::Harsh {
                let scrambled = |lane: usize| {
                    (u64::from(places[lane]).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 37) as u32
                };
                value.lanes = each(|lane| ORDINARY & !FRACTION | scrambled(lane) & FRACTION);
            }
            if matches!(memory, Memory::Constant(_) | Memory::Local) {
                for (address, lanes) in by_value(self.mask & !addresses.doubt.lanes, &places) {
                    let known = self.read_known(memory, access.width, address);
                    known.iter().for_each(|known| value.blend(known, lanes));
                    self.shared.work += 1;
                }
            }
            value.lanes = match access.is_signed {
                true => each(|lane| ((value.lanes[lane] << unused) as i32 >> unused) as u32),
                false => each(|lane| value.lanes[lane] << unused >> unused),
            };
            self.set(op.result + word, &value);
        }
        // A generic atomic says whether it was done, which for floats it is only in global memory.
        let is_done = memory == Memory::Global || !access.is_on_floats;
        self.set_flag(op.flags[0], Predicate::known(if is_done { !0 } else { 0 }));
    }

    fn read_known(&self, memory: Memory, width: u32, address: u32) -> Option<Value> {
        let Memory::Constant(bank) = memory else {
            return self.shared.stack.load(address);
        };
        let (program, index) = (self.program, self.index);
        let is_pointer = width >= 8 && program.needs[index as usize].has(Need::POINTER);
        let (number, origin) =
            program
                .constants
                .read(bank, address, width.min(4), is_pointer, index);
        Some(Value {
            lanes: [number; WARP],
            doubt: Doubt::all(origin),
        })
    }

    fn store_local(&mut self, op: &Op, width: u32, addresses: &Addresses) {
        let need = self.program.needs[self.index as usize];
        for word in 0..width.div_ceil(4) as Slot {
            let mut value = self.word(&op.inputs[1], word);
            value.doubt = value.doubt | self.guard;
            for (address, lanes) in by_value(
                self.mask & !addresses.doubt.lanes,
                &at_word(addresses, word),
            ) {
                self.shared.stack.store(address, width, lanes, &value, need);
                self.shared.work += 1;
            }
        }
    }
}

fn at_word(addresses: &Addresses, word: Slot) -> Lanes {
    each(|lane| addresses.low[lane].wrapping_add(4 * u32::from(word)))
}
