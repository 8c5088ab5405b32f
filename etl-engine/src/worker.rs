use std::convert::Infallible;
use std::ops::Range;
use std::sync::Arc;

use etl_contract::{Answer, Cells, Encoder, Failure, FailureKind, Record, RowId, StatelessStep};

use crate::batch::Batch;
use crate::entry::Entry;
use crate::job::Job;
use crate::mapper::Mapper;
use crate::repeats::Sieve;
use crate::route::Task;
use crate::setup::Setup;
use crate::{caught, contained, fails};

/// How many records go through the tasks together. So many stay in cache, and are enough to work down a column.
const GROUP: usize = Cells::MOST_ROWS;

/// The part of a batch's way that a worker is to do.
#[derive(Clone, Copy)]
pub(crate) enum Leg {
    /// From the reader to the ordered span, or to the writer if there is none.
    First,
    /// From the ordered span to the writer.
    Second,
}

/// Does the tasks that need no order. Each thread has one, the calling thread included.
pub(crate) struct Worker {
    setup: Arc<Setup>,
    mapper: Mapper,
    spare: Box<Record>,
    /// The jobs that it is working on.
    group: Vec<Job>,
    sieve: Sieve,
    /// To lend to batches, the most recently used last.
    pub(crate) spare_entries: Vec<Vec<Entry>>,
}

impl Worker {
    pub(crate) fn new(setup: Arc<Setup>) -> Result<Self, Failure> {
        let (spare, group, sieve, spare_entries) = Default::default();
        Ok(Self { mapper: Mapper::new(&setup)?, setup, spare, group, sieve, spare_entries })
    }

    pub(crate) fn work(&mut self, batch: &mut Batch, leg: Leg) {
        self.enter_source(batch.source_number);
        let mut group = std::mem::take(&mut self.group);
        let outcome = contained(|| {
            match leg {
                Leg::First => self.first_leg(batch, &mut group)?,
                Leg::Second => self.second_leg(batch, &mut group)?,
            }
            batch.encoder.as_mut().map_or(Ok(()), |encoder| encoder.finish()).map_err(fails(FailureKind::Output))
        });
        self.group = group;
        self.pass_on_repeats(batch);
        batch.is_unfinished = outcome.is_err();
        if let Err(failure) = outcome {
            // This is earlier in the input than any failure that the batch brought along.
            batch.failure = Some(failure);
        }
    }

    pub(crate) fn enter_source(&mut self, number: u64) {
        self.mapper.enter_source(number);
    }

    /// Takes each group of records all the way while it is in cache.
    fn first_leg(&mut self, batch: &mut Batch, group: &mut Vec<Job>) -> Result<(), Failure> {
        batch.entries = self.spare_entries.pop().unwrap_or_default();
        let (mut records, chunk) = (std::mem::take(&mut batch.records), batch.chunk.take());
        let (mut spare, tasks) = (std::mem::take(&mut self.spare), 0..self.setup.route.ordered.start);
        let (mut next_id, mut len, mut outcome) = (first_id(batch), 0, Ok(()));
        let mut take = |record: &mut Box<Record>| {
            if group.len() == len {
                group.push(Job::default());
            }
            group[len].begin(record, &self.setup);
            len = (len + 1) % GROUP;
            if len == 0 && outcome.is_ok() {
                outcome = self.finish_group(tasks.clone(), batch, group, &mut next_id);
            }
        };
        // The records that these replace go back with the batch, to be freed by the thread that made them.
        for record in &mut records {
            std::mem::swap(&mut *spare, record);
            take(&mut spare);
        }
        let parsed = chunk.map_or(Ok(()), |chunk| chunk.parse(&mut spare, &mut take));
        (batch.records, self.spare) = (records, spare);
        outcome?;
        batch.failure = parsed.map_err(fails(FailureKind::Input)).err().or(batch.failure.take());
        self.finish_group(tasks, batch, &mut group[..len], &mut next_id)
    }

    fn second_leg(&mut self, batch: &mut Batch, group: &mut Vec<Job>) -> Result<(), Failure> {
        let (tasks, mut next_id) = (self.setup.route.ordered.end..self.setup.route.tasks.len(), first_id(batch));
        let len = std::mem::take(&mut batch.len);
        group.resize_with(group.len().max(len.min(GROUP)), Job::default);
        for start in (0..len).step_by(GROUP) {
            let jobs = &mut group[..GROUP.min(len - start)];
            batch.entries[start..].iter_mut().zip(&mut *jobs).for_each(|(entry, job)| entry.unpack(job));
            self.finish_group(tasks.clone(), batch, jobs, &mut next_id)?;
        }
        Ok(())
    }

