//! A session: the inputs, and the threads and memory that all calls over them share.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use super::connection::Connection;
use super::context::Resources;
use super::control::Control;
use super::database::Database;
use super::scope::Scope;
use crate::error::Error;
use crate::ingest::{Assembly, Inputs, Work};
use crate::schema::MAIN;
use crate::sync::lock;

/// A set of CUDA binaries, for SQL and for commands. Any number of calls may run
/// on it at once.
///
/// Calls block, so make them from outside any async runtime, or in `spawn_blocking`.
pub struct Session {
    resources: Resources,
    databases: BTreeMap<String, Arc<Database>>,
    /// It holds the settings and tables of [`Session::query`].
    own: Mutex<Option<Connection>>,
}

impl Session {
    /// Opens files and folders. Images are unpacked only when a query needs them.
    pub fn open(inputs: impl IntoIterator<Item = impl Into<PathBuf>>) -> Result<Self, Error> {
        let mut session = Self::new(None)?;
        session.attach(MAIN, inputs)?;
        Ok(session)
    }

    /// A session over the current folder, until other inputs are attached as `main`. Half of a
    /// `memory_limit` in bytes is for its cache; sorts and aggregations spill to disk past the other half.
    pub fn new(memory_limit: Option<usize>) -> Result<Self, Error> {
        let resources = Resources::new(memory_limit)?;
        let here = Database::of_current_folder(resources.cache.clone());
        Ok(Self {
            resources,
            databases: [(MAIN.to_owned(), here.into())].into(),
            own: Mutex::default(),
        })
    }

    /// Opens more inputs as `name.kernels`, `name.images` and so on, replacing any of that name.
    pub fn attach(
        &mut self,
        name: &str,
        inputs: impl IntoIterator<Item = impl Into<PathBuf>>,
    ) -> Result<(), Error> {
        let database = self.database(inputs.into_iter().map(Into::into).collect());
        database.index(Assembly::default(), &Work::default())?;
        self.register(name, database)
    }

    /// The connection that lasts from one query to the next.
    pub(crate) fn own(&self) -> Result<Connection, Error> {
        Ok(match &mut *lock(&self.own) {
            Some(connection) => connection.clone(),
            none => (none.insert(self.connect(Scope::default(), Control::default())?)).clone(),
        })
    }

    /// As [`Session::attach`], but the first call opens them, and shows that as its progress.
    pub(crate) fn attach_unopened(
        &mut self,
        name: &str,
        inputs: Vec<PathBuf>,
    ) -> Result<(), Error> {
        self.register(name, self.database(inputs))
    }

    /// Replaces the inputs with one file that is part of the program.
    pub(crate) fn open_embedded(&mut self, path: &str, bytes: &'static [u8]) -> Result<(), Error> {
        let cache = self.resources.cache.clone();
        let inputs = Inputs::of_bytes(path, bytes.into(), cache.clone())?;
        self.register(MAIN, Database::of(inputs, cache))
    }

    pub(crate) fn connect(&self, scope: Scope, control: Control) -> Result<Connection, Error> {
        let connection = Connection::new(&self.resources, scope, control);
        for (name, database) in &self.databases {
            connection.register(name, connection.attachment(database.clone()))?;
        }
        Ok(connection)
    }

    pub(crate) fn has_inputs(&self) -> bool {
        self.databases.values().any(|it| !it.paths.is_empty())
    }

    fn database(&self, paths: Vec<PathBuf>) -> Database {
        Database::new(paths, self.resources.cache.clone())
    }

    fn register(&mut self, name: &str, database: Database) -> Result<(), Error> {
        let database = Arc::new(database);
        self.databases.insert(name.to_lowercase(), database.clone());
        (lock(&self.own).iter())
            .try_for_each(|own| own.register(name, own.attachment(database.clone())))
    }
}
