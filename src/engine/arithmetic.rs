//! Makes all integer arithmetic `Int64`. Our columns already are, but `row_number()`, `length()`
//! and others are not, and DataFusion would make 32 - 40 of two unsigned values 18446744073709551608.

use arrow::datatypes::DataType;
use datafusion::common::DFSchema;
use datafusion::error::Result;
use datafusion::logical_expr::planner::{ExprPlanner, PlannerResult, RawBinaryExpr};
use datafusion::logical_expr::{Expr, ExprSchemable, cast};
use datafusion::sql::sqlparser::ast::BinaryOperator::{Divide, Minus, Modulo, Multiply, Plus};

#[derive(Debug)]
pub struct WideArithmetic;

impl ExprPlanner for WideArithmetic {
    fn plan_binary_op(
        &self,
        expr: RawBinaryExpr,
        schema: &DFSchema,
    ) -> Result<PlannerResult<RawBinaryExpr>> {
        let RawBinaryExpr { op, left, right } = expr;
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
