//! SQLite, bundled.

mod cells;
mod dataset;
mod foreign_keys;
mod writer;

pub use dataset::SqliteDataset;
pub use writer::SqliteWriter;

use std::path::Path;

use etl_contract::{Error, Result};
use rusqlite::{Connection, OpenFlags};

fn connect(path: &Path, flags: OpenFlags) -> Result<Connection> {
    // An absolute path cannot be taken for `:memory:` or a URI.
    Connection::open_with_flags(std::path::absolute(path)?, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX).map_err(plain)
}

/// Without the statement and the numeric code, which the driver would add.
fn plain(error: rusqlite::Error) -> Error {
    match error {
        rusqlite::Error::SqlInputError { msg, .. } => Error::other(msg),
        other => Error::other(other.to_string()),
    }
}
