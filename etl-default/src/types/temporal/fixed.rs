use etl_contract::{Date, Time};

use super::Parts;

/// A format in which every number has its place, compiled once. It reads the common spelling
/// several times faster than strptime, and leaves all else to it.
#[derive(Clone)]
pub(super) struct Fixed {
    len: usize,
    literals: Vec<(usize, u8)>,
    /// Where the year, month and day start.
    date: Option<[usize; 3]>,
    /// Where the hour and minute start.
    clock: Option<[usize; 2]>,
    second: Option<usize>,
}

impl Fixed {
    pub(super) fn new(format: &str) -> Option<Self> {
        let (mut len, mut literals, mut starts) = (0, Vec::new(), [None; 6]);
        let mut bytes = format.bytes();
        while let Some(byte) = bytes.next() {
            if byte == b'%' {
                let directive = bytes.next()?;
                let part = b"YmdHMS".iter().position(|known| *known == directive)?;
                if starts[part].replace(len).is_some() {
                    return None;
                }
                len += if directive == b'Y' { 4 } else { 2 };
            } else {
                literals.push((len, byte));
                len += 1;
            }
        }
        let [year, month, day, hour, minute, second] = starts;
        let date = year.zip(month).zip(day).map(|((year, month), day)| [year, month, day]);
        let clock = hour.zip(minute).map(<[usize; 2]>::from);
        let used = date.map_or(0, |_| 3) + clock.map_or(0, |_| 2 + usize::from(second.is_some()));
        (used == starts.iter().flatten().count()).then_some(Self { len, literals, date, clock, second })
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(super) fn read(&self, text: &str) -> Option<Parts> {
        let text = text.as_bytes();
        if text.len() != self.len || !self.literals.iter().all(|(at, byte)| text.get(*at) == Some(byte)) {
            return None;
        }
        let pair = |at: usize| match *text.get(at..at + 2)? {
            [tens @ b'0'..=b'9', ones @ b'0'..=b'9'] => Some(((tens - b'0') * 10 + (ones - b'0')) as i8),
            _ => None,
        };
        let mut parts = Parts::default();
        if let Some([year, month, day]) = self.date {
            let year = i16::from(pair(year)?) * 100 + i16::from(pair(year + 2)?);
            parts.date = Some(Date::new(year, pair(month)?, pair(day)?).ok()?);
        }
        if let Some([hour, minute]) = self.clock {
            parts.time = Some(Time::new(pair(hour)?, pair(minute)?, self.second.map_or(Some(0), pair)?, 0).ok()?);
        }
        Some(parts)
    }
}
