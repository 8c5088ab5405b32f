use std::io::Write;
use std::ops::Range;

use etl_contract::{Answer, Error, FieldType, Result, quoted};
use postgres::error::{DbError, SqlState};
use postgres::{Client, Statement};

use super::sift::{Attempt, Sifter};
use super::tuples::{Stored, Tuples};
use super::{Postgres, check_name, plain, qualified};
use crate::Mode;
use crate::database::{cascades_to, identifier, names, refusal};
use crate::table::{Column, Table, TableWriter};

/// Where an upsert's rows wait, since `COPY` can only add.
const STAGING: &str = "pg_temp.etl_staging";

/// Writes the valid rows to a PostgreSQL table with binary `COPY`, in one transaction.
///
/// The table is made from the fields if it is absent. A row that a constraint refuses, or whose
/// value its column would round or cut, is one error.
///
/// ```no_run
/// use etl_io::{CsvDataset, Mode, Postgres, PostgresWriter};
///
/// let writer = PostgresWriter::new(Postgres::new("postgres://ana@localhost/shop")?, "stock").mode(Mode::Replace);
/// etl_engine::Engine::builder().build()?.run(CsvDataset::new("stock.csv"), writer)?;
/// # Ok::<(), etl_contract::Error>(())
/// ```
#[must_use]
pub struct PostgresWriter(TableWriter<PostgresTable>);

impl PostgresWriter {
    /// Appends to `table`, whose name may start with that of a schema and a dot.
    pub fn new(database: Postgres, table: &str) -> Self {
        let (mode, client, statements, sifter) = Default::default();
        Self(TableWriter::new(PostgresTable { database, table: table.into(), mode, client, statements, sifter }))
    }

    /// Says what becomes of the rows that are there.
    pub fn mode(mut self, mode: Mode) -> Self {
        self.0.table.mode = mode;
        self
    }
}

forward_writer!(PostgresWriter);

struct PostgresTable {
    database: Postgres,
    table: String,
    mode: Mode,
    client: Option<Client>,
    statements: Option<Statements>,
    sifter: Sifter,
}

struct Statements {
    copy: Statement,
    /// Moves the staged rows into the table.
    upsert: Option<Statement>,
    /// For each staged row, whether the table has its key.
    existing: Option<Statement>,
}

fn open(client: &mut Option<Client>) -> Result<&mut Client> {
    client.as_mut().ok_or_else(|| Error::other("it is not open"))
}

impl Table for PostgresTable {
    type Batch = Tuples;

    fn name(&self) -> String {
        format!("the table {} in {}", quoted(&self.table), self.database)
    }

    fn open(&mut self) -> Result<()> {
        (self.statements, self.sifter) = Default::default();
        self.client.insert(self.database.connect()?).batch_execute("BEGIN").map_err(plain)
    }

    fn begin(&mut self, columns: Vec<Column>) -> Result<Tuples> {
        let client = open(&mut self.client)?;
        let table = qualified(client, &self.table)?;
        let is_there = !client.query("SELECT WHERE to_regclass($1) IS NOT NULL", &[&table]).map_err(plain)?.is_empty();
        if is_there && self.mode == Mode::Replace {
            empty(client, &table)?;
        }
        if columns.is_empty() {
            return Ok(Tuples::new(columns, Vec::new(), Vec::new()));
        }
        columns.iter().try_for_each(|column| check_name(&column.name))?;
        let (key, listed) = (self.mode.find_key(&columns)?, names(columns.iter().map(|column| &column.name)));
        if !is_there {
            client.batch_execute(&self.mode.create(&table, &columns, stored_as)).map_err(plain)?;
        }
        let selected = client.prepare(&format!("SELECT {listed} FROM {table}")).map_err(plain)?;
        let types = selected.columns().iter().map(Stored::of).collect::<Result<_>>()?;
        check_at_once(client, &table).map_err(plain)?;
        self.statements = Some(Statements::new(client, &table, &listed, &self.mode, &columns).map_err(plain)?);
        client.batch_execute("SAVEPOINT etl").map_err(plain)?;
        Ok(Tuples::new(columns, types, key))
    }

