//! The fast half of reading JSON: most records look like the one before them, but for their values.

use std::ops::Range;

use etl_contract::{Header, Record, Value};
use wide::u8x16;

/// Reads a record whose text between its values is that of one which serde_json has accepted, and
/// whose values are plain. It gives up on anything else, and so has no errors to tell.
#[derive(Default)]
pub(super) struct Likeness<'a> {
    /// What came before each leaf, which is a value that holds no others, and after the last.
    gaps: Vec<&'a [u8]>,
    /// The record's columns if any is nested: as text, and as values once another record has been like it.
    nested: Vec<&'a str>,
    models: Vec<Value>,
    cells: Vec<Range<usize>>,
    others: Vec<(usize, Value)>,
}

impl<'a> Likeness<'a> {
    /// `columns` are slices of `json`, in order.
    pub(super) fn learn(&mut self, json: &'a str, columns: impl Iterator<Item = &'a str> + Clone) {
        self.gaps.clear();
        self.nested.clear();
        self.models.clear();
        let is_nested = |column: &str| column.starts_with(['{', '[']);
        if columns.clone().any(is_nested) {
            self.nested.extend(columns.clone());
        }
        let mut end = 0;
        let mut add = |leaf: &str| {
            let start = leaf.as_ptr().addr() - json.as_ptr().addr();
            self.gaps.push(&json.as_bytes()[end..start]);
            end = start + leaf.len();
        };
        columns.for_each(|column| if is_nested(column) { leaves(column).for_each(&mut add) } else { add(column) });
        self.gaps.push(&json.as_bytes()[end..]);
    }

    /// Fills a record whose original text starts with `json`. `None` if it has given up.
    #[inline]
    pub(super) fn fill(&mut self, json: &str, header: &Header, max_depth: usize, record: &mut Record) -> Option<()> {
        let ((last, gaps), bytes, mut at) = (self.gaps.split_last()?, json.as_bytes(), 0);
        self.cells.clear();
        self.others.clear();
        for (column, gap) in gaps.iter().enumerate() {
            let rest = after(bytes.get(at..)?, gap)?;
            let start = at + gap.len();
            let (len, other) = match rest {
                [b'"', b'"', ..] => (2, Some("".into())),
                [b'"', text @ ..] => {
                    at = start + plain_text(text)? + 2;
                    self.cells.push(start + 1..at - 1);
                    continue;
                }
                [b'n', b'u', b'l', b'l', ..] => (4, None),
                [b't', b'r', b'u', b'e', ..] => (4, Some(true.into())),
                [b'f', b'a', b'l', b's', b'e', ..] => (5, Some(false.into())),
                _ => plain_number(rest).map(|len| (len, Some(Value::from_numeral(&json[start..start + len]))))?,
            };
            self.cells.push(0..0);
            self.others.extend(other.map(|value| (column, value)));
            at = start + len;
        }
        after(bytes.get(at..)?, last).filter(|rest| rest.is_empty())?;
        if !self.nested.is_empty() {
            return self.fill_nested(json, header, max_depth, record);
        }
        record.set_cells(header, &mut self.cells);
        self.others.drain(..).for_each(|(column, value)| record.set_cell(column, value));
        Some(())
    }

    #[inline(never)]
    fn fill_nested(&mut self, json: &str, header: &Header, max_depth: usize, record: &mut Record) -> Option<()> {
        if self.models.is_empty() {
            self.models = self.nested.iter().map(|it| Value::from_json(it, max_depth).ok()).collect::<Option<_>>()?;
        }
        let (mut cells, mut others) = (self.cells.iter().enumerate(), self.others.drain(..).peekable());
        let mut set_leaf = |value: &mut Value| match cells.next() {
            Some((_, cell)) if !cell.is_empty() => value.set_text(&json[cell.clone()]),
            leaf => {
                let other = others.next_if(|(index, _)| leaf.is_some_and(|leaf| leaf.0 == *index));
                value.set(other.map_or(Value::Null, |(_, other)| other));
            }
        };
        let columns = record.set_values(header).iter_mut().zip(&self.models);
        columns.for_each(|(value, model)| refill(value, model, &mut set_leaf));
        Some(())
    }
}

