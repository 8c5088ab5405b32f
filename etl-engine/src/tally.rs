use std::collections::HashMap;
use std::sync::Arc;

use etl_contract::{
    Answer, Error, ErrorCount, ErrorSink, Failure, FailureKind, Note, Notes, Position, Report, ReportedError, Source,
};

use crate::coverage::Coverage;
use crate::fails;
use crate::job::Job;
use crate::setup::Setup;

pub(crate) const MAX_WARNINGS: usize = 100;
const MAX_ERROR_COUNTS: usize = 10_000;

/// Builds the report, record by record in input order, and feeds the error sinks.
pub(crate) struct Tally<'a> {
    setup: Arc<Setup>,
    pub(crate) report: Report,
    sinks: Vec<Box<dyn ErrorSink + 'a>>,
    /// For each field, its entries in the report's `error_counts`.
    counts_by_field: HashMap<Option<String>, Vec<usize>>,
    /// For each field and option, the setting first assumed, and where.
    assumed: HashMap<(String, &'static str), (&'static str, Position)>,
    coverage: Option<Coverage>,
    accepted: u64,
}

impl<'a> Tally<'a> {
    pub(crate) fn new(setup: Arc<Setup>, sinks: Vec<Box<dyn ErrorSink + 'a>>) -> Self {
        let (report, counts_by_field, assumed) = Default::default();
        Self { setup, report, sinks, counts_by_field, assumed, coverage: None, accepted: 0 }
    }

    pub(crate) fn begin_source(&mut self, source: Source) -> Result<(), Failure> {
        self.end_source()?;
        self.coverage = Coverage::by_rows(&source, &self.setup);
        source.warnings.into_iter().for_each(|warning| self.warn(warning));
        Ok(())
    }

    pub(crate) fn end_source(&mut self) -> Result<(), Failure> {
        let warnings = self.coverage.take().map(|coverage| coverage.judge(&self.setup)).transpose()?;
        warnings.into_iter().flatten().for_each(|warning| self.warn(warning));
        Ok(())
    }

    /// Counts records that were one written row each.
    #[inline]
    pub(crate) fn add_plain(&mut self, records: u64) {
        self.report.processed += records;
        self.report.valid += records;
        self.report.written += records;
        self.accepted += records;
    }

    /// Takes in what a job has to tell about its source. Unlike its verdict, that is final at once.
    #[inline]
    pub(crate) fn add_remarks(&mut self, job: &mut Job) -> Result<(), Failure> {
        if job.sightings.is_empty() && job.notes.is_empty() {
            return Ok(());
        }
        match &mut self.coverage {
            Some(coverage) => job.sightings.drain(..).for_each(|sighting| coverage.add(sighting)),
            None => job.sightings.clear(),
        }
        self.add_notes(&mut job.notes, &job.items[0].output.position)
    }

    /// Counts a record whose rows all have their answer. `written` has been counted already.
    #[inline]
    pub(crate) fn add_record(&mut self, job: &Job) -> Result<(), Failure> {
        let (mut is_invalid, mut refused, mut has_row) = (false, 0, false);
        for item in job.items.iter().filter(|item| item.goes_to_writer()) {
            let is_refused = matches!(item.answer, Answer::Refused(_));
            // A row from the end of input has no record to be invalid, so it counts as refused.
            let has_failed = item.output.errors.len() > usize::from(is_refused);
            is_invalid |= has_failed;
            refused += u64::from(is_refused || (has_failed && !job.is_record));
            has_row = true;
        }
        let is_rejected = is_invalid || refused > 0;
        self.report.refused += refused;
        self.report.rejected += u64::from(is_rejected);
        // A row from the end of input, such as a total, is no good data unless a step has held records back.
        let may_be_data = job.is_record || self.report.skipped > 0;
        self.accepted +=
            u64::from(may_be_data && job.items.iter().any(|item| !item.is_skipped && item.output.is_valid()));
        if job.is_record {
            self.report.processed += 1;
            *match (is_invalid, has_row) {
                (true, _) => &mut self.report.invalid,
                (false, true) => &mut self.report.valid,
                (false, false) => &mut self.report.skipped,
            } += 1;
        }
        job.items.iter().flat_map(|item| &item.output.errors).try_for_each(|error| self.add_error(error))
    }

