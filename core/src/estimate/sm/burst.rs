//! Instructions as a scheduler sees them. A burst is a few of fixed latency, of which only the first may wait
//! for a scoreboard, and then perhaps one that another unit has to serve.

use std::ops::Range;

use crate::analysis::timing::latency::{self, Demand, Unit};
use crate::estimate::execute::{Action, Program};
use crate::estimate::machine::{FENCE, HALF_RATE, HOPPER_MMA, Machine};
use crate::estimate::{Cause, Mend, Unknown};
use crate::sass::{Class, Code, Instruction, RZ, Value, Word};

/// Longer bursts would be faster to simulate, but keep other warps out for longer than hardware does.
const MOST_INSTRUCTIONS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pipe {
    Alu,
    Fma,
    Fp64,
    Special,
    Tensor,
    Uniform,
    Other,
}

pub const PIPES: usize = Pipe::Other as usize + 1;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Tail {
    #[default]
    None,
    Served {
        pipe: Pipe,
        cycles: f64,
        latency: f64,
    },
    /// It takes the next request of the trace.
    Access {
        is_copy: bool,
    },
    Shuffle {
        latency: f64,
    },
    Constant {
        latency: f64,
    },
    /// `warps` is 0 for the whole block; `number` is `None` if a register gives it.
    Barrier {
        number: Option<usize>,
        warps: usize,
        waits: bool,
    },
    Fence(f64),
    CommitCopies,
    /// Until no more than so many groups are left on this scoreboard.
    Await {
        scoreboard: usize,
        groups: usize,
    },
    /// A warp's part of a warpgroup's product.
    Product {
        cycles: f64,
        wavefronts: f64,
        latency: f64,
        ends_group: bool,
    },
    AwaitProducts(usize),
}

#[derive(Clone, Debug, Default)]
pub struct Burst {
    pub instructions: Range<usize>,
    pub awaited: u8,
    /// The cycles for which it holds the scheduler, and for which it holds the warp.
    pub slots: f64,
    pub duration: f64,
    /// The stall count of the last instruction, which is part of the duration.
    pub last_stall: f64,
    pub yields: bool,
    pub pipes: [f32; PIPES],
    pub tail: Tail,
    pub write_scoreboard: Option<u8>,
    pub read_scoreboard: Option<u8>,
}

/// All of a kernel's, and which each segment has.
pub struct Bursts {
    pub all: Vec<Burst>,
    pub of_segment: Vec<Range<usize>>,
}

impl Bursts {
    pub fn new(code: &Code, program: &Program, machine: &Machine) -> Result<Self, Unknown> {
        let (mut all, mut of_segment) = (Vec::<Burst>::new(), Vec::new());
        for segment in &program.segments {
            let (first, mut banks, mut issued) = (all.len(), Banks::default(), 0.0);
            for index in segment.instructions.clone() {
                let (instruction, word) = (
                    code.instruction(index).unwrap_or_default(),
                    code.word(index).unwrap_or(Word(0)),
                );
                check_support(&instruction, index, machine)?;
                let is_open =
                    |it: &Burst| it.tail == Tail::None && it.instructions.len() < MOST_INSTRUCTIONS;
                if word.wait_mask() != 0 || !all[first..].last().is_some_and(is_open) {
                    all.push(Burst {
                        instructions: index..index,
                        awaited: word.wait_mask(),
                        ..Burst::default()
                    });
                    (banks.reads, issued) = ([0.0; 3], 0.0);
                }
                let last = all.len() - 1;
                let burst = &mut all[last];
                burst.instructions.end += 1;
                match program.mends[index] {
                    // Its wait stays, since later instructions count on that.
                    Some(Mend::Removed) => continue,
                    Some(Mend::Narrowed) => burst.add_fp32(word, machine),
                    _ => {
                        burst.add(&instruction, word, program.ops[index].action, machine);
                        banks.read(&instruction);
                    }
                }
                issued += 1.0;
                burst.slots = banks.reads.into_iter().fold(issued, f64::max);
            }
            of_segment.push(first..all.len());
        }
        Ok(Self { all, of_segment })
    }
}

fn check_support(
    instruction: &Instruction,
    index: usize,
    machine: &Machine,
) -> Result<(), Unknown> {
    let (opcode, sm) = (instruction.opcode, machine.limits.sm);
    let is_there = match opcode {
        _ if opcode.ends_with("GMMA") => sm == 90,
        "LDGSTS" | "DMMA" => sm >= 80,
        "QMMA" => sm >= 89,
        _ => true,
    };
    is_there.then_some(()).ok_or_else(|| {
        Cause::Device.at(
            index,
            &format!("sm_{sm} has nothing like {opcode} at {{pc}}"),
        )
    })
}

