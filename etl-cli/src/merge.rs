//! `etl merge`.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use etl_contract::{Error, Failure, FailureKind, Report, Result};

use crate::args::{MergeArgs, OutputArgs, RunArgs};
use crate::paths::check_distinct;
use crate::pipeline::Pipeline;
use crate::run::report_and_failure;
use crate::sinks::{SinkPaths, Sinks};
use crate::summary::summarize;
use crate::{App, Exit};

/// An `Err` is the user's to correct, and nothing has been written.
pub(crate) fn merge(app: &App, args: MergeArgs) -> Result<Exit> {
    let MergeArgs { pipeline, parts, report, max_rejected, sample_errors } = args;
    let args = RunArgs { pipeline, inputs: parts, max_rejected, sample_errors, ..RunArgs::default() };
    let Pipeline { engine, output, reading, .. } = Pipeline::load(app, &args, &OutputArgs::nowhere())?;
    let paths = SinkPaths { errors: None, rejects: None, report: report.or(output.sinks.report) };
    paths.check(reading.rejects_format)?;
    check_distinct(&[reading.inputs, reading.others].concat(), &paths.all())?;
    let mut seen = HashSet::new();
    if let Some(twice) = args.inputs.iter().find(|path| path.canonicalize().is_ok_and(|path| !seen.insert(path))) {
        return Err(Error::other(format!("{} is named twice, and would count twice", twice.display())));
    }

    let mut sinks = Sinks::default();
    let outcome = sinks
        .create(&paths)
        .map_err(|error| Failure::new(FailureKind::Output, error))
        .and_then(|()| args.inputs.iter().map(|path| read(path)).collect::<Result<Vec<_>, _>>())
        .and_then(|parts| engine.merge(parts));
    let (report, failure) = report_and_failure(&outcome);
    summarize(report, failure, Vec::new(), true);
    sinks.write_report(report, failure);
    Ok(Exit::of(report, failure.is_some()))
}

fn read(path: &Path) -> Result<Report, Failure> {
    let parse = || match serde_json::from_slice::<Report>(&fs::read(path)?)? {
        report if report.committed => Ok(report),
        _ => Err(Error::other("expected the report of a run that has committed")),
    };
    parse().map_err(|error| Failure::new(FailureKind::Input, error.context(path.display().to_string())))
}
