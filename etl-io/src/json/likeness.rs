//! The fast half of reading JSON: most records look like the one before them, but for their values.

use std::ops::Range;

use etl_contract::{Header, Record, Value};
use wide::u8x16;

/// Reads a record whose text between its values is that of one which serde_json has accepted, and
/// whose values are plain. It gives up on anything else, and so has no errors to tell.
#[derive(Default)]
pub(super) struct Likeness<'a> {
    /// What came before each value, and after the last.
    gaps: Vec<&'a [u8]>,
    cells: Vec<Range<usize>>,
    others: Vec<(usize, Value)>,
}

impl<'a> Likeness<'a> {
    /// `values` are slices of `json`, in order.
    pub(super) fn learn(&mut self, json: &'a str, values: impl Iterator<Item = &'a str>) {
        self.gaps.clear();
        let mut end = 0;
        for value in values {
            let start = value.as_ptr().addr() - json.as_ptr().addr();
            self.gaps.push(&json.as_bytes()[end..start]);
            end = start + value.len();
        }
        self.gaps.push(&json.as_bytes()[end..]);
    }

    /// Fills a record whose original text starts with `json`. `None` if it has given up.
    #[inline]
    pub(super) fn fill(&mut self, json: &str, header: &Header, record: &mut Record) -> Option<()> {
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
        (bytes.get(at..)? == *last).then(|| {
            record.set_cells(header, &mut self.cells);
            self.others.drain(..).for_each(|(column, value)| record.set_cell(column, value));
        })
    }
}

/// Like `strip_prefix`, but a gap is so short that a call would cost more than the comparing.
#[inline(always)]
fn after<'a>(text: &'a [u8], gap: &[u8]) -> Option<&'a [u8]> {
    let (start, rest) = text.split_at_checked(gap.len())?;
    let is_same = match gap.len() {
        8..=16 => start.first_chunk::<8>() == gap.first_chunk() && start.last_chunk::<8>() == gap.last_chunk(),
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
