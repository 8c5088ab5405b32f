//! The run loop, which decides what the calling thread does next.

mod batches;
mod ending;

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use etl_contract::{Dataset, Error, Event, Failure, FailureKind, Report, Writer};

use crate::conductor::Conductor;
use crate::delivery::Delivery;
use crate::intake::Intake;
use crate::job::Job;
use crate::pool::{Pool, Ticket};
use crate::run::Watch;
use crate::setup::Setup;
use crate::tally::Tally;
use crate::{Cancel, Run, caught, contained, fails};

/// How long the loop waits for input before it looks at its cancel handle again. Also how long a
/// row of a live stream stays unflushed, unless the user has said otherwise.
const PATIENCE: Duration = Duration::from_millis(50);
/// How many records that come one by one make a batch.
const BATCH_RECORDS: usize = 512;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Progress {
    Busy,
    Idle,
    Done,
}

impl Progress {
    pub(crate) fn is_done(self) -> bool {
        self == Self::Done
    }
}

/// One run under way.
pub(crate) struct Flow<'a, W> {
    setup: Arc<Setup>,
    intake: Intake<'a>,
    pool: Pool,
    conductor: Conductor<'a>,
    delivery: Delivery<'a, W>,
    /// What each entry is unpacked into.
    job: Job,
    cancel: Cancel,
    watch: Watch<'a>,
    /// Batches on their way to the ordered span, and to the writer, each in input order.
    to_order: VecDeque<Ticket>,
    to_write: VecDeque<Ticket>,
    has_idled: bool,
    is_done: bool,
    /// Whether rows are pulled, so that there is no earlier data to protect.
    pub(crate) is_pulled: bool,
}

impl<'a, W: Writer> Flow<'a, W> {
    pub(crate) fn start(run: Run<'a>, dataset: &'a mut impl Dataset, writer: W) -> Result<Self, Failure> {
        let Run { parts, sinks, values, mut listeners, cancel, watch } = run;
        listeners.sort_by_key(|(when, _)| Reverse(when.priority));
        let moments: Vec<_> = listeners.iter().map(|(when, _)| when).collect();
        let keeps_records = sinks.iter().any(|sink| sink.wants_records());
        let setup = Setup::new(parts, dataset, &moments, values, keeps_records, writer.has_encoders());
        let setup = Arc::new(setup.map_err(fails(FailureKind::Setup))?);
        let pool = Pool::new(setup.clone())?;

        let request = setup.request();
        let batch_records = request.chunk_records.min(BATCH_RECORDS);
        let (reader, opened) = match caught(|| dataset.open(request)).flatten() {
            Ok(reader) => (Box::new(reader) as _, Ok(())),
            Err(error) => (Box::new(std::iter::empty::<etl_contract::Result<etl_contract::Row>>()) as _, Err(error)),
        };
        let mut flow = Self {
            intake: Intake::new(reader, setup.clone(), batch_records),
            conductor: Conductor::new(setup.clone(), listeners),
            delivery: Delivery::new(setup.clone(), writer, Tally::new(setup.clone(), sinks)),
            setup,
            pool,
            job: Job::default(),
            cancel,
            watch,
            to_order: VecDeque::new(),
            to_write: VecDeque::new(),
            has_idled: false,
            is_done: false,
            is_pulled: false,
        };
        let started = flow.conductor.tell(Event::Start, None, &flow.delivery.tally.report);
        match opened.map_err(fails(FailureKind::Input)).and(started) {
            Ok(()) => Ok(flow),
            Err(failure) => Err(flow.fail(failure)),
        }
    }

    pub(crate) fn report(&self) -> &Report {
        &self.delivery.tally.report
    }

    pub(crate) fn writer(&mut self) -> &mut W {
        &mut self.delivery.writer
    }

    pub(crate) fn reads_promptly(&self) -> bool {
        !self.intake.is_open || self.intake.is_prompt()
    }

