mod errand;
mod index;
mod input;
mod inputs;
mod join;
mod merged;
mod merger;
mod packed;
mod parts;
mod pending;

use std::time::Duration;

use etl_contract::{BoxDataset, Dataset, Error, Next, Notes, Reader, Request, Result, Text};
use indexmap::IndexSet;
use serde::Deserialize;

use errand::Errand;
use index::Index;
use inputs::{Inputs, Turn};
use merger::Merger;

/// Merges partial rows from several datasets into whole ones, by a key.
///
/// It takes a row from each input in turn, and emits a row as soon as all its `columns` are there,
/// null or not. Those come first, then any others. It then forgets the key, so inputs in the same
/// order take flat memory. Names must match exactly; to rename a column, add the input as a pipeline.
///
/// Values are the same if their text is: `1` from a CSV file matches the integer 1, and `01` does
/// not. A row with no key, or with another value for a column than its key has already, is an
/// invalid record. In the second case the key's row is not emitted either, since it has two readings.
///
/// ```
/// use etl_contract::row;
/// use etl_default::{Aggregator, Collect};
///
/// let people = Aggregator::new(["id"], ["name", "city"])
///     .input(vec![row! { "id" => "1", "name" => "Ana" }])
///     .input(vec![row! { "id" => 1, "city" => "Porto" }]);
/// let mut output = Collect::new();
/// etl_engine::Engine::builder().build()?.run(people, &mut output)?;
/// assert_eq!(output.rows(), [row! { "name" => "Ana", "city" => "Porto", "id" => "1" }]);
/// # Ok::<(), etl_contract::Failure>(())
/// ```
#[must_use]
pub struct Aggregator<'a> {
    inputs: Vec<BoxDataset<'a>>,
    rules: Rules,
}

#[derive(Clone)]
struct Rules {
    index: Vec<Text>,
    columns: Vec<Text>,
    incomplete: Incomplete,
    max_pending: usize,
    /// Whether a column is sensitive, so that no message may name a key.
    is_discreet: bool,
}

/// What becomes of rows that still lack a column at the end of input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Incomplete {
    /// The run fails, and names their count, some keys and what those lack.
    #[default]
    Strict,
    /// They are emitted with null for what they lack, and counted as `incomplete_emitted`. Every row
    /// gets the column `incomplete`, true or false.
    Emit,
    /// They are dropped, and counted as `incomplete_discarded`.
    Discard,
}

impl<'a> Aggregator<'a> {
    /// Merges by the columns `index`, until a row has all of `columns`.
    pub fn new(
        index: impl IntoIterator<Item = impl Into<Text>>,
        columns: impl IntoIterator<Item = impl Into<Text>>,
    ) -> Self {
        let index = index.into_iter().map(Into::into).collect();
        let columns = columns.into_iter().map(Into::into).collect::<IndexSet<Text>>().into_iter().collect();
        Self {
            inputs: Vec::new(),
            rules: Rules { index, columns, incomplete: Incomplete::Strict, max_pending: 1_000_000, is_discreet: false },
        }
    }

    /// Adds an input: any dataset, or a pipeline.
    pub fn input(mut self, dataset: impl Dataset + 'a) -> Self {
        self.inputs.push(dataset.boxed());
        self
    }

    /// Says what becomes of rows that stay incomplete.
    pub fn incomplete(mut self, incomplete: Incomplete) -> Self {
        self.rules.incomplete = incomplete;
        self
    }

    /// How many rows may wait for their other parts before the run fails. A million by default.
    pub fn max_pending(mut self, rows: usize) -> Self {
        self.rules.max_pending = rows.min(Index::MOST);
        self
    }
}

impl Dataset for Aggregator<'_> {
    fn secrets(&self) -> Vec<String> {
        self.inputs.iter().flat_map(Dataset::secrets).collect()
    }

    fn open(&mut self, request: Request) -> Result<impl Reader> {
        if self.rules.index.is_empty() || self.rules.columns.is_empty() {
            return Err(Error::invalid(
                "bad_option",
                "an aggregator needs at least one name in `index` and one in `columns`",
            ));
        }
        self.rules.is_discreet = request.has_secrets;
        let inputs = Inputs::open(&mut self.inputs, &self.rules, &request)?;
        Ok(Merging { inputs, merger: Merger::new(self.rules.clone()), request, failure: None })
    }
}

struct Merging<'a> {
    inputs: Inputs<'a>,
    merger: Merger,
    request: Request,
    /// What comes after the rows that were complete before it.
    failure: Option<Error>,
}

impl Reader for Merging<'_> {
    fn read(&mut self, mut wait: Duration) -> Result<Next> {
        self.failure.take().map_or(Ok(()), Err)?;
        let (Request { chunk_records, chunk_bytes, .. }, mut parts, mut is_over) = (&self.request, 0, false);
        loop {
            let outcome = match self.inputs.next(std::mem::take(&mut wait)) {
                Ok(Turn::Parts(next)) => self.merger.add(&next).map(|()| parts += next.len()),
                Ok(Turn::Idle) => break,
                Ok(Turn::End) => self.merger.release_one().map(|has_more| is_over = !has_more),
                Err(error) => Err(error),
            };
            self.inputs.pass();
            self.failure = outcome.err();
            self.inputs.errands.retain(Errand::is_needed);
            // Errands should be on their way even while no row is complete.
            let is_due = !self.inputs.errands.is_empty() && parts / 2 >= *chunk_records;
            let ready = &self.merger.ready;
            let is_full = ready.len() >= *chunk_records || ready.bytes() >= *chunk_bytes;
            if is_over || is_due || self.failure.is_some() || (ready.len() > 0 && (is_full || !self.inputs.is_prompt()))
            {
                break;
            }
        }
        match self.merger.ready.take(std::mem::take(&mut self.inputs.errands)) {
            Some(chunk) => Ok(Next::Chunk(chunk)),
            None => self.failure.take().map_or(Ok(if is_over { Next::End } else { Next::Idle }), Err),
        }
    }

    fn is_prompt(&self) -> bool {
        self.inputs.is_prompt()
    }

    fn finish(&mut self, notes: &mut Notes) {
        notes.append(&mut self.inputs.notes);
        self.merger.count(notes);
    }
}
