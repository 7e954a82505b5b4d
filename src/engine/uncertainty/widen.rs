//! Carries uncertainties up through a plan, and makes a probe of each that it cannot carry further.

use std::sync::Arc;

use datafusion::common::tree_node::Transformed;
use datafusion::common::{Column, Result};
use datafusion::logical_expr::{
    Expr, Join, JoinType, LogicalPlan, LogicalPlanBuilder, Subquery, Union, ident,
};

use super::value::{Uncertainty, Why, first, no_reason};
use crate::engine::{Connection, data_files};
use crate::schema;

/// A node with the rows that it might have, as well as those that it has.
pub struct Wide {
    /// It has each of the node's columns under the same name.
    pub plan: LogicalPlan,
    pub columns: Vec<Uncertainty>,
    /// Of its presence. `higher` is set in just those rows that the node itself does not have.
    pub row: Uncertainty,
}

impl Wide {
    /// Of an expression over the columns of `node`, which this stands for.
    pub fn uncertainty(&self, node: &LogicalPlan, expr: &Expr) -> Uncertainty {
        Uncertainty::of(expr, &|column| {
            self.column(node, column).unwrap_or_default()
        })
    }

    fn column(&self, node: &LogicalPlan, column: &Column) -> Option<Uncertainty> {
        Some(self.columns[node.schema().maybe_index_of_column(column)?].clone())
    }

    fn filter(self, condition: &Expr, uncertainty: &Uncertainty) -> Result<Self> {
        Ok(Self {
            plan: LogicalPlanBuilder::from(self.plan)
                .filter(uncertainty.may_hold(condition))?
                .build()?,
            row: self.row.of_row(condition, uncertainty),
            ..self
        })
    }
}

pub struct Widener<'a> {
    pub(super) connection: &'a Connection,
    /// Queries for the rows that are in uncertainty.
    pub probes: Vec<LogicalPlan>,
    pub needs_machine_code: bool,
    pub needs_rows: Vec<&'static str>,
    names: usize,
}

impl<'a> Widener<'a> {
    pub fn new(connection: &'a Connection) -> Self {
        Self {
            connection,
            probes: Vec::new(),
            needs_machine_code: false,
            needs_rows: Vec::new(),
            names: 0,
        }
    }

    pub fn probe_result(&mut self, plan: &LogicalPlan) -> Result<()> {
        let wide = self.widen(plan)?;
        self.probe(&wide.plan, wide.row.higher)
    }

    fn probe(&mut self, plan: &LogicalPlan, why: Why) -> Result<()> {
        if let Some(why) = why {
            let columns = subject(plan).chain([why.alias("reason")]);
            let rows = LogicalPlanBuilder::from(plan.clone()).project(columns)?;
            let probe = rows.filter(ident("reason").is_not_null())?.distinct()?;
            self.probes.push(probe.build()?);
        }
        Ok(())
    }

    pub(super) fn widen(&mut self, node: &LogicalPlan) -> Result<Wide> {
        let node = &(node.clone().map_subqueries(|query| self.subquery(query))?).data;
        match node {
            LogicalPlan::TableScan(scan)
                if let Some(table) = schema::table(scan.table_name.table()) =>
            {
                self.table(table, scan)
            }
            LogicalPlan::TableScan(_) if !data_files::read_by(node).is_empty() => {
                self.data_file(node)
            }
            LogicalPlan::Filter(filter) => {
                self.probe_choice(&filter.input, &filter.predicate)?;
                let input = self.widen(&filter.input)?;
                let uncertainty = input.uncertainty(&filter.input, &filter.predicate);
                input.filter(&filter.predicate, &uncertainty)
            }
            LogicalPlan::Projection(it) => {
                let input = self.widen(&it.input)?;
                let uncertainties = it
                    .expr
                    .iter()
                    .map(|expr| input.uncertainty(&it.input, expr))
                    .collect();
                self.project(input.plan, it.expr.clone(), uncertainties, input.row)
            }
            LogicalPlan::SubqueryAlias(it) => {
                let input = self.widen_flat(&it.input)?;
                let plan = LogicalPlanBuilder::from(input.plan)
                    .alias(it.alias.clone())?
                    .build()?;
                Ok(Wide { plan, ..input })
            }
            LogicalPlan::Union(_) => self.union(node),
            LogicalPlan::Join(join) if join.join_type == JoinType::Inner => {
                self.inner_join(node, join)
            }
            LogicalPlan::Aggregate(it) if !matches!(it.group_expr[..], [Expr::GroupingSet(_)]) => {
                self.aggregate(node, it)
            }
            LogicalPlan::Window(it) => self.window(node, it),
            _ => self.other(node),
        }
    }