    fn add_error(&mut self, error: &ReportedError) -> Result<(), Failure> {
        self.report.error_count += 1;
        if self.report.sample_errors.len() < self.setup.parts.sample_errors {
            self.report.sample_errors.push(error.clone());
        }
        let counts = &mut self.report.error_counts;
        let of_field = self.counts_by_field.get(&error.field).into_iter().flatten();
        match of_field.copied().find(|index| counts[*index].code == error.code) {
            Some(index) => counts[index].count += 1,
            None if counts.len() < MAX_ERROR_COUNTS => {
                self.counts_by_field.entry(error.field.clone()).or_default().push(counts.len());
                counts.push(ErrorCount {
                    field: error.field.clone(),
                    code: error.code.to_string(),
                    count: 1,
                    first: error.to_string(),
                });
            }
            None => {}
        }
        self.sinks.iter_mut().try_for_each(|sink| sink.write(error)).map_err(fails(FailureKind::Output))
    }

    pub(crate) fn add_notes(&mut self, notes: &mut Notes, position: &Position) -> Result<(), Failure> {
        for note in notes.drain() {
            match note {
                Note::Warning(warning) => self.warn(warning),
                Note::Count(counter, amount) => self.count(&counter, amount),
                Note::Assumption { field, option, setting } => self.assume(field, option, setting, position)?,
            }
        }
        Ok(())
    }

    pub(crate) fn count(&mut self, counter: &str, amount: u64) {
        match self.report.counters.get_mut(counter) {
            Some(total) => *total = total.saturating_add(amount),
            None => _ = self.report.counters.insert(counter.into(), amount),
        }
    }

    fn assume(
        &mut self,
        field: String,
        option: &'static str,
        setting: &'static str,
        position: &Position,
    ) -> Result<(), Failure> {
        let (first, first_position) =
            self.assumed.entry((field.clone(), option)).or_insert((setting, position.clone()));
        if *first == setting {
            return Ok(());
        }
        let reason = format!(
            "{position}: the field `{field}` reads as if `{option}` were {setting:?}, but at {first_position} \
             as if it were {first:?}; set `{option}` to say which is meant"
        );
        Err(Failure::new(FailureKind::Input, Error::invalid("two_readings", reason)))
    }

    fn warn(&mut self, warning: String) {
        let warnings = &mut self.report.warnings;
        if warnings.len() <= MAX_WARNINGS && !warnings.contains(&warning) {
            warnings.push(if warnings.len() < MAX_WARNINGS { warning } else { "more warnings were left out".into() });
        }
    }

    /// Vetoes the commit if too much was rejected.
    pub(crate) fn judge(&self, may_reject_all: bool, needs_every_record: bool) -> Result<(), Failure> {
        let (Report { rejected, processed, .. }, parts) = (&self.report, &self.setup.parts);
        let reason = match parts.budget {
            Some(budget) if !budget.allows(&self.report) => {
                format!("{rejected} of {processed} records were rejected, and `max_rejected` allows {budget}")
            }
            None if *rejected > 0 && needs_every_record => format!(
                "{rejected} of {processed} records were rejected, and the output would lack them once its rows were \
                 replaced; set `max_rejected` to allow that"
            ),
            _ if *rejected > 0 && self.accepted == 0 && !parts.allow_all_rejected && !may_reject_all => {
                format!("{rejected} of {processed} records were rejected, and not one row was left to write")
            }
            _ => return Ok(()),
        };
        Err(Failure::new(FailureKind::Rejected, Error::invalid("rejected", reason)))
    }

    pub(crate) fn flush_sinks(&mut self) -> Result<(), Failure> {
        self.sinks.iter_mut().try_for_each(|sink| sink.flush()).map_err(fails(FailureKind::Output))
    }

    /// Finishes every sink, even after one has failed. A second call does nothing.
    pub(crate) fn finish_sinks(&mut self) -> Result<(), Failure> {
        let outcomes: Vec<_> = self.sinks.drain(..).map(|mut sink| sink.finish()).collect();
        outcomes.into_iter().collect::<Result<(), _>>().map_err(fails(FailureKind::Output))
    }
}
