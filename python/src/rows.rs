//! Arrow's rows on their way to and from Python.

use std::ffi::CStr;

use cuxray::arrow::array::RecordBatchIterator;
use cuxray::arrow::error::ArrowError;
use cuxray::arrow::ffi::FFI_ArrowSchema;
use cuxray::arrow::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use cuxray::arrow::ipc::{reader::StreamReader, writer::StreamWriter};
use cuxray::arrow::record_batch::RecordBatchReader;
use cuxray::embed::{self, Cell, Column};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict, PyFloat, PyInt, PyList, PyString};
use serde_json::Value;

use crate::{errors, exception};

const STREAM: &CStr = c"arrow_array_stream";

#[pyclass(frozen, module = "cuxray_sql._native")]
pub struct Rows(pub embed::Rows);

#[pymethods]
impl Rows {
    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn columns(&self) -> Vec<String> {
        embed::unique_names(self.0.schema.fields())
    }

    fn head(&self, count: usize) -> Self {
        let mut rows = self.0.clone();
        rows.truncate(count);
        Self(rows)
    }

    fn table(&self, width: Option<usize>) -> PyResult<String> {
        let text = embed::table(self.0.clone(), width).map_err(exception)?;
        Ok(String::from_utf8_lossy(&text).into())
    }

    fn schema<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let schema = FFI_ArrowSchema::try_from(&*self.0.schema).map_err(arrow_error)?;
        PyCapsule::new_with_value(py, schema, c"arrow_schema")
    }

    /// The reader shares the buffers, and may outlive all else.
    fn stream<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let embed::Rows { schema, batches } = self.0.clone();
        let reader = RecordBatchIterator::new(batches.into_iter().map(Ok), schema);
        PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(reader)), STREAM)
    }

    fn dicts<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        let names = Vec::from_iter(self.columns().iter().map(|it| PyString::new(py, it)));
        let list = PyList::empty(py);
        for batch in &self.0.batches {
            py.check_signals()?;
            let columns = Column::all(batch);
            for row in 0..batch.num_rows() {
                let dict = PyDict::new(py);
                for (name, column) in names.iter().zip(&columns) {
                    dict.set_item(name, of_cell(py, column.cell(row))?)?;
                }
                list.append(dict)?;
            }
        }
        Ok(list)
    }
}

fn of_cell<'py>(py: Python<'py>, cell: Cell) -> PyResult<Bound<'py, PyAny>> {
    match cell {
        Cell::Null => Ok(py.None().into_bound(py)),
        Cell::Bool(it) => it.into_bound_py_any(py),
        Cell::Integer(it) => it.into_bound_py_any(py),
        Cell::Float(it) => it.into_bound_py_any(py),
        Cell::Digits(it) if it.contains('.') => py.get_type::<PyFloat>().call1((it,)),
        Cell::Digits(it) => py.get_type::<PyInt>().call1((it,)),
        Cell::Text(it) => it.into_bound_py_any(py),
        Cell::Nested(it) => of_json(py, it),
    }
}

fn of_json(py: Python, value: Value) -> PyResult<Bound<PyAny>> {
    match value {
        Value::Null => Ok(py.None().into_bound(py)),
        Value::Bool(it) => it.into_bound_py_any(py),
        Value::Number(it) if it.is_f64() => it.as_f64().into_bound_py_any(py),
        Value::Number(it) => it.as_i128().into_bound_py_any(py),
        Value::String(it) => it.into_bound_py_any(py),
        Value::Array(items) => (items.into_iter().map(|it| of_json(py, it)))
            .collect::<PyResult<Vec<_>>>()?
            .into_bound_py_any(py),
        Value::Object(fields) => {
            let dict = PyDict::new(py);
            for (name, it) in fields {
                dict.set_item(name, of_json(py, it)?)?;
            }
            Ok(dict.into_any())
        }
    }
}

/// The rows of another library's stream. They are copied, since a frame may be changed in place, and
/// since freeing its buffers may need the GIL, which our threads never hold.
pub fn import(capsule: &Bound<PyCapsule>) -> PyResult<embed::Rows> {
    let pointer = capsule.pointer_checked(Some(STREAM))?.cast().as_ptr();
    // SAFETY: a capsule of this name holds a stream, which this takes and marks as released.
    #[allow(unsafe_code)]
    let stream = unsafe { FFI_ArrowArrayStream::from_raw(pointer) };
    let copy = || {
        let mut source = RecordBatchStreamReader::try_new(stream)?;
        let mut writer = StreamWriter::try_new(Vec::new(), &source.schema())?;
        source.try_for_each(|batch| writer.write(&batch?))?;
        let bytes = writer.into_inner()?;
        let reader = StreamReader::try_new(&bytes[..], None)?;
        let schema = reader.schema();
        (reader.collect::<Result<_, _>>()).map(|batches| embed::Rows { schema, batches })
    };
    capsule.py().detach(copy).map_err(arrow_error)
}

fn arrow_error(error: ArrowError) -> PyErr {
    errors::Error::new_err(error.to_string())
}
