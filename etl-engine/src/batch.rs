use etl_contract::{Chunk, Encoder, Failure, Record, Source};

use crate::job::Job;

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
    pub(crate) jobs: Vec<Job>,
    pub(crate) len: usize,
    /// Plain records after the last job.
    pub(crate) plain: u64,
    pub(crate) encoder: Option<Box<dyn Encoder>>,
    /// What ends the run after these records.
    pub(crate) failure: Option<Failure>,
}

impl Batch {
    pub(crate) fn jobs(&mut self) -> &mut [Job] {
        &mut self.jobs[..self.len]
    }
}
