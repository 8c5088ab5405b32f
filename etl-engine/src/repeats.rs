//! Errors that add nothing to the report but a count, which a worker deals with alone.

use etl_contract::{Answer, ErrorCount, ReportedError, Result, Speller};

use crate::findings::{Causes, EXAMPLES};
use crate::job::Job;

/// Invalid records in a row, but for plain ones between them.
#[derive(Default)]
pub(crate) struct Repeats {
    pub(crate) records: u64,
    pub(crate) counts: Vec<ErrorCount>,
    /// The errors as each sink spells them.
    pub(crate) spelt: Vec<Vec<u8>>,
}

/// What one worker has passed on so far. It gets its batches in input order, so once it has passed on
/// enough errors for the sample and for a cause's examples, the report has those whatever other workers do.
#[derive(Default)]
pub(crate) struct Sieve {
    passed: usize,
    causes: Causes,
    /// Each cause with the examples that have been passed on, and its count among the repeats.
    counts: Vec<ErrorCount>,
    repeated: Vec<usize>,
    repeats: Repeats,
    of_record: Vec<usize>,
}

impl Sieve {
    /// Takes an encoded job if it is one invalid row, and all its errors are repeats.
    pub(crate) fn take(&mut self, job: &Job, sample: usize, spellers: &mut [Speller<ReportedError>]) -> Result<bool> {
        let Some(item) =
            job.quiet_row().filter(|item| !item.output.is_valid() && matches!(item.answer, Answer::Passed))
        else {
            return Ok(false);
        };
        let errors = &item.output.errors;
        self.of_record.clear();
        for error in errors {
            let index = self.causes.index_of(error, &mut self.counts);
            self.of_record.extend(index.filter(|index| self.counts[*index].examples.len() == EXAMPLES));
        }
        if self.passed < sample || self.of_record.len() < errors.len() {
            self.passed += errors.len();
            errors.iter().for_each(|error| _ = self.causes.add_example(error, &mut self.counts));
            return Ok(false);
        }
        self.repeats.spelt.resize_with(spellers.len(), Vec::new);
        for (spell, out) in spellers.iter_mut().zip(&mut self.repeats.spelt) {
            errors.iter().try_for_each(|error| spell(error, out))?;
        }
        for &index in &self.of_record {
            self.repeated.extend((self.counts[index].count == 0).then_some(index));
            self.counts[index].count += 1;
        }
        self.repeats.records += 1;
        Ok(true)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.repeats.records == 0
    }

    /// What has been taken since the last call, as a job with no record.
    pub(crate) fn cut(&mut self) -> Job {
        let mut repeats = std::mem::take(&mut self.repeats);
        self.repeats.spelt.extend(repeats.spelt.iter().map(|bytes| Vec::with_capacity(bytes.len() * 9 / 8)));
        for index in self.repeated.drain(..) {
            let cause = &mut self.counts[index];
            let (field, code, count) = (cause.field.clone(), cause.code.clone(), std::mem::take(&mut cause.count));
            let (column, reason, examples) = Default::default();
            repeats.counts.push(ErrorCount { field, code, count, column, reason, examples });
        }
        let mut job = Job { is_record: false, repeats: Some(Box::new(repeats)), ..Job::default() };
        job.items[0].is_skipped = true;
        job
    }
}