    fn take(&mut self, batch: Tuples) -> Result<Vec<Answer>> {
        let client = open(&mut self.client)?;
        let statements = self.statements.as_ref().ok_or_else(|| Error::other("it has no columns"))?;
        self.sifter.sift(batch.len(), |rows| {
            let attempt = statements.send(client, &batch, rows).or_else(undone)?;
            let next = match (&attempt, &statements.upsert) {
                (Attempt::Stored(_), None) => "RELEASE etl; SAVEPOINT etl".into(),
                (Attempt::Stored(_), Some(_)) => format!("RELEASE etl; TRUNCATE {STAGING}; SAVEPOINT etl"),
                (Attempt::Undone(..), _) => "ROLLBACK TO etl".into(),
            };
            client.batch_execute(&next).map(|()| attempt).map_err(plain)
        })
    }

    fn prepare(&mut self) -> Result<()> {
        open(&mut self.client)?.batch_execute("SET CONSTRAINTS ALL IMMEDIATE").map_err(plain)
    }

    fn commit(&mut self) -> Result<()> {
        open(&mut self.client)?.batch_execute("COMMIT").map(|()| self.abort()).map_err(|error| {
            match error.as_db_error() {
                Some(_) => plain(error),
                None => plain(error).context("the commit was not answered, so the table has either all rows or none"),
            }
        })
    }

    /// The server rolls back once the connection is gone.
    fn abort(&mut self) {
        (self.statements, self.client) = (None, None);
    }

    fn needs_every_record(&self) -> bool {
        self.mode == Mode::Replace
    }
}

impl Statements {
    fn new(
        client: &mut Client,
        table: &str,
        listed: &str,
        mode: &Mode,
        columns: &[Column],
    ) -> Result<Self, postgres::Error> {
        let copy = |table| format!("COPY {table} ({listed}) FROM STDIN (FORMAT binary)");
        if mode.key().is_empty() {
            return Ok(Self { copy: client.prepare(&copy(table))?, upsert: None, existing: None });
        }
        client.batch_execute(&format!(
            "CREATE TEMP TABLE {STAGING} ON COMMIT DROP AS SELECT {listed} FROM {table} LIMIT 0"
        ))?;
        let on_conflict = mode.on_conflict(columns);
        let upsert =
            format!("INSERT INTO {table} ({listed}) OVERRIDING SYSTEM VALUE SELECT * FROM {STAGING} {on_conflict}");
        let upsert = client.prepare(&upsert)?;
        // With nothing staged, this only shows whether the key is unique in the table.
        client.execute(&upsert, &[])?;
        let is_same = mode.key().iter().map(|name| format!("old.{0} = new.{0}", identifier(name)));
        let existing = format!(
            "SELECT EXISTS (SELECT FROM {table} AS old WHERE {} OFFSET 0) FROM {STAGING} AS new",
            Vec::from_iter(is_same).join(" AND ")
        );
        let existing = matches!(mode, Mode::Keep(_)).then(|| client.prepare(&existing)).transpose()?;
        Ok(Self { copy: client.prepare(&copy(STAGING))?, upsert: Some(upsert), existing })
    }

    fn send(&self, client: &mut Client, batch: &Tuples, rows: Range<usize>) -> Result<Attempt> {
        let mut copy = client.copy_in(&self.copy)?;
        copy.write_all(&batch.message(rows.clone()))?;
        let (mut written, mut answers) = (copy.finish()?, vec![Answer::Kept; rows.len()]);
        if let Some(existing) = &self.existing {
            let found = client.query(existing, &[])?;
            answers
                .iter_mut()
                .zip(found)
                .filter(|(_, row)| row.get(0))
                .for_each(|(answer, _)| *answer = Answer::Passed);
        }
        if let Some(upsert) = &self.upsert {
            written = client.execute(upsert, &[])?;
        }
        Ok(match answers.iter().filter(|answer| matches!(answer, Answer::Kept)).count() as u64 {
            expected if expected == written => Attempt::Stored(answers),
            // A key is repeated among these rows, or a trigger has passed one over.
            _ if rows.len() > 1 => Attempt::Undone(Error::other("not all rows were written"), None),
            _ => Attempt::Stored(vec![Answer::Passed]),
        })
    }
}