    /// As `widen`, with each uncertainty in a column of its own.
    pub(super) fn widen_flat(&mut self, node: &LogicalPlan) -> Result<Wide> {
        let wide = self.widen(node)?;
        self.project(wide.plan, columns_of(node), wide.columns, wide.row)
    }

    pub(super) fn project(
        &mut self,
        input: LogicalPlan,
        mut exprs: Vec<Expr>,
        mut columns: Vec<Uncertainty>,
        mut row: Uncertainty,
    ) -> Result<Wide> {
        for why in columns
            .iter_mut()
            .chain([&mut row])
            .flat_map(Uncertainty::parts)
        {
            *why = self.name(why.take(), &mut exprs);
        }
        let plan = LogicalPlanBuilder::from(input).project(exprs)?.build()?;
        Ok(Wide { plan, columns, row })
    }

    /// Adds it to a node's expressions, and gives the column that results.
    pub(super) fn name(&mut self, why: Why, exprs: &mut Vec<Expr>) -> Why {
        self.names += 1;
        let name = format!("_why{}", self.names);
        exprs.push(why?.alias(&name));
        Some(ident(name))
    }

    fn union(&mut self, node: &LogicalPlan) -> Result<Wide> {
        let mut inputs = Vec::new();
        for input in node.inputs() {
            let Wide {
                plan,
                mut columns,
                row,
            } = self.widen(input)?;
            columns.push(row);
            let whys = Vec::from_iter(
                columns
                    .iter_mut()
                    .flat_map(Uncertainty::parts)
                    .map(Option::take),
            );
            inputs.push((plan, columns_of(input), whys));
        }
        let place = |nth: usize| format!("_place{nth}");
        let mut uncertainties = vec![Uncertainty::default(); node.schema().fields().len() + 1];
        for (slot, why) in uncertainties
            .iter_mut()
            .flat_map(Uncertainty::parts)
            .enumerate()
        {
            if inputs.iter().any(|(.., whys)| whys[slot].is_some()) {
                for (_, exprs, whys) in &mut inputs {
                    *why = Some(ident(place(exprs.len())));
                    exprs.push(whys[slot].take().unwrap_or_else(no_reason));
                }
            }
        }
        let aligned = inputs.into_iter().map(|(plan, exprs, _)| {
            let exprs = exprs
                .into_iter()
                .enumerate()
                .map(|(nth, it)| it.alias(place(nth)));
            Ok(Arc::new(
                LogicalPlanBuilder::from(plan).project(exprs)?.build()?,
            ))
        });
        let union = Union::try_new_with_loose_types(aligned.collect::<Result<_>>()?)?;
        let named = (node.schema().iter().enumerate()).map(|(nth, (table, field))| {
            ident(place(nth)).alias_qualified(table.cloned(), field.name())
        });
        let row = uncertainties.pop().unwrap_or_default();
        self.project(
            LogicalPlan::Union(union),
            named.collect(),
            uncertainties,
            row,
        )
    }

