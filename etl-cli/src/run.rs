//! `etl run` and `etl check`.

use std::io;

use etl_contract::{Error, Failure, FailureKind, Report, Result};
use etl_default::Discard;
use etl_engine::Run;

use crate::args::{OutputArgs, RunArgs};
use crate::paths::check_distinct;
use crate::pipeline::{LookupRun, Pipeline};
use crate::place::is_standard;
use crate::progress::progress;
use crate::signals::cancel_on_signal;
use crate::sinks::Sinks;
use crate::summary::summarize;
use crate::{App, Exit};

/// An `Err` is the user's to correct, and nothing has been read or written.
pub(crate) fn run(app: &App, args: &RunArgs, flags: &OutputArgs, is_check: bool) -> Result<Exit> {
    let Pipeline { engine, input, mut output, reading } = Pipeline::load(app, args, flags)?;
    if is_check {
        (output.writer, output.paths) = (Box::new(Discard), Vec::new());
    }
    let beside = output.sinks.all();
    output.sinks.check(reading.rejects_format)?;
    check_distinct(&[&reading.inputs[..], &reading.others].concat(), &[&output.paths[..], &beside].concat())?;
    if flags.part && output.sinks.has_page() {
        return Err(Error::other("the report of a part must be .json, for `etl merge` to read"));
    }
    if flags.dry_run {
        return Ok(Exit::Clean);
    }

    let (mut sinks, cancel) = (Sinks::default(), cancel_on_signal(output.on_signal));
    let created = sinks.create(&output.sinks).map_err(|error| Failure::new(FailureKind::Output, error));
    let ready = created.and_then(|()| reading.lookups.into_iter().try_for_each(LookupRun::fill));
    if ready.is_err() {
        // No run will finish them, and even a workbook of nothing has to be written.
        sinks.each().for_each(|sink| _ = sink.finish());
    }
    let is_streamed = !is_check && output.paths.iter().all(|path| is_standard(path));
    let outcome = ready.and_then(|()| {
        let run = sinks.each().fold(engine.new_run().cancel_with(&cancel), Run::error_sink);
        // A bar would be drawn between the rows.
        let is_shared = is_streamed && io::IsTerminal::is_terminal(&io::stdout());
        if is_shared { run } else { run.watch(progress(reading.gauge, &reading.inputs)) }.run(input, output.writer)
    });
    let (report, failure) = report_and_failure(&outcome);

    // Whoever closes the pipe, such as `head`, has seen all that they want.
    let is_closed = |error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe;
    let is_quiet = is_streamed
        && failure
            .is_some_and(|failure| failure.kind == FailureKind::Output && failure.error.find().is_some_and(is_closed));
    if !is_quiet {
        summarize(report, failure, sinks.listed(&output.sinks, report), is_check);
    }
    sinks.write_report(report, failure);
    Ok(Exit::of(report, failure.is_some() && !is_quiet))
}

pub(crate) fn report_and_failure(outcome: &Result<Report, Failure>) -> (&Report, Option<&Failure>) {
    match outcome {
        Ok(report) => (report, None),
        Err(failure) => (&failure.report, Some(failure)),
    }
}
