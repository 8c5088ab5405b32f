//! What the writers of typed tables share: Parquet, xlsx and the databases.

mod column;

pub(crate) use column::Column;

use etl_contract::{Answer, Columns, Encoder, Error, Layout, ProcessedRow, Result, RowId, Value, Writer};

/// Rows written one by one are passed on in batches of at most this many, and about this size.
const BATCH_ROWS: usize = 4096;
const BATCH_BYTES: usize = 1 << 20;

/// A destination that takes rows in batches, under columns that are fixed before the first.
pub(crate) trait Table {
    type Batch: Batch;

    /// What the report calls it.
    fn name(&self) -> String;

    fn open(&mut self) -> Result<()>;

    /// Called once after `open`, when the columns are known. Gives the empty batch that all others are clones of.
    fn begin(&mut self, columns: Vec<Column>) -> Result<Self::Batch>;

    /// Stores a batch. If its rows are pending, it gives the answer for each.
    fn take(&mut self, batch: Self::Batch) -> Result<Vec<Answer>>;

    fn prepare(&mut self) -> Result<()>;

    fn commit(&mut self) -> Result<()>;

    fn abort(&mut self);

    fn needs_every_record(&self) -> bool {
        false
    }
}

/// Rows in a table's own encoding.
pub(crate) trait Batch: Clone + Send + 'static {
    /// Whether the destination has yet to have its say on a row that has been pushed.
    const IS_PENDING: bool;

    /// Adds a value for each column. An `Err` refuses the row, and leaves the batch as it was.
    fn push(&mut self, values: &[Value]) -> Result<()>;

    fn bytes(&self) -> usize;

    /// Ends the batch, on the thread that filled it.
    fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}

/// The writer of any [`Table`].
pub(crate) struct TableWriter<T: Table> {
    pub(crate) table: T,
    layout: Layout,
    /// An empty encoder and the writer's own, once the columns are known.
    encoders: Option<[TableEncoder<T::Batch>; 2]>,
    answers: Vec<(RowId, Answer)>,
    is_committed: bool,
}

#[derive(Clone)]
struct TableEncoder<B> {
    columns: Columns,
    batch: B,
    ids: Vec<RowId>,
}

impl<T: Table> TableWriter<T> {
    pub(crate) fn new(table: T) -> Self {
        Self { table, layout: Layout::default(), encoders: None, answers: Vec::new(), is_committed: false }
    }

    fn begin(&mut self) -> Result<&mut [TableEncoder<T::Batch>; 2]> {
        self.layout.is_fixed = true;
        let batch = self.table.begin(Column::all(&self.layout)).map_err(|error| self.explain(error))?;
        let empty = TableEncoder { columns: Columns::new(&self.layout), batch, ids: Vec::new() };
        Ok(self.encoders.insert([empty.clone(), empty]))
    }

    fn take(&mut self, TableEncoder { batch, ids, .. }: TableEncoder<T::Batch>) -> Result<()> {
        if !ids.is_empty() {
            let answers = self.table.take(batch).map_err(|error| self.explain(error))?;
            self.answers.extend(ids.into_iter().zip(answers));
        }
        Ok(())
    }

    fn explain(&self, error: Error) -> Error {
        let context = format!("cannot write {}", self.table.name());
        if error.to_string().starts_with(&context) { error } else { error.context(context) }
    }
}

impl<T: Table> Writer for TableWriter<T> {
    fn open(&mut self, layout: &Layout) -> Result<()> {
        (self.layout, self.encoders, self.answers, self.is_committed) = (layout.clone(), None, Vec::new(), false);
        self.table.open().map_err(|error| self.explain(error))?;
        if layout.is_fixed { self.begin().map(drop) } else { Ok(()) }
    }

    fn write(&mut self, processed: &ProcessedRow) -> Result<Answer> {
        let [_, own] = match (&mut self.encoders, processed.valid()) {
            (_, None) => return Ok(Answer::Passed),
            (Some(encoders), _) => encoders,
            (None, Some(row)) if row.header().is_empty() => {
                return Ok(Answer::Refused(Error::invalid("no_columns", "the row has no columns to write")));
            }
            (None, Some(row)) => {
                self.layout.header = row.header().clone();
                self.begin()?
            }
        };
        let answer = own.encode(processed)?;
        if own.ids.len() >= BATCH_ROWS || own.batch.bytes() >= BATCH_BYTES {
            self.flush()?;
        }
        Ok(answer)
    }

    fn flush(&mut self) -> Result<()> {
        let Some([empty, own]) = self.encoders.as_mut().filter(|[_, own]| !own.ids.is_empty()) else { return Ok(()) };
        let mut full = std::mem::replace(own, empty.clone());
        full.finish()?;
        self.take(full)
    }

    fn settle(&mut self) -> Vec<(RowId, Answer)> {
        std::mem::take(&mut self.answers)
    }

    fn prepare(&mut self) -> Result<()> {
        if self.encoders.is_none() {
            self.begin()?;
        }
        self.flush()?;
        self.table.prepare().map_err(|error| self.explain(error))
    }

    fn commit(&mut self) -> Result<()> {
        let outcome = self.table.commit().map_err(|error| self.explain(error));
        self.is_committed = outcome.is_ok();
        outcome.inspect_err(|_| self.table.abort())
    }

    fn abort(&mut self) {
        self.table.abort();
    }

    fn produced(&self) -> Vec<String> {
        Vec::from_iter(self.is_committed.then(|| self.table.name()))
    }

    fn needs_every_record(&self) -> bool {
        self.table.needs_every_record()
    }

    fn has_encoders(&self) -> bool {
        true
    }

    fn encoder(&mut self) -> Option<Box<dyn Encoder>> {
        self.encoders.as_ref().map(|[empty, _]| Box::new(empty.clone()) as _)
    }

    fn write_encoded(&mut self, encoder: Box<dyn Encoder>) -> Result<()> {
        self.flush()?;
        self.take(*encoder.downcast()?)
    }
}

impl<B: Batch> Encoder for TableEncoder<B> {
    fn encode(&mut self, processed: &ProcessedRow) -> Result<Answer> {
        let Some(row) = processed.valid() else { return Ok(Answer::Passed) };
        if let Err(refusal) = self.columns.arrange(row).and_then(|values| self.batch.push(values)) {
            return Ok(Answer::Refused(refusal));
        }
        self.ids.push(processed.id);
        Ok(if B::IS_PENDING { Answer::Pending } else { Answer::Kept })
    }

    fn finish(&mut self) -> Result<()> {
        if self.ids.is_empty() { Ok(()) } else { self.batch.finish() }
    }
}
