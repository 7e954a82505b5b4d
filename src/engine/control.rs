//! Watching and cancelling a call from another thread.

use std::sync::Arc;

use datafusion::error::DataFusionError;
use futures::FutureExt;
use tokio::runtime::Runtime;
use tokio::sync::watch;

use super::message::explain;
use crate::error::Error;
use crate::ingest::Work;

/// A handle on the calls that it is given to. Its clones are the same handle.
#[derive(Clone, Debug, Default)]
pub struct Control {
    pub(crate) work: Arc<Work>,
    /// A state and not an event, so that it is not lost between two batches.
    is_cancelled: watch::Sender<bool>,
}

/// The work done so far.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Progress {
    /// Files that were listed.
    pub files_read: u64,
    /// Images that were unpacked and parsed.
    pub images_read: u64,
    /// Functions whose code was looked at.
    pub functions_analysed: u64,
    /// How many passes over the images have begun.
    pub passes: u64,
    /// How far the latest pass has come, out of `bytes_planned`.
    pub bytes_scanned: u64,
    /// Bytes of all the images of the inputs that it reads.
    pub bytes_planned: u64,
    /// Runs of nvcc that have ended.
    pub compiles_done: u64,
    /// Those that are needed.
    pub compiles_planned: u64,
}

impl Control {
    /// Ends the calls with [`Error::Cancelled`].
    pub fn cancel(&self) {
        self.is_cancelled.send_replace(true);
    }

    /// What the calls have done.
    pub fn progress(&self) -> Progress {
        let pass = self.work.pass();
        Progress {
            passes: pass.number,
            files_read: self.work.files_explored.get(),
            images_read: self.work.images_read.get(),
            functions_analysed: self.work.functions_analysed.get(),
            bytes_scanned: pass.done(),
            bytes_planned: pass.total,
            compiles_done: self.work.compiles_done.get(),
            compiles_planned: self.work.compiles_planned.get(),
        }
    }

    pub(crate) fn resume(&self) {
        self.is_cancelled.send_replace(false);
    }
}

/// Runs the engine's futures until they end or the call is cancelled.
#[derive(Clone)]
pub struct Executor {
    pub runtime: Arc<Runtime>,
    pub control: Control,
}

impl Executor {
    pub fn wait<T>(
        &self,
        task: impl Future<Output = Result<T, DataFusionError>>,
    ) -> Result<T, Error> {
        let mut is_cancelled = self.control.is_cancelled.subscribe();
        self.runtime.block_on(async {
            tokio::select! {
                biased;
                _ = is_cancelled.wait_for(|&it| it) => Err(Error::Cancelled),
                outcome = task => outcome.map_err(explain),
            }
        })
    }

    /// From its return on, Ctrl-C cancels the call, and no longer ends the process.
    pub fn cancel_on_interrupt(&self) {
        crate::pending::survive_interrupts();
        let _inside = self.runtime.enter();
        // The first poll installs the handler, which cannot wait for the task to start.
        let _ = tokio::signal::ctrl_c().now_or_never();
        let control = self.control.clone();
        self.runtime.spawn(async move {
            while tokio::signal::ctrl_c().await.is_ok() {
                control.cancel();
            }
        });
    }
}
