use etl_contract::{Columns, Error, Header, Layout, Result, Row, Value};

use crate::Output;
use crate::text::{RowFormat, TextWriter, forward_writer};

/// Writes the valid rows as UTF-8 with a header, commas and LF.
///
/// Null is an empty cell and empty text is `""`. Text is kept exact, so a spreadsheet may take a
/// cell that starts with `=` for a formula.
pub struct CsvWriter(TextWriter<CsvFormat>);

impl CsvWriter {
    /// Writes to a path or an [`Output`].
    pub fn new(output: impl Into<Output>) -> Self {
        Self(TextWriter::new(output.into(), CsvFormat { columns: Columns::default(), separator: b',' }))
    }

    /// The same, with tabs for commas.
    pub fn tabs(output: impl Into<Output>) -> Self {
        Self(TextWriter::new(output.into(), CsvFormat { columns: Columns::default(), separator: b'\t' }))
    }
}

forward_writer!(CsvWriter);

#[derive(Clone)]
struct CsvFormat {
    columns: Columns,
    separator: u8,
}

impl RowFormat for CsvFormat {
    fn open(&mut self, layout: &Layout) {
        self.columns = Columns::new(layout);
    }

    #[inline]
    fn row(&mut self, row: &Row, is_first: bool, out: &mut Vec<u8>) -> Result<()> {
        if is_first {
            if row.header().is_empty() && !self.columns.is_fixed() {
                return Err(Error::invalid("no_columns", "the row has no columns to write"));
            }
            self.columns.arrange(row)?;
            write_header(self.columns.header(), self.separator, out);
        }
        write_record(self.columns.arrange(row)?, self.separator, out);
        Ok(())
    }

    fn end(&mut self, is_empty: bool, out: &mut Vec<u8>) {
        if is_empty {
            write_header(self.columns.header(), self.separator, out);
        }
    }
}

fn write_header(header: &Header, separator: u8, out: &mut Vec<u8>) {
    for (index, name) in header.names().iter().enumerate() {
        let start = out.len();
        out.extend_from_slice(name.as_bytes());
        // Readers look for the separator in this line, so no other one may stand bare in it.
        if name.trim().is_empty() || name.contains([',', ';', '\t', '|', '"', '\n', '\r']) {
            quote(start, out);
        }
        out.push(if index + 1 == header.len() { b'\n' } else { separator });
    }
}

#[inline]
fn write_record(values: &[Value], separator: u8, out: &mut Vec<u8>) {
    // A line of nothing but spaces and separators would be read as no record at all.
    let mut must_quote =
        values.iter().all(|value| value.is_null() || value.as_str().is_some_and(|text| text.trim_start().is_empty()));
    for value in values {
        let start = out.len();
        value.write_text(out);
        must_quote |= match value {
            Value::Text(text) => text.is_empty() || has_special(text.as_bytes(), separator),
            Value::List(_) | Value::Map(_) => true,
            _ => false,
        };
        if std::mem::take(&mut must_quote) {
            quote(start, out);
        }
        out.push(separator);
    }
    out.pop_if(|_| !values.is_empty());
    out.push(b'\n');
}

#[inline]
fn has_special(text: &[u8], separator: u8) -> bool {
    // Each of them is at most a comma, and letters, digits, `-` and `.` are above it.
    text.iter().any(|byte| *byte <= b',' && (*byte == separator || matches!(byte, b'"' | b'\n' | b'\r')))
}

/// Puts what has been written since `start` in quotes, in place.
fn quote(start: usize, out: &mut Vec<u8>) {
    let (end, quotes) = (out.len(), memchr::memchr_iter(b'"', &out[start..]).count());
    out.resize(end + quotes + 2, b'"');
    let (mut unmoved_end, mut shift) = (end, quotes + 1);
    while let Some(at) = (shift > 1).then(|| memchr::memrchr(b'"', &out[start..unmoved_end])).flatten() {
        out.copy_within(start + at..unmoved_end, start + at + shift);
        shift -= 1;
        unmoved_end = start + at;
        out[unmoved_end + shift] = b'"';
    }
    out.copy_within(start..unmoved_end, start + 1);
    out[start] = b'"';
}
