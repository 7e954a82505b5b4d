//! Kernels that load and launch but cannot do their job, as an architecture guard leaves them.

use std::borrow::Cow;
use std::cell::LazyCell;

use memchr::memmem;

use crate::binary::words;
use crate::cubin::{self, Cubin, attributes::EXTERNS};
use crate::ptx;
use crate::sass::{FIRST_SM, Flow, PT, Transfer, Word, pc_of};

const PRINTF: &str = "vprintf";
const ASSERT: &str = "__assertfail";

/// What is left of the kernel. The values of `functions.stub_kind`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stub {
    Empty,
    Trap,
    Assert,
    /// It is given parameters, and only prints a fixed text.
    Message,
}

/// What one instruction adds to the picture, whether it is SASS or PTX. The weightiest is last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    /// Arithmetic, a forward branch, or a read of parameters: nothing that shows.
    Idle,
    Exit,
    /// A store to the stack, which is how `printf` gets its values.
    Argument,
    /// A load from memory that others can write. It matters only if something comes of it.
    Read,
    Print,
    Assert,
    Trap,
    /// It writes memory that others can see, waits, or calls a function of the program.
    Work,
    /// Something that no stub has, such as a loop.
    Real,
}

impl Stub {
    pub fn name(self) -> &'static str {
        match self {
            Self::Empty => "empty",
            Self::Trap => "trap",
            Self::Assert => "assert",
            Self::Message => "message",
        }
    }

    /// The outer `None` is for code too old to read. This needs no encoding tables.
    pub fn of_sass(cubin: &Cubin, kernel: &cubin::Function) -> Option<Option<Self>> {
        let sm = cubin.header.target.sm;
        let callee = LazyCell::new(|| callee(cubin, kernel));
        // Backwards, since a real kernel shows itself in its last store and exit.
        let steps = (Word::all(cubin.code(kernel)).enumerate().rev()).map(|(index, word)| {
            let pc = pc_of(index);
            match Flow::of(word, pc, sm).transfer {
                Transfer::Next => sass_step(word),
                // The code ends with a jump to itself, which nothing reaches.
                Transfer::Jump(target) if target < pc => Step::Real,
                Transfer::Jump(_) | Transfer::Call(_) | Transfer::Return => Step::Idle,
                Transfer::IndirectJump | Transfer::TailCall => Step::Real,
                Transfer::OpaqueCall => *callee,
                Transfer::Exit => Step::Exit,
                Transfer::Trap => Step::Trap,
            }
        });
        (sm >= FIRST_SM).then(|| judge(steps, kernel.param_size > Some(0)))
    }

    /// `text` is the module's.
    pub fn of_ptx(text: &[u8], kernel: &ptx::Function) -> Option<Self> {
        // Parsing PTX is slow, and only a trap can make a stub of a kernel that has done work.
        let may_trap = may_end_in_trap(text.get(kernel.range.clone())?);
        let mut labels = Vec::new();
        let mut is_dead = false;
        let steps = kernel.instructions(text).map(|mut instruction| {
            is_dead &= instruction.label.is_none();
            labels.extend(instruction.label.take());
            match ptx_step(&instruction, &labels) {
                _ if is_dead => Step::Idle,
                Step::Work if !may_trap => Step::Real,
                step => {
                    is_dead = step == Step::Trap && instruction.guard.is_none();
                    step
                }
            }
        });
        judge(steps, !kernel.params.is_empty())
    }
}

/// If the code after nvcc's last label returns and has no trap, the kernel has a way out.
fn may_end_in_trap(kernel: &[u8]) -> bool {
    let body = kernel.strip_suffix(b"}").unwrap_or(kernel).trim_ascii_end();
    let returns = body.ends_with(b"\n\tret;");
    let last_label = returns.then(|| memmem::rfind(body, b"\n$L")).flatten();
    memmem::find(&body[last_label.unwrap_or(0)..], b"trap;").is_some()
}

