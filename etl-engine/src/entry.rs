use std::mem::swap;
use std::ops::Range;

use etl_contract::{Hints, Position, Record, Row};

use crate::job::{Job, Phase};

/// Holds one job while its batch waits or travels. Reused for the next.
///
/// A job is spread over many cache lines, and moving those to another core costs more than the work on it.
/// So of a plain one only the few parts that differ are kept, and each thread unpacks them into a job of its own.
#[derive(Default)]
pub(crate) struct Entry {
    is_whole: bool,
    whole: Option<Box<Job>>,
    phase: Phase,
    row: Row,
    input: Box<Record>,
    position: Position,
    hints: Hints,
    /// Where its row is among the batch's spelt bytes, if it is.
    pub(crate) spelt: Option<Range<usize>>,
}

impl Entry {
    /// Takes `job` in, and leaves spare buffers in its place.
    #[inline]
    pub(crate) fn pack(&mut self, job: &mut Job, as_plain: bool) {
        self.is_whole = !as_plain;
        self.exchange(job);
    }

    /// Gives the job back. Until it is packed again, the entry holds the buffers that `job` had.
    #[inline]
    pub(crate) fn unpack(&mut self, job: &mut Job) {
        job.reset();
        self.exchange(job);
    }

    /// Takes back the buffers of a job that is done, so that they return to the thread that fills them.
    #[inline]
    pub(crate) fn retire(&mut self, job: &mut Job) {
        self.exchange(job);
    }

    #[inline]
    fn exchange(&mut self, job: &mut Job) {
        if self.is_whole {
            return swap(&mut **self.whole.get_or_insert_default(), job);
        }
        let item = &mut job.items[0];
        swap(&mut self.phase, &mut item.phase);
        swap(&mut self.row, &mut item.output.row);
        swap(&mut self.input, &mut item.input);
        swap(&mut self.position, &mut item.output.position);
        swap(&mut self.hints, &mut item.output.hints);
    }
}
