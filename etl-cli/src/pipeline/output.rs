//! The table `[output]`.

use std::path::{Path, PathBuf};

use etl_contract::{Error, Result, Writer};
use etl_default::CarryThrough;
use etl_engine::Builder;
use etl_io::{CsvWriter, JsonWriter, Output};

use super::Table;
use crate::args::RunArgs;
use crate::format::Format;
use crate::paths::is_standard;

pub(crate) struct Outputs {
    pub(crate) writer: Box<dyn Writer>,
    /// Where the writer writes.
    pub(crate) paths: Vec<PathBuf>,
    pub(crate) errors: Option<PathBuf>,
    pub(crate) report: Option<PathBuf>,
}

/// The keys that steer the run.
pub(super) fn configure(table: &mut Table, args: &RunArgs, mut builder: Builder) -> Result<Builder> {
    builder = args
        .strict_write
        .then_some(true)
        .or(table.get("strict_write")?)
        .into_iter()
        .fold(builder, Builder::strict_write);
    builder = args.max_rejected.or(table.parse("max_rejected")?).into_iter().fold(builder, Builder::max_rejected);
    builder = args.sample_errors.or(table.get("sample_errors")?).into_iter().fold(builder, Builder::sample_errors);
    builder = args.threads.or(table.get("threads")?).into_iter().fold(builder, Builder::threads);
    if table.get("keep_undeclared")?.unwrap_or(false) {
        builder = builder.output_row_factory(CarryThrough);
    }
    Ok(builder)
}

/// The keys that say where things go.
pub(super) fn outputs(table: &mut Table, args: &RunArgs) -> Result<Outputs> {
    let path = args.output.clone().or(table.path("path")?).unwrap_or_else(|| "-".into());
    // The file's `format` describes the file's path, so it yields to the extension of one given as a flag.
    let flagged = args.output_format.or(args.output.as_deref().and_then(|path| Format::of(path).ok().flatten()));
    let writer = writer(&path, flagged.or(table.get("format")?))?;
    let (errors, report) =
        (args.errors.clone().or(table.path("errors")?), args.report.clone().or(table.path("report")?));
    expect_extension(errors.as_deref(), "errors are written as JSON Lines", &["jsonl", "ndjson"])?;
    expect_extension(report.as_deref(), "the report is written as JSON", &["json"])?;
    Ok(Outputs { writer, paths: vec![path], errors, report })
}

fn writer(path: &Path, format: Option<Format>) -> Result<Box<dyn Writer>> {
    let unknown =
        |extension| Error::other(format!("{}: no output format is called {extension}; set `format`", path.display()));
    let format = format.map_or_else(|| Format::of(path).map_err(unknown), |format| Ok(Some(format)))?;
    let output = if is_standard(path) { Output::stdout() } else { Output::path(path) };
    Ok(match format.unwrap_or(Format::Csv) {
        Format::Csv => Box::new(CsvWriter::new(output)),
        Format::Tsv => Box::new(CsvWriter::tabs(output)),
        Format::Json => Box::new(JsonWriter::array(output)),
        Format::Jsonl => Box::new(JsonWriter::lines(output)),
    })
}

fn expect_extension(path: Option<&Path>, rule: &str, allowed: &[&str]) -> Result<()> {
    match path.zip(path.and_then(Path::extension)) {
        Some((path, extension)) if !allowed.iter().any(|allowed| extension.eq_ignore_ascii_case(allowed)) => {
            Err(Error::other(format!("{}: {rule}, so the name must end in .{}", path.display(), allowed.join(" or ."))))
        }
        _ => Ok(()),
    }
}