/// Tells an error that the rows have caused from one that means the destination is broken.
fn undone(error: Error) -> Result<Attempt> {
    let Some(said) = error.find::<DbError>() else { return Err(error) };
    let code = match said.code() {
        &SqlState::UNIQUE_VIOLATION => "unique_constraint",
        &SqlState::CHECK_VIOLATION => "check_constraint",
        &SqlState::FOREIGN_KEY_VIOLATION => "foreign_key",
        &SqlState::NOT_NULL_VIOLATION => "not_null",
        // One key twice, bad data, other constraints, a value too large for an index, a trigger's RAISE.
        other if ["21", "22", "23", "54000", "P0001"].iter().any(|class| other.code().starts_with(class)) => "refused",
        _ => return Err(Error::other(said.message().to_owned())),
    };
    // Only a hint: in another language, or under an odd name, the rows are halved instead.
    let line =
        said.where_().and_then(|place| place.lines().rfind(|it| it.starts_with("COPY "))?.split(", line ").nth(1));
    let line = line.and_then(|rest| rest.split(|it: char| !it.is_ascii_digit()).next()?.parse::<usize>().ok());
    Ok(Attempt::Undone(refusal(code, said.message(), said.constraint()), line.and_then(|line| line.checked_sub(1))))
}

/// `DELETE`, unlike `TRUNCATE`, lets others read the old rows until the commit.
fn empty(client: &mut Client, table: &str) -> Result<()> {
    let cascading = "WITH RECURSIVE family(member) AS (
            SELECT to_regclass($1)::oid UNION SELECT inhrelid FROM pg_inherits, family WHERE inhparent = member)
        SELECT conrelid::regclass::text FROM pg_constraint
        WHERE confrelid IN (TABLE family) AND conrelid NOT IN (TABLE family) AND confdeltype IN ('c', 'n', 'd')";
    if let Some(other) = client.query(cascading, &[&table]).map_err(plain)?.first() {
        return Err(cascades_to(other.get(0)));
    }
    let statements = format!("LOCK {table} IN EXCLUSIVE MODE; SET CONSTRAINTS ALL DEFERRED; DELETE FROM {table}");
    client.batch_execute(&statements).map_err(plain)
}

/// A deferred constraint would fail the commit and name no row. A row's parent in the same table may still come later.
fn check_at_once(client: &mut Client, table: &str) -> Result<(), postgres::Error> {
    let deferrable =
        "SELECT format('SET CONSTRAINTS %s.%I IMMEDIATE', connamespace::regnamespace, conname) FROM pg_constraint
                      WHERE conrelid = to_regclass($1) AND condeferrable AND confrelid <> conrelid";
    client.query(deferrable, &[&table])?.iter().try_for_each(|row| client.batch_execute(row.get(0)))
}

fn stored_as(column: &Column) -> String {
    match (&column.kind, column.scale) {
        (FieldType::Decimal, Some(scale)) => return format!("numeric(38, {scale})"),
        (FieldType::Decimal, None) => "numeric",
        (FieldType::Integer, _) => "bigint",
        (FieldType::Float, _) => "double precision",
        (FieldType::Boolean, _) => "boolean",
        (FieldType::Date, _) => "date",
        (FieldType::Time, _) => "time",
        (FieldType::DateTime, _) => "timestamp",
        (FieldType::Timestamp, _) => "timestamptz",
        (FieldType::Json, _) => "jsonb",
        (FieldType::Text | FieldType::Custom(_), _) => "text",
    }
    .into()
}
