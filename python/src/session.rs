//! Sessions, and the replies to calls on them.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::Arc;

use cuxray::Verdict;
use cuxray::embed::{self, Call, Value};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::exception;
use crate::rows::{self, Rows};
use crate::task::{self, Task};

/// It has threads, so a forked process, which lacks them, must not wait for them to end.
struct Threaded<T>(Option<Arc<T>>);

impl<T> Deref for Threaded<T> {
    type Target = Arc<T>;

    fn deref(&self) -> &Arc<T> {
        self.0.as_ref().expect("only dropping takes it")
    }
}

impl<T> Drop for Threaded<T> {
    fn drop(&mut self) {
        if task::is_forked() {
            std::mem::forget(self.0.take());
        }
    }
}

#[pyclass(frozen, module = "cuxray_sql._native")]
pub struct Held {
    _file: embed::Held,
}

#[pymethods]
impl Held {
    #[new]
    fn new(path: PathBuf, content: &[u8]) -> Self {
        let _file = embed::Held::new(path, content.to_vec());
        Self { _file }
    }
}

#[pyclass(frozen, module = "cuxray_sql._native")]
#[derive(Default)]
pub struct Tables(Arc<embed::Tables>);

#[pymethods]
impl Tables {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn register(&self, name: &str, stream: &Bound<PyCapsule>) -> PyResult<()> {
        (self.0.register(name, rows::import(stream)?)).map_err(exception)
    }
}

/// A Python `bool` is an `int` too, so it comes first.
#[derive(FromPyObject)]
enum Parameter {
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(String),
}

fn value(parameter: Option<Parameter>) -> Value {
    match parameter {
        None => Value::Null,
        Some(Parameter::Bool(it)) => Value::Bool(it),
        Some(Parameter::Int(it)) => Value::Int(it),
        Some(Parameter::Float(it)) => Value::Float(it),
        Some(Parameter::Text(it)) => Value::Text(it),
    }
}

#[pyclass(frozen, module = "cuxray_sql._native")]
pub struct Session(Threaded<cuxray::Session>);

#[pymethods]
impl Session {
    #[new]
    fn new(
        inputs: Vec<PathBuf>,
        attached: BTreeMap<String, Vec<PathBuf>>,
        memory_limit: Option<&str>,
    ) -> PyResult<Self> {
        task::check_process()?;
        let session = embed::session(inputs, attached, memory_limit).map_err(exception)?;
        Ok(Self(Threaded(Some(session.into()))))
    }

    /// A task that gives nothing.
    fn open(&self, words: Vec<String>) -> PyResult<Task> {
        let session = Arc::clone(&self.0);
        Task::start(move |control, _| {
            let call = Call {
                words,
                control,
                ..Call::default()
            };
            call.open(&session)
        })
    }

    /// A task that gives a `Reply`. If it streams, each batch comes as `Rows` before that.
    fn call(
        &self,
        tables: &Tables,
        words: Vec<String>,
        clauses: Option<String>,
        parameters: BTreeMap<String, Option<Parameter>>,
        streams: bool,
    ) -> PyResult<Task> {
        let (session, tables) = (Arc::clone(&self.0), tables.0.clone());
        let values = Vec::from_iter(parameters.into_iter().map(|(name, it)| (name, value(it))));
        Task::start(move |control, sender| {
            let call = Call {
                words,
                clauses,
                values,
                control,
            };
            let mut reply = call.run(&session, &tables)?;
            match reply.flat().filter(|_| streams) {
                Some(section) => {
                    (section.read()?.1).try_for_each(|it| sender.send(Rows(it?.into())))?;
                    reply.check_unchanged()?;
                }
                None => reply.settle()?,
            }
            sender.send(Reply(Threaded(Some(reply.into()))))
        })
    }
}

#[pyclass(frozen, module = "cuxray_sql._native")]
pub struct Reply(Threaded<embed::Reply>);

#[pymethods]
impl Reply {
    fn rows(&self) -> PyResult<Rows> {
        let read = |section: &cuxray::Section| {
            let (schema, batches) = section.read()?;
            (batches.collect::<Result<_, _>>()).map(|batches| embed::Rows { schema, batches })
        };
        let rows = self.0.flat().map(read).transpose().map_err(exception)?;
        Ok(Rows(rows.unwrap_or_default()))
    }

    fn sql(&self) -> String {
        (self.0.flat()).map_or_else(String::new, |it| it.sql.clone())
    }

    fn has_passed(&self) -> bool {
        self.0.answer.verdict() == Verdict::Fine
    }

    /// The level and the text of each.
    fn diagnostics(&self) -> Vec<(&'static str, String)> {
        let all = self.0.answer.diagnostics();
        Vec::from_iter(all.iter().map(|it| (it.level.name(), it.to_string())))
    }

    fn settings(&self) -> Vec<(&'static str, String)> {
        self.0.settings.clone()
    }

    fn render(&self, py: Python, format: &str, width: Option<usize>) -> PyResult<String> {
        let text = py.detach(|| self.0.render(format, width));
        Ok(String::from_utf8_lossy(&text.map_err(exception)?).into())
    }

    fn write(&self, py: Python, format: &str, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.0.write(format, &path)).map_err(exception)
    }
}