    /// Does the next piece of work. Waits for input no longer than `wait`.
    pub(crate) fn advance(&mut self, wait: Option<Duration>) -> Result<Progress, Failure> {
        if self.is_done {
            return Ok(Progress::Done);
        }
        contained(|| self.step(wait.map_or(PATIENCE, |wait| wait.min(PATIENCE)))).map_err(|failure| self.fail(failure))
    }

    fn step(&mut self, wait: Duration) -> Result<Progress, Failure> {
        self.check_abort()?;
        if self.conductor.state.stop || (self.cancel.is_stopped() && !self.intake.holds_input()) {
            self.intake.is_open = false;
        }
        if !self.delivery.is_open() {
            return self.open_writer(wait);
        }
        let wait = self.keep_time(wait)?;

        // Read on while there is room, so that workers never starve; but never block with rows under way.
        let has_room = self.to_order.len() + self.to_write.len() < self.pool.window();
        if self.intake.is_open && has_room && (!self.is_under_way() || self.intake.is_prompt()) {
            if self.read(if self.is_under_way() { Duration::ZERO } else { wait }) {
                return Ok(Progress::Busy);
            }
            self.has_idled = true;
        }

        let can_write = self.to_write.front_mut().is_some_and(Ticket::is_done);
        let can_order = self.to_order.front_mut().is_some_and(Ticket::is_done);
        if !can_write && !can_order && self.pool.help() {
            return Ok(Progress::Busy);
        }
        if let Some(ticket) = self.to_write.pop_front_if(|_| can_write || !can_order) {
            self.write(ticket.wait()?)?;
        } else if let Some(ticket) = self.to_order.pop_front() {
            self.order(ticket.wait()?);
        } else if self.intake.is_open {
            return Ok(Progress::Idle);
        } else {
            self.finish()?;
            return Ok(Progress::Done);
        }
        Ok(Progress::Busy)
    }

    fn is_under_way(&self) -> bool {
        !self.to_order.is_empty() || !self.to_write.is_empty()
    }

    fn check_abort(&self) -> Result<(), Failure> {
        match self.cancel.is_aborted() {
            true => Err(Failure::new(FailureKind::Cancelled, Error::other("the run was cancelled"))),
            false => Ok(()),
        }
    }

    fn open_writer(&mut self, wait: Duration) -> Result<Progress, Failure> {
        // With no fields the output has the input's header, so that has to be read first.
        if self.setup.fields.is_empty() && self.intake.is_open {
            self.intake.peek(wait);
            if !self.intake.holds_input() {
                return Ok(Progress::Idle);
            }
        }
        self.delivery.open(&self.setup.layout(self.intake.peeked_header()))?;
        Ok(Progress::Busy)
    }

    /// Does what the clock calls for, and shortens `wait` to when it next will.
    fn keep_time(&mut self, wait: Duration) -> Result<Duration, Failure> {
        let parts = &self.setup.parts;
        if !self.intake.is_open && !self.is_under_way() {
            return Ok(wait);
        }
        self.conductor.run_timers(&self.delivery.tally.report)?;
        let delay = parts.flush_after.or((self.has_idled && parts.flush_every.is_none()).then_some(PATIENCE));
        let mut flush_due =
            self.delivery.unflushed_since.zip(delay).and_then(|(since, delay)| since.checked_add(delay));
        let is_asked = self.setup.route.writes_in_order && self.conductor.state.flush;
        if is_asked
            || flush_due.is_some_and(|due| !(self.is_under_way() || self.reads_promptly()) || due <= Instant::now())
        {
            self.delivery.flush(&mut self.conductor)?;
            flush_due = None;
        }
        self.intake.is_open &= !self.conductor.state.stop;
        let due = flush_due.into_iter().chain(self.conductor.next_due()).min();
        Ok(due.map_or(wait, |due| due.saturating_duration_since(Instant::now()).min(wait)))
    }
}
