use std::path::PathBuf;

use etl_contract::{Answer, Error, FieldType, Result, quoted};
use rusqlite::{Connection, ErrorCode, OpenFlags};

use super::cells::{Affinity, Cells};
use super::{connect, foreign_keys, plain};
use crate::Mode;
use crate::database::{identifier, names, refusal};
use crate::table::{Column, Table, TableWriter};

/// About how many values one statement inserts. Starting a statement costs as much as a row does.
const VALUES_AT_ONCE: usize = 400;

/// Writes the valid rows to a table of a SQLite file, in one transaction. Either is made if it is absent.
///
/// In a new table integers and booleans are `INTEGER`, floats `REAL`, and all else `TEXT`, so that
/// decimals stay exact. A row that a constraint refuses, or whose value its column would change, is one error.
///
/// ```
/// use etl_contract::{Field, row};
/// use etl_io::{Mode, Selection, SqliteDataset, SqliteWriter};
///
/// # let folder = tempfile::tempdir()?;
/// let path = folder.path().join("shop.sqlite");
/// let engine = etl_engine::Engine::builder().fields([Field::text("sku"), Field::integer("qty")]).build()?;
/// let stock = vec![row! { "sku" => "A-1", "qty" => "5" }, row! { "sku" => "A-1", "qty" => "7" }];
/// engine.run(stock, SqliteWriter::new(&path, "stock").mode(Mode::Update(vec!["sku".into()])))?;
///
/// let mut output = etl_default::Collect::new();
/// engine.run(SqliteDataset::new(&path, Selection::Table("stock".into())), &mut output)?;
/// assert_eq!(output.rows(), [row! { "sku" => "A-1", "qty" => 7 }]);
/// # Ok::<(), etl_contract::Error>(())
/// ```
#[must_use]
pub struct SqliteWriter(TableWriter<SqliteTable>);

impl SqliteWriter {
    /// Appends to `table` in the file at `path`.
    pub fn new(path: impl Into<PathBuf>, table: &str) -> Self {
        let (mode, connection, is_new_file, inserts, has_triggers) = Default::default();
        Self(TableWriter::new(SqliteTable {
            path: path.into(),
            table: table.into(),
            mode,
            connection,
            is_new_file,
            inserts,
            has_triggers,
        }))
    }

    /// Says what becomes of the rows that are there.
    pub fn mode(mut self, mode: Mode) -> Self {
        self.0.table.mode = mode;
        self
    }
}

forward_writer!(SqliteWriter);

struct SqliteTable {
    path: PathBuf,
    table: String,
    mode: Mode,
    connection: Option<Connection>,
    is_new_file: bool,
    /// The statements for one row and for many, each with its number of rows.
    inserts: [(String, usize); 2],
    has_triggers: bool,
}

impl SqliteTable {
    fn connection(&self) -> Result<&Connection> {
        self.connection.as_ref().ok_or_else(|| Error::other("it is not open"))
    }

    fn execute(&self, statements: &str) -> Result<()> {
        self.connection()?.execute_batch(statements).map_err(plain)
    }

    /// Each column's name and type. None if there is no such table.
    fn declared(&self) -> Result<Vec<(String, String)>> {
        // In a strict table, and only there, the type ANY leaves values alone.
        let query = "SELECT name, iif(type = 'ANY' AND (SELECT strict FROM pragma_table_list(?1)), '', type)
                     FROM pragma_table_info(?1)";
        let mut statement = self.connection()?.prepare(query).map_err(plain)?;
        statement.query_map([&self.table], |row| row.try_into()).and_then(Iterator::collect).map_err(plain)
    }
}

impl Table for SqliteTable {
    type Batch = Cells;

    fn name(&self) -> String {
        format!("the table {} in {}", quoted(&self.table), self.path.display())
    }

    fn open(&mut self) -> Result<()> {
        self.is_new_file = self.path.symlink_metadata().is_err();
        self.connection = Some(connect(&self.path, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE)?);
        self.execute(
            "PRAGMA foreign_keys = ON; PRAGMA temp_store = MEMORY; PRAGMA cache_size = -16384; BEGIN IMMEDIATE",
        )
    }

