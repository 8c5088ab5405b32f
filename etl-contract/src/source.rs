use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Header;

/// One file, table or stream of a dataset, as its reader announces it.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Source {
    /// What errors call it, such as a path.
    pub name: Option<Arc<str>>,
    /// The columns of every record, if it is a table. Lacking a required one fails the run.
    pub header: Option<Header>,
    /// What its format says about its text.
    pub hints: Hints,
    /// What the report should mention, such as lines above the header.
    pub warnings: Vec<String>,
    /// What stands around its records.
    pub frame: Frame,
}

/// What it takes to write some of a source's records again, so that they are read as before.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Frame {
    /// The usual extension of its format, if its records have their [original text](crate::Record::original).
    pub format: Option<&'static str>,
    /// The WHATWG name of that text's encoding.
    pub encoding: &'static str,
    /// What comes before the header, from the byte-order mark on.
    pub title: String,
    /// What comes from there to the first record.
    pub header: String,
    /// Whether it is a table whose first row is data.
    pub lacks_header: bool,
    /// What comes between two records that do not end their lines.
    pub between: &'static str,
    /// What comes after the last record.
    pub footer: String,
    /// The name of its sheet, where one has been asked for.
    pub sheet: Option<String>,
}

impl Source {
    /// A source that errors call `name`.
    pub fn named(name: &str) -> Self {
        Self { name: Some(name.into()), ..Self::default() }
    }

    /// The same source, as a table with these columns.
    #[must_use]
    pub fn with_header(self, header: Header) -> Self {
        Self { header: Some(header), ..self }
    }
}

/// What a source's format says about how to read its text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hints {
    /// Cells are separated by semicolons, as where the comma is the decimal separator.
    pub semicolons: bool,
    /// The format has lists and objects of its own, so its text is not JSON waiting to be parsed.
    pub nested: bool,
}

/// Where a record stands in its source.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Position {
    /// The source's name, if it has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Arc<str>>,
    /// The physical line on which the record starts, from 1. In a source without lines, the
    /// record's number. 0 for a row that comes from no record.
    pub line: u64,
    /// The line on which it ends, if that is a later one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_line: Option<u64>,
    /// The record's number, from 1, where several records may share a line, as in a JSON document.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub record: Option<u64>,
}

impl Position {
    /// Moves to a line of a source. Unlike a clone, this leaves the reference count that threads
    /// contend for alone while the source stays the same.
    #[inline]
    pub fn set(&mut self, source: &Option<Arc<str>>, line: u64, last_line: Option<u64>) {
        if self.source.as_ref().map(Arc::as_ptr) != source.as_ref().map(Arc::as_ptr) {
            self.source.clone_from(source);
        }
        (self.line, self.last_line, self.record) = (line, last_line, None);
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(source) = &self.source {
            write!(f, "{source}, ")?;
        }
        match (self.line, self.last_line) {
            (0, _) => f.write_str("after the last line"),
            (line, None) => write!(f, "line {line}"),
            (line, Some(last)) => write!(f, "lines {line}-{last}"),
        }?;
        self.record.map_or(Ok(()), |record| write!(f, " (record {record})"))
    }
}
