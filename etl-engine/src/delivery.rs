use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use etl_contract::{Answer, Encoder, Error, Event, Failure, FailureKind, Layout, RowId, Stage, Value, Writer};

use crate::conductor::Conductor;
use crate::fails;
use crate::findings::{NOT_WRITTEN, count};
use crate::item::Item;
use crate::job::Job;
use crate::pending::{Answers, Receipt};
use crate::setup::Setup;
use crate::tally::Tally;

/// How many records may wait for a batching writer's answers before it is flushed.
const MAX_UNSETTLED: usize = 16_384;

/// How much of a job's writing a worker has done.
#[derive(Clone, Copy)]
pub(crate) enum Done<'a> {
    Nothing,
    /// Its only row is these bytes.
    Spelt(&'a [u8]),
    Encoded,
}

/// Hands rows to the writer, waits for its answers, and passes them to the tally in input order.
pub(crate) struct Delivery<'a, W> {
    setup: Arc<Setup>,
    pub(crate) writer: W,
    pub(crate) tally: Tally<'a>,
    /// Whether the writer is owed a commit or an abort.
    is_open: bool,
    next_id: u64,
    /// The first has a pending row. The others only keep their order behind it.
    unsettled: VecDeque<Job>,
    answers: Answers,
    /// Plain records behind the last unsettled one.
    plain: u64,
    rows_since_flush: u64,
    /// When the oldest record that has not been flushed was delivered.
    pub(crate) unflushed_since: Option<Instant>,
}

impl<'a, W: Writer> Delivery<'a, W> {
    pub(crate) fn new(setup: Arc<Setup>, writer: W, tally: Tally<'a>) -> Self {
        let (is_open, next_id, unsettled, answers, plain, rows_since_flush, unflushed_since) = Default::default();
        Self { setup, writer, tally, is_open, next_id, unsettled, answers, plain, rows_since_flush, unflushed_since }
    }

    pub(crate) fn open(&mut self, layout: &Layout) -> Result<(), Failure> {
        self.is_open = true;
        self.writer.open(layout).map_err(fails(FailureKind::Output))
    }

    pub(crate) fn is_open(&self) -> bool {
        self.is_open
    }

    pub(crate) fn write_encoded(&mut self, encoder: Box<dyn Encoder>) -> Result<(), Failure> {
        self.unflushed_since.get_or_insert_with(Instant::now);
        self.writer.write_encoded(encoder).map_err(fails(FailureKind::Output))?;
        self.answers.add(self.writer.settle());
        Ok(())
    }

    /// Does for a receipt what [`deliver`](Self::deliver) does for a job.
    #[inline]
    pub(crate) fn redeem(
        &mut self,
        receipt: Receipt,
        source: &Option<Arc<str>>,
        conductor: &mut Conductor,
    ) -> Result<(), Failure> {
        self.add_plain(receipt.plain_before);
        if self.answers.take_kept(receipt.id) {
            self.add_plain(1);
            return Ok(());
        }
        self.deliver(&mut receipt.into_job(source), Done::Encoded, conductor)
    }

    pub(crate) fn add_plain(&mut self, records: u64) {
        self.plain += records;
        if self.unsettled.is_empty() {
            self.tally.add_plain(std::mem::take(&mut self.plain));
        }
    }

