//! The tables and views of a user, as they pass from one call's connection to the next.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::catalog::TableProvider;
use datafusion::datasource::MemTable;

use super::domain::Domain;
use super::{Access, Connection, Rows, Statement, explain};
use crate::error::Error;
use crate::sync::lock;

#[derive(Clone)]
enum Definition {
    Table(Arc<dyn TableProvider>, HashMap<String, Domain>),
    /// Each connection plans it anew, for its own scope.
    View(Statement),
}

impl PartialEq for Definition {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Table(own, _), Self::Table(other, _)) => Arc::ptr_eq(own, other),
            (Self::View(own), Self::View(other)) => own == other,
            _ => false,
        }
    }
}

/// By name, the views in the order of their making.
#[derive(Clone, Default)]
pub struct Created(Vec<(String, Definition)>);

impl Created {
    /// All that a connection has, but for the tables that its queries provided.
    pub fn of(connection: &Connection, provided: &[String]) -> Result<Self, Error> {
        let (views, mut all) = (lock(&connection.views).clone(), Vec::new());
        for name in connection.created().table_names() {
            if !provided.contains(&name)
                && views.iter().all(|view| view.0 != name)
                && let Some(table) =
                    (connection.executor).wait(connection.created().table(&name))?
            {
                let domains = lock(&connection.domains.created).get(&name).cloned();
                all.push((name, Definition::Table(table, domains.unwrap_or_default())));
            }
        }
        let views = views.into_iter();
        all.extend(views.map(|(name, view)| (name, Definition::View(view))));
        Ok(Self(all))
    }

    /// A view that no longer plans is left out.
    pub fn add_to(&self, connection: &Connection) {
        for (name, definition) in &self.0 {
            if let Definition::Table(table, domains) = definition {
                lock(&connection.domains.created).insert(name.clone(), domains.clone());
                _ = (connection.created()).register_table(name.clone(), table.clone());
            }
        }
        for (_, definition) in &self.0 {
            if let Definition::View(view) = definition {
                _ = connection.execute(view.clone(), Access::Full);
            }
        }
    }

    /// Takes in what one call changed, and keeps what others have changed meanwhile.
    pub fn update(&mut self, before: &Self, after: Self) {
        (self.0).retain(|it| after.0.contains(it) || !before.0.contains(it));
        (self.0).extend(after.0.into_iter().filter(|it| !before.0.contains(it)));
    }

    pub fn replace(&mut self, name: &str, rows: Rows) -> Result<(), Error> {
        let table = MemTable::try_new(rows.schema, vec![rows.batches]).map_err(explain)?;
        self.0.retain(|it| it.0 != name);
        let table = Definition::Table(Arc::new(table), HashMap::new());
        self.0.push((name.to_owned(), table));
        Ok(())
    }
}