    fn inner_join(&mut self, node: &LogicalPlan, join: &Join) -> Result<Wide> {
        let (left, right) = (self.widen_flat(&join.left)?, self.widen_flat(&join.right)?);
        // A key in uncertainty could match any row.
        self.probe(
            &left.plan,
            first(
                join.on
                    .iter()
                    .map(|key| left.uncertainty(&join.left, &key.0).any()),
            ),
        )?;
        self.probe(
            &right.plan,
            first(
                join.on
                    .iter()
                    .map(|key| right.uncertainty(&join.right, &key.1).any()),
            ),
        )?;
        let pairs = Join {
            left: left.plan.into(),
            right: right.plan.into(),
            filter: None,
            ..join.clone()
        };
        let pairs = Wide {
            plan: LogicalPlan::Join(pairs).recompute_schema()?,
            columns: [left.columns, right.columns].concat(),
            row: Uncertainty::new(
                first([left.row.higher, right.row.higher]),
                first([left.row.lower, right.row.lower]),
            ),
        };
        match &join.filter {
            Some(condition) => {
                let uncertainty = pairs.uncertainty(node, condition);
                pairs.filter(condition, &uncertainty)
            }
            None => Ok(pairs),
        }
    }

    /// Any uncertainty about what it reads counts. Those about the columns that it passes on go with them.
    fn other(&mut self, node: &LogicalPlan) -> Result<Wide> {
        use LogicalPlan::{Join, Limit, Sort, Unnest};
        let passes_on = matches!(node, Join(_) | Limit(_) | Sort(_) | Unnest(_));
        let kept_side = match node {
            Join(join) => match join.join_type {
                JoinType::Left | JoinType::LeftSemi | JoinType::LeftAnti | JoinType::LeftMark => {
                    Some(0)
                }
                JoinType::Right
                | JoinType::RightSemi
                | JoinType::RightAnti
                | JoinType::RightMark => Some(1),
                JoinType::Inner | JoinType::Full => None,
            },
            _ => None,
        };
        let mut columns = vec![Uncertainty::default(); node.schema().fields().len()];
        let (mut inputs, mut row, exprs) = (Vec::new(), Uncertainty::default(), node.expressions());
        for (side, input) in node.inputs().into_iter().enumerate() {
            let mut wide = self.widen_flat(input)?;
            if kept_side == Some(side) {
                row = std::mem::take(&mut wide.row);
            }
            let read = if passes_on {
                exprs.clone()
            } else {
                columns_of(input)
            };
            let mut read = Vec::from_iter(read.iter().flat_map(Expr::column_refs).cloned());
            read.sort();
            let read = read.iter().map(|column| wide.column(input, column)?.any());
            self.probe(&wide.plan, first(read.chain([wide.row.any()])))?;
            let mut rows = LogicalPlanBuilder::from(wide.plan.clone());
            if let Some(absent) = wide.row.higher.clone() {
                rows = rows.filter(absent.is_null())?;
            }
            if passes_on {
                for (uncertainty, column) in columns.iter_mut().zip(node.schema().columns()) {
                    *uncertainty = wide.column(input, &column).unwrap_or(uncertainty.clone());
                }
            } else {
                rows = rows.project(columns_of(input))?;
            }
            inputs.push(rows.build()?);
        }
        let plan = match node {
            _ if inputs.is_empty() => node.clone(),
            Unnest(it) => LogicalPlanBuilder::from(inputs.remove(0))
                .unnest_columns_with_options(it.exec_columns.clone(), it.options.clone())?
                .build()?,
            _ => node.with_new_exprs(exprs, inputs)?,
        };
        Ok(Wide { plan, columns, row })
    }

    fn subquery(&mut self, node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
        let LogicalPlan::Subquery(query) = &node else {
            return Ok(Transformed::no(node));
        };
        let subquery = self.other(&node)?.plan.inputs()[0].clone().into();
        Ok(Transformed::yes(LogicalPlan::Subquery(Subquery {
            subquery,
            ..query.clone()
        })))
    }
}

fn columns_of(node: &LogicalPlan) -> Vec<Expr> {
    node.schema().iter().map(Expr::from).collect()
}

/// The columns that say which kernel a row is about.
pub fn subject(plan: &LogicalPlan) -> impl Iterator<Item = Expr> {
    let find = |name| plan.schema().iter().find(|(_, field)| field.name() == name);
    ["path", "arch", "name", "mangled"]
        .into_iter()
        .filter_map(find)
        .map(Expr::from)
}
