use std::ops::Range;

use etl_contract::{Event, StatelessStep, Step};

use crate::engine::Parts;
use crate::listener::When;

/// One thing that is done to a record between the reader and the writer.
pub(crate) enum Task {
    /// With whether it sees invalid rows.
    Stateless(StatelessStep, bool),
    Fields,
    HideVirtuals,
    /// An ordered step, by its index among all steps.
    Step(usize),
    /// A listener, by its index.
    Listener(usize, Event),
    /// Shows the errors so far to their listeners.
    Errors,
}

/// A run's tasks in order, and which of them need the calling thread.
///
/// Those form one unbroken span, through which records pass one by one. So all ordered code has
/// seen a record before any sees the next, and neither threads nor chunks can change what it sees.
pub(crate) struct Route {
    pub(crate) tasks: Vec<Task>,
    /// From the first ordered task to the last. Workers do those before and after.
    pub(crate) ordered: Range<usize>,
    /// Whether the writer is part of the ordered span, and so takes rows one by one.
    pub(crate) writes_in_order: bool,
    /// Whether anything may change a record's columns before the fields read them.
    pub(crate) reshapes_input: bool,
    /// Whether anything may change a row's columns after the fields.
    pub(crate) reshapes_output: bool,
    pub(crate) fields_at: usize,
}

impl Route {
    pub(crate) fn new(parts: &Parts, listeners: &[&When], has_virtuals: bool) -> Self {
        let at = |event: Event| {
            let attached = listeners.iter().enumerate().filter(move |(_, when)| when.events.contains(&event));
            attached.map(move |(index, _)| Task::Listener(index, event))
        };
        let is_heard = |event| at(event).next().is_some();
        let errors = || is_heard(Event::Error).then_some(Task::Errors);
        let steps = parts.steps().enumerate();
        let mut steps = steps.map(|(index, step)| {
            step.as_stateless().map_or(Task::Step(index), |work| Task::Stateless(work.clone(), step.is_rule()))
        });

        let mut tasks: Vec<Task> = at(Event::RowRead).chain(steps.by_ref().take(parts.input_steps.len())).collect();
        let fields_at = tasks.len();
        tasks.push(Task::Fields);
        tasks.extend(errors().into_iter().chain(at(Event::RowTransformed)).chain(steps));
        tasks.extend(errors().into_iter().chain(at(Event::BeforeWrite)));
        let reshapes = |steps: &[Step], events: &[Event]| {
            !steps.iter().all(Step::keeps_columns) || events.iter().copied().any(is_heard)
        };
        let reshapes_input = reshapes(&parts.input_steps, &[Event::RowRead]);
        let reshapes_output = reshapes(&parts.output_steps, &[Event::RowTransformed, Event::BeforeWrite, Event::Error]);
        tasks.extend(has_virtuals.then_some(Task::HideVirtuals));

        let writes_in_order = parts.flush_every.is_some()
            || listeners.iter().any(|when| when.interval.is_some())
            || [Event::Written, Event::Flush, Event::Error].into_iter().any(is_heard);
        let is_ordered = |task: &Task| matches!(task, Task::Step(_) | Task::Listener(..) | Task::Errors);
        let start = tasks.iter().position(is_ordered).unwrap_or(tasks.len());
        let last = tasks.iter().rposition(is_ordered).filter(|_| !writes_in_order);
        let ordered = start..last.map_or(tasks.len(), |last| last + 1);
        Self { tasks, ordered, writes_in_order, reshapes_input, reshapes_output, fields_at }
    }

    /// Whether the tasks before `end` have moved virtual fields out of the row.
    pub(crate) fn has_hidden_virtuals(&self, end: usize) -> bool {
        matches!(self.tasks[..end].last(), Some(Task::HideVirtuals))
    }

    /// Whether a batch comes back for the ordered span, and then goes to a worker again.
    pub(crate) fn has_second_leg(&self) -> bool {
        !self.ordered.is_empty() && !self.writes_in_order
    }
}
