//! One artifact's rows of one table, with its id in each, and with ids that no other artifact has.

use std::path::Path;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema};
use parquet::file::metadata::KeyValue;

use super::pending::{Pending, Writing};
use crate::dataset::{ArtifactKey, IdShift};
use crate::error::Error;
use crate::schema::TableDef;

pub struct TableFile {
    pub table: &'static TableDef,
    fields: Vec<Arc<Field>>,
    shift: IdShift,
    file: Writing,
}

impl TableFile {
    pub fn start(
        table: &'static TableDef,
        key: ArtifactKey,
        folder: &Path,
        is_narrowed: bool,
    ) -> Result<Self, Error> {
        let mut fields = table.arrow().fields().to_vec();
        if !table.has_column("artifact_id") {
            fields.push(Arc::new(Field::new("artifact_id", DataType::Int64, false)));
        }
        let file = Writing::start(
            key.file(folder, table.name),
            &Schema::new(fields.clone()),
            is_narrowed,
        )?;
        let shift = IdShift::to_store(key);
        Ok(Self {
            table,
            fields,
            shift,
            file,
        })
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<(), Error> {
        if batch.num_rows() == 0 {
            return Ok(());
        }
        let only_artifact = || Arc::new(Int64Array::from_value(1, batch.num_rows())) as ArrayRef;
        let column = |field: &Arc<Field>| {
            let column = batch.column_by_name(field.name()).cloned();
            (self.shift).apply(
                self.table.name,
                field.name(),
                column.unwrap_or_else(only_artifact),
            )
        };
        self.file.write(self.fields.iter().map(column).collect())
    }

    pub fn finish(self, manifest: Option<KeyValue>) -> Result<Pending, Error> {
        self.file.finish(manifest)
    }
}
