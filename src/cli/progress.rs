//! A progress bar on standard error, for work that is long enough to need one.

use std::io::Write;
use std::io::{self, IsTerminal};
use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use crate::engine::Control;
use crate::sync::lock;

/// The bar shows once the terminal has been quiet for this long.
const PATIENCE: Duration = Duration::from_millis(400);
const TICK: Duration = Duration::from_millis(100);

/// One for the process, as the terminal is.
static SCREEN: Mutex<Screen> = Mutex::new(Screen {
    bar: None,
    last_write: None,
});

struct Screen {
    bar: Option<ProgressBar>,
    last_write: Option<Instant>,
}

/// Runs `write` with the bar off the screen.
pub fn hidden<T>(write: impl FnOnce() -> T) -> T {
    let mut screen = lock(&SCREEN);
    if let Some(bar) = screen.bar.take() {
        bar.finish_and_clear();
    }
    let outcome = write();
    screen.last_write = Some(Instant::now());
    outcome
}

pub fn clear() {
    hidden(|| ());
}

/// Shows the progress of a call until it is dropped.
pub struct Progress(Option<(Sender<()>, JoinHandle<()>)>);

impl Progress {
    pub fn start(control: Control) -> Self {
        Self(io::stderr().is_terminal().then(|| {
            clear();
            let (stop, stopped) = mpsc::channel();
            let passes_before = control.progress().passes;
            let painter = std::thread::spawn(move || {
                while stopped.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                    paint(control.progress(), passes_before);
                }
            });
            (stop, painter)
        }))
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((stop, painter)) = self.0.take() {
            drop(stop);
            let _ = painter.join();
            clear();
        }
    }
}

fn paint(work: crate::engine::Progress, passes_before: u64) {
    let mut screen = lock(&SCREEN);
    if screen
        .last_write
        .is_some_and(|last| last.elapsed() < PATIENCE)
    {
        return;
    }
    let (scanned, planned) = (work.bytes_scanned, work.bytes_planned);
    let (template, done, all) = match (work.compiles_done, work.compiles_planned) {
        (done, all) if done < all => ("{spinner} compiling [{bar:30}] {pos} of {len}", done, all),
        _ if scanned < planned => (
            "{spinner} scanning [{bar:30}] {bytes} of {total_bytes}{prefix}",
            scanned,
            planned,
        ),
        _ => ("{spinner} working, {msg} files read", 0, 0),
    };
    let bar = screen.bar.get_or_insert_with(ProgressBar::no_length);
    if let Ok(style) = ProgressStyle::with_template(template) {
        bar.set_style(style.progress_chars("=> "));
    }
    bar.update(|state| {
        state.set_len(all);
        state.set_pos(done);
    });
    bar.set_prefix(match work.passes - passes_before {
        0 | 1 => String::new(),
        pass => format!(", pass {pass}"),
    });
    bar.set_message(work.files_read.to_string());
    bar.tick();
}

/// Writes a message to standard error. It may quote a binary, so it is made safe for a terminal.
pub fn tell(level: &str, message: impl std::fmt::Display) {
    clear();
    let message = message.to_string();
    let lines: Vec<_> = message.lines().map(crate::render::terminal_safe).collect();
    // The bar keeps a later line from passing for a message of its own, or for a command to CI.
    let _ = writeln!(std::io::stderr(), "{level}: {}", lines.join("\n  | "));
}

/// An error whose later lines are a compiler's. They stay as they are, so that editors find their places.
pub fn tell_compilers(message: &str) {
    let mut lines = message.lines();
    tell("error", lines.next().unwrap_or_default());
    for line in lines {
        let is_for_ci = line.trim_start().starts_with("::");
        let parts = Vec::from_iter(line.split('\t').map(crate::render::terminal_safe));
        let bar = if is_for_ci { "  | " } else { "" };
        let _ = writeln!(std::io::stderr(), "{bar}{}", parts.join("\t"));
    }
}
