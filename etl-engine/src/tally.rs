use std::collections::HashMap;
use std::sync::Arc;

use etl_contract::{
    Answer, Error, ErrorCount, ErrorSink, Example, Failure, FailureKind, Note, Notes, Position, Report, ReportedError,
    Source,
};

use crate::coverage::Coverage;
use crate::job::Job;
use crate::setup::Setup;
use crate::sinks::Sinks;

pub(crate) const MAX_WARNINGS: usize = 100;
const MAX_ERROR_COUNTS: usize = 10_000;
const EXAMPLES: usize = 3;

/// Builds the report, record by record in input order, and feeds the error sinks.
pub(crate) struct Tally<'a> {
    setup: Arc<Setup>,
    pub(crate) report: Report,
    pub(crate) sinks: Sinks<'a>,
    error_causes: Causes,
    warning_causes: Causes,
    /// How many records had been processed when the last heading, or else the source, was.
    headings_end: u64,
    /// For each field and option, the setting first assumed, and where.
    assumed: HashMap<(String, &'static str), (&'static str, Position)>,
    coverage: Option<Coverage>,
    accepted: u64,
}

impl<'a> Tally<'a> {
    pub(crate) fn new(setup: Arc<Setup>, sinks: Vec<Box<dyn ErrorSink + 'a>>) -> Self {
        let (report, error_causes, warning_causes, assumed) = Default::default();
        let sinks = Sinks::new(setup.clone(), sinks);
        Self {
            setup,
            report,
            sinks,
            error_causes,
            warning_causes,
            headings_end: 0,
            assumed,
            coverage: None,
            accepted: 0,
        }
    }

    pub(crate) fn begin_source(&mut self, mut source: Source) -> Result<(), Failure> {
        self.end_source()?;
        (self.coverage, self.headings_end) = (Coverage::by_rows(&source, &self.setup), self.report.processed);
        source.warnings.drain(..).for_each(|warning| self.warn(warning));
        self.sinks.begin(source)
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
        for output in job.items.iter().map(|item| &item.output) {
            output.errors.iter().try_for_each(|error| self.add_error(error))?;
            output.warnings.iter().try_for_each(|warning| self.add_warning(warning))?;
        }
        let is_heading = job.is_heading && self.headings_end + 1 == self.report.processed;
        self.headings_end += u64::from(is_heading);
        if self.setup.keeps_records && job.is_record && (is_rejected || is_heading) {
            self.sinks.reject(job)
        } else {
            Ok(())
        }
    }

    fn add_error(&mut self, error: &ReportedError) -> Result<(), Failure> {
        self.report.error_count += 1;
        if self.report.sample_errors.len() < self.setup.parts.sample_errors {
            self.report.sample_errors.push(error.clone());
        }
        self.error_causes.add(error, &mut self.report.error_counts);
        self.sinks.write(error)
    }

    fn add_warning(&mut self, warning: &ReportedError) -> Result<(), Failure> {
        self.report.warning_count += 1;
        self.warning_causes.add(warning, &mut self.report.warning_counts);
        self.sinks.write(warning)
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
}

/// Counts errors by field and code.
#[derive(Default)]
struct Causes {
    /// For each field, its entries in the list.
    by_field: HashMap<Option<String>, Vec<usize>>,
    last: usize,
}

impl Causes {
    fn add(&mut self, error: &ReportedError, counts: &mut Vec<ErrorCount>) {
        let is_last = counts.get(self.last).is_some_and(|last| last.field == error.field && last.code == error.code);
        let search =
            || self.by_field.get(&error.field)?.iter().copied().find(|index| counts[*index].code == error.code);
        let cause = match is_last.then_some(self.last).or_else(search) {
            Some(index) => {
                self.last = index;
                &mut counts[index]
            }
            None if counts.len() == MAX_ERROR_COUNTS => return,
            None => {
                self.by_field.entry(error.field.clone()).or_default().push(counts.len());
                let (field, column) = (error.field.clone(), error.column.clone());
                let (code, reason) = (error.code.to_string(), error.reason.to_string());
                counts.push_mut(ErrorCount { field, code, count: 0, column, reason, examples: Vec::new() })
            }
        };
        cause.count += 1;
        if cause.examples.len() < EXAMPLES {
            let value = (!error.value.is_null()).then(|| error.value.to_string().chars().take(60).collect());
            cause.examples.push(Example { position: error.position.clone(), value });
        }
    }
}
