use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use etl_contract::{DateTime, ErrorSink, Frame, Header, Rejected, ReportedError, Result, Source, Value};

use super::writer::{write_header, write_record};
use crate::error_file::{create, explain};
use crate::{Compression, shown};

const BUFFER_BYTES: usize = 256 * 1024;

/// Keeps the rejected records, to be corrected and given to the same pipeline.
///
/// Text comes byte for byte, in its own format and encoding and under its header. Records from any
/// other source come as CSV. Those of an input with another header go to a file of their own, such
/// as `rejects.part-2.csv`.
///
/// ```
/// use etl_io::{CsvDataset, Input, RejectFile};
///
/// # let folder = tempfile::tempdir()?;
/// let path = folder.path().join("rejects.csv");
/// let engine = etl_engine::Engine::builder().field(etl_contract::Field::integer("qty")).build()?;
/// let input = CsvDataset::new(Input::bytes("in", "SKU;Qty\r\nA;5\r\nB; five\r\n"));
/// engine.new_run().error_sink(RejectFile::create(&path)?).run(input, etl_default::Discard)?;
/// assert_eq!(std::fs::read_to_string(path)?, "SKU;Qty\r\nB; five\r\n");
/// # Ok::<(), etl_contract::Error>(())
/// ```
pub struct RejectFile {
    path: PathBuf,
    /// Until the first part takes it.
    file: Option<File>,
    first_source: Option<Source>,
    parts: Vec<Part>,
}

struct Part {
    path: PathBuf,
    file: File,
    frame: Frame,
    /// UTF-8 that has yet to be written.
    text: Vec<u8>,
    /// What must come before the next record.
    gap: &'static str,
    has_records: bool,
}

impl RejectFile {
    /// Creates or empties the file now, and removes the parts of an earlier run.
    pub fn create(path: impl Into<PathBuf>) -> Result<Self> {
        let path = path.into();
        for part in Self::earlier_parts(&path) {
            std::fs::remove_file(&part).map_err(|error| explain(part.display(), error))?;
        }
        Ok(Self { file: Some(create(&path)?), path, first_source: None, parts: Vec::new() })
    }

    /// The parts that are beside `path` now, and that [`create`](Self::create) would remove.
    pub fn earlier_parts(path: &Path) -> Vec<PathBuf> {
        let existing =
            |number| ["csv", "jsonl", "json"].map(|it| part_path(path, number, it)).into_iter().find(|it| it.exists());
        (2..).map_while(existing).collect()
    }

    /// The files that it has written.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.parts.iter().map(|part| part.path.as_path())
    }

    fn part(&mut self, source: &Source, header: &Header) -> Result<&mut Part> {
        let mut table = None;
        let frame = if source.frame.format.is_some() {
            &source.frame
        } else {
            table.insert(table_frame(&source.frame, header))
        };
        let fits =
            |own: &Frame| (own.format, own.encoding, &own.header) == (frame.format, frame.encoding, &frame.header);
        if let Some(index) = self.parts.iter().rposition(|part| fits(&part.frame)) {
            return Ok(&mut self.parts[index]);
        }
        let later = part_path(&self.path, self.parts.len() + 1, frame.format.unwrap_or("csv"));
        let (file, path) = match self.file.take() {
            Some(file) => (file, self.path.clone()),
            None => (create(&later)?, later),
        };
        let text = [frame.title.as_bytes(), frame.header.as_bytes()].concat();
        Ok(self.parts.push_mut(Part { path, file, frame: frame.clone(), text, gap: "", has_records: false }))
    }
}

fn part_path(path: &Path, number: usize, extension: &str) -> PathBuf {
    path.with_extension(format!("part-{number}.{extension}"))
}

fn table_frame(own: &Frame, header: &Header) -> Frame {
    let (mut frame, mut line) = (own.clone(), Vec::new());
    if !own.lacks_header {
        write_header(header, b',', &mut line);
    }
    (frame.format, frame.encoding, frame.header) = (Some("csv"), UTF_8.name(), String::from_utf8_lossy(&line).into());
    frame
}

/// A typed value as text that its field reads back, whose options describe text alone.
fn spelt(rejected: &Rejected, column: usize) -> Value {
    let value = rejected.value(column);
    let option = |name: &str| rejected.fields_of(column).find_map(|field| field.options.get(name)?.as_str());
    let formatted = |moment: DateTime| jiff::fmt::strtime::format(option("format")?, moment).ok();
    let text = match value {
        Value::Float(_) | Value::Decimal(_) | Value::Numeral(_) if option("decimal") == Some(",") => {
            Some(value.to_string().replace('.', ","))
        }
        Value::Date(date) => formatted(date.into()),
        // A format that would drop a part of it is of no use.
        Value::DateTime(moment) => formatted(moment)
            .filter(|text| option("format").and_then(|format| DateTime::strptime(format, text).ok()) == Some(moment)),
        _ => None,
    };
    text.map_or(value, Value::from)
}

impl Part {
    fn drain(&mut self) -> Result<()> {
        let text = String::from_utf8_lossy(&self.text);
        let bytes = match Encoding::for_label(self.frame.encoding.as_bytes()).unwrap_or(UTF_8) {
            encoding if encoding == UTF_16LE => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            encoding if encoding == UTF_16BE => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            encoding => encoding.encode(&text).0,
        };
        let written = Compression::of(&self.path).pack(&bytes).and_then(|packed| self.file.write_all(&packed));
        written.map(|()| self.text.clear()).map_err(|error| explain(self.path.display(), error))
    }
}

impl ErrorSink for RejectFile {
    fn write(&mut self, _: &ReportedError) -> Result<()> {
        Ok(())
    }

    fn begin(&mut self, source: &Source) -> Result<()> {
        self.first_source.get_or_insert_with(|| source.clone());
        Ok(())
    }

    fn wants_records(&self) -> bool {
        true
    }

    fn reject(&mut self, rejected: &Rejected) -> Result<()> {
        let (Rejected { source, record, .. }, is_heading) = (rejected, rejected.errors.is_empty());
        let header = source.header.as_ref().filter(|_| record.header().is_empty()).unwrap_or(record.header());
        let part = self.part(source, header)?;
        // A heading counts only at the top, and a later source's would be read as data.
        if is_heading && part.has_records {
            return Ok(());
        }
        part.text.extend_from_slice(part.gap.as_bytes());
        if source.frame.format.is_some() {
            part.text.extend_from_slice(record.original().as_bytes());
        } else if record.header().is_empty() {
            write_record(&[shown::line(rejected).into()], b',', &mut part.text);
        } else {
            write_record(
                &Vec::from_iter((0..header.len()).map(|column| spelt(rejected, column))),
                b',',
                &mut part.text,
            );
        }
        let is_open = !part.text.ends_with(b"\n") && !part.text.ends_with(b"\r");
        part.gap = if is_open && part.frame.between.is_empty() { "\n" } else { part.frame.between };
        part.has_records |= !is_heading;
        if part.text.len() >= BUFFER_BYTES { part.drain() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        self.parts.iter_mut().filter(|part| !part.text.is_empty()).try_for_each(Part::drain)
    }

    fn finish(&mut self) -> Result<()> {
        if let Some(source) = self.first_source.take().filter(|_| self.parts.is_empty()) {
            self.part(&source, &source.header.clone().unwrap_or_default())?;
        }
        self.parts.iter_mut().try_for_each(|part| {
            part.text.extend_from_slice(part.frame.footer.as_bytes());
            part.drain()
        })
    }
}
