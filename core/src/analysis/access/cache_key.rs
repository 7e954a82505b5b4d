//! What the analyses of accesses and barriers see of a function.

use super::CACHES;
use super::barrier::is_ordered;
use crate::analysis::Analysis;
use crate::analysis::cache_key::{View, Views};
use crate::analysis::ir::cost::SECTOR_BYTES;
use crate::analysis::ir::step::{Literal, Place, Source, Step};

/// Equal only if [`accesses`](super::accesses) and [`barriers`](super::barriers) give the same. `None` for code
/// that came as text.
pub fn cache_key(analysis: &Analysis) -> Option<u128> {
    thread_local!(static VIEWS: Views = Views::default());
    analysis.cache_key(&VIEWS, |code, index| match code.opcode(index)? {
        // These are laid out alike within a generation, whose targets can then share results.
        opcode @ ("BAR" | "UCGABAR_WAIT" | "LDL" | "STL") => {
            code.instruction(index).map(|_| View::whole(opcode))
        }
        opcode => {
            let step = CACHES.with_borrow_mut(|it| it.steps.general(analysis, index).cloned());
            Some(view(step?).and(is_ordered(opcode)))
        }
    })
}

fn view(mut step: Step) -> View {
    let (mut bits, reads_inputs) = (0, step.operation.reads_inputs());
    for input in &mut step.inputs {
        match input.place {
            Place::Slot(_) | Place::Literal(_) | Place::Constant { .. } if !reads_inputs => {
                *input = Source::ZERO;
            }
            Place::Slot(name) => bits |= name.bits(),
            Place::Literal(literal)
            | Place::Constant {
                offset: literal, ..
            } => {
                bits |= literal.bits();
            }
            _ => {}
        }
    }
    for site in step.sites() {
        // Only an offset's place in a sector counts.
        let offset = site.offset.bits();
        let lowest = offset & offset.wrapping_neg();
        bits |= offset & (lowest * u128::from(SECTOR_BYTES - 1));
    }
    let addresses = step
        .sites()
        .flat_map(|it| it.base.into_iter().chain(it.uniform));
    let conditions = step.conditions.iter().chain([&step.guard]);
    let registers = step.reads.iter().chain([&step.results]);
    let names = (addresses.chain(step.flags))
        .chain(conditions.map(|it| it.slot))
        .chain(registers.map(|it| it.first));
    View::new(names.fold(bits, |bits, it| bits | it.bits()), &step)
}

impl Literal {
    fn bits(self) -> u128 {
        match self {
            Self::Fixed(_) => 0,
            Self::InWord(field) => field.mask(),
        }
    }
}
