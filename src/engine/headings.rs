//! Names each selected expression as it was written. DataFusion would name `max(regs) + 1` after its
//! own plan, as `max(kernels.regs) + Int64(1)`.

use std::collections::{HashMap, HashSet};
use std::mem::replace;
use std::ops::ControlFlow::{self, Continue};

use datafusion::sql::sqlparser::ast::{Expr, Ident, Select, SelectItem, Value, VisitorMut};

use super::duckdb::mentions;

/// It must see a statement before any other rewrite does.
#[derive(Default)]
pub struct Headings {
    /// The new names that the statement itself gives, in lower case.
    pub aliases: HashSet<String>,
}

impl VisitorMut for Headings {
    type Break = String;

    fn pre_visit_select(&mut self, select: &mut Select) -> ControlFlow<String> {
        let mut uses = HashMap::<String, usize>::new();
        for item in &mut select.projection {
            match item {
                SelectItem::UnnamedExpr(expr) if !is_column(expr) => {
                    let text = expr.to_string();
                    let nth = *(uses.entry(text.clone()).and_modify(|n| *n += 1)).or_insert(1);
                    let heading = match nth {
                        1 => text,
                        _ => format!("{text} ({nth})"),
                    };
                    *item = SelectItem::ExprWithAlias {
                        expr: replace(expr, Expr::value(Value::Null)),
                        alias: Ident::with_quote('"', heading),
                    };
                }
                SelectItem::ExprWithAlias { expr, alias } if !mentions(expr, alias) => {
                    self.aliases.insert(alias.value.to_lowercase());
                }
                _ => {}
            }
        }
        Continue(())
    }
}

fn is_column(expr: &Expr) -> bool {
    match expr {
        Expr::Nested(inner) => is_column(inner),
        _ => matches!(expr, Expr::Identifier(_) | Expr::CompoundIdentifier(_)),
    }
}
