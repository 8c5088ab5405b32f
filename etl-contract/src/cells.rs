use crate::record::View;
use crate::{Record, Value};

const MOST_ROWS: usize = u32::BITS as usize;

/// One field's cells in a few dozen rows, for [`Transform::try_cells`](crate::Transform::try_cells).
///
/// Each is open until it is given its value, and those that stay open go to `apply`.
///
/// ```
/// use etl_contract::{Cells, Record, Value, row};
///
/// let records = [row! { "gift" => "ja" }, row! { "gift" => "?" }].map(Record::from);
/// let mut outputs = [[Value::Null], [Value::Null]];
/// let mut cells = Cells::new(records.iter().zip(outputs.iter_mut().map(|values| &mut values[..])));
/// cells.fill(|text| ["nein", "ja"].contains(&text).then_some(text == "ja"));
/// assert!(cells.open_rows().eq([1]));
/// assert_eq!(outputs[0], [true]);
/// ```
pub struct Cells<'a> {
    rows: [Line<'a>; MOST_ROWS],
    column: usize,
    field: usize,
    /// One bit for each row.
    all: u32,
    open: u32,
}

#[derive(Default)]
struct Line<'a> {
    input: View<'a>,
    output: &'a mut [Value],
}

impl<'a> Cells<'a> {
    /// How many rows it can hold.
    pub const MOST_ROWS: usize = MOST_ROWS;

    /// The first column of some records, each with its output. Only an engine or a test builds one.
    #[inline(always)]
    pub fn new(rows: impl IntoIterator<Item = (&'a Record, &'a mut [Value])>) -> Self {
        let mut cells = Self { rows: Default::default(), column: 0, field: 0, all: 0, open: 0 };
        for (line, (input, output)) in cells.rows.iter_mut().zip(rows) {
            *line = Line { input: input.view(), output };
            cells.all = cells.all << 1 | 1;
        }
        cells.open = cells.all;
        cells
    }

    /// Starts over with another column of the input, and the output's value at `field`.
    #[inline]
    pub fn select(&mut self, column: usize, field: usize) {
        (self.column, self.field, self.open) = (column, field, self.all);
    }

    /// The index of each row whose cell is open.
    #[inline]
    pub fn open_rows(&self) -> impl Iterator<Item = usize> + use<> {
        indexes(self.open)
    }

    /// Gives each open cell the value that `read` makes of its text, if any. A null arrives as empty text.
    ///
    /// The text is as the input has it. Where a field trims and tests for null around this transform,
    /// it takes back the values of the cells that need either.
    #[inline(always)]
    pub fn fill<T: Into<Value>>(&mut self, mut read: impl FnMut(&str) -> Option<T>) {
        self.fill_in_place(|text, value| read(text).map(|read| value.set(read.into())).is_some());
    }

    /// The same for a reader of ASCII, which need not know where characters start.
    #[inline(always)]
    pub fn fill_from_bytes<T: Into<Value>>(&mut self, mut read: impl FnMut(&[u8]) -> Option<T>) {
        self.open = self.failing(
            self.open,
            #[inline(always)]
            |line, column, field| {
                let (Some(bytes), Some(value)) = (line.input.bytes(column), line.output.get_mut(field)) else {
                    return false;
                };
                read(bytes).map(|read| value.set(read.into())).is_some()
            },
        );
    }

    /// The same, where `write` says whether it has overwritten the value. That holds what an earlier row left,
    /// so that its buffer can be reused.
    #[inline(always)]
    pub fn fill_in_place(&mut self, mut write: impl FnMut(&str, &mut Value) -> bool) {
        self.open = self.failing(
            self.open,
            #[inline(always)]
            |line, column, field| {
                line.input.text(column).zip(line.output.get_mut(field)).is_some_and(|(text, value)| write(text, value))
            },
        );
    }

    /// Gives each open cell that comes typed, and not as text or null, that very value if `is_final` says so.
    #[inline(always)]
    pub fn keep(&mut self, is_final: impl Fn(&Value) -> bool) {
        self.open = self.failing(self.open, |line, column, field| {
            let is_typed = |value: &&Value| !matches!(value, Value::Null | Value::Text(_)) && is_final(value);
            let typed = line.input.value(column).filter(is_typed);
            typed.zip(line.output.get_mut(field)).map(|(typed, value)| value.set(typed.clone())).is_some()
        });
    }

    /// Opens each cell again whose value does not pass.
    #[inline(always)]
    pub fn check(&mut self, passes: impl Fn(&Value) -> bool) {
        self.open |= self.failing(
            self.all & !self.open,
            #[inline(always)]
            |line, _, field| line.output.get(field).is_some_and(&passes),
        );
    }

    /// The same by the input's text, which one that comes typed lacks.
    #[inline(always)]
    pub fn check_input(&mut self, passes: impl Fn(Option<&str>) -> bool) {
        self.open |= self.failing(
            self.all & !self.open,
            #[inline(always)]
            |line, column, _| passes(line.input.text(column)),
        );
    }

    #[inline(always)]
    fn failing(&mut self, rows: u32, mut succeeds: impl FnMut(&mut Line<'a>, usize, usize) -> bool) -> u32 {
        let (lines, column, field, mut failed) = (&mut self.rows, self.column, self.field, 0);
        for row in indexes(rows) {
            if !succeeds(&mut lines[row % MOST_ROWS], column, field) {
                failed |= 1 << row;
            }
        }
        failed
    }
}

#[inline(always)]
fn indexes(mut bits: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = std::num::NonZero::new(bits)?.trailing_zeros();
        bits &= bits - 1;
        Some(lowest as usize)
    })
}
