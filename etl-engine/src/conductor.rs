use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use etl_contract::{
    Control, Error, Event, Failure, FailureKind, Position, Report, ReportedError, Requests, Result, Row, RowStep,
    RunState, Source, Stage,
};

use crate::caught;
use crate::item::{Item, Phase};
use crate::job::Job;
use crate::listener::When;
use crate::route::Task;
use crate::setup::Setup;
use crate::worker::Worker;

/// Runs the ordered steps, the listeners and queued work, on the calling thread.
pub(crate) struct Conductor<'a> {
    setup: Arc<Setup>,
    steps: Vec<Box<dyn RowStep>>,
    /// By priority.
    listeners: Vec<(When, Box<dyn RowStep + 'a>)>,
    /// Each periodic listener, and when it is next due.
    timers: Vec<(usize, Option<Instant>)>,
    pub(crate) state: RunState,
}

impl<'a> Conductor<'a> {
    pub(crate) fn new(setup: Arc<Setup>, listeners: Vec<(When, Box<dyn RowStep + 'a>)>) -> Self {
        let due = |(index, (when, _)): (usize, &(When, _))| Some((index, Instant::now().checked_add(when.interval?)));
        let timers = listeners.iter().enumerate().filter_map(due).collect();
        let mut state = RunState::default();
        state.shared.clone_from(&setup.run_values);
        Self { steps: setup.parts.steps().map(|step| step.start()).collect(), setup, listeners, timers, state }
    }

    pub(crate) fn begin(&mut self, source: &Source) {
        self.steps.iter_mut().for_each(|step| step.begin(source));
        self.listeners.iter_mut().for_each(|(_, listener)| listener.begin(source));
    }

    /// Takes a job through `tasks`. Says false, and leaves it untouched, if the run has been stopped.
    #[inline]
    pub(crate) fn conduct(&mut self, tasks: Range<usize>, job: &mut Job, worker: &mut Worker) -> Result<bool, Failure> {
        if !self.state.stop {
            self.run_ticks()?;
        }
        if self.state.stop {
            return Ok(false);
        }
        for at in tasks {
            let (setup, state) = (&*self.setup, &mut self.state);
            match setup.route.tasks[at] {
                Task::Step(index) => {
                    let was_on_its_way = at < setup.route.fields_at && !job.items[0].is_skipped;
                    job.each_row(|item, requests| {
                        let (row, context) = item.open(setup, requests);
                        let outcome = caught(|| self.steps[index].apply(row, &mut Control::new(context, state)));
                        if let Err(error) | Ok(Err(error)) = outcome {
                            item.fail_step(&error, setup);
                        }
                        Ok::<_, Failure>(())
                    })?;
                    if was_on_its_way && job.items[0].is_skipped {
                        job.is_heading = true;
                    }
                }
                Task::Listener(index, event) => job.each_row(|item, requests| {
                    if event == Event::BeforeWrite && !item.output.is_valid() {
                        return Ok(());
                    }
                    self.call(index, Moment { event: Some(event), error: None, report: None }, item, requests)
                })?,
                Task::Errors => job.items.iter_mut().try_for_each(|item| self.announce_errors(item))?,
                _ => worker.run(at..at + 1, std::slice::from_mut(job)),
            }
        }
        job.wants_flush |= std::mem::take(&mut self.state.flush);
        Ok(true)
    }

    /// Shows the item's new errors to their listeners, and removes those that are dismissed.
    pub(crate) fn announce_errors(&mut self, item: &mut Item) -> Result<(), Failure> {
        while let Some(error) = item.output.errors.get(item.announced).cloned() {
            let mut requests = Requests::default();
            self.fire(Moment { event: Some(Event::Error), error: Some(&error), report: None }, item, &mut requests)?;
            item.is_skipped |= requests.skip;
            if requests.dismiss {
                item.output.errors.remove(item.announced);
                item.is_skipped |= item.is_broken || !matches!(error.stage, Stage::Resolve | Stage::Transform);
            } else {
                item.announced += 1;
            }
        }
        Ok(())
    }

    /// Tells the listeners of an event that lies outside the route.
    #[inline]
    pub(crate) fn tell(&mut self, event: Event, item: Option<&mut Item>, report: &Report) -> Result<(), Failure> {
        let moment = Moment { event: Some(event), error: None, report: Some(report) };
        match item {
            Some(item) => self.fire(moment, item, &mut Requests::default()),
            None if self.listeners.is_empty() => Ok(()),
            None => self.fire(moment, &mut Item::default(), &mut Requests::default()),
        }
    }

    #[inline]
    fn fire(&mut self, moment: Moment, item: &mut Item, requests: &mut Requests) -> Result<(), Failure> {
        for index in 0..self.listeners.len() {
            // An error that has been dismissed is no longer one for later listeners to see.
            let is_dismissed = requests.dismiss && moment.error.is_some();
            if !is_dismissed && moment.event.is_some_and(|event| self.listeners[index].0.events.contains(&event)) {
                self.call(index, moment, item, requests)?;
            }
        }
        refuse_rows(requests)
    }

    #[inline(always)]
    fn call(&mut self, index: usize, moment: Moment, item: &mut Item, requests: &mut Requests) -> Result<(), Failure> {
        let (row, context) = item.open(&self.setup, requests);
        let mut control = Control::new(context, &mut self.state).during(moment.event, moment.error, moment.report);
        let outcome = caught(|| self.listeners[index].1.apply(row, &mut control)).flatten();
        outcome.map_err(|error| listener_failure(error, moment.event, &item.output.position))
    }

    pub(crate) fn next_due(&self) -> Option<Instant> {
        self.timers.iter().filter_map(|(_, due)| *due).min()
    }

    #[inline(always)]
    pub(crate) fn run_timers(&mut self, report: &Report) -> Result<(), Failure> {
        if self.timers.is_empty() { Ok(()) } else { self.run_due_timers(report) }
    }

    fn run_due_timers(&mut self, report: &Report) -> Result<(), Failure> {
        for timer in 0..self.timers.len() {
            let (index, due) = self.timers[timer];
            if due.is_some_and(|due| due <= Instant::now()) {
                let mut requests = Requests::default();
                self.call(
                    index,
                    Moment { event: None, error: None, report: Some(report) },
                    &mut Item::default(),
                    &mut requests,
                )?;
                refuse_rows(&requests)?;
                self.timers[timer].1 =
                    self.listeners[index].0.interval.and_then(|wait| Instant::now().checked_add(wait));
            }
        }
        Ok(())
    }

    /// Runs the work that is queued now. What that queues waits for the next record.
    #[inline]
    fn run_ticks(&mut self) -> Result<(), Failure> {
        for _ in 0..self.state.ticks.len() {
            let Some(tick) = self.state.ticks.pop_front() else { break };
            refuse_rows(&self.between_rows("queued work", |_, control| tick(control))?)?;
        }
        Ok(())
    }

    pub(crate) fn drain_ticks(&mut self) -> Result<(), Failure> {
        while !self.state.ticks.is_empty() {
            self.run_ticks()?;
        }
        Ok(())
    }

    /// The rows that the task at `at` emits at the end of input.
    pub(crate) fn finish(&mut self, at: usize) -> Result<impl Iterator<Item = Job> + use<>, Failure> {
        let emitted = match self.setup.route.tasks[at] {
            Task::Step(index) => {
                self.between_rows("a step's end", |steps, control| steps[index].finish(control))?.emitted
            }
            _ => Vec::new(),
        };
        let phase = if at > self.setup.route.fields_at { Phase::Mapped } else { Phase::Read };
        let origin = Item { phase, ..Item::default() };
        let job = move |(position, row): (_, Row)| Job {
            items: vec![origin.emitted(position, row)],
            is_record: false,
            ..Job::default()
        };
        Ok(emitted.into_iter().map(job))
    }

    fn between_rows(
        &mut self,
        who: &str,
        work: impl FnOnce(&mut [Box<dyn RowStep>], &mut Control) -> Result<()>,
    ) -> Result<Requests, Failure> {
        let (mut nothing, mut requests) = (Item::default(), Requests::default());
        let mut control = Control::new(nothing.open(&self.setup, &mut requests).1, &mut self.state);
        caught(|| work(&mut self.steps, &mut control)).flatten().map_err(|error| failure(error, who.into()))?;
        Ok(requests)
    }
}

#[derive(Clone, Copy)]
struct Moment<'a> {
    event: Option<Event>,
    error: Option<&'a ReportedError>,
    report: Option<&'a Report>,
}

#[cold]
fn listener_failure(error: Error, event: Option<Event>, position: &Position) -> Failure {
    let who = event.map_or("a periodic task".into(), |event| format!("a listener to {event:?}"));
    failure(error, if position.line == 0 { who } else { format!("{position}: {who}") })
}

fn failure(error: Error, who: String) -> Failure {
    Failure::new(FailureKind::Listener, error.context(format!("{who} failed")))
}

/// Outside the route an emitted row has nowhere to go, and must not vanish.
#[inline]
fn refuse_rows(requests: &Requests) -> Result<(), Failure> {
    let reason =
        "only a step, or a listener to RowRead, RowTransformed or BeforeWrite, can emit rows; queued work cannot";
    if requests.emitted.is_empty() { Ok(()) } else { Err(Failure::new(FailureKind::Listener, Error::other(reason))) }
}
