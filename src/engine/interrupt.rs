//! Ctrl-C as a state and not an event, so that one pressed between two batches is not lost.

use futures::FutureExt;
use tokio::runtime::Runtime;
use tokio::sync::watch;

#[derive(Default)]
pub struct Interrupt(watch::Sender<bool>);

impl Interrupt {
    /// From its return on, Ctrl-C no longer ends the process.
    pub fn listen(&self, runtime: &Runtime) {
        let _inside = runtime.enter();
        // The first poll installs the handler, which cannot wait for the task to start.
        let _ = tokio::signal::ctrl_c().now_or_never();
        let pressed = self.0.clone();
        runtime.spawn(async move {
            while tokio::signal::ctrl_c().await.is_ok() {
                pressed.send_replace(true);
            }
        });
    }

    pub fn forget(&self) {
        self.0.send_replace(false);
    }

    pub async fn pressed(&self) {
        let _ = self.0.subscribe().wait_for(|&pressed| pressed).await;
    }
}
