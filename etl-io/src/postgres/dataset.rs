use std::io::BufRead;
use std::sync::Arc;
use std::time::Duration;

use etl_contract::{Chunk, Dataset, Error, Header, Next, Reader, Record, Request, Result, Source, Value};
use postgres::types::Type;
use postgres::{Client, CopyOutReader};

use super::{Postgres, plain, qualified};
use crate::{Limits, Selection};

/// So that every value has one spelling, with all its digits.
const SETTINGS: &str = "BEGIN READ ONLY; SET DateStyle = ISO; SET TimeZone = UTC; SET extra_float_digits = 3";

/// Streams a table or a query from PostgreSQL, in a transaction that cannot write. A record's line is its number.
///
/// Numbers, booleans, dates, times and JSON arrive typed, and all else as the server's text.
///
/// ```no_run
/// use etl_io::{CsvWriter, Postgres, PostgresDataset, Selection};
///
/// let query = Selection::Query("SELECT * FROM stock ORDER BY sku".into());
/// let stock = PostgresDataset::new(Postgres::new("postgres://ana@localhost/shop")?, query);
/// etl_engine::Engine::builder().build()?.run(stock, CsvWriter::new("stock.csv"))?;
/// # Ok::<(), etl_contract::Error>(())
/// ```
pub struct PostgresDataset {
    database: Postgres,
    selection: Selection,
    /// What the reader borrows its rows from.
    client: Option<Client>,
}

impl PostgresDataset {
    /// Reads from `database`. A table's name may start with that of a schema and a dot.
    pub fn new(database: Postgres, selection: Selection) -> Self {
        Self { database, selection, client: None }
    }

    fn start(&mut self, name: &str, request: Request) -> Result<Copying<'_>> {
        let client = self.client.insert(self.database.connect()?);
        client.batch_execute(SETTINGS).map_err(plain)?;
        let query = match &self.selection {
            Selection::Table(table) => format!("SELECT * FROM {}", qualified(client, table)?),
            Selection::Query(query) => query.trim_end().trim_end_matches(';').into(),
        };
        let described = client.prepare(&query).map_err(plain)?;
        let header = Header::new(described.columns().iter().map(|column| column.name()));
        let types = described.columns().iter().map(|column| column.type_().clone()).collect();
        let table = Arc::new(Table { source: Source::named(name).with_header(header.clone()), header, types });
        let rows = client.copy_out(&format!("COPY ({query}\n) TO STDOUT")).map_err(plain)?;
        Ok(Copying { rows, table, request, is_announced: false, line: 1, has_ended: false })
    }
}

impl Dataset for PostgresDataset {
    fn open(&mut self, request: Request) -> Result<impl Reader> {
        let name = match &self.selection {
            Selection::Table(table) => format!("{}, {table}", self.database),
            Selection::Query(_) => self.database.to_string(),
        };
        self.start(&name, request).map_err(|error| error.context(format!("cannot read {name}")))
    }
}

struct Table {
    source: Source,
    header: Header,
    types: Vec<Type>,
}

struct Copying<'a> {
    rows: CopyOutReader<'a>,
    table: Arc<Table>,
    request: Request,
    is_announced: bool,
    line: u64,
    has_ended: bool,
}

impl Reader for Copying<'_> {
    fn read(&mut self, _: Duration) -> Result<Next> {
        if !std::mem::replace(&mut self.is_announced, true) {
            return Ok(Next::Source(self.table.source.clone()));
        }
        let (mut text, first_line) = (String::new(), self.line);
        let last_line = first_line + self.request.chunk_records.max(1) as u64;
        while !self.has_ended && self.line < last_line && text.len() < self.request.chunk_bytes.max(1) {
            let name = self.table.source.name.as_deref().unwrap_or_default();
            let read =
                self.rows.read_line(&mut text).map_err(|it| Error::from(it).context(format!("cannot read {name}")))?;
            (self.has_ended, self.line) = (read == 0, self.line + 1);
        }
        Ok(if text.is_empty() {
            Next::End
        } else {
            Next::Chunk(Box::new(Lines { table: self.table.clone(), text, first_line }))
        })
    }

    fn is_prompt(&self) -> bool {
        true
    }
}

/// Rows in the text format of `COPY`.
struct Lines {
    table: Arc<Table>,
    text: String,
    first_line: u64,
}

impl Chunk for Lines {
    fn parse(self: Box<Self>, record: &mut Box<Record>, each: &mut dyn FnMut(&mut Box<Record>)) -> Result<()> {
        let (Table { source, header, types }, mut unescaped) = (&*self.table, String::new());
        for (row, line) in self.text.split_terminator('\n').zip(self.first_line..) {
            record.begin(source, line, line, "");
            for ((value, kind), cell) in record.set_values(header).iter_mut().zip(types).zip(row.split('\t')) {
                let text = if cell.contains('\\') { unescape(cell, &mut unescaped) } else { cell };
                match (cell, typed(kind, text)) {
                    (r"\N", _) => value.set(Value::Null),
                    (_, Some(typed)) => value.set(typed),
                    (_, None) => value.set_text(text),
                }
            }
            each(record);
        }
        Ok(())
    }
}

fn unescape<'a>(cell: &str, text: &'a mut String) -> &'a str {
    text.clear();
    let mut letters = cell.chars();
    while let Some(letter) = letters.next() {
        text.push(match (letter == '\\').then(|| letters.next()).flatten() {
            Some('b') => '\x08',
            Some('f') => '\x0C',
            Some('n') => '\n',
            Some('r') => '\r',
            Some('t') => '\t',
            Some('v') => '\x0B',
            other => other.unwrap_or(letter),
        });
    }
    text
}

/// What has no such value, as `infinity` and `24:00:00` have not, stays text.
fn typed(kind: &Type, text: &str) -> Option<Value> {
    let is_number = || text.ends_with(|last: char| last.is_ascii_digit());
    match *kind {
        Type::BOOL => Some((text == "t").into()),
        Type::INT2 | Type::INT4 | Type::INT8 | Type::NUMERIC if is_number() => Some(Value::from_numeral(text)),
        Type::FLOAT4 | Type::FLOAT8 => text.parse().ok().map(Value::Float),
        Type::DATE => text.parse().ok().map(Value::Date),
        Type::TIME => text.parse().ok().map(Value::Time),
        Type::TIMESTAMP => text.parse().ok().map(Value::DateTime),
        Type::TIMESTAMPTZ => text.parse().ok().map(Value::Timestamp),
        // A JSON string keeps its quotes, for the type `json` to read as it does in any table.
        Type::JSON | Type::JSONB if !text.starts_with('"') => Value::from_json(text, Limits::default().max_depth).ok(),
        _ => None,
    }
}