fn judge(steps: impl Iterator<Item = Step>, has_params: bool) -> Option<Stub> {
    let mut seen = 0u32;
    let has = |seen: u32, step: Step| seen >> step as u32 & 1 != 0;
    for step in steps {
        seen |= 1 << step as u32;
        if step == Step::Real || (has(seen, Step::Work) && has(seen, Step::Exit)) {
            return None;
        }
    }
    let reports = [Step::Print, Step::Assert, Step::Trap]
        .into_iter()
        .any(|step| has(seen, step));
    match () {
        () if has(seen, Step::Read) && has(seen, Step::Exit) && reports => None,
        () if has(seen, Step::Trap) => Some(Stub::Trap),
        () if has(seen, Step::Work) => None,
        () if has(seen, Step::Assert) => Some(Stub::Assert),
        () if !has(seen, Step::Print) => Some(Stub::Empty),
        () => (has_params && !has(seen, Step::Argument)).then_some(Stub::Message),
    }
}

/// The low nine bits name the operation. From 0x160 up lie textures, memory and the async units.
fn sass_step(word: Word) -> Step {
    const NANOSLEEP: u64 = 0x15d;
    const LD: u64 = 0x180;
    const LDG: u64 = 0x181;
    const LDC: u64 = 0x182;
    const LDL: u64 = 0x183;
    const STL: u64 = 0x187;
    const LDCU: u64 = 0x1ac;
    const S2UR: u64 = 0x1c3;
    match word.bits(0, 9) {
        // Old compilers start each kernel with a shuffle under `@!PT`.
        _ if word.guard() == Some((PT, true)) => Step::Idle,
        STL => Step::Argument,
        LD | LDG => Step::Read,
        LDC | LDCU | LDL | S2UR => Step::Idle,
        NANOSLEEP | 0x160.. => Step::Work,
        _ => Step::Idle,
    }
}

/// A call does not say where it goes, so this is the weightiest thing that the kernel can call.
fn callee(cubin: &Cubin, kernel: &cubin::Function) -> Step {
    let elf = &cubin.elf;
    let externs = (cubin
        .attributes(kernel)
        .filter(|record| record.id == EXTERNS))
    .flat_map(|record| words(record.payload))
    .map(|symbol| symbol as usize);
    let relocated = (0..elf.sections.len())
        .filter(|&index| elf.sections[index].info as usize == kernel.section)
        .flat_map(|index| elf.relocations(index))
        .map(|relocation| relocation.symbol);
    (externs.chain(relocated))
        .filter_map(|index| elf.symbols.get(index))
        .filter(|symbol| symbol.is_function() && symbol.section != Some(kernel.section))
        .map(|symbol| call_step(&elf.symbol_name(symbol)))
        .max()
        .unwrap_or(Step::Work)
}

fn call_step(callee: &str) -> Step {
    match callee {
        PRINTF => Step::Print,
        ASSERT => Step::Assert,
        _ => Step::Work,
    }
}

/// `labels` are those that lie behind.
fn ptx_step(instruction: &ptx::Instruction, labels: &[Cow<str>]) -> Step {
    let in_space = |space| (instruction.modifiers.split(['.', ':'])).any(|part| part == space);
    match &*instruction.opcode {
        "bra" if labels.contains(&instruction.operands) => Step::Real,
        "ret" | "exit" => Step::Exit,
        "trap" => Step::Trap,
        "call" => {
            let mut operands = instruction.operands.split(',').map(str::trim);
            call_step(
                operands
                    .find(|operand| !operand.starts_with('('))
                    .unwrap_or_default(),
            )
        }
        "st" if in_space("local") => Step::Argument,
        "ld" | "st" if ["param", "const", "local"].into_iter().any(in_space) => Step::Idle,
        "ld" => Step::Read,
        "nanosleep" | "brx" => Step::Work,
        // Whatever else touches memory has an address among its operands.
        _ if instruction.operands.contains('[') => Step::Work,
        _ => Step::Idle,
    }
}
