use std::time::Duration;

use etl_contract::{Dataset, Error, Field, Next, Reader, Record, Request, Result, Row, Value};
use serde::Serialize;

/// A dataset over any iterator, which can be read once. (A `Vec<Row>` is a dataset as it is.)
///
/// An iterator may block, so each row is finished before the next is asked for. Call
/// [`prompt`](Self::prompt) if it never does, and the run uses all threads.
///
/// ```
/// use etl_contract::{Field, row};
/// use etl_default::Rows;
///
/// #[derive(serde::Serialize)]
/// struct Item { sku: &'static str }
///
/// let squares = Rows::new((1..4).map(|n| row! { "n" => n * n })).prompt();
/// let items = Rows::serialize([Item { sku: "a-1" }]).with_fields([Field::text("sku").step("uppercase")]);
/// ```
pub struct Rows<'a> {
    records: Option<Box<dyn Iterator<Item = Result<Record>> + 'a>>,
    fields: Vec<Field>,
    is_prompt: bool,
}

impl<'a> Rows<'a> {
    /// From rows or records.
    pub fn new(rows: impl IntoIterator<Item = impl Into<Record>, IntoIter: 'a>) -> Self {
        Self::fallible(rows.into_iter().map(|row| Ok::<_, Error>(row.into())))
    }

    /// From rows or records of a source that may break. An `Err` fails the run.
    pub fn fallible(rows: impl IntoIterator<Item = Result<impl Into<Record>, impl Into<Error>>, IntoIter: 'a>) -> Self {
        let records = rows.into_iter().map(|row| row.map(Into::into).map_err(Into::into));
        Self { records: Some(Box::new(records)), fields: Vec::new(), is_prompt: false }
    }

    /// From structs, maps or tuples. One that makes no row is a malformed record.
    pub fn serialize(items: impl IntoIterator<Item = impl Serialize, IntoIter: 'a>) -> Self {
        let rows = items.into_iter().map(|item| Value::from_serialize(&item).and_then(Row::try_from));
        Self::new(rows.map(|row| row.map_or_else(Record::malformed, Record::from)))
    }

    /// Brings these fields along.
    #[must_use]
    pub fn with_fields(self, fields: impl IntoIterator<Item = Field>) -> Self {
        Self { fields: fields.into_iter().collect(), ..self }
    }

    /// Promises that the iterator never blocks for long.
    #[must_use]
    pub fn prompt(self) -> Self {
        Self { is_prompt: true, ..self }
    }
}

impl Dataset for Rows<'_> {
    fn fields(&self) -> Vec<Field> {
        self.fields.clone()
    }

    fn open(&mut self, _: Request) -> Result<impl Reader> {
        let records = self.records.take().ok_or_else(|| Error::other("these rows have been read already"))?;
        Ok(Open { records, is_prompt: self.is_prompt })
    }
}

struct Open<I> {
    records: I,
    is_prompt: bool,
}

impl<I: Reader> Reader for Open<I> {
    fn read(&mut self, wait: Duration) -> Result<Next> {
        self.records.read(wait)
    }

    fn is_prompt(&self) -> bool {
        self.is_prompt
    }
}
