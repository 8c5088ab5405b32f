use std::collections::VecDeque;
use std::ops::{Deref, DerefMut};

use crate::{Field, Hints, Map, Position, ProcessedRow, Report, ReportedError, Result, Row, Value};

/// A moment of a run that listeners can attach to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Event {
    /// Before the first record is read.
    Start,
    /// A record has been read, and no step has seen it. Malformed records give only `Error`.
    RowRead,
    /// The fields have run, and the output steps have not. The row may be invalid.
    RowTransformed,
    /// A valid row is about to go to the writer.
    BeforeWrite,
    /// The writer has kept a row.
    Written,
    /// The writer has been flushed.
    Flush,
    /// An error is about to be reported.
    Error,
    /// The writer has committed or aborted.
    End,
}

/// What a step has asked to be done about one row. Only an engine or a test reads it.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Requests {
    /// See [`StepContext::skip`].
    pub skip: bool,
    /// See [`StepContext::emit`] and [`StepContext::emit_at`].
    pub emitted: Vec<(Option<Position>, Row)>,
    /// See [`Control::dismiss`].
    pub dismiss: bool,
}

/// What any row step sees besides its row, and its say in what becomes of it.
pub struct StepContext<'a> {
    position: &'a Position,
    is_valid: bool,
    errors: &'a [ReportedError],
    passed_over: &'a [String],
    hints: Hints,
    fields: &'a [Field],
    has_secrets: bool,
    run_values: &'a Map,
    requests: &'a mut Requests,
}

impl<'a> StepContext<'a> {
    /// Splits a row from its context. Only an engine or a test builds one.
    #[inline]
    pub fn split(
        processed: &'a mut ProcessedRow,
        fields: &'a [Field],
        has_secrets: bool,
        run_values: &'a Map,
        requests: &'a mut Requests,
    ) -> (&'a mut Row, Self) {
        let is_valid = processed.is_valid();
        let ProcessedRow { row, position, errors, state, hints, .. } = processed;
        (
            row,
            Self {
                position,
                is_valid,
                errors,
                passed_over: &state.passed_over,
                hints: *hints,
                fields,
                has_secrets,
                run_values,
                requests,
            },
        )
    }

    /// What the format of the row's source says about it.
    pub fn hints(&self) -> Hints {
        self.hints
    }

    /// The fields of the run.
    pub fn fields(&self) -> &[Field] {
        self.fields
    }

    /// Whether any column is sensitive, by a field or by the dataset.
    pub fn has_secrets(&self) -> bool {
        self.has_secrets
    }

    /// Whether a field has an error, or has been passed over for one that has.
    pub fn has_failed(&self, field: &str) -> bool {
        self.errors.iter().flat_map(|error| &error.field).chain(self.passed_over).any(|name| name == field)
    }

    /// Where the row's record stands.
    pub fn position(&self) -> &Position {
        self.position
    }

    /// Whether the row is valid so far.
    pub fn is_valid(&self) -> bool {
        self.is_valid
    }

    /// The row's errors so far.
    pub fn errors(&self) -> &[ReportedError] {
        self.errors
    }

    /// A run-wide value, as the run was given it.
    pub fn run_value(&self, name: &str) -> Option<&Value> {
        self.run_values.get(name)
    }

    /// Drops the row. A record left with no row is counted as skipped. A row that has errors is
    /// still reported, and one that has been written stays written.
    pub fn skip(&mut self) {
        self.requests.skip = true;
    }

    /// Adds a row after this one, with its position. It goes on to the next step. If this row is
    /// invalid, so is the new one.
    pub fn emit(&mut self, row: Row) {
        self.requests.emitted.push((None, row));
    }

    /// Adds a row that owes nothing to this one, such as one held back from an earlier `position`.
    pub fn emit_at(&mut self, position: Position, row: Row) {
        self.requests.emitted.push((Some(position), row));
    }
}

type Tick = Box<dyn FnOnce(&mut Control) -> Result<()>>;

/// What the ordered steps and listeners of a run share. Only an engine or a test reads it.
#[derive(Default)]
#[non_exhaustive]
pub struct RunState {
    /// See [`Control::state`].
    pub shared: Map,
    /// See [`Control::stop`].
    pub stop: bool,
    /// See [`Control::flush`].
    pub flush: bool,
    /// See [`Control::next_tick`].
    pub ticks: VecDeque<Tick>,
}

/// How an ordered step or a listener steers the run. It derefs to the row's [`StepContext`].
///
/// Each request means the same wherever it is made.
pub struct Control<'a> {
    context: StepContext<'a>,
    run: &'a mut RunState,
    event: Option<Event>,
    error: Option<&'a ReportedError>,
    report: Option<&'a Report>,
}

impl<'a> Control<'a> {
    /// The control of a step. Only an engine or a test builds one.
    #[inline]
    pub fn new(context: StepContext<'a>, run: &'a mut RunState) -> Self {
        Self { context, run, event: None, error: None, report: None }
    }

    /// The same, as the control of a listener.
    #[must_use]
    #[inline]
    pub fn during(self, event: Option<Event>, error: Option<&'a ReportedError>, report: Option<&'a Report>) -> Self {
        Self { event, error, report, ..self }
    }

    /// Ends the run cleanly after the current record: it and all earlier ones are flushed and
    /// committed, and later ones leave no trace. To leave out the current row too, also `skip` it.
    pub fn stop(&mut self) {
        self.run.stop = true;
    }

    /// Flushes the writer once the current record has been written.
    pub fn flush(&mut self) {
        self.run.flush = true;
    }

    /// Values that all ordered steps and listeners share. It starts as the run-wide values.
    pub fn state(&mut self) -> &mut Map {
        &mut self.run.shared
    }

    /// Queues work to run once, in order, before the next record or else before the end.
    pub fn next_tick(&mut self, work: impl FnOnce(&mut Control) -> Result<()> + 'static) {
        self.run.ticks.push_back(Box::new(work));
    }

    /// The event that a listener is being called for.
    pub fn event(&self) -> Option<Event> {
        self.event
    }

    /// The error, during [`Event::Error`].
    pub fn error(&self) -> Option<&ReportedError> {
        self.error
    }

    /// During [`Event::Error`], keeps the error from being reported. A row left with no errors goes
    /// on if only its fields had failed, each null unless the listener has set it; any other is skipped.
    pub fn dismiss(&mut self) {
        self.context.requests.dismiss = true;
    }

    /// The report so far, during `Start`, `Written`, `Flush`, `End` and periodic tasks.
    pub fn report(&self) -> Option<&Report> {
        self.report
    }
}

impl<'a> Deref for Control<'a> {
    type Target = StepContext<'a>;

    fn deref(&self) -> &Self::Target {
        &self.context
    }
}

impl DerefMut for Control<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.context
    }
}