    /// Runs `tasks` and the encoder on a group of jobs, and adds them to the batch.
    /// Those that are encoded are only counted if they can be, so that the calling thread never touches them.
    #[inline(never)]
    fn finish_group(
        &mut self,
        tasks: Range<usize>,
        batch: &mut Batch,
        jobs: &mut [Job],
        next_id: &mut u64,
    ) -> Result<(), Failure> {
        let route = &self.setup.route;
        let (ends_before_fields, holds_virtuals) = (tasks.end <= route.fields_at, route.has_hidden_virtuals(tasks.end));
        self.run(tasks, jobs);
        if ends_before_fields {
            // An ordered step is about to ask for these rows, and should not be the one to make them.
            jobs.iter_mut().for_each(|job| job.items[0].lift());
        }
        for job in jobs {
            let Some(encoder) = &mut batch.encoder else {
                batch.push(job, !holds_virtuals && job.is_bare());
                continue;
            };
            if batch.ends_run {
                break;
            }
            batch.ends_run = encode(job, &mut **encoder, next_id, self.setup.parts.strict_write)?;
            if !batch.absorb(job, !self.setup.keeps_records && self.sieve.is_empty()) && !self.sift(job, batch)? {
                self.pass_on_repeats(batch);
                batch.push(job, false);
            }
        }
        Ok(())
    }

    /// Counts and spells a job's errors, if that is all there is to do.
    fn sift(&mut self, job: &Job, batch: &mut Batch) -> Result<bool, Failure> {
        // Among pending rows, each of which must keep its place, there would be no runs of repeats.
        let Some(spellers) = batch.error_spellers.as_mut().filter(|_| batch.receipts.is_empty()) else {
            return Ok(false);
        };
        self.sieve.take(job, self.setup.parts.sample_errors, spellers).map_err(fails(FailureKind::Output))
    }

    fn pass_on_repeats(&mut self, batch: &mut Batch) {
        if !self.sieve.is_empty() {
            batch.push(&mut self.sieve.cut(), false);
        }
    }

    /// Does those of `tasks` that need no order.
    #[inline]
    pub(crate) fn run(&mut self, tasks: Range<usize>, jobs: &mut [Job]) {
        let setup = &*self.setup;
        for task in &setup.route.tasks[tasks] {
            match task {
                Task::Fields => self.mapper.map(jobs, setup),
                Task::Stateless(step, is_rule) => jobs.iter_mut().for_each(|job| apply(step, *is_rule, job, setup)),
                Task::HideVirtuals => jobs.iter_mut().for_each(|job| hide_virtuals(job, setup)),
                Task::Step(_) | Task::Listener(..) | Task::Errors => {}
            }
        }
    }
}

#[inline(never)]
fn apply(step: &StatelessStep, is_rule: bool, job: &mut Job, setup: &Setup) {
    let Ok(()) = job.each_row(|item, requests| {
        if item.output.is_valid() || (is_rule && !item.output.has_invalid_origin) {
            let (row, mut context) = item.open(setup, requests);
            if let Err(error) | Ok(Err(error)) = caught(|| step(row, &mut context)) {
                item.fail_step(&error, setup);
            }
        }
        Ok::<_, Infallible>(())
    });
}

#[inline(never)]
fn hide_virtuals(job: &mut Job, setup: &Setup) {
    for output in job.items.iter_mut().map(|item| &mut item.output) {
        for field in setup.fields.iter().filter(|field| field.is_virtual) {
            output.virtuals.insert(field.target(), output.row.remove(field.target()));
        }
    }
}

/// Rows written one by one count up from zero. Those of an encoder have the top bit and their batch.
fn first_id(batch: &Batch) -> u64 {
    1 << 63 | batch.number << 32
}

/// Under strict write it stops at a refusal, and says so.
#[inline]
fn encode(job: &mut Job, encoder: &mut dyn Encoder, next_id: &mut u64, is_strict: bool) -> Result<bool, Failure> {
    for item in job.items.iter_mut().filter(|item| item.goes_to_writer()) {
        item.output.id = RowId(*next_id);
        *next_id += 1;
        item.answer = encoder.encode(&item.output).map_err(fails(FailureKind::Output))?;
        if is_strict && matches!(item.answer, Answer::Refused(_)) && item.output.is_valid() {
            return Ok(true);
        }
    }
    Ok(false)
}