    /// Writes a job's rows, unless an encoder has, and counts it once all have their answer.
    #[inline]
    pub(crate) fn deliver(&mut self, job: &mut Job, done: Done, conductor: &mut Conductor) -> Result<(), Failure> {
        let is_encoded = matches!(done, Done::Encoded);
        self.add_plain(job.plain_before);
        self.tally.add_remarks(job)?;
        self.unflushed_since.get_or_insert_with(Instant::now);
        let (mut must_wait, mut has_flushed, mut outcome) = (!self.unsettled.is_empty(), false, Ok(()));
        for item in job.items.iter_mut().filter(|item| item.goes_to_writer()) {
            if !is_encoded && outcome.is_ok() {
                self.write(item, done)?;
            }
            must_wait |= matches!(item.answer, Answer::Pending) && outcome.is_ok();
            item.is_waiting = must_wait;
            if !must_wait {
                outcome = self.accept_unless_failed(outcome, item, conductor);
            }
            if outcome.is_ok() && self.is_flush_due() {
                // If rows are waiting, listeners hear of the flush below, after they have heard of those.
                has_flushed = must_wait;
                if must_wait { self.flush_writer() } else { self.flush(conductor) }?;
            }
        }
        let wants_flush = job.wants_flush;
        if must_wait {
            self.hold(std::mem::take(job), conductor)?;
        } else {
            self.tally.add_record(job)?;
        }
        outcome?;
        if wants_flush || (self.setup.route.writes_in_order && conductor.state.flush) {
            self.flush(conductor)
        } else if has_flushed {
            self.announce_flush(conductor)
        } else if is_encoded {
            Ok(())
        } else {
            self.bound_waiting(conductor)
        }
    }

    #[inline]
    fn write(&mut self, item: &mut Item, done: Done) -> Result<(), Failure> {
        item.output.id = RowId(self.next_id);
        self.next_id += 1;
        let answer = match done {
            Done::Spelt(bytes) => self.writer.write_spelt(bytes).map(|()| Answer::Kept),
            _ => self.writer.write(&item.output),
        };
        item.answer = answer.map_err(fails(FailureKind::Output))?;
        self.rows_since_flush += u64::from(matches!(item.answer, Answer::Kept | Answer::Pending));
        Ok(())
    }

    fn is_flush_due(&self) -> bool {
        self.setup.parts.flush_every.is_some_and(|every| self.rows_since_flush >= every.get())
    }

    /// Keeps a job until the writer has answered for it and for all before it.
    fn hold(&mut self, mut job: Job, conductor: &mut Conductor) -> Result<(), Failure> {
        job.plain_before = std::mem::take(&mut self.plain);
        job.source = self.setup.keeps_records.then(|| self.tally.sinks.source.clone());
        self.unsettled.push_back(job);
        self.settle(conductor)
    }

    /// Keeps the number of waiting records bounded. Not to be called in the middle of an encoded batch.
    pub(crate) fn bound_waiting(&mut self, conductor: &mut Conductor) -> Result<(), Failure> {
        if self.unsettled.len() > MAX_UNSETTLED { self.settle_all(conductor) } else { Ok(()) }
    }

    /// An encoder has answered for a record's later rows already, and after a failure that must not show.
    #[inline]
    fn accept_unless_failed(
        &mut self,
        so_far: Result<(), Failure>,
        item: &mut Item,
        conductor: &mut Conductor,
    ) -> Result<(), Failure> {
        so_far.inspect_err(|_| item.answer = Answer::Passed)?;
        self.accept_answer(item, conductor)
    }

    #[inline]
    fn accept_answer(&mut self, item: &mut Item, conductor: &mut Conductor) -> Result<(), Failure> {
        match &item.answer {
            Answer::Kept => {
                self.tally.report.written += 1;
                conductor.tell(Event::Written, Some(item), &self.tally.report)
            }
            // Refusing a row that is invalid anyway adds nothing.
            Answer::Refused(error) if item.output.is_valid() => self.refuse(&error.clone(), item, conductor),
            _ => {
                if item.output.is_valid() {
                    count(&mut self.tally.report, NOT_WRITTEN, 1);
                }
                item.answer = Answer::Passed;
                Ok(())
            }
        }
    }

    #[cold]
    fn refuse(&mut self, error: &Error, item: &mut Item, conductor: &mut Conductor) -> Result<(), Failure> {
        let mut site = item.site_blamed_by(error, Stage::Write, &self.setup);
        if item.was_pending {
            // A receipt has no values, and an error must not depend on whether there was one.
            (site.value, site.column) = (Value::Null, None);
        }
        item.output.errors.push(self.setup.report(error, site));
        conductor.announce_errors(item)?;
        match item.output.errors.first().filter(|_| self.setup.parts.strict_write) {
            Some(refusal) => Err(Failure::new(
                FailureKind::StrictWrite,
                Error::from(refusal.clone()).context("a row was refused under strict write"),
            )),
            None => Ok(()),
        }
    }

