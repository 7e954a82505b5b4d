//! Work on a thread of its own. Python waits for it in short turns, so the GIL is free, Ctrl-C is
//! Python's to handle, and no signal handler is ours.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

use cuxray::{Control, Error, embed};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyStopIteration;
use pyo3::prelude::*;

use crate::{errors, exception};

/// Plans are walked recursively.
const STACK_BYTES: usize = 16 << 20;

/// The process that has started threads.
static OWNER: OnceLock<u32> = OnceLock::new();

/// A value that becomes Python's once the GIL is held.
type Item = Box<dyn FnOnce(Python) -> PyResult<Py<PyAny>> + Send>;

pub struct Sender(SyncSender<Item>);

impl Sender {
    /// Waits until Python takes it.
    pub fn send<T>(&self, value: T) -> Result<(), Error>
    where
        T: for<'py> IntoPyObject<'py> + Send + 'static,
    {
        let item = Box::new(|py: Python| value.into_py_any(py));
        self.0.send(item).map_err(|_| Error::Cancelled)
    }
}

#[pyclass(frozen, module = "cuxray_sql._native")]
pub struct Task {
    control: Control,
    items: Mutex<Receiver<Item>>,
}

impl Task {
    pub fn start(
        work: impl FnOnce(Control, &Sender) -> Result<(), Error> + Send + 'static,
    ) -> PyResult<Self> {
        check_process()?;
        let (control, (sender, items)) = (Control::default(), sync_channel(0));
        let (own, sender) = (control.clone(), Sender(sender));
        let run = move || {
            let error = match catch_unwind(AssertUnwindSafe(|| work(own, &sender))) {
                Ok(Ok(())) => return,
                Ok(Err(error)) => error,
                // A parser may trip over bytes that change under it.
                Err(_) => (embed::changed_file().map(Error::from))
                    .unwrap_or_else(|| Error::Query("cuxray met a bug of its own".into())),
            };
            let _ = sender.0.send(Box::new(|_| Err(exception(error))));
        };
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        thread.name("cuxray".into()).spawn(run)?;
        let items = items.into();
        Ok(Self { control, items })
    }
}

#[pymethods]
impl Task {
    /// The next value, or `None` if it has not come by then.
    fn next(&self, py: Python, seconds: f64) -> PyResult<Option<Py<PyAny>>> {
        let receive = || {
            let items = self.items.lock().unwrap_or_else(PoisonError::into_inner);
            items.recv_timeout(Duration::from_secs_f64(seconds))
        };
        match py.detach(receive) {
            Ok(item) => item(py).map(Some),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => Err(PyStopIteration::new_err(())),
        }
    }

    fn cancel(&self) {
        embed::cancel(&self.control);
    }

    /// What it is doing, how much of that is done, and of how much, which may be 0 for unknown.
    fn progress(&self) -> (&'static str, u64, u64) {
        match self.control.progress() {
            it if it.compiles_done < it.compiles_planned => {
                ("compiling", it.compiles_done, it.compiles_planned)
            }
            it if it.bytes_scanned < it.bytes_planned => {
                ("scanning", it.bytes_scanned, it.bytes_planned)
            }
            it => ("files read", it.files_read, 0),
        }
    }
}

pub fn is_forked() -> bool {
    OWNER.get().is_some_and(|&it| it != std::process::id())
}

/// The pools of threads do not survive a fork, and work that was given to them would wait for ever.
pub fn check_process() -> PyResult<()> {
    OWNER.get_or_init(|| {
        // SAFETY: the GIL is held, and the function calls no Python.
        #[allow(unsafe_code)]
        unsafe {
            pyo3::ffi::Py_AtExit(Some(clean_up))
        };
        std::process::id()
    });
    match is_forked() {
        true => Err(errors::Error::new_err(
            "cuxray was used before this process was forked; start processes with the method `spawn` or `forkserver`",
        )),
        false => Ok(()),
    }
}

/// Work that was cancelled may still have a compiler running, or half of a file.
extern "C" fn clean_up() {
    if !is_forked() {
        embed::abandon();
    }
}
