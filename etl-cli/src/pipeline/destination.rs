//! The keys that say where one output goes.

use std::path::Path;

use clap::ValueEnum;
use etl_contract::{Error, Result, Writer};
use etl_io::{CsvWriter, JsonWriter, Mode, Output, ParquetWriter, Postgres, PostgresWriter, SqliteWriter, XlsxWriter};
use serde::Deserialize;

use super::Table;
use super::steps::Known;
use crate::args::RunArgs;
use crate::format::Format;
use crate::place::Place;

/// What becomes of the rows that a database's table has.
#[derive(Clone, Copy, PartialEq, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum LoadMode {
    Append,
    Upsert,
    Replace,
}

/// What an upsert does with a row whose key the table has.
#[derive(Clone, Copy, PartialEq, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum OnConflict {
    Update,
    Keep,
}

/// The writer to `path`. `flags` override the table's keys.
pub(super) fn writer(path: &Path, table: &mut Table, flags: &RunArgs, known: &Known) -> Result<Box<dyn Writer>> {
    // The file's `format` describes the file's path, so it yields to the extension of one given as a flag.
    let flagged = flags.output_format.or(flags.output.as_deref().and_then(|path| Format::of(path).ok().flatten()));
    let (format, mode) = (flagged.or(table.get("format")?), mode(table, flags, known)?);
    let name: Option<String> = flags.table.clone().or(table.get("table")?);
    let name = || name.as_deref().ok_or_else(|| Error::other("a database as the output needs --table, or `table`"));
    let output = match Place::of(path) {
        Place::Postgres(url) => return Ok(Box::new(PostgresWriter::new(Postgres::new(url)?, name()?).mode(mode))),
        Place::Socket(_) => return Err(Error::other("a socket can only be an input")),
        Place::Standard => Output::stdout(),
        Place::File(path) => Output::path(path),
    };
    let wrong = |reason: &str| Error::other(format!("{}: {reason}", path.display()));
    let unknown = |extension| wrong(&format!("no output format is called {extension}; set `format`"));
    let format = format.map_or_else(|| Format::of(path).map_err(unknown), |format| Ok(Some(format)))?;
    // A file's keys may be meant for its own database, and a flag try the run on a file first.
    let has_own_keys = flags.output.is_none() && (name().is_ok() || mode != Mode::Append);
    let has_flags = flags.table.is_some() || flags.mode.is_some() || !flags.key.is_empty();
    Ok(match format.unwrap_or(Format::Csv) {
        Format::Sqlite if matches!(Place::of(path), Place::File(_)) => {
            Box::new(SqliteWriter::new(path, name()?).mode(mode))
        }
        Format::Sqlite => return Err(wrong("SQLite needs a file")),
        _ if has_own_keys || has_flags => return Err(wrong("`table`, `mode` and `key` are for a database")),
        Format::Csv => Box::new(CsvWriter::new(output)),
        Format::Tsv => Box::new(CsvWriter::tabs(output)),
        Format::Json => Box::new(JsonWriter::array(output)),
        Format::Jsonl => Box::new(JsonWriter::lines(output)),
        Format::Xls | Format::Ods => return Err(wrong("the only workbook that etl writes is xlsx")),
        _ if etl_io::Compression::of(path) != etl_io::Compression::None => {
            return Err(wrong("this format is compressed already"));
        }
        Format::Xlsx => Box::new(XlsxWriter::new(output)),
        Format::Parquet => Box::new(ParquetWriter::new(output)),
    })
}

fn mode(table: &mut Table, flags: &RunArgs, known: &Known) -> Result<Mode> {
    let (own_key, own_mode) = (table.list("key")?.unwrap_or_default(), table.get("mode")?);
    let key = if flags.key.is_empty() { own_key } else { flags.key.clone() };
    let on_conflict = flags.on_conflict.or(table.get("on_conflict")?);
    key.iter().try_for_each(|column| known.check(column).map_err(|error| table.error("key", error)))?;
    let is_overridden = flags.mode.is_some() && flags.key.is_empty() && flags.on_conflict.is_none();
    match flags.mode.or(own_mode).unwrap_or(LoadMode::Append) {
        LoadMode::Upsert if key.is_empty() => Err(table.error("mode", "an upsert needs `key`")),
        LoadMode::Upsert if on_conflict == Some(OnConflict::Keep) => Ok(Mode::Keep(key)),
        LoadMode::Upsert => Ok(Mode::Update(key)),
        _ if !is_overridden && (!key.is_empty() || on_conflict.is_some()) => {
            Err(table.error("mode", "`key` and `on_conflict` need the mode upsert"))
        }
        LoadMode::Append => Ok(Mode::Append),
        LoadMode::Replace => Ok(Mode::Replace),
    }
}