    /// Counts the waiting records from the front, as far as the writer has answered.
    fn settle(&mut self, conductor: &mut Conductor) -> Result<(), Failure> {
        self.answers.add(self.writer.settle());
        let decide = |item: &mut Item, answers: &mut Answers| {
            if matches!(item.answer, Answer::Pending) {
                (item.answer, item.was_pending) = (answers.take(item.output.id).unwrap_or(Answer::Pending), true);
            }
            !matches!(item.answer, Answer::Pending)
        };
        while let Some(mut job) =
            self.unsettled.pop_front_if(|job| job.items.iter_mut().all(|item| decide(item, &mut self.answers)))
        {
            self.tally.add_plain(job.plain_before);
            let mut outcome = Ok(());
            for item in job.items.iter_mut().filter(|item| item.is_waiting) {
                outcome = self.accept_unless_failed(outcome, item, conductor);
            }
            self.tally.add_record(&job)?;
            outcome?;
        }
        self.add_plain(0);
        Ok(())
    }

    fn flush_writer(&mut self) -> Result<(), Failure> {
        if self.unflushed_since.take().is_some() || self.rows_since_flush > 0 {
            self.rows_since_flush = 0;
            self.writer.flush().map_err(fails(FailureKind::Output))?;
        }
        Ok(())
    }

    fn settle_all(&mut self, conductor: &mut Conductor) -> Result<(), Failure> {
        // This flush is the engine's own affair, and must not shift those that the user counts on.
        self.writer.flush().map_err(fails(FailureKind::Output))?;
        self.expect_settled(conductor)
    }

    fn expect_settled(&mut self, conductor: &mut Conductor) -> Result<(), Failure> {
        self.settle(conductor)?;
        let Some(job) = self.unsettled.front() else { return Ok(()) };
        let reason = format!("{}: the writer left this row pending after a flush", job.items[0].output.position);
        Err(Failure::new(FailureKind::Output, Error::other(reason)))
    }

    pub(crate) fn flush(&mut self, conductor: &mut Conductor) -> Result<(), Failure> {
        self.flush_writer()?;
        self.expect_settled(conductor)?;
        self.announce_flush(conductor)
    }

    fn announce_flush(&mut self, conductor: &mut Conductor) -> Result<(), Failure> {
        self.tally.sinks.flush()?;
        conductor.tell(Event::Flush, None, &self.tally.report)?;
        conductor.state.flush = false;
        Ok(())
    }

    /// The flush before the commit. It is left out only if the last thing that happened was a flush.
    pub(crate) fn flush_last(&mut self, conductor: &mut Conductor) -> Result<(), Failure> {
        if self.tally.report.processed == 0 {
            self.unflushed_since.get_or_insert_with(Instant::now);
        }
        if self.unflushed_since.is_some() || self.rows_since_flush > 0 { self.flush(conductor) } else { Ok(()) }
    }

    pub(crate) fn commit(&mut self) -> Result<(), Failure> {
        self.is_open = false;
        let outcome = self.writer.commit();
        (self.tally.report.committed, self.tally.report.produced) = (outcome.is_ok(), self.writer.produced());
        outcome.map_err(fails(FailureKind::Output))
    }

    /// Aborts the writer, and reports what is known of the records that were waiting for it.
    pub(crate) fn abort(&mut self, kind: FailureKind) {
        if std::mem::take(&mut self.is_open) {
            self.writer.abort();
        }
        // Under strict write, the report ends with the row that was refused.
        for mut job in self.unsettled.drain(..).filter(|_| kind != FailureKind::StrictWrite) {
            job.items.iter_mut().filter(|item| item.is_waiting).for_each(|item| item.answer = Answer::Passed);
            // The run has failed already, and that failure is the one to tell.
            let _ = self.tally.add_record(&job);
        }
    }
}
