//! Why the cost of an access cannot be told.

use super::loss::{Cause, Loss};
use crate::sass::{Code, pc_of};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unknown {
    /// No thread of the block runs the instruction.
    Idle,
    /// The warps differ, and it is not known how many there are.
    Size,
    Lost(Loss),
}

impl Unknown {
    /// The instruction at which knowledge was lost.
    pub fn instruction(self) -> Option<usize> {
        match self {
            Unknown::Lost(loss) if !matches!(loss.cause(), Cause::Intractable | Cause::Unset) => {
                Some(loss.at() as usize)
            }
            _ => None,
        }
    }

    /// A word for programs, and the start of a sentence for people.
    pub fn names(self) -> (&'static str, &'static str) {
        let loss = match self {
            Unknown::Idle => return ("idle", "no thread of a converged warp runs it"),
            Unknown::Size => {
                return (
                    "shape",
                    "differs between warps, so needs the block's size (--threads)",
                );
            }
            Unknown::Lost(loss) => loss,
        };
        match loss.cause() {
            Cause::Data => ("data", "depends on data loaded"),
            Cause::Stride => ("stride", "is scaled by a run-time stride"),
            Cause::Arithmetic => ("arithmetic", "divides, masks or converts a run-time index"),
            Cause::Choice => ("choice", "depends on a run-time choice"),
            Cause::Induction => ("induction", "changes its pattern in the loop"),
            Cause::Shape => (
                "shape",
                "needs the block's shape (--threads X,Y) for the index read",
            ),
            Cause::Unset => ("choice", "depends on a register that only some paths set"),
            Cause::Call => ("call", "depends on a function's argument or result"),
            Cause::Unmodelled => (
                "unmodelled",
                "depends on an instruction that is not modelled",
            ),
            Cause::Intractable => ("intractable", "the function is too intricate to follow"),
        }
    }

    pub fn explain(self, code: &Code) -> String {
        let (_, reason) = self.names();
        match self
            .instruction()
            .and_then(|at| Some((pc_of(at), code.instruction(at)?)))
        {
            Some((pc, instruction)) => format!("{reason} at {pc:#x}: {instruction}"),
            None => reason.to_owned(),
        }
    }
}
