//! Copies texts out of the buffers that they share with other rows.
//!
//! A string view holds every buffer of the batches that it came from, and those may be thousands.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, RecordBatchOptions, StringViewBuilder};
use arrow::datatypes::{DataType, FieldRef};
use datafusion::common::Column;
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::Result;
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan, Projection, cast};
use datafusion::optimizer::AnalyzerRule;

/// The same rows, holding only their own texts, each once.
pub fn compact(batch: RecordBatch) -> Result<RecordBatch> {
    let (schema, columns, rows) = batch.into_parts();
    let columns = columns.iter().map(compact_array).collect();
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    Ok(RecordBatch::try_new_with_options(
        schema, columns, &options,
    )?)
}

fn compact_array(array: &ArrayRef) -> ArrayRef {
    let Some(texts) = array.as_string_view_opt() else {
        return array.clone();
    };
    let mut own = StringViewBuilder::with_capacity(array.len()).with_deduplicate_strings();
    own.extend(texts);
    Arc::new(own.finish())
}

/// An ordered `array_agg` cuts a piece for each group, and each would list all buffers again, which is quadratic.
#[derive(Debug)]
pub struct NoViewsInArrayAgg;

impl AnalyzerRule for NoViewsInArrayAgg {
    fn name(&self) -> &str {
        "no_views_in_array_agg"
    }

    fn analyze(&self, plan: LogicalPlan, _: &ConfigOptions) -> Result<LogicalPlan> {
        Ok(plan.transform_up_with_subqueries(cast_around)?.data)
    }
}

fn cast_around(node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    let LogicalPlan::Aggregate(aggregate) = &node else {
        return Ok(Transformed::no(node));
    };
    let (input, output) = (aggregate.input.schema().clone(), aggregate.schema.clone());
    let cast_value = |mut expr: Expr| {
        if let Expr::AggregateFunction(call) = &mut expr
            && call.func.name() == "array_agg"
            && !call.params.order_by.is_empty()
            && !call.params.distinct
            && let [value] = &mut call.params.args[..]
            && let given = value.get_type(&input)?
            && without_views(&given) != given
        {
            *value = cast(std::mem::take(value), without_views(&given));
            return Ok(Transformed::yes(expr));
        }
        Ok(Transformed::no(expr))
    };
    let names = NamePreserver::new(&node);
    let node = node.map_expressions(|expr| {
        let name = names.save(&expr);
        Ok(expr
            .transform_up(cast_value)?
            .update_data(|it| name.restore(it)))
    })?;
    if !node.transformed {
        return Ok(node);
    }
    let node = node.data.recompute_schema()?;
    let as_before = |(at, (table, field)): (usize, (Option<&_>, &FieldRef))| {
        let column = Expr::from(Column::from((table, field)));
        match node.schema().field(at).data_type() == field.data_type() {
            true => column,
            false => cast(column, field.data_type().clone())
                .alias_qualified(table.cloned(), field.name()),
        }
    };
    let columns = output.iter().enumerate().map(as_before).collect();
    Ok(Transformed::yes(LogicalPlan::Projection(
        Projection::try_new(columns, node.into())?,
    )))
}

fn without_views(data_type: &DataType) -> DataType {
    let field =
        |it: &FieldRef| Arc::new((**it).clone().with_data_type(without_views(it.data_type())));
    match data_type {
        DataType::Utf8View => DataType::Utf8,
        DataType::List(item) => DataType::List(field(item)),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(field).collect()),
        other => other.clone(),
    }
}

#[cfg(test)]
mod tests {
    use arrow::array::{Array, StringViewArray};
    use arrow::compute::concat;

    use super::*;

    #[test]
    fn texts_from_many_buffers_come_to_lie_once_in_one() {
        let text = |n| StringViewArray::from(vec![format!("a rather long name {}", n % 3)]);
        let texts = Vec::from_iter((0..100).map(text));
        let texts = concat(&Vec::from_iter(texts.iter().map(|it| it as &dyn Array))).unwrap();
        assert_eq!(texts.as_string_view().data_buffers().len(), 100);
        let compacted = compact_array(&texts);
        assert_eq!(&compacted, &texts);
        let buffers = compacted.as_string_view().data_buffers();
        assert_eq!(Vec::from_iter(buffers.iter().map(|it| it.len())), [3 * 20]);
    }
}
