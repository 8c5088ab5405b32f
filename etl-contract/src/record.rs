use std::ops::Range;

use crate::{Error, Header, Hints, Position, Result, Row, Source, Value};

/// One unit of input: a row with its position, or the reason why there is none.
///
/// Most datasets make one from a [`Row`]. A [`Chunk`](crate::Chunk) refills one in place with
/// [`begin`](Self::begin), and may leave its cells as ranges of text until a field asks for them.
///
/// ```
/// use etl_contract::{Error, Record, row};
///
/// let good = Record::from(row! { "qty" => 5 }).at_line(2);
/// assert_eq!(good.get("qty"), Some(5.into()));
///
/// let bad = Record::malformed(Error::invalid("checksum", "the checksum is wrong")).at_line(3);
/// assert_eq!(bad.faults().len(), 1);
/// ```
#[derive(Clone, Debug, Default)]
pub struct Record {
    /// Where it came from. The engine numbers records that have no line.
    pub position: Position,
    /// How its text is to be read.
    pub hints: Hints,
    row: Row,
    /// The original text, then any cells that had to be unescaped.
    text: String,
    original_len: usize,
    /// While there are any, they stand in for the row's values, which are stale but for those that are [`HELD`].
    cells: Vec<Range<usize>>,
    faults: Vec<Error>,
    bad_cells: Vec<(usize, Error)>,
}

/// The range of a cell whose value the row holds. No text has it.
const HELD: Range<usize> = usize::MAX..usize::MAX;

/// A record's cells, at hand for reading many. It has none if any is bad.
#[derive(Clone, Copy, Default)]
pub(crate) struct View<'a> {
    text: &'a str,
    cells: &'a [Range<usize>],
    values: &'a [Value],
}

impl<'a> View<'a> {
    /// As [`Record::value`].
    #[inline(always)]
    pub(crate) fn value(&self, column: usize) -> Option<&'a Value> {
        held(self.cells, self.values, column)
    }

    /// As [`Record::text`].
    #[inline(always)]
    pub(crate) fn text(&self, column: usize) -> Option<&'a str> {
        match self.cells.get(column) {
            Some(cell) => self.text.get(cell.clone()),
            None => self.text_of_value(column),
        }
    }

    /// The same, with no look at where characters start.
    #[inline(always)]
    pub(crate) fn bytes(&self, column: usize) -> Option<&'a [u8]> {
        match self.cells.get(column) {
            Some(cell) => self.text.as_bytes().get(cell.clone()),
            None => self.text_of_value(column).map(str::as_bytes),
        }
    }

    #[inline(always)]
    fn text_of_value(&self, column: usize) -> Option<&'a str> {
        match self.values.get(column)? {
            Value::Text(text) => Some(text.as_str()).filter(|text| !text.is_empty()),
            other => other.is_null().then_some(""),
        }
    }
}

impl From<Row> for Record {
    fn from(row: Row) -> Self {
        Self { row, ..Self::default() }
    }
}

impl Record {
    /// A record that cannot be read. It is one invalid row, and the run goes on.
    pub fn malformed(fault: impl Into<Error>) -> Self {
        Self { faults: vec![fault.into()], ..Self::default() }
    }

    /// The same record, starting on this line.
    #[must_use]
    pub fn at_line(mut self, line: u64) -> Self {
        self.position.line = line;
        self
    }

    /// The column names.
    #[inline]
    pub fn header(&self) -> &Header {
        &self.row.header
    }

    /// The text that it came as, with its line end, where the format has any.
    #[inline]
    pub fn original(&self) -> &str {
        self.text.get(..self.original_len).unwrap_or_default()
    }

    /// Why it is malformed. Empty if it is not.
    #[inline]
    pub fn faults(&self) -> &[Error] {
        &self.faults
    }

    /// The cells that cannot be read, by column.
    #[inline]
    pub fn bad_cells(&self) -> &[(usize, Error)] {
        &self.bad_cells
    }

    /// The value of the column with exactly this name, unless it is missing or a bad cell.
    pub fn get(&self, name: &str) -> Option<Value> {
        let mut value = Value::Null;
        self.read(self.header().index_of(name)?, &mut value).ok().map(|()| value)
    }

    /// A column's text without a copy, and `""` for null. `None` for any other value, empty text
    /// included, and if any cell is bad.
    #[inline(always)]
    pub fn text(&self, column: usize) -> Option<&str> {
        self.view().text(column)
    }

    /// A column's value without a copy, unless the record holds the cell as [`text`](Self::text).
    #[inline]
    pub fn value(&self, column: usize) -> Option<&Value> {
        held(&self.cells, &self.row.values, column)
    }

