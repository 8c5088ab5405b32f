//! The table `[input]`.

use std::num::NonZero;
use std::path::{Path, PathBuf};

use etl_contract::{BoxDataset, Dataset, Error, Result};
use etl_engine::Builder;
use etl_io::{
    CsvDataset, HeaderRow, Input, JsonDataset, JsonLinesDataset, Limits, ParquetDataset, Postgres, PostgresDataset,
    Selection, SqliteDataset, WorkbookDataset,
};

use super::Table;
use crate::format::Format;
use crate::place::Place;

const NOT_TEXT: [&str; 5] = ["xlsb", "numbers", "pdf", "xml", "zip"];

/// The keys that say how values are spelt.
pub(super) fn configure(table: &mut Table, mut builder: Builder) -> Result<Builder> {
    match table.get("decimal")? {
        Some(separator @ ('.' | ',')) => builder = builder.decimal(separator),
        Some(_) => return Err(table.error("decimal", r#"expected "." or ",""#)),
        None => {}
    }
    Ok(table.list("nulls")?.into_iter().fold(builder, Builder::nulls))
}

/// The keys that say what to read, and how. Each applies to the formats that have a use for it.
pub(super) struct Files {
    paths: Vec<PathBuf>,
    format: Option<Format>,
    encoding: Option<String>,
    limits: Limits,
    header: HeaderRow,
    delimiter: Option<char>,
    quote: Option<char>,
    escape: Option<char>,
    comment: Option<char>,
    trailing_separator: bool,
    multiline: bool,
    records: String,
    sheet: Option<String>,
    selection: Option<Selection>,
}

impl Files {
    pub(super) fn read(table: &mut Table) -> Result<Self> {
        let paths = table.list("path")?.unwrap_or_default().iter().map(|path| table.beside_file(path)).collect();
        let has_no_quote = table.value("quote").is_some_and(|quote| *quote == "");
        let files = Self {
            paths,
            format: table.get("format")?,
            encoding: table.get("encoding")?,
            limits: limits(table)?,
            header: header(table)?,
            delimiter: table.get("delimiter")?,
            quote: if has_no_quote { None } else { table.get("quote")?.or(Some('"')) },
            escape: table.get("escape")?,
            comment: table.get("comment")?,
            trailing_separator: table.get("trailing_separator")?.unwrap_or(false),
            multiline: table.get("multiline")?.unwrap_or(false),
            records: table.get("records")?.unwrap_or_default(),
            sheet: table.get("sheet")?,
            selection: match (table.get("table")?, table.get("query")?) {
                (Some(_), Some(_)) => return Err(table.error("query", "set either `table` or `query`")),
                (name, query) => name.map(Selection::Table).or(query.map(Selection::Query)),
            },
        };
        files.input("-".as_ref()).check().map_err(|error| table.error("encoding", error))?;
        files.csv("-".as_ref()).check().map_err(|error| table.own_error(error))?;
        Ok(files)
    }

    /// `paths` and `format` override the file's. The paths that will be read are added to `read`.
    pub(super) fn datasets(
        &self,
        paths: &[PathBuf],
        format: Option<Format>,
        read: &mut Vec<PathBuf>,
    ) -> Result<Vec<BoxDataset<'static>>> {
        let paths = if paths.is_empty() { &self.paths } else { paths };
        read.extend_from_slice(paths);
        let selection = || {
            self.selection
                .clone()
                .ok_or_else(|| Error::other("a database as an input needs `table` or `query` under [input]"))
        };
        let dataset = |path: &PathBuf| {
            if let Place::Postgres(url) = Place::of(path) {
                return Ok(PostgresDataset::new(Postgres::new(url)?, selection()?).boxed());
            }
            Ok(match format.or(self.format).map_or_else(|| Format::of(path), |format| Ok(Some(format))) {
                Ok(Some(Format::Json)) => JsonDataset::new(self.input(path)).records(&self.records).boxed(),
                Ok(Some(Format::Jsonl)) => JsonLinesDataset::new(self.input(path)).boxed(),
                Ok(Some(Format::Xlsx | Format::Xls | Format::Ods)) => {
                    let workbook = WorkbookDataset::new(self.input(path)).header(self.header.clone());
                    self.sheet.iter().fold(workbook, |workbook, name| workbook.sheet(name)).boxed()
                }
                Ok(Some(Format::Parquet)) => ParquetDataset::new(self.input(path)).boxed(),
                Ok(Some(Format::Sqlite)) => SqliteDataset::new(path, selection()?).boxed(),
                Err(extension) if NOT_TEXT.contains(&extension.to_lowercase().as_str()) => {
                    return Err(Error::other(format!(
                        "{}: etl cannot read {extension} files; save it as CSV",
                        path.display()
                    )));
                }
                // Delimited text goes by many extensions.
                _ => self.csv(path).boxed(),
            })
        };
        paths.iter().map(dataset).collect()
    }

    fn input(&self, path: &Path) -> Input {
        let input = match Place::of(path) {
            Place::Socket(address) => Input::tcp(address),
            Place::Standard => Input::stdin(),
            Place::File(_) | Place::Postgres(_) => Input::path(path),
        };
        self.encoding.iter().fold(input.limits(self.limits), |input, label| input.encoding(label))
    }

    fn csv(&self, path: &Path) -> CsvDataset {
        let csv = CsvDataset::new(self.input(path)).header(self.header.clone()).quote(self.quote);
        let csv = self.delimiter.into_iter().fold(csv, CsvDataset::delimiter);
        let csv = self.escape.into_iter().fold(csv, CsvDataset::escape);
        let csv = self.comment.into_iter().fold(csv, CsvDataset::comment);
        csv.trailing_separator(self.trailing_separator).multiline(self.multiline)
    }
}

fn header(table: &mut Table) -> Result<HeaderRow> {
    match (table.get("header")?, table.get::<NonZero<u64>>("header_line")?, table.get("columns")?) {
        (None | Some(true), None, None) => Ok(HeaderRow::Search),
        (None | Some(true), Some(line), None) => Ok(HeaderRow::Line(line.get())),
        (Some(false), None, None) => Ok(HeaderRow::None),
        (Some(false), None, Some(names)) => Ok(HeaderRow::Names(names)),
        (Some(false), Some(_), _) => Err(table.error("header_line", "`header = false` says that there is no header")),
        (_, _, Some(_)) => Err(table.error("columns", "it names the columns of a file with `header = false`")),
    }
}

fn limits(table: &mut Table) -> Result<Limits> {
    let usual = Limits::default();
    let max_depth = table.get("max_depth")?.unwrap_or(usual.max_depth);
    if max_depth > Limits::DEEPEST {
        return Err(table.error("max_depth", format!("expected at most {}", Limits::DEEPEST)));
    }
    Ok(Limits {
        max_record_bytes: table.get("max_record_bytes")?.unwrap_or(usual.max_record_bytes),
        max_columns: table.get("max_columns")?.unwrap_or(usual.max_columns),
        max_depth,
        max_unpacked_bytes: table.get("max_unpacked_bytes")?.unwrap_or(usual.max_unpacked_bytes),
    })
}
