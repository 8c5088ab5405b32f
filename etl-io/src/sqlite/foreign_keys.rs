use etl_contract::Result;
use rusqlite::{Connection, OptionalExtension};

use super::plain;
use crate::database::{cascades_to, identifier};

/// SQLite names no foreign key when it fails, and checks a deferred one only at the commit. So each
/// key to another table gets a trigger, for this connection alone, that does both for every row.
pub(super) fn check_each_row(connection: &Connection, table: &str) -> rusqlite::Result<()> {
    let mut statement = connection.prepare(
        r#"SELECT key.id, key."table", key."from",
                  coalesce(key."to", (SELECT name FROM pragma_table_info(key."table") WHERE pk = key.seq + 1))
           FROM pragma_foreign_key_list(?1) AS key WHERE key."table" <> ?1 COLLATE NOCASE ORDER BY key.id, key.seq"#,
    )?;
    let pairs: Vec<(i64, String, String, String)> =
        statement.query_map([table], |row| row.try_into())?.collect::<Result<_, _>>()?;
    for key in pairs.chunk_by(|a, b| a.0 == b.0) {
        let each = |part: fn(&str, &str) -> String| Vec::from_iter(key.iter().map(|(_, _, from, to)| part(from, to)));
        let is_set = each(|from, _| format!("new.{} IS NOT NULL", identifier(from))).join(" AND ");
        let is_same = each(|from, to| format!("parent.{} = new.{}", identifier(to), identifier(from))).join(" AND ");
        let ((id, parent, ..), columns) = (&key[0], each(|from, _| from.into()).join(", "));
        let message =
            format!("FOREIGN KEY constraint failed: {table}({columns}) references {parent}").replace('\'', "''");
        connection.execute_batch(&format!(
            "CREATE TEMP TRIGGER etl_key_{id} BEFORE INSERT ON main.{}
             WHEN {is_set} AND NOT EXISTS (SELECT 1 FROM main.{} AS parent WHERE {is_same})
             BEGIN SELECT RAISE(ABORT, '{message}'); END",
            identifier(table),
            identifier(parent),
        ))?;
    }
    Ok(())
}

/// Refuses to empty a table if that would reach into another.
pub(super) fn check_no_cascade(connection: &Connection, table: &str) -> Result<()> {
    let query = r#"SELECT other.name FROM sqlite_schema AS other, pragma_foreign_key_list(other.name) AS key
                   WHERE other.type = 'table' AND other.name <> ?1 COLLATE NOCASE AND key."table" = ?1 COLLATE NOCASE
                     AND key.on_delete NOT IN ('NO ACTION', 'RESTRICT')"#;
    let other: Option<String> = connection.query_row(query, [table], |row| row.get(0)).optional().map_err(plain)?;
    other.map_or(Ok(()), |other| Err(cascades_to(&other)))
}
