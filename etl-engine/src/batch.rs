use std::sync::Arc;

use etl_contract::{Answer, Chunk, Encoder, Failure, Position, ProcessedRow, Record, ReportedError, Source, Speller};

use crate::entry::Entry;
use crate::job::Job;
use crate::pending::Receipt;

/// Consecutive records of one source, which travel between threads together. Reused for the next.
#[derive(Default)]
pub(crate) struct Batch {
    /// Counts a run's batches.
    pub(crate) number: u64,
    /// Counts a run's sources.
    pub(crate) source_number: u64,
    /// The source, if this is its first batch.
    pub(crate) new_source: Option<Source>,
    /// Input that no worker has seen yet: the records, then the chunk.
    pub(crate) records: Vec<Record>,
    pub(crate) chunk: Option<Box<dyn Chunk>>,
    /// Whether it holds enough to be worth a thread and an encoder.
    pub(crate) is_bulk: bool,
    /// The worker that does its legs, or `None` for the calling thread.
    pub(crate) home: Option<usize>,
    /// The first `len` are in use. With an encoder, plain records are only counted.
    pub(crate) entries: Vec<Entry>,
    pub(crate) len: usize,
    /// Plain records after the last entry.
    pub(crate) plain: u64,
    /// The plain records whose rows are pending, and their source.
    pub(crate) receipts: Vec<Receipt>,
    pub(crate) receipts_source: Option<Arc<str>>,
    pub(crate) encoder: Option<Box<dyn Encoder>>,
    /// Whether its last leg has failed, so that the encoder must not reach the writer.
    pub(crate) is_unfinished: bool,
    /// Whether the encoder has refused a row under strict write, so that later ones are left out.
    pub(crate) ends_run: bool,
    /// With an encoder: one for each error sink, if all have one.
    pub(crate) error_spellers: Option<Vec<Speller<ReportedError>>>,
    /// For a writer that has to take the rows one by one.
    pub(crate) speller: Option<Speller<ProcessedRow>>,
    pub(crate) spelt: Vec<u8>,
    /// What ends the run after these records.
    pub(crate) failure: Option<Failure>,
}

impl Batch {
    /// Takes a job in, and leaves spare buffers in its place.
    #[inline(always)]
    pub(crate) fn push(&mut self, job: &mut Job, as_plain: bool) {
        if self.entries.len() == self.len {
            self.entries.push(Entry::default());
        }
        let (entry, start) = (&mut self.entries[self.len], self.spelt.len());
        let speller = self.speller.as_mut().filter(|_| job.plain_row().is_some());
        let is_spelt = speller.is_some_and(|spell| spell(&job.items[0].output, &mut self.spelt).is_ok());
        entry.spelt = is_spelt.then_some(start..self.spelt.len());
        job.plain_before = std::mem::take(&mut self.plain);
        entry.pack(job, as_plain);
        self.len += 1;
    }

    /// Counts an encoded job, or keeps a receipt for it, if nothing more of it is needed.
    #[inline]
    pub(crate) fn absorb(&mut self, job: &Job, may_be_receipt: bool) -> bool {
        let Some(item) = job.plain_row() else { return false };
        let ProcessedRow { id, position: own, .. } = &item.output;
        match item.answer {
            Answer::Kept => self.plain += 1,
            Answer::Pending if may_be_receipt => {
                if self.receipts.is_empty() {
                    self.receipts_source.clone_from(&own.source);
                } else if self.receipts_source.as_ref().map(Arc::as_ptr) != own.source.as_ref().map(Arc::as_ptr) {
                    return false;
                }
                let mut position = Position::default();
                (position.line, position.last_line, position.record) = (own.line, own.last_line, own.record);
                let plain_before = std::mem::take(&mut self.plain);
                self.receipts.push(Receipt { id: *id, entries_before: self.len, plain_before, position });
            }
            _ => return false,
        }
        true
    }
}
