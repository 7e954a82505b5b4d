//! The commands of the program, as library calls. Each struct holds the options of one.
//!
//! ```
//! use cuxray::commands::{Command, Gate, Request};
//! use cuxray::{Session, Verdict};
//!
//! let session = Session::open(["fixtures/containers/demo.fatbin"])?;
//! let gate = Gate { clauses: Some("spill_bytes==0".into()), ..Gate::default() };
//! let answer = gate.run(&session, &Request::default().set("arch", "sm_90")?)?;
//! assert_eq!(answer.verdict(), Verdict::Found);
//! let violations = answer.section("rows").unwrap().batches()?;
//! # Ok::<(), cuxray::Error>(())
//! ```

mod advise;
mod annotate;
mod caches;
mod devices;
mod diff;
mod doctor;
mod estimate;
mod export;
mod gate;
mod hot;
mod loads;
mod ls;
mod measured;
mod occupancy;
mod page;
mod phrases;
mod pivot;
mod plan;
mod report;
mod request;
mod roofline;
mod sass;
mod sched;
mod size;
mod solve;
mod sql;
mod triton;
mod tune;
mod tune_regs;
mod verdict;
mod view;
mod why;

pub use advise::{Advise, Survey};
pub use caches::Caches;
pub use diff::{Compare, Diff};
pub use doctor::Doctor;
pub use estimate::Estimate;
pub use export::Export;
pub use gate::Gate;
pub use hot::Hot;
pub use loads::Loads;
pub use ls::Ls;
pub use occupancy::Occupancy;
pub use report::Report;
pub use request::{Command, Request};
pub use roofline::Roofline;
pub use sass::Sass;
pub use sched::Sched;
pub use size::Size;
pub use solve::Solve;
pub use sql::Sql;
pub use triton::Triton;
pub use tune::{Axis, Tune};
pub use tune_regs::TuneRegs;
pub use verdict::Allowances;
pub use view::View;
pub use why::Why;

pub(crate) use annotate::Annotate;
pub(crate) use devices::Devices;
pub(crate) use request::public;

pub use crate::arch::Dim3;
pub use crate::queries::Argument;
