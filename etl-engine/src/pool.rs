use std::num::NonZero;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use etl_contract::{Error, Failure, FailureKind};
use flume::Receiver;

use crate::batch::Batch;
use crate::board::Board;
use crate::setup::Setup;
use crate::worker::{Leg, Worker};

const MAX_THREADS: usize = 256;
/// The calling thread does this many batches alone, so that a small input starts no threads.
const BATCHES_ALONE: usize = 1;
const HEAVY_JOBS: usize = 1024;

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
/// Whichever thread is free takes the oldest batch that is waiting, the calling one included. That thread is then
/// the batch's home: it lends the batch its entries, does its second leg before any other work, and gets the
/// entries back. So it uses the same few over and over, and they stay in its cache.
pub(crate) struct Pool {
    setup: Arc<Setup>,
    /// The calling thread's own.
    pub(crate) local: Worker,
    bulk_batches: usize,
    /// Whether the last large batch came back with so many records that fewer should be under way.
    is_heavy: bool,
    board: Arc<Board>,
    threads: Vec<JoinHandle<()>>,
    #[expect(clippy::vec_box, reason = "batches travel in their boxes")]
    spare: Vec<Box<Batch>>,
}

impl Pool {
    pub(crate) fn new(setup: Arc<Setup>) -> Result<Self, Failure> {
        let (bulk_batches, is_heavy, threads, spare) = Default::default();
        let (local, board) = (Worker::new(setup.clone())?, Arc::new(Board::new(0)));
        Ok(Self { local, setup, bulk_batches, is_heavy, board, threads, spare })
    }

    /// How many batches may be under way.
    pub(crate) fn window(&self) -> usize {
        let for_each_thread = match (self.setup.keeps_rows, self.is_heavy) {
            _ if self.threads.is_empty() => 1,
            (true, _) => 4,
            (false, false) => 3,
            (false, true) => 2,
        };
        for_each_thread * (self.threads.len() + 1)
    }

    pub(crate) fn next_batch(&mut self) -> Box<Batch> {
        self.spare.pop().unwrap_or_default()
    }

    pub(crate) fn reuse(&mut self, mut batch: Box<Batch>) {
        if batch.is_bulk {
            self.is_heavy = batch.len > HEAVY_JOBS;
        }
        let entries = std::mem::take(&mut batch.entries);
        match batch.home.take() {
            _ if entries.is_empty() => {}
            Some(home) => self.board.give_back(home, entries),
            None => self.local.spare_entries.push(entries),
        }
        (batch.len, batch.plain, batch.speller) = (0, 0, None);
        batch.spelt.clear();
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
        let is_local = match leg {
            // Even a small batch may not pass others, since every thread must see its records in input order.
            Leg::First => self.threads.is_empty() || !(batch.is_bulk || self.board.has_backlog()),
            Leg::Second => batch.home.is_none(),
        };
        if is_local {
            self.local.work(&mut batch, leg);
            return Ticket::Done(batch);
        }
        let ((reply, ticket), home) = (flume::bounded(1), batch.home);
        self.board.post((batch, leg, reply), home);
        Ticket::Working(ticket)
    }

    /// Does a waiting batch's first leg on the calling thread, and says whether there was one.
    pub(crate) fn help(&mut self) -> bool {
        let Some((mut batch, leg, reply)) = self.board.take() else { return false };
        self.local.work(&mut batch, leg);
        // After a stop or a failure, nobody waits for the later batches.
        let _ = reply.send(batch);
        true
    }

    fn spawn(&mut self) {
        let wanted = self.setup.parts.threads.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZero::get);
        let workers = wanted.min(MAX_THREADS) - 1;
        self.board = Arc::new(Board::new(workers));
        let spawn = |number| {
            let (setup, board) = (self.setup.clone(), self.board.clone());
            // Where the system grants fewer threads, the run is slower but the same.
            thread::Builder::new().name("etl-worker".into()).spawn(move || serve(setup, &board, number)).ok()
        };
        self.threads = (0..workers).map_while(spawn).collect();
    }
}

fn serve(setup: Arc<Setup>, board: &Board, number: usize) {
    let (mut worker, mut returned) = (Worker::new(setup), Vec::new());
    while let Some((mut batch, leg, reply)) = board.wait(number, &mut returned) {
        batch.home = Some(number);
        match &mut worker {
            Ok(worker) => {
                worker.spare_entries.append(&mut returned);
                worker.work(&mut batch, leg);
            }
            Err(failure) => (batch.len, batch.failure) = (0, Some(failure.clone())),
        }
        let _ = reply.send(batch);
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.board.close();
        self.threads.drain(..).for_each(|thread| _ = thread.join());
    }
}
