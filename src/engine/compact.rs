//! Copies texts out of the buffers that they share with other rows.
//!
//! A string view holds every buffer of the batches that it came from. After a join those are thousands,
//! and each piece that `array_agg` cuts from a struct of such views would list them all again.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, AsArray, RecordBatch, RecordBatchOptions, StringViewBuilder, make_array,
};
use arrow::datatypes::DataType;
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::Result;
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::{
    ColumnarValue, Expr, ExprSchemable, LogicalPlan, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl,
    Signature, Volatility,
};
use datafusion::optimizer::AnalyzerRule;

/// The same rows, holding only their own texts, each once.
pub fn compact(batch: RecordBatch) -> Result<RecordBatch> {
    let (schema, columns, rows) = batch.into_parts();
    let columns = columns.iter().map(compact_array).collect::<Result<_>>()?;
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    Ok(RecordBatch::try_new_with_options(
        schema, columns, &options,
    )?)
}

fn compact_array(array: &ArrayRef) -> Result<ArrayRef> {
    if let Some(texts) = array.as_string_view_opt() {
        let mut own = StringViewBuilder::with_capacity(array.len()).with_deduplicate_strings();
        own.extend(texts);
        return Ok(Arc::new(own.finish()));
    }
    if !array.data_type().is_nested() {
        return Ok(array.clone());
    }
    let data = array.to_data();
    let children = (data.child_data().iter())
        .map(|child| Ok(compact_array(&make_array(child.clone()))?.to_data()))
        .collect::<Result<_>>()?;
    Ok(make_array(
        data.into_builder().child_data(children).build()?,
    ))
}

#[derive(Debug)]
pub struct CompactBeforeArrayAgg;

impl AnalyzerRule for CompactBeforeArrayAgg {
    fn name(&self) -> &str {
        "compact_before_array_agg"
    }

    fn analyze(&self, plan: LogicalPlan, _: &ConfigOptions) -> Result<LogicalPlan> {
        let compacted = plan.transform_up_with_subqueries(|node| {
            let LogicalPlan::Aggregate(aggregate) = &node else {
                return Ok(Transformed::no(node));
            };
            let (schema, names) = (aggregate.input.schema().clone(), NamePreserver::new(&node));
            let wrap = |mut expr: Expr| {
                if let Expr::AggregateFunction(call) = &mut expr
                    && call.func.name() == "array_agg"
                    && let [value] = &mut call.params.args[..]
                    && value.get_type(&schema)?.is_nested()
                {
                    let function = Compact(Signature::any(1, Volatility::Immutable));
                    *value = ScalarUDF::from(function).call(vec![std::mem::take(value)]);
                    return Ok(Transformed::yes(expr));
                }
                Ok(Transformed::no(expr))
            };
            node.map_expressions(|expr| {
                let name = names.save(&expr);
                Ok(expr.transform_up(wrap)?.update_data(|it| name.restore(it)))
            })
        });
        Ok(compacted?.data)
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Compact(Signature);

impl ScalarUDFImpl for Compact {
    fn name(&self) -> &str {
        "compact"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        Ok(arguments[0].clone())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        compact_array(&call.args[0].to_array(call.number_rows)?).map(ColumnarValue::Array)
    }
}

#[cfg(test)]
mod tests {
    use arrow::array::{Array, StringViewArray, StructArray};
    use arrow::compute::concat;

    use super::*;

    #[test]
    fn a_struct_of_views_keeps_its_texts_in_one_buffer() {
        let texts =
            (0..100).map(|n| StringViewArray::from(vec![format!("a rather long name {}", n % 3)]));
        let texts = Vec::from_iter(texts);
        let texts = concat(&Vec::from_iter(texts.iter().map(|it| it as &dyn Array))).unwrap();
        assert_eq!(texts.as_string_view().data_buffers().len(), 100);
        let nested: ArrayRef = Arc::new(
            StructArray::try_from(vec![("name", texts)])
                .unwrap()
                .slice(1, 50),
        );
        let compacted = compact_array(&nested).unwrap();
        assert_eq!(&compacted, &nested);
        let buffers = compacted
            .as_struct()
            .column(0)
            .as_string_view()
            .data_buffers();
        assert_eq!(Vec::from_iter(buffers.iter().map(|it| it.len())), [3 * 20]);
    }
}
