use std::num::NonZero;
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use etl_contract::{Error, Failure, FailureKind};

use crate::batch::Batch;
use crate::setup::Setup;
use crate::worker::{Leg, Worker};

const MAX_THREADS: usize = 256;
/// The calling thread does this many batches alone, so that a small input starts no threads.
const BATCHES_ALONE: usize = 1;

type Order = (Box<Batch>, Leg, SyncSender<Box<Batch>>);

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

/// The workers of one run.
pub(crate) struct Pool {
    setup: Arc<Setup>,
    /// The calling thread's own.
    pub(crate) local: Worker,
    bulk_batches: usize,
    orders: Option<Sender<Order>>,
    threads: Vec<JoinHandle<()>>,
}

impl Pool {
    pub(crate) fn new(setup: Arc<Setup>) -> Result<Self, Failure> {
        Ok(Self { local: Worker::new(setup.clone())?, setup, bulk_batches: 0, orders: None, threads: Vec::new() })
    }

    /// How many batches may be under way on one leg.
    pub(crate) fn window(&self) -> usize {
        1 + 2 * self.threads.len()
    }

    pub(crate) fn submit(&mut self, mut batch: Box<Batch>, leg: Leg) -> Ticket {
        if batch.is_bulk && matches!(leg, Leg::First) {
            if self.bulk_batches == BATCHES_ALONE {
                self.spawn();
            }
            self.bulk_batches += 1;
        }
        // Parsing alone costs less than fetching its records from another core's cache would.
        let only_parses =
            matches!(leg, Leg::First) && self.setup.route.ordered.start == 0 && self.setup.route.has_second_leg();
        if let Some(orders) = self.orders.as_ref().filter(|_| batch.is_bulk && !only_parses) {
            let (reply, ticket) = mpsc::sync_channel(1);
            // If no worker is left, the reply is dropped with the order, and the ticket says so.
            let _ = orders.send((batch, leg, reply));
            return Ticket::Working(ticket);
        }
        self.local.work(&mut batch, leg);
        Ticket::Done(batch)
    }

    fn spawn(&mut self) {
        let wanted = self.setup.parts.threads.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZero::get);
        if wanted == 1 {
            return;
        }
        let (orders, queue) = mpsc::channel();
        let queue = Arc::new(Mutex::new(queue));
        let spawn = |_| {
            let (setup, queue) = (self.setup.clone(), queue.clone());
            // Where the system grants fewer threads, the run is slower but the same.
            thread::Builder::new().name("etl-worker".into()).spawn(move || serve(setup, &queue)).ok()
        };
        self.threads = (0..wanted.min(MAX_THREADS)).map_while(spawn).collect();
        self.orders = (!self.threads.is_empty()).then_some(orders);
    }
}

fn serve(setup: Arc<Setup>, queue: &Mutex<Receiver<Order>>) {
    let mut worker = Worker::new(setup);
    let next = || queue.lock().ok()?.recv().ok();
    while let Some((mut batch, leg, reply)) = next() {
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
        self.orders = None;
        for thread in self.threads.drain(..) {
            let _ = thread.join();
        }
    }
}
