//! Rows as one piece of text each, which takes a fraction of the memory and of the time to move.

use std::ops::Range;

use etl_contract::{Record, Value};

/// One value of a packed row, or of a record.
#[derive(Clone, Copy)]
pub(super) enum Cell<'a> {
    /// Empty for null.
    Text(&'a str),
    Other(&'a Value),
}

impl<'a> Cell<'a> {
    pub(super) const NULL: Self = Self::Text("");

    #[inline]
    pub(super) fn of(record: &'a Record, column: usize) -> Self {
        record.text(column).map_or_else(|| record.value(column).map_or(Self::NULL, Self::Other), Self::Text)
    }

    #[inline]
    pub(super) fn is_null(self) -> bool {
        matches!(self, Self::Text(""))
    }

    /// Null contradicts nothing.
    #[inline]
    pub(super) fn agrees_with(self, other: Self) -> bool {
        match (self, other) {
            _ if self.is_null() || other.is_null() => true,
            (Self::Text(a), Self::Text(b)) => a == b,
            _ => self.to_value() == other.to_value() || self.to_value().to_string() == other.to_value().to_string(),
        }
    }

    pub(super) fn to_value(self) -> Value {
        match self {
            Self::Text("") => Value::Null,
            Self::Text(text) => text.into(),
            Self::Other(value) => value.clone(),
        }
    }
}

/// Cells one after another. Each starts with a character whose number is the length of its text.
#[derive(Default)]
pub(super) struct Packed {
    pub(super) text: String,
    /// The values that [`OTHER`] stands for, in order.
    others: Vec<Value>,
}

/// Starts a cell that is not text, or whose length is the number of no character below this.
const OTHER: char = char::MAX;

impl Packed {
    pub(super) fn clear(&mut self) {
        self.text.clear();
        self.others.clear();
    }

    /// Takes the cells of `other`, in no more memory than they need.
    #[inline]
    pub(super) fn copy_from(&mut self, other: &mut Self) {
        self.clear();
        self.text.reserve_exact(other.text.len().next_multiple_of(16));
        self.text.push_str(&other.text);
        self.others.reserve_exact(other.others.len());
        self.others.append(&mut other.others);
    }

    #[inline(always)]
    pub(super) fn push(&mut self, cell: Cell) {
        if let Cell::Text(text) = cell
            && let Some(len) = u32::try_from(text.len()).ok().and_then(char::from_u32).filter(|len| *len < OTHER)
        {
            self.text.push(len);
            self.text.push_str(text);
        } else {
            self.push_other(cell);
        }
    }

    #[inline(never)]
    fn push_other(&mut self, cell: Cell) {
        self.text.push(OTHER);
        self.others.push(cell.to_value());
    }

    /// Each cell, with the place of its text.
    #[inline]
    pub(super) fn cells(&self) -> impl Iterator<Item = (Cell<'_>, Range<usize>)> {
        let (mut end, mut others) = (0, self.others.iter());
        std::iter::from_fn(
            #[inline(always)]
            move || {
                let len = self.text.get(end..)?.chars().next()?;
                let start = end + len.len_utf8();
                end = if len == OTHER { start } else { start + len as usize };
                let cell =
                    if len == OTHER { Cell::Other(others.next()?) } else { Cell::Text(self.text.get(start..end)?) };
                Some((cell, start..end))
            },
        )
    }
}
