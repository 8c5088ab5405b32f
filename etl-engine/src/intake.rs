use std::sync::Arc;
use std::time::Duration;

use etl_contract::{Failure, FailureKind, Header, Next, Notes, Reader, Record, Result, Source};

use crate::batch::Batch;
use crate::coverage::Coverage;
use crate::setup::Setup;

/// Fewer records than this are not worth sending to a thread.
const BULK_RECORDS: usize = 32;

/// Gathers what the reader gives into batches.
pub(crate) struct Intake<'a> {
    reader: Box<dyn Reader + 'a>,
    setup: Arc<Setup>,
    batch_records: usize,
    /// What has been read, but belongs to the next batch.
    held: Option<Result<Next>>,
    source: Source,
    source_number: u64,
    records_in_source: u64,
    batches: u64,
    pub(crate) is_open: bool,
    /// What the reader had to say at its end.
    pub(crate) notes: Notes,
}

impl<'a> Intake<'a> {
    pub(crate) fn new(reader: Box<dyn Reader + 'a>, setup: Arc<Setup>, batch_records: usize) -> Self {
        let (held, source, source_number, records_in_source, batches, notes) = Default::default();
        Self {
            reader,
            setup,
            batch_records,
            held,
            source,
            source_number,
            records_in_source,
            batches,
            is_open: true,
            notes,
        }
    }

    pub(crate) fn is_prompt(&self) -> bool {
        self.held.is_some() || self.reader.is_prompt()
    }

    pub(crate) fn holds_input(&self) -> bool {
        self.held.is_some()
    }

    /// Reads ahead by one, unless the input stays idle.
    pub(crate) fn peek(&mut self, wait: Duration) {
        self.held = Some(self.reader.read(wait)).filter(|next| !matches!(next, Ok(Next::Idle)));
    }

    pub(crate) fn peeked_header(&self) -> Option<&Header> {
        if let Some(Ok(Next::Source(source))) = &self.held { source.header.as_ref() } else { None }
    }

    /// Fills `batch`, and says whether anything came.
    pub(crate) fn fill(&mut self, batch: &mut Batch, mut wait: Duration) -> bool {
        let mut is_empty = true;
        while is_empty || (batch.chunk.is_none() && batch.records.len() < self.batch_records && self.is_prompt()) {
            match self.held.take().unwrap_or_else(|| self.reader.read(wait)) {
                Ok(Next::Idle) => break,
                Ok(Next::End) => {
                    self.reader.finish(&mut self.notes);
                    self.is_open = false;
                }
                Ok(Next::Source(source)) if is_empty => self.begin(source, batch),
                Ok(source @ Next::Source(_)) => {
                    self.held = Some(Ok(source));
                    break;
                }
                Ok(Next::Record(record)) => batch.records.push(self.stamp(record)),
                Ok(Next::Chunk(chunk)) => batch.chunk = Some(chunk),
                Err(error) => batch.failure = Some(Failure::new(FailureKind::Input, error)),
            }
            (is_empty, wait) = (false, Duration::ZERO);
            self.is_open &= batch.failure.is_none();
            if !self.is_open {
                break;
            }
        }
        if self.source_number == 0 && !is_empty {
            // The reader has named no source, and steps are still told that one begins.
            self.begin(Source::default(), batch);
        }
        self.batches += 1;
        (batch.number, batch.source_number) = (self.batches, self.source_number);
        batch.is_bulk = batch.chunk.is_some() || batch.records.len() >= BULK_RECORDS.min(self.batch_records.max(2));
        !is_empty
    }

    fn begin(&mut self, mut source: Source, batch: &mut Batch) {
        if self.source_number > 0 || batch.records.is_empty() {
            self.records_in_source = 0;
        }
        self.source_number += 1;
        match Coverage::judge_table(&source, &self.setup) {
            Ok(warnings) => source.warnings.extend(warnings),
            // What was taken for its header may be data, which no sink should show.
            Err(failure) => (batch.failure, source.header) = (Some(failure), None),
        }
        (self.source.name, self.source.hints) = (source.name.clone(), source.hints);
        batch.new_source = Some(source);
    }

    fn stamp(&mut self, mut record: Record) -> Record {
        self.records_in_source += 1;
        if record.position.line == 0 {
            record.position.line = self.records_in_source;
        }
        if record.position.source.is_none() {
            record.position.source.clone_from(&self.source.name);
        }
        if record.hints == Default::default() {
            record.hints = self.source.hints;
        }
        record
    }
}