impl Burst {
    pub fn needs_queue(&self) -> bool {
        matches!(self.tail, Tail::Access { .. } | Tail::Shuffle { .. })
    }

    /// In place of FP64 arithmetic, which stalls for twice as long.
    fn add_fp32(&mut self, word: Word, machine: &Machine) {
        self.last_stall = f64::from(word.stall().div_ceil(2).clamp(1, 4));
        self.duration += self.last_stall;
        if machine.has_narrow_fp32() {
            self.pipes[Pipe::Fma as usize] += HALF_RATE;
        }
    }

    fn add(&mut self, instruction: &Instruction, word: Word, action: Action, machine: &Machine) {
        let demand = latency::rule(instruction).demand(word, || None);
        self.last_stall = f64::from(word.stall().max(1))
            + if let Demand::Fixed(extra) = demand {
                extra.into()
            } else {
                0.0
            };
        self.duration += self.last_stall;
        self.yields = word.yields();
        (self.write_scoreboard, self.read_scoreboard) =
            (word.write_scoreboard(), word.read_scoreboard());
        let pipe = pipe(instruction, machine);
        self.tail = match (action, tail(instruction, demand, machine), demand) {
            (Action::Access(access), ..) => Tail::Access {
                is_copy: access.is_copy(),
            },
            (_, Some(tail), _) => tail,
            (
                ..,
                Demand::Served {
                    unit,
                    interval,
                    latency,
                },
            ) => {
                let own = if unit == Unit::Special {
                    Pipe::Special
                } else {
                    Pipe::Other
                };
                let (pipe, cycles) = pipe
                    .filter(|_| unit != Unit::Special)
                    .unwrap_or((own, interval as f32));
                Tail::Served {
                    pipe,
                    cycles: cycles.into(),
                    latency: latency.into(),
                }
            }
            _ => {
                pipe.into_iter()
                    .for_each(|(pipe, cycles)| self.pipes[pipe as usize] += cycles);
                Tail::None
            }
        };
    }
}

fn tail(instruction: &Instruction, demand: Demand, machine: &Machine) -> Option<Tail> {
    let value = |at: usize| instruction.operands.get(at).map(|it| it.value);
    let number = |at| {
        if let Some(Value::Integer(number)) = value(at) {
            usize::try_from(number).ok()
        } else {
            None
        }
    };
    let latency = if let Demand::Served { latency, .. } = demand {
        latency.into()
    } else {
        0.0
    };
    Some(match (instruction.opcode, demand) {
        ("SHFL" | "MOVM", _) => Tail::Shuffle { latency },
        ("LDC", _) => Tail::Constant { latency },
        ("BAR", _) => Tail::Barrier {
            number: number(0).map(|it| it % 16),
            warps: number(1).unwrap_or(0) / 32,
            waits: !instruction.has("ARV"),
        },
        ("UCGABAR_WAIT", _) => Tail::Barrier {
            number: Some(0),
            warps: 0,
            waits: true,
        },
        ("MEMBAR", _) => Tail::Fence(if instruction.has("CTA") {
            FENCE.0
        } else {
            FENCE.1
        }),
        ("LDGDEPBAR", _) => Tail::CommitCopies,
        ("DEPBAR", _) => {
            let Some(Value::Name(name)) = value(0) else {
                return None;
            };
            Tail::Await {
                scoreboard: name.strip_prefix("SB")?.parse().ok().filter(|&it| it < 6)?,
                groups: number(1)?,
            }
        }
        (_, Demand::AwaitGroups(groups)) => Tail::AwaitProducts(groups),
        (opcode, _) if opcode.ends_with("GMMA") => {
            let columns: f64 = instruction
                .modifiers
                .iter()
                .find_map(|it| it.split('x').nth(1)?.parse().ok())?;
            // Whatever the type, each row of an operand has 32 bytes, and a warp takes 16 rows of the left one.
            let rows = columns / 4.0
                + if matches!(value(1), Some(Value::Register(_))) {
                    0.0
                } else {
                    16.0
                };
            let names_group = matches!(value(instruction.operands.len() - 1), Some(Value::Name(name)) if name.starts_with("gsb"));
            Tail::Product {
                cycles: 16.0 * 16.0 * columns / machine.tensor_rate,
                wavefronts: rows / 4.0,
                latency: latency - columns / 2.0,
                ends_group: names_group,
            }
        }
        _ => return None,
    })
}

