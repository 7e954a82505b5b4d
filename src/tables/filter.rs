//! Filters that a scan applies itself, each as early as its columns allow.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::physical_expr::expressions::{InListExpr, Literal, col, in_list, lit};
use datafusion::physical_expr::utils::{collect_columns, reassign_expr_columns};
use datafusion::physical_expr::{PhysicalExpr, ScalarFunctionExpr};

/// One condition, with only the columns that it reads.
#[derive(Clone, Debug)]
pub struct Filter {
    pub columns: SchemaRef,
    condition: Arc<dyn PhysicalExpr>,
}

impl Filter {
    /// The condition's columns are looked up in `table` by name.
    pub fn new(condition: Arc<dyn PhysicalExpr>, table: &Schema) -> Result<Self> {
        let read = collect_columns(&condition);
        let fields = (table.fields().iter())
            .filter(|field| read.iter().any(|column| column.name() == field.name()));
        let columns = Arc::new(Schema::new(fields.cloned().collect::<Vec<_>>()));
        let condition = reassign_expr_columns(condition, &columns)?;
        Ok(Self { columns, condition })
    }

    /// That a column of text has one of these values.
    pub fn among(column: &str, values: &BTreeSet<String>) -> Result<Self> {
        let table = Schema::new(vec![Field::new(column, DataType::Utf8View, true)]);
        let values = values
            .iter()
            .map(|it| lit(ScalarValue::Utf8View(Some(it.clone()))));
        Self::new(
            in_list(col(column, &table)?, values.collect(), &false, &table)?,
            &table,
        )
    }

    pub fn reads_only(&self, is_known: impl Fn(&str) -> bool) -> bool {
        self.columns
            .fields()
            .iter()
            .all(|field| is_known(field.name()))
    }
}

/// For `struct(a, b) in (...)`, as a join on several keys gives it, `a in (...)` and `b in (...)`.
/// One of them may spare images from being unpacked.
pub fn by_key(condition: &Arc<dyn PhysicalExpr>, table: &Schema) -> Result<Vec<Filter>> {
    let Some(among) = condition.downcast_ref::<InListExpr>() else {
        return Ok(Vec::new());
    };
    let keys = among.expr().downcast_ref::<ScalarFunctionExpr>();
    let keys = keys.filter(|it| it.name() == "struct" && !among.negated());
    let value = |it: &Arc<dyn PhysicalExpr>| Some(it.downcast_ref::<Literal>()?.value().clone());
    let values: Option<Vec<_>> = among.list().iter().map(value).collect();
    let Some((keys, values)) = keys.zip(values.filter(|it| !it.is_empty())) else {
        return Ok(Vec::new());
    };
    let values = ScalarValue::iter_to_array(values)?;
    let of_key = |(key, values): (&Arc<dyn PhysicalExpr>, &ArrayRef)| {
        let among = InListExpr::try_new_from_array(key.clone(), values.clone(), false, table)?;
        Filter::new(Arc::new(among), table)
    };
    // A join may take NULL for equal to NULL, which `in` does not.
    (keys.args().iter().zip(values.as_struct().columns()))
        .filter(|(_, values)| values.null_count() == 0)
        .map(of_key)
        .collect()
}

/// The items that pass every filter. A filter's columns are computed only for the items that
/// passed those before it.
pub fn select<T>(
    mut items: Vec<T>,
    filters: &[Filter],
    column: impl Fn(&Field, &[T]) -> Result<ArrayRef>,
) -> Result<Vec<T>> {
    for filter in filters {
        if items.is_empty() {
            break;
        }
        let batch = batch_of(&filter.columns, &items, &column)?;
        let verdicts = filter.condition.evaluate(&batch)?.into_array(items.len())?;
        let mut verdicts = verdicts.as_boolean_opt().into_iter().flatten();
        items.retain(|_| verdicts.next() == Some(Some(true)));
    }
    Ok(items)
}

pub fn batch_of<T>(
    schema: &SchemaRef,
    items: &[T],
    column: impl Fn(&Field, &[T]) -> Result<ArrayRef>,
) -> Result<RecordBatch> {
    let columns = schema
        .fields()
        .iter()
        .map(|field| column(field, items))
        .collect::<Result<_>>()?;
    // `count(*)` asks for no column.
    let options = RecordBatchOptions::new().with_row_count(Some(items.len()));
    Ok(RecordBatch::try_new_with_options(
        schema.clone(),
        columns,
        &options,
    )?)
}
