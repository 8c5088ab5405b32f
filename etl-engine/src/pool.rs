use std::num::NonZero;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use etl_contract::{Error, Failure, FailureKind};
use flume::{Receiver, Sender};

use crate::batch::Batch;
use crate::setup::Setup;
use crate::worker::{Leg, Worker};

const MAX_THREADS: usize = 256;
/// The calling thread does this many batches alone, so that a small input starts no threads.
const BATCHES_ALONE: usize = 1;
const HEAVY_JOBS: usize = 1024;

type Order = (Box<Batch>, Leg, Sender<Box<Batch>>);

/// A batch that is done, or will be.
pub(crate) enum Ticket {
    Done(Box<Batch>),
    Working(Receiver<Box<Batch>>),
}

impl Ticket {
    pub(crate) fn is_done(&mut self) -> bool {
        if let Self::Working(reply) = self
            && let Ok(batch) = reply.try_recv()
        {
            *self = Self::Done(batch);
        }
        matches!(self, Self::Done(_))
    }

    pub(crate) fn wait(self) -> Result<Box<Batch>, Failure> {
        match self {
            Self::Done(batch) => Ok(batch),
            Self::Working(reply) => {
                reply.recv().map_err(|_| Failure::new(FailureKind::Panic, Error::other("a worker died")))
            }
        }
    }
}

/// The threads of one run, and their batches.
///
/// A batch has one thread for its home, which does both its legs and gets it again when it is reused.
/// Moving its rows to another core's cache can cost more than the work on them.
pub(crate) struct Pool {
    setup: Arc<Setup>,
    /// The calling thread's own.
    pub(crate) local: Worker,
    bulk_batches: usize,
    /// Whether the last large batch came back with so many records that fewer should be under way.
    is_heavy: bool,
    threads: Vec<(Sender<Order>, JoinHandle<()>)>,
    #[expect(clippy::vec_box, reason = "batches travel in their boxes")]
    spare: Vec<Box<Batch>>,
}

impl Pool {
    pub(crate) fn new(setup: Arc<Setup>) -> Result<Self, Failure> {
        Ok(Self {
            local: Worker::new(setup.clone())?,
            setup,
            bulk_batches: 0,
            is_heavy: false,
            threads: Vec::new(),
            spare: Vec::new(),
        })
    }

    /// How many batches may be under way on one leg.
    pub(crate) fn window(&self) -> usize {
        if self.threads.is_empty() { 1 } else { (self.backlog() + 1) * (self.threads.len() + 1) }
    }

    /// How many batches keep a worker busy while the calling thread does one of its own.
    fn backlog(&self) -> usize {
        match (self.setup.keeps_rows, self.is_heavy) {
            (true, _) => 4,
            (false, false) => 2,
            (false, true) => 1,
        }
    }

    /// An empty batch for the least busy worker. If all have enough to do, it is for the calling thread.
    pub(crate) fn next_batch(&mut self) -> Box<Batch> {
        let waiting = self.threads.iter().map(|(orders, _)| orders.len()).zip(0..);
        let home = waiting.min().filter(|(waiting, _)| *waiting < self.backlog()).map(|(_, thread)| thread);
        match self.spare.iter().rposition(|batch| batch.home == home) {
            Some(index) => self.spare.remove(index),
            None => Box::new(Batch { home, ..Batch::default() }),
        }
    }

    pub(crate) fn reuse(&mut self, mut batch: Box<Batch>) {
        if batch.is_bulk {
            self.is_heavy = batch.len > HEAVY_JOBS;
        }
        (batch.len, batch.plain) = (0, 0);
        batch.records.clear();
        self.spare.push(batch);
    }

    pub(crate) fn submit(&mut self, mut batch: Box<Batch>, leg: Leg) -> Ticket {
        if batch.is_bulk && matches!(leg, Leg::First) {
            if self.bulk_batches == BATCHES_ALONE {
                self.spawn();
            }
            self.bulk_batches += 1;
        }
        // Encoding rows that are at hand costs less than they would lose by waiting for a busy worker.
        let only_encodes = matches!(leg, Leg::Second) && self.setup.route.fields_at < self.setup.route.ordered.end;
        let is_worth = |home: &usize| batch.is_bulk && (!only_encodes || self.threads[*home].0.is_empty());
        if let Some(home) = batch.home.filter(is_worth) {
            let (reply, ticket) = flume::bounded(1);
            // If the worker is gone, the reply is dropped with the order, and the ticket says so.
            let _ = self.threads[home].0.send((batch, leg, reply));
            return Ticket::Working(ticket);
        }
        self.local.work(&mut batch, leg);
        Ticket::Done(batch)
    }

    fn spawn(&mut self) {
        let wanted = self.setup.parts.threads.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZero::get);
        let spawn = |_| {
            let (setup, (orders, queue)) = (self.setup.clone(), flume::unbounded());
            // Where the system grants fewer threads, the run is slower but the same.
            Some((orders, thread::Builder::new().name("etl-worker".into()).spawn(move || serve(setup, queue)).ok()?))
        };
        self.threads = (1..wanted.min(MAX_THREADS)).map_while(spawn).collect();
    }
}

fn serve(setup: Arc<Setup>, queue: Receiver<Order>) {
    let mut worker = Worker::new(setup);
    for (mut batch, leg, reply) in queue {
        match &mut worker {
            Ok(worker) => worker.work(&mut batch, leg),
            Err(failure) => (batch.len, batch.failure) = (0, Some(failure.clone())),
        }
        // After a stop or a failure, nobody waits for the later batches.
        let _ = reply.send(batch);
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        for (orders, thread) in self.threads.drain(..) {
            drop(orders);
            let _ = thread.join();
        }
    }
}
