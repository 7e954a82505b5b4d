//! Makes all integer arithmetic `Int64`. Our columns already are, but `row_number()`, `length()`
//! and others are not, and DataFusion would make 32 - 40 of two unsigned values 18446744073709551608.
//!
//! Also rounds what is cast to an integer, which DataFusion would truncate, sums a condition as 0 or 1,
//! and refuses a quotient of integers where a fraction is plainly expected.

use std::sync::{Arc, LazyLock};

use arrow::array::AsArray;
use arrow::datatypes::{DataType, Float64Type};
use datafusion::common::{DFSchema, plan_err};
use datafusion::error::Result;
use datafusion::functions::math::expr_fn::round;
use datafusion::logical_expr::planner::{ExprPlanner, PlannerResult, RawBinaryExpr};
use datafusion::logical_expr::{
    ColumnarValue, Expr, ExprSchemable, Operator, ScalarUDF, Volatility, cast, create_udf,
};
use datafusion::sql::sqlparser::ast::BinaryOperator::{
    Custom, Divide, Minus, Modulo, Multiply, Plus,
};

/// Operators that only mark their left operand, since nothing else is planned with its type at hand.
pub const ROUNDED: &str = "rounded";
pub const WHOLE: &str = "whole";
pub const FRACTION: &str = "fraction";
pub const COUNTED: &str = "counted";
pub const NOT_A_LIST: &str = "not a list";

const TRUNCATES: &str =
    "`/` of two integers drops the fraction; write `1.0 * a / b` to keep it, or `a // b`";

#[derive(Debug)]
pub struct WideArithmetic;

impl ExprPlanner for WideArithmetic {
    fn plan_binary_op(
        &self,
        expr: RawBinaryExpr,
        schema: &DFSchema,
    ) -> Result<PlannerResult<RawBinaryExpr>> {
        let RawBinaryExpr { op, left, right } = expr;
        if let Custom(mark) = &op {
            return match mark.as_str() {
                ROUNDED => Ok(PlannerResult::Planned(rounded(left, schema))),
                NOT_A_LIST if left.get_type(schema).is_ok_and(|kind| kind.is_nested()) => {
                    plan_err!("`length` counts characters; for a list, write array_length")
                }
                WHOLE if is_truncated(&left, schema) => {
                    Ok(PlannerResult::Planned(cast(left, DataType::Int64)))
                }
                FRACTION if is_truncated(&left, schema) => plan_err!("{TRUNCATES}"),
                COUNTED
                    if left
                        .get_type(schema)
                        .is_ok_and(|kind| kind == DataType::Boolean) =>
                {
                    Ok(PlannerResult::Planned(cast(left, DataType::Int64)))
                }
                COUNTED | NOT_A_LIST | WHOLE | FRACTION => Ok(PlannerResult::Planned(left)),
                _ => Ok(PlannerResult::Original(RawBinaryExpr { op, left, right })),
            };
        }
        let is_fraction = |it: &Expr| {
            it.as_literal()
                .is_some_and(|it| it.data_type().is_floating())
        };
        if (is_fraction(&right) && is_truncated(&left, schema))
            || (is_fraction(&left) && is_truncated(&right, schema))
        {
            return plan_err!("{TRUNCATES}");
        }
        let widen = |operand: Expr| {
            let is_narrow = |kind: DataType| kind.is_integer() && kind != DataType::Int64;
            match matches!(op, Plus | Minus | Multiply | Divide | Modulo)
                && operand.get_type(schema).is_ok_and(is_narrow)
            {
                true => cast(operand, DataType::Int64),
                false => operand,
            }
        };
        let (left, right) = (widen(left), widen(right));
        Ok(PlannerResult::Original(RawBinaryExpr { op, left, right }))
    }
}

fn is_truncated(value: &Expr, schema: &DFSchema) -> bool {
    matches!(value, Expr::BinaryExpr(it) if it.op == Operator::Divide)
        && value.get_type(schema).is_ok_and(|kind| kind.is_integer())
}

/// Halves go as in DuckDB: those of a double to the even side, and those of a decimal away from zero.
fn rounded(value: Expr, schema: &DFSchema) -> Expr {
    match value.get_type(schema) {
        Ok(kind) if kind.is_floating() && value.as_literal().is_none() => {
            ROUND_EVEN.call(vec![value])
        }
        Ok(kind) if kind.is_floating() || kind.is_decimal() => round(vec![value]),
        _ => value,
    }
}

static ROUND_EVEN: LazyLock<ScalarUDF> = LazyLock::new(|| {
    let evaluate = Arc::new(|arguments: &[ColumnarValue]| {
        let values = &ColumnarValue::values_to_arrays(arguments)?[0];
        let values = values.as_primitive::<Float64Type>();
        let rounded = values.unary::<_, Float64Type>(f64::round_ties_even);
        Ok(ColumnarValue::Array(Arc::new(rounded)))
    });
    let (takes, gives) = (vec![DataType::Float64], DataType::Float64);
    create_udf("round_even", takes, gives, Volatility::Immutable, evaluate)
});