/// Gives `value` the shape of `model`, which an earlier record has usually left it in, and sets its leaves in order.
fn refill(value: &mut Value, model: &Value, set_leaf: &mut impl FnMut(&mut Value)) {
    match (&mut *value, model) {
        (Value::Map(own), Value::Map(model)) if own.keys().eq(model.keys()) => {
            own.values_mut().zip(model.values()).for_each(|(value, model)| refill(value, model, set_leaf));
        }
        (Value::List(own), Value::List(model)) if own.len() == model.len() => {
            own.iter_mut().zip(model).for_each(|(value, model)| refill(value, model, set_leaf));
        }
        (_, Value::Map(_) | Value::List(_)) => {
            *value = model.clone();
            refill(value, model, set_leaf);
        }
        _ => set_leaf(value),
    }
}

/// The leaves of valid JSON.
fn leaves(mut json: &str) -> impl Iterator<Item = &str> {
    let is_between = |byte: &u8| matches!(byte, b'{' | b'}' | b'[' | b']' | b',' | b':' | ..=b' ');
    std::iter::from_fn(move || {
        loop {
            let rest = &json[json.as_bytes().iter().position(|byte| !is_between(byte))?..];
            let len = match rest.as_bytes() {
                [b'"', text @ ..] => {
                    let mut is_escaped = false;
                    2 + text.iter().position(|byte| {
                        let ends = *byte == b'"' && !is_escaped;
                        is_escaped = *byte == b'\\' && !is_escaped;
                        ends
                    })?
                }
                other => other.iter().position(is_between)?,
            };
            json = &rest[len..];
            if !json.trim_ascii_start().starts_with(':') {
                return Some(&rest[..len]);
            }
        }
    })
}

/// Like `strip_prefix`, but a gap is so short that a call would cost more than the comparing.
#[inline(always)]
fn after<'a>(text: &'a [u8], gap: &[u8]) -> Option<&'a [u8]> {
    let (start, rest) = text.split_at_checked(gap.len())?;
    fn ends_match<const N: usize>(a: &[u8], b: &[u8]) -> bool {
        a.first_chunk::<N>() == b.first_chunk() && a.last_chunk::<N>() == b.last_chunk()
    }
    let is_same = match gap.len() {
        1..=2 => ends_match::<1>(start, gap),
        4..=7 => ends_match::<4>(start, gap),
        8..=16 => ends_match::<8>(start, gap),
        17..=32 => ends_match::<16>(start, gap),
        _ => start == gap,
    };
    is_same.then_some(rest)
}

/// The length of a string's text, if it needs no unescaping.
#[inline(always)]
fn plain_text(text: &[u8]) -> Option<usize> {
    let (lanes, tail) = text.as_chunks::<16>();
    let in_lanes = lanes.iter().enumerate().find_map(|(index, lane)| {
        let (lane, is) = (u8x16::from_array(*lane), |lane: u8x16, byte| lane.simd_eq(u8x16::splat(byte)));
        let hits = (is(lane, b'"') | is(lane, b'\\') | is(lane & u8x16::splat(0xE0), 0)).to_bitmask();
        (hits != 0).then(|| 16 * index + hits.trailing_zeros() as usize)
    });
    let in_tail = || Some(16 * lanes.len() + tail.iter().position(|byte| matches!(byte, b'"' | b'\\' | ..b' '))?);
    in_lanes.or_else(in_tail).filter(|end| text[*end] == b'"')
}

/// The length of a number with no exponent. One that has any is followed by no gap.
#[inline]
fn plain_number(text: &[u8]) -> Option<usize> {
    let digits = |from: usize| text.iter().skip(from).take_while(|byte| byte.is_ascii_digit()).count();
    let sign = usize::from(text.starts_with(b"-"));
    let end = sign + Some(digits(sign)).filter(|whole| *whole == 1 || (*whole > 1 && text[sign] != b'0'))?;
    if text.get(end) == Some(&b'.') {
        Some(digits(end + 1)).filter(|places| *places > 0).map(|it| end + 1 + it)
    } else {
        Some(end)
    }
}
