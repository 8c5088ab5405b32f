//! `etl run`.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use etl_contract::{Error, Failure, FailureKind, Report, Result};
use etl_engine::{Builder, Cancel};
use etl_io::ErrorFile;
use serde::Serialize;

use crate::Exit;
use crate::args::RunArgs;
use crate::paths::check_distinct;
use crate::pipeline::{OnSignal, Pipeline};
use crate::place::is_standard;
use crate::summary::{print, summarize, without_passwords};

/// An `Err` is the user's to correct, and nothing has been read or written.
pub(crate) fn run(args: &RunArgs, builder: &Builder) -> Result<Exit> {
    let Pipeline { engine, input, output, read } = Pipeline::load(args, builder)?;
    let read: Vec<&Path> = read.iter().map(PathBuf::as_path).collect();
    let written = output.paths.iter().chain(&output.errors).chain(&output.report);
    check_distinct(&read, &Vec::from_iter(written.map(PathBuf::as_path)))?;

    // Both are emptied now, so that however the run ends, neither is an earlier run's.
    let (errors, report_file) = (create(output.errors.as_deref()), create(output.report.as_deref()));
    let errors_name = output.errors.as_deref().map(name);
    let cancel = cancel_on_signal(output.on_signal);
    let outcome = match (errors, &report_file) {
        (Ok(errors), Ok(_)) => {
            let sinks = errors.into_iter().map(|(name, stream)| ErrorFile::stream(&name, stream));
            sinks
                .fold(engine.new_run(), |run, sink| run.error_sink(sink))
                .cancel_with(&cancel)
                .run(input, output.writer)
        }
        (Err(error), _) => Err(Failure::new(FailureKind::Output, error)),
        (_, Err(error)) => Err(Failure::new(FailureKind::Output, error.clone())),
    };
    let (report, failure) = match &outcome {
        Ok(report) => (report, None),
        Err(failure) => (&*failure.report, Some(failure)),
    };

    // Whoever closes the pipe, such as `head`, has seen all that they want.
    let is_closed = |error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe;
    let is_quiet = output.paths.iter().all(|path| is_standard(path))
        && output.errors.as_deref().is_none_or(|path| !is_standard(path))
        && failure
            .is_some_and(|failure| failure.kind == FailureKind::Output && failure.error.find().is_some_and(is_closed));
    if !is_quiet {
        print(&summarize(report, failure, errors_name.as_deref()));
    }
    if let Ok(Some((name, stream))) = report_file
        && let Err(error) = write_report(stream, report, failure)
    {
        // The exit code says what became of the data, and that stands.
        print(&format!("error: cannot write {name}: {error}"));
    }
    Ok(match failure {
        Some(_) if !is_quiet && !report.committed => Exit::Failed,
        _ if report.rejected > 0 => Exit::SomeRejected,
        _ => Exit::Clean,
    })
}

fn name(path: &Path) -> String {
    if is_standard(path) { "standard output".into() } else { path.display().to_string() }
}

type Stream = Box<dyn Write + Send>;

fn create(path: Option<&Path>) -> Result<Option<(String, Stream)>> {
    let Some(path) = path else { return Ok(None) };
    let stream: Stream = match is_standard(path) {
        true => Box::new(io::stdout()),
        false => Box::new(
            File::create(path).map_err(|error| Error::from(error).context(format!("cannot write {}", name(path))))?,
        ),
    };
    Ok(Some((name(path), stream)))
}

fn write_report(stream: Stream, report: &Report, failure: Option<&Failure>) -> io::Result<()> {
    #[derive(Serialize)]
    struct Whole<'a> {
        failure: Option<String>,
        #[serde(flatten)]
        report: &'a Report,
    }

    let mut out = BufWriter::new(stream);
    serde_json::to_writer_pretty(
        &mut out,
        &Whole { failure: failure.map(|failure| without_passwords(&failure.to_string())), report },
    )?;
    out.write_all(b"\n")?;
    out.flush()
}

/// The first SIGINT or SIGTERM ends the run. A second ends the process, in case it is blocked.
fn cancel_on_signal(on_signal: OnSignal) -> Cancel {
    let cancel = Cancel::new();
    let (handle, mut was_asked) = (cancel.clone(), false);
    // A program that embeds the command may have its own handler, which then stays.
    let _ = ctrlc::set_handler(move || {
        if std::mem::replace(&mut was_asked, true) {
            std::process::exit(Exit::Failed as i32);
        }
        match on_signal {
            OnSignal::Abort => handle.abort(),
            OnSignal::Commit => handle.stop(),
        }
    });
    cancel
}
