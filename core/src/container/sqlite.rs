//! SQLite databases from strangers, read in place and without running any of their SQL.

use std::borrow::Cow;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, MAIN_DB};

use crate::error::Fault;

/// The header's versions for writing and reading: 1 with a journal, 2 with a write-ahead log.
const VERSIONS: std::ops::Range<usize> = 18..20;

pub fn check_length(bytes: &[u8]) -> Result<(), Fault> {
    let page_bytes = match bytes.get(16..18) {
        Some([0, 1]) => 1 << 16,
        Some(&[high, low]) => u16::from_be_bytes([high, low]).into(),
        _ => 0,
    };
    // SQLite would take the missing bytes for zeros.
    if !bytes.len().is_multiple_of(page_bytes) {
        return Err(Fault::truncated("the database ends within a page"));
    }
    Ok(())
}

pub fn has_log(bytes: &[u8]) -> bool {
    bytes.get(VERSIONS).is_some_and(|it| it.contains(&2))
}

pub fn fault(error: rusqlite::Error) -> Fault {
    Fault::corrupt(format!("SQLite cannot read it: {error}"))
}

pub struct Database<'a> {
    /// Declared first, so that it closes before the bytes that it reads are dropped.
    pub connection: Connection,
    pub bytes: Cow<'a, [u8]>,
}

impl<'a> Database<'a> {
    pub fn open(bytes: &'a [u8]) -> rusqlite::Result<Self> {
        let mut bytes = Cow::Borrowed(bytes);
        // A database in memory can have no log, and SQLite refuses one whose header asks for it.
        if has_log(&bytes) {
            bytes.to_mut()[VERSIONS].fill(1);
        }
        let connection = Connection::open_in_memory()?;
        let mut database = Self { connection, bytes };
        // SAFETY: the bytes stay in place and unchanged until the connection has closed, and SQLite
        // only reads them. The safe call copies the file, and fails past 2 GiB.
        #[allow(unsafe_code)]
        let content = unsafe { &*std::ptr::from_ref::<[u8]>(&database.bytes) };
        let connection = &mut database.connection;
        connection.deserialize_bytes(MAIN_DB, content)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
        connection.pragma_update(None, "cell_size_check", true)?;
        Ok(database)
    }

    /// The stored columns of a real table. Views, virtual tables and generated columns would run the file's SQL.
    pub fn columns(&self, table: &str) -> rusqlite::Result<Vec<String>> {
        let sql = "select 1 from sqlite_master where name = ?1 and type = 'table' and rootpage > 0";
        let mut columns = Vec::new();
        if self.connection.prepare(sql)?.exists([table])? {
            self.connection.pragma(None, "table_info", table, |row| {
                row.get("name").map(|name| columns.push(name))
            })?;
        }
        Ok(columns)
    }
}
