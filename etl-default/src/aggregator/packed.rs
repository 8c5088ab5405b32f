//! Rows as one piece of text each, which takes a fraction of the memory and of the time to move.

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
    pub(super) fn agrees_with(self, other: Self) -> bool {
        match (self, other) {
            _ if self.is_null() || other.is_null() => true,
            (Self::Text(a), Self::Text(b)) => a == b,
            _ => self.to_value() == other.to_value() || self.to_value().to_string() == other.to_value().to_string(),
        }
    }

    #[inline(always)]
    pub(super) fn copy_to(self, value: &mut Value) {
        match self {
            Self::Text("") => value.set(Value::Null),
            Self::Text(text) => value.set_text(text),
            Self::Other(other) => value.clone_from(other),
        }
    }

    pub(super) fn to_value(self) -> Value {
        let mut value = Value::Null;
        self.copy_to(&mut value);
        value
    }
}

/// Cells one after another. Each starts with a number in ASCII, six bits to a byte: one more than the
/// length of its text, or 0 for the next of the `others`.
#[derive(Default)]
pub(super) struct Packed {
    pub(super) text: Vec<u8>,
    pub(super) others: Vec<Value>,
}

/// Set in each byte of a number but the last.
const MORE: u8 = 64;

/// Some whole cells of a [`Packed`].
#[derive(Clone, Copy, Default)]
pub(super) struct Cells<'a> {
    pub(super) text: &'a [u8],
    pub(super) others: &'a [Value],
}

impl Packed {
    pub(super) fn clear(&mut self) {
        self.text.clear();
        self.others.clear();
    }

    #[inline(always)]
    pub(super) fn push(&mut self, cell: Cell) {
        match cell {
            Cell::Text(text) => {
                let mut number = text.len() + 1;
                while number >= MORE.into() {
                    self.text.push((number as u8 % MORE) | MORE);
                    number /= usize::from(MORE);
                }
                self.text.push(number as u8);
                if !text.is_empty() {
                    self.text.extend_from_slice(text.as_bytes());
                }
            }
            Cell::Other(value) => {
                self.text.push(0);
                self.others.push(value.clone());
            }
        }
    }

    #[inline]
    pub(super) fn extend(&mut self, cells: Cells) {
        self.text.extend_from_slice(cells.text);
        if !cells.others.is_empty() {
            self.others.extend_from_slice(cells.others);
        }
    }

    pub(super) fn cells(&self) -> Cells<'_> {
        Cells { text: &self.text, others: &self.others }
    }
}

impl<'a> Cells<'a> {
    #[inline]
    pub(super) fn iter(self) -> impl Iterator<Item = Cell<'a>> {
        // Nothing but text and ASCII is ever pushed.
        let (mut rest, mut others) = (str::from_utf8(self.text).unwrap_or_default(), self.others.iter());
        std::iter::from_fn(
            #[inline(always)]
            move || {
                let (mut number, mut digits) = (0, 0);
                loop {
                    let byte = *rest.as_bytes().get(digits)?;
                    number |= usize::from(byte % MORE) << (6 * digits);
                    digits += 1;
                    if byte < MORE {
                        break;
                    }
                }
                let text;
                (text, rest) = rest.get(digits..)?.split_at_checked(number.saturating_sub(1))?;
                if number == 0 { others.next().map(Cell::Other) } else { Some(Cell::Text(text)) }
            },
        )
    }
}
