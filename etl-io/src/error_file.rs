use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use etl_contract::{Error, ErrorSink, ReportedError, Result, Value};

use crate::inert;

/// With a byte-order mark, by which spreadsheets know UTF-8.
const CSV_HEADER: &str = "\u{feff}source,line,field,column,value,code,message,kind\n";

/// Lists every error, and every warning about a row: each as one line of JSON, or as CSV for people.
pub struct ErrorFile {
    name: String,
    out: BufWriter<Box<dyn Write + Send>>,
    is_csv: bool,
    line: Vec<u8>,
}

impl ErrorFile {
    /// Creates or empties the file now, so that it never holds an earlier run's errors. It is CSV if
    /// its name ends in `.csv`. A cell that a spreadsheet would run then gets a `'` in front.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        let (path, name) = (path.as_ref(), path.as_ref().display().to_string());
        let mut list = Self::stream(&name, create(path)?);
        list.is_csv = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("csv"));
        let header = if list.is_csv { CSV_HEADER } else { "" };
        list.out.write_all(header.as_bytes()).map(|()| list).map_err(|error| explain(&name, error))
    }

    /// Writes JSON Lines to any stream, which errors call `name`.
    pub fn stream(name: &str, stream: impl Write + Send + 'static) -> Self {
        Self {
            name: name.into(),
            out: BufWriter::with_capacity(64 * 1024, Box::new(stream)),
            is_csv: false,
            line: Vec::new(),
        }
    }

    fn write_csv(&mut self, error: &ReportedError) -> io::Result<()> {
        let ReportedError { position, field, column, value, code, message, kind, .. } = error;
        let kind = &Value::from_serialize(kind).unwrap_or_default().to_string();
        let [source, field, column] =
            [position.source.as_deref(), field.as_deref(), column.as_deref()].map(Option::unwrap_or_default);
        let cells =
            [source, &position.line.to_string(), field, column, &value.to_string(), code, message, kind].map(|text| {
                let mark = if text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) {
                    "'"
                } else {
                    ""
                };
                format!("\"{mark}{}\"", inert(text).replace('"', "\"\""))
            });
        self.out.write_all(cells.join(",").as_bytes())
    }
}

impl ErrorSink for ErrorFile {
    fn write(&mut self, error: &ReportedError) -> Result<()> {
        let written = match self.is_csv {
            true => self.write_csv(error),
            false => {
                self.line.clear();
                error.write_json(&mut self.line)?;
                self.out.write_all(&self.line)
            }
        };
        written.and_then(|()| self.out.write_all(b"\n")).map_err(|error| explain(&self.name, error))
    }

    fn flush(&mut self) -> Result<()> {
        self.out.flush().map_err(|error| explain(&self.name, error))
    }

    fn finish(&mut self) -> Result<()> {
        self.flush()
    }
}

pub(crate) fn create(path: &Path) -> Result<File> {
    File::create(path).map_err(|error| explain(path.display(), error))
}

pub(crate) fn explain(name: impl std::fmt::Display, error: impl Into<Error>) -> Error {
    error.into().context(format!("cannot write {name}"))
}
