//! What the calling thread does with a batch: it reads it, takes it through the ordered span, and writes it.

use std::time::Duration;

use etl_contract::{Failure, FailureKind, Writer};

use super::Flow;
use crate::batch::Batch;
use crate::delivery::Done;
use crate::pool::Ticket;
use crate::worker::Leg;

impl<W: Writer> Flow<'_, W> {
    /// Sends the next batch on its first leg, and says whether there was one.
    pub(super) fn read(&mut self, wait: Duration) -> bool {
        let mut batch = self.pool.next_batch();
        if !self.intake.fill(&mut batch, wait) {
            self.pool.reuse(batch);
            return false;
        }
        let route = &self.setup.route;
        let (is_ordered, has_second_leg) = (!route.ordered.is_empty(), route.has_second_leg());
        match route.writes_in_order {
            _ if !batch.is_bulk || is_ordered => {}
            true => batch.speller = self.delivery.writer.speller(),
            false => self.give_encoder(&mut batch),
        }
        let queue = if has_second_leg { &mut self.to_order } else { &mut self.to_write };
        queue.push_back(self.pool.submit(batch, Leg::First));
        true
    }

    fn give_encoder(&mut self, batch: &mut Batch) {
        batch.encoder = self.delivery.writer.encoder();
        batch.error_spellers = self.delivery.tally.sinks.spellers();
    }

    /// Takes a batch through the ordered span, and sends it on its second leg.
    pub(super) fn order(&mut self, mut batch: Box<Batch>) {
        self.begin_ordered(&batch);
        let (route, job, mut wants_flush) = (&self.setup.route, &mut self.job, false);
        for (index, entry) in batch.entries[..batch.len].iter_mut().enumerate() {
            entry.unpack(job);
            match self.conductor.conduct(route.ordered.clone(), job, &mut self.pool.local) {
                Ok(true) => {
                    wants_flush |= job.wants_flush;
                    entry.pack(job, job.is_bare());
                }
                stopped => {
                    (batch.len, batch.failure) = (index, stopped.err());
                    break;
                }
            }
        }
        if self.conductor.state.stop {
            batch.failure.take_if(|failure| failure.kind != FailureKind::Listener);
        }
        if self.conductor.state.stop || batch.failure.is_some() {
            self.intake.is_open = false;
            self.to_order.clear();
        }
        // A flush must fall between two rows, so such a batch is written row by row.
        if batch.is_bulk && !wants_flush {
            self.give_encoder(&mut batch);
        }
        let route = &self.setup.route;
        let is_done = batch.encoder.is_none() && route.ordered.end == route.tasks.len();
        self.to_write.push_back(if is_done { Ticket::Done(batch) } else { self.pool.submit(batch, Leg::Second) });
    }

    fn begin_ordered(&mut self, batch: &Batch) {
        self.pool.local.enter_source(batch.source_number);
        batch.new_source.iter().for_each(|source| self.conductor.begin(source));
    }

    pub(super) fn write(&mut self, mut batch: Box<Batch>) -> Result<(), Failure> {
        let in_order = self.setup.route.writes_in_order;
        if in_order && self.conductor.state.stop {
            return Ok(());
        } else if in_order {
            self.begin_ordered(&batch);
        }
        batch.new_source.take().map_or(Ok(()), |source| self.delivery.tally.begin_source(source))?;
        let encoder = batch.encoder.take();
        let otherwise = if encoder.is_some() { Done::Encoded } else { Done::Nothing };
        encoder.filter(|_| !batch.is_unfinished).map_or(Ok(()), |encoder| self.delivery.write_encoded(encoder))?;
        let Batch { entries, len, receipts, receipts_source, spelt, .. } = &mut *batch;
        let (mut receipts, job) = (receipts.drain(..).peekable(), &mut self.job);
        for index in 0..=*len {
            while let Some(receipt) = receipts.next_if(|receipt| receipt.entries_before == index) {
                self.delivery.redeem(receipt, receipts_source, &mut self.conductor)?;
            }
            let Some(entry) = entries[..*len].get_mut(index) else { break };
            entry.unpack(job);
            if in_order {
                self.conductor.run_timers(&self.delivery.tally.report)?;
                if !self.conductor.conduct(self.setup.route.ordered.clone(), job, &mut self.pool.local)? {
                    break;
                }
            }
            let done = entry.spelt.clone().map_or(otherwise, |range| Done::Spelt(&spelt[range]));
            self.delivery.deliver(job, done, &mut self.conductor)?;
            job.repeats = None;
            entry.exchange(job);
        }
        drop(receipts);
        self.delivery.add_plain(batch.plain);
        if let Some(failure) = batch.failure.take().filter(|_| !(in_order && self.conductor.state.stop)) {
            return Err(failure);
        }
        self.pool.reuse(batch);
        (self.watch)(&self.delivery.tally.report);
        self.delivery.bound_waiting(&mut self.conductor)
    }
}
