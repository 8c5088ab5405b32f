use etl_contract::{Dataset, Error, Field, Reader, Record, Request, Result, Row};

use super::{Shared, fail_if};

/// Gives rows from memory. Rows are numbered from 1.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct FakeDataset {
    rows: Vec<Row>,
    fields: Vec<Field>,
    fails_on_open: bool,
    failing_row: Option<usize>,
    malformed_rows: Vec<usize>,
    opened: Shared<usize>,
    given: Shared<usize>,
}

impl FakeDataset {
    /// A dataset of these rows.
    pub fn new(rows: impl IntoIterator<Item = Row>) -> Self {
        Self { rows: rows.into_iter().collect(), ..Self::default() }
    }

    /// Brings these fields along.
    pub fn with_fields(self, fields: impl IntoIterator<Item = Field>) -> Self {
        Self { fields: fields.into_iter().collect(), ..self }
    }

    /// Cannot be opened.
    pub fn fail_on_open(self) -> Self {
        Self { fails_on_open: true, ..self }
    }

    /// Breaks in the place of this row.
    pub fn fail_on_row(self, number: usize) -> Self {
        Self { failing_row: Some(number), ..self }
    }

    /// Gives a malformed record, with the code `malformed`, in the place of this row.
    pub fn malformed_row(mut self, number: usize) -> Self {
        self.malformed_rows.push(number);
        self
    }

    /// How often it has been opened.
    pub fn times_opened(&self) -> usize {
        *self.opened.lock()
    }

    /// How many records it has given.
    pub fn records_given(&self) -> usize {
        *self.given.lock()
    }
}

impl Dataset for FakeDataset {
    fn fields(&self) -> Vec<Field> {
        self.fields.clone()
    }

    fn open(&mut self, _: Request) -> Result<impl Reader> {
        *self.opened.lock() += 1;
        fail_if(self.fails_on_open, "dataset")?;
        let records = self.rows.iter().zip(1..).map(|(row, number)| {
            fail_if(self.failing_row == Some(number), "dataset")?;
            *self.given.lock() += 1;
            Ok(match self.malformed_rows.contains(&number) {
                true => Record::malformed(Error::invalid("malformed", "the record was scripted to be malformed")),
                false => row.clone().into(),
            })
        });
        Ok(records.prompt())
    }
}