    #[inline(always)]
    pub(crate) fn view(&self) -> View<'_> {
        let view = View { text: &self.text, cells: &self.cells, values: &self.row.values };
        if self.bad_cells.is_empty() { view } else { View::default() }
    }

    /// Copies a column's value into `value`. For a bad cell, it then fails with the cell's error.
    #[inline]
    pub fn read(&self, column: usize, value: &mut Value) -> Result<()> {
        match (self.cells.get(column).filter(|cell| **cell != HELD), self.value(column)) {
            (Some(cell), _) => read_text(&self.text, cell, value),
            (None, Some(Value::Text(text))) => value.set_text(text),
            (None, held) => value.set(held.cloned().unwrap_or_default()),
        }
        match self.bad_cells.binary_search_by_key(&column, |(bad, _)| *bad) {
            Ok(index) => Err(self.bad_cells[index].1.clone()),
            Err(_) => Ok(()),
        }
    }

    /// The whole row, to look at or to change.
    #[inline]
    pub fn row_mut(&mut self) -> &mut Row {
        if !self.cells.is_empty() {
            self.row.fit_header();
            for (value, cell) in self.row.values.iter_mut().zip(&self.cells).filter(|(_, cell)| **cell != HELD) {
                read_text(&self.text, cell, value);
            }
            self.cells.clear();
        }
        &mut self.row
    }

    /// The whole row.
    pub fn into_row(mut self) -> Row {
        std::mem::take(self.row_mut())
    }

    /// Starts over as the record of `source` that came as `original` on these lines. Follow with
    /// [`set_cells`](Self::set_cells), [`set_values`](Self::set_values) or [`reject`](Self::reject).
    #[inline]
    pub fn begin(&mut self, source: &Source, line: u64, last_line: u64, original: &str) {
        self.position.set(&source.name, line, (last_line > line).then_some(last_line));
        self.hints = source.hints;
        self.text.clear();
        self.text.push_str(original);
        self.original_len = original.len();
        if !self.faults.is_empty() || !self.bad_cells.is_empty() {
            (self.faults, self.bad_cells) = Default::default();
        }
    }

    /// Stores a cell's text that the original does not hold in one piece, and returns its range.
    #[inline]
    pub fn append_text<'a>(&mut self, pieces: impl IntoIterator<Item = &'a str>) -> Range<usize> {
        let start = self.text.len();
        self.text.extend(pieces);
        start..self.text.len()
    }

    /// Gives each column of `header` a range of the original or appended text. An empty one is
    /// null. `cells` is swapped for a spare list, to fill for the next record.
    #[inline]
    pub fn set_cells(&mut self, header: &Header, cells: &mut Vec<Range<usize>>) {
        if cells.len() != header.len() || header.is_empty() {
            cells.resize(header.len(), 0..0);
            self.row.values.clear();
        }
        std::mem::swap(&mut self.cells, cells);
        self.row.header.share(header);
    }

    /// After [`set_cells`](Self::set_cells), gives one column a value that is not a range of text.
    #[inline]
    pub fn set_cell(&mut self, column: usize, value: Value) {
        self.row.fit_header();
        if let Some((cell, held)) = self.cells.get_mut(column).zip(self.row.values.get_mut(column)) {
            *cell = HELD;
            held.set(value);
        }
    }

    /// Gives the values of `header`'s columns to fill in. They hold what an earlier record left.
    #[inline]
    pub fn set_values(&mut self, header: &Header) -> &mut [Value] {
        self.cells.clear();
        self.row.reshape(header)
    }

    /// Marks the record as malformed.
    pub fn reject(&mut self, fault: Error) {
        self.set_values(&Header::default());
        self.faults.push(fault);
    }

    /// Marks one cell as unreadable, which is an error for whatever reads it.
    pub fn reject_cell(&mut self, column: usize, fault: Error) {
        let index = self.bad_cells.partition_point(|(bad, _)| *bad < column);
        self.bad_cells.insert(index, (column, fault));
    }
}

#[inline(always)]
fn held<'a>(cells: &[Range<usize>], values: &'a [Value], column: usize) -> Option<&'a Value> {
    values.get(column).filter(|_| cells.get(column).is_none_or(|cell| *cell == HELD))
}

#[inline(always)]
fn read_text(text: &str, cell: &Range<usize>, value: &mut Value) {
    match text.get(cell.clone()) {
        None | Some("") => value.set(Value::Null),
        Some(text) => value.set_text(text),
    }
}
