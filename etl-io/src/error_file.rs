use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use etl_contract::{Error, ErrorSink, ReportedError, Result};

/// Writes every error as one line of JSON.
pub struct ErrorFile {
    name: String,
    out: BufWriter<Box<dyn Write + Send>>,
}

impl ErrorFile {
    /// Creates or empties the file now, so that it never holds an earlier run's errors.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        let name = path.as_ref().display().to_string();
        let file = File::create(path).map_err(|error| explain(&name, error))?;
        Ok(Self::stream(&name, file))
    }

    /// Writes to any stream, which errors call `name`.
    pub fn stream(name: &str, stream: impl Write + Send + 'static) -> Self {
        Self { name: name.into(), out: BufWriter::with_capacity(64 * 1024, Box::new(stream)) }
    }
}

impl ErrorSink for ErrorFile {
    fn write(&mut self, error: &ReportedError) -> Result<()> {
        let written = serde_json::to_writer(&mut self.out, error).map_err(io::Error::from);
        written.and_then(|()| self.out.write_all(b"\n")).map_err(|error| explain(&self.name, error))
    }

    fn flush(&mut self) -> Result<()> {
        self.out.flush().map_err(|error| explain(&self.name, error))
    }

    fn finish(&mut self) -> Result<()> {
        self.flush()
    }
}

fn explain(name: &str, error: io::Error) -> Error {
    Error::from(error).context(format!("cannot write {name}"))
}