/// The pipe that an instruction of fixed latency goes down, and for how long. FP32 has one to itself from sm_86 on.
fn pipe(instruction: &Instruction, machine: &Machine) -> Option<(Pipe, f32)> {
    let (opcode, has) = (instruction.opcode, |modifier| instruction.has(modifier));
    Some(match (opcode, Class::of(opcode)) {
        ("FFMA" | "FADD" | "FMUL", _) => {
            (Pipe::Fma, machine.has_narrow_fp32().then_some(HALF_RATE)?)
        }
        ("IMAD", _) if has("WIDE") || has("HI") => (Pipe::Fma, 2.0 * HALF_RATE),
        ("HFMA2", _) if has("MMA") => (Pipe::Other, HALF_RATE),
        (
            "IMAD" | "IMUL" | "IDP" | "VIADD" | "HFMA2" | "HADD2" | "HMUL2" | "FFMA2" | "FADD2"
            | "FMUL2",
            _,
        ) => (Pipe::Fma, HALF_RATE),
        ("S2R" | "S2UR" | "R2UR", _) => return None,
        ("ULDC" | "LDCU", _) | (_, Class::Uniform) => (Pipe::Uniform, HALF_RATE),
        (_, Class::Fp64) => (Pipe::Fp64, machine.fp64_cycles()),
        (_, Class::Tensor) => (Pipe::Tensor, product_cycles(instruction, machine)? as f32),
        (
            _,
            Class::Integer
            | Class::Fp16
            | Class::Fp32
            | Class::Convert
            | Class::Move
            | Class::Predicate,
        ) => (Pipe::Alu, HALF_RATE),
        _ => return None,
    })
}

fn product_cycles(instruction: &Instruction, machine: &Machine) -> Option<f64> {
    let (has, sm) = (|modifier| instruction.has(modifier), machine.limits.sm);
    let macs = instruction.modifiers.iter().find_map(|shape| {
        let digits = shape.replace('x', "");
        let (rows, rest) = [(16.0, "168"), (8.0, "88")]
            .into_iter()
            .find_map(|(rows, start)| Some((rows, digits.strip_prefix(start)?)))?;
        Some(rows * 8.0 * rest.parse::<f64>().ok()?)
    })?;
    let speed = match instruction.opcode {
        "DMMA" => {
            return Some(
                (macs / 32.0 * f64::from(machine.fp64_cycles())).max(if sm == 90 {
                    32.0
                } else {
                    0.0
                }) / 2.0,
            );
        }
        "HMMA" if has("TF32") => 0.5,
        "HMMA" => 1.0,
        "BMMA" => 16.0,
        "OMMA" => 4.0,
        _ if has("S4") || has("U4") => 4.0,
        _ => 2.0,
    };
    let cycles = macs / speed / machine.tensor_rate / if has("SP") { 2.0 } else { 1.0 };
    Some(if (90..120).contains(&sm) {
        (cycles * HOPPER_MMA.0).max(HOPPER_MMA.1)
    } else {
        cycles
    })
}

/// The register file has two banks, of even and of odd registers, each of which gives one operand a cycle.
#[derive(Default)]
struct Banks {
    /// From each bank, and the instructions, of which one that reads a bank three times counts twice.
    reads: [f64; 3],
    /// What the instruction before kept at each place.
    kept: [Option<u8>; 3],
}

impl Banks {
    fn read(&mut self, instruction: &Instruction) {
        let (mut own, mut read, kept) = ([0.0; 2], [None; 3], std::mem::take(&mut self.kept));
        let is_arithmetic = matches!(
            Class::of(instruction.opcode),
            Class::Integer | Class::Fp16 | Class::Fp32
        );
        let sources = instruction
            .operands
            .iter()
            .skip(1)
            .filter(|it| is_arithmetic && !matches!(it.value, Value::Predicate(_)));
        for (at, operand) in sources.take(3).enumerate() {
            let Value::Register(register) = operand.value else {
                continue;
            };
            if register == RZ {
                continue;
            }
            own[usize::from(register % 2)] +=
                f64::from(kept[at] != Some(register) && !read.contains(&Some(register)));
            (read[at], self.kept[at]) = (Some(register), operand.reuse.then_some(register));
        }
        let issued = 1.0 + f64::from(own.contains(&3.0));
        self.reads = [
            self.reads[0] + own[0],
            self.reads[1] + own[1],
            self.reads[2] + issued,
        ];
    }
}
