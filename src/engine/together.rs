//! Several statements at once. Each has a thread, since planning takes as long as running.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::OnceLock;
use std::thread;

use super::context::{WORKER_STACK_BYTES, no_threads};
use super::{Access, Connection, Rows, Statement};
use crate::error::Error;

/// A statement, with the places of the earlier ones that must end before it starts.
pub type Waiting = (Statement, Access, Vec<usize>);

impl Connection {
    /// The rows of each. After the first error, the results mean nothing.
    pub fn execute_together(&self, statements: Vec<Waiting>) -> Vec<Result<Rows, Error>> {
        let ends = &Vec::from_iter(statements.iter().map(|_| OnceLock::new()));
        thread::scope(|scope| {
            let start = |(at, (statement, access, after)): (usize, Waiting)| {
                let run = move || {
                    after.into_iter().for_each(|earlier| *ends[earlier].wait());
                    let rows = || self.execute(statement, access)?.into_rows();
                    let outcome = catch_unwind(AssertUnwindSafe(rows));
                    _ = ends[at].set(());
                    outcome.unwrap_or_else(|panic| resume_unwind(panic))
                };
                let thread = thread::Builder::new().stack_size(WORKER_STACK_BYTES);
                (thread
                    .spawn_scoped(scope, run)
                    .inspect_err(|_| _ = ends[at].set(())))
                .map_err(no_threads)
            };
            let threads = Vec::from_iter(statements.into_iter().enumerate().map(start));
            (threads.into_iter())
                .map(|thread| thread?.join().unwrap_or_else(|panic| resume_unwind(panic)))
                .collect()
        })
    }
}
