use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use flume::Sender;

use crate::batch::Batch;
use crate::entry::Entry;
use crate::worker::Leg;

/// A batch to work on, and where to send it afterwards.
pub(crate) type Order = (Box<Batch>, Leg, Sender<Box<Batch>>);

/// Where orders wait for a thread. A worker has two queues to wait on, which a channel cannot be.
pub(crate) struct Board {
    state: Mutex<State>,
    /// One for each worker.
    bells: Vec<Condvar>,
}

#[derive(Default)]
struct State {
    for_anyone: VecDeque<Order>,
    desks: Vec<Desk>,
    is_closed: bool,
}

#[derive(Default)]
struct Desk {
    orders: VecDeque<Order>,
    returned: Vec<Vec<Entry>>,
    is_idle: bool,
}

impl Board {
    pub(crate) fn new(workers: usize) -> Self {
        let state = State { desks: (0..workers).map(|_| Desk::default()).collect(), ..State::default() };
        Self { state: Mutex::new(state), bells: (0..workers).map(|_| Condvar::new()).collect() }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Leaves an order for one worker, or for whichever thread is free first.
    pub(crate) fn post(&self, order: Order, worker: Option<usize>) {
        let mut state = self.lock();
        match worker {
            Some(worker) => state.desks[worker].orders.push_back(order),
            None => state.for_anyone.push_back(order),
        }
        let to_wake = worker.or_else(|| state.desks.iter().position(|desk| desk.is_idle));
        let to_wake = to_wake.filter(|worker| std::mem::take(&mut state.desks[*worker].is_idle));
        drop(state);
        to_wake.into_iter().for_each(|worker| self.bells[worker].notify_one());
    }

    pub(crate) fn has_backlog(&self) -> bool {
        !self.lock().for_anyone.is_empty()
    }

    /// The oldest order that any thread may take.
    pub(crate) fn take(&self) -> Option<Order> {
        self.lock().for_anyone.pop_front()
    }

    /// Waits for a worker's next order, its own first, and adds the entries that have come back to `spare`.
    pub(crate) fn wait(&self, worker: usize, spare: &mut Vec<Vec<Entry>>) -> Option<Order> {
        let mut state = self.lock();
        while !state.is_closed {
            let State { for_anyone, desks, .. } = &mut *state;
            let desk = &mut desks[worker];
            let order = desk.orders.pop_front().or_else(|| for_anyone.pop_front());
            desk.is_idle = order.is_none();
            if order.is_some() {
                spare.append(&mut desk.returned);
                return order;
            }
            state = self.bells[worker].wait(state).unwrap_or_else(PoisonError::into_inner);
        }
        None
    }

    pub(crate) fn give_back(&self, worker: usize, entries: Vec<Entry>) {
        self.lock().desks[worker].returned.push(entries);
    }

    /// Ends every worker's waiting.
    pub(crate) fn close(&self) {
        self.lock().is_closed = true;
        self.bells.iter().for_each(Condvar::notify_one);
    }
}