    fn begin(&mut self, columns: Vec<Column>) -> Result<Cells> {
        let (table, is_there) = (format!("main.{}", identifier(&self.table)), !self.declared()?.is_empty());
        if is_there && self.mode == Mode::Replace {
            foreign_keys::check_no_cascade(self.connection()?, &self.table)?;
            // Rows of other tables may lack their parent until it has been written again.
            self.execute(&format!("PRAGMA defer_foreign_keys = ON; DELETE FROM {table}"))?;
        }
        if columns.is_empty() {
            return Ok(Cells::new(columns, Vec::new(), Vec::new()));
        }
        let key = self.mode.find_key(&columns)?;
        if !is_there {
            self.execute(&self.mode.create(&table, &columns, |column| stored_as(&column.kind).into()))?;
        }
        foreign_keys::check_each_row(self.connection()?, &self.table).map_err(plain)?;

        let (declared, mut is_taken) = (self.declared()?, std::collections::HashSet::new());
        let affinity = |Column { name, .. }: &Column| match declared
            .iter()
            .find(|(declared, _)| declared.eq_ignore_ascii_case(name))
        {
            Some((declared, kind)) if is_taken.insert(declared) => Ok(Affinity::of(kind)),
            Some(_) => Err(Error::invalid("repeated_column", format!("the column {} is repeated", quoted(name)))),
            None => Err(Error::invalid("new_column", format!("it has no column {}", quoted(name)))),
        };
        let affinities = columns.iter().map(affinity).collect::<Result<_>>()?;
        let (listed, row) =
            (names(columns.iter().map(|it| &it.name)), format!("({})", vec!["?"; columns.len()].join(",")));
        let insert = |rows: usize| {
            let (values, on_conflict) = (vec![row.as_str(); rows].join(","), self.mode.on_conflict(&columns));
            // The table's own choice could be to replace or ignore a row without a word.
            (format!("INSERT OR ABORT INTO {table} ({listed}) VALUES {values} {on_conflict}"), rows)
        };
        let triggers =
            "SELECT count(*) FROM main.sqlite_schema WHERE type = 'trigger' AND tbl_name = ?1 COLLATE NOCASE";
        self.has_triggers = self.connection()?.query_row(triggers, [&self.table], |row| row.get(0)).map_err(plain)?;
        // Only a statement of its own tells whether a row has been left out.
        let many = if matches!(self.mode, Mode::Keep(_)) || self.has_triggers {
            1
        } else {
            VALUES_AT_ONCE.div_ceil(columns.len())
        };
        self.inserts = [insert(1), insert(many)];
        self.connection()?.prepare_cached(&self.inserts[0].0).map_err(plain)?;
        Ok(Cells::new(columns, affinities, key))
    }

    fn take(&mut self, batch: Cells) -> Result<Vec<Answer>> {
        let (connection, [(one, _), (many, most)]) = (self.connection()?, &self.inserts);
        let (mut one, mut many) =
            (connection.prepare_cached(one).map_err(plain)?, connection.prepare_cached(many).map_err(plain)?);
        let answer = |outcome: rusqlite::Result<usize>| match outcome {
            Ok(written) => Ok(if written == 0 { Answer::Passed } else { Answer::Kept }),
            // A trigger may have ended the transaction.
            Err(error) if connection.is_autocommit() => Err(plain(error)),
            Err(error) => refused(error).map(Answer::Refused),
        };
        if self.has_triggers {
            return (0..batch.rows)
                .map(|row| answer(whole_or_not(connection, || batch.insert(row, &mut one))))
                .collect();
        }
        let mut answers = Vec::with_capacity(batch.rows);
        for first in (0..batch.rows).step_by(*most) {
            let end = batch.rows.min(first + most);
            match (end - first == *most).then(|| answer(batch.insert(first, &mut many))).transpose()? {
                Some(answer @ (Answer::Kept | Answer::Passed)) => answers.resize(end, answer),
                _ => (first..end).try_for_each(|row| answer(batch.insert(row, &mut one)).map(|it| answers.push(it)))?,
            }
        }
        Ok(answers)
    }

    /// Gets every page onto the disk, which is where a full one shows.
    fn prepare(&mut self) -> Result<()> {
        self.connection()?.cache_flush().map_err(plain)
    }

    fn commit(&mut self) -> Result<()> {
        self.execute("COMMIT").map(|()| (self.connection, self.is_new_file) = (None, false))
    }

    fn abort(&mut self) {
        // Closing rolls back. After a full disk, the next reader does.
        if self.connection.take().is_some()
            && let Ok(reader) = connect(&self.path, OpenFlags::SQLITE_OPEN_READ_WRITE)
        {
            let _ = reader.busy_timeout(std::time::Duration::ZERO);
            let _ = reader.query_row("PRAGMA schema_version", [], |_| Ok(()));
        }
        if std::mem::take(&mut self.is_new_file) && self.path.metadata().is_ok_and(|file| file.len() == 0) {
            let _ = std::fs::remove_file(&self.path);
        }
    }

    fn needs_every_record(&self) -> bool {
        self.mode == Mode::Replace
    }
}

/// A trigger may fail a statement and leave what it has done, or write the row elsewhere. Gives all its changes.
fn whole_or_not(connection: &Connection, insert: impl FnOnce() -> rusqlite::Result<usize>) -> rusqlite::Result<usize> {
    let (before, execute) = (connection.total_changes(), |sql| connection.prepare_cached(sql)?.execute([]));
    execute("SAVEPOINT etl")?;
    let outcome = insert().map(|_| (connection.total_changes() - before) as usize);
    if !connection.is_autocommit() {
        outcome.is_err().then(|| execute("ROLLBACK TO etl")).transpose()?;
        execute("RELEASE etl")?;
    }
    outcome
}

fn stored_as(kind: &FieldType) -> &'static str {
    match kind {
        FieldType::Integer | FieldType::Boolean => "INTEGER",
        FieldType::Float => "REAL",
        _ => "TEXT",
    }
}

/// The refusal of a row. Any other error means that the database is broken.
fn refused(error: rusqlite::Error) -> Result<Error> {
    let Some(ErrorCode::ConstraintViolation | ErrorCode::TypeMismatch | ErrorCode::TooBig) = error.sqlite_error_code()
    else {
        return Err(plain(error));
    };
    let message = error.to_string();
    let (kind, constraint) = message.split_once(" constraint failed").unwrap_or_default();
    let code = match kind {
        "UNIQUE" => "unique_constraint",
        "CHECK" => "check_constraint",
        "FOREIGN KEY" => "foreign_key",
        "NOT NULL" => "not_null",
        _ => "refused",
    };
    Ok(refusal(code, &message, constraint.strip_prefix(": ")))
}
