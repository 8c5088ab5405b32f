use etl_contract::{Date, DateTime, Time};

const WIDEST: usize = 32;

/// A format in which every number has its place, compiled once. It reads the common spelling
/// several times faster than strptime, and leaves all else to it.
#[derive(Clone)]
pub(super) struct Fixed {
    len: usize,
    /// For each place, the lowest byte that may stand there, and by how much that may be exceeded.
    lowest: [u8; WIDEST],
    leeway: [u8; WIDEST],
    /// Where the year, month and day start.
    date: Option<[usize; 3]>,
    /// Where the hour and minute start.
    clock: Option<[usize; 2]>,
    second: Option<usize>,
}

impl Fixed {
    pub(super) fn new(format: &str) -> Option<Self> {
        let (mut len, mut lowest, mut leeway, mut starts) = (0, [0; WIDEST], [0; WIDEST], [None; 6]);
        let mut bytes = format.bytes();
        while let Some(byte) = bytes.next() {
            if byte == b'%' {
                let directive = bytes.next()?;
                let part = b"YmdHMS".iter().position(|known| *known == directive)?;
                if starts[part].replace(len).is_some() {
                    return None;
                }
                let digits = len..len + if directive == b'Y' { 4 } else { 2 };
                lowest.get_mut(digits.clone())?.fill(b'0');
                leeway.get_mut(digits.clone())?.fill(9);
                len = digits.end;
            } else {
                *lowest.get_mut(len)? = byte;
                len += 1;
            }
        }
        let [year, month, day, hour, minute, second] = starts;
        let date = year.zip(month).zip(day).map(|((year, month), day)| [year, month, day]);
        let clock = hour.zip(minute).map(<[usize; 2]>::from);
        let used = date.map_or(0, |_| 3) + clock.map_or(0, |_| 2 + usize::from(second.is_some()));
        (used == starts.iter().flatten().count()).then_some(Self { len, lowest, leeway, date, clock, second })
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn has_time(&self) -> bool {
        self.clock.is_some()
    }

    /// The value of each digit by its place, if the text has this format.
    #[inline(always)]
    pub(super) fn digits(&self, text: &[u8]) -> Option<[u8; WIDEST]> {
        if text.len() != self.len {
            return None;
        }
        // All places are checked at once, with no branch, which the compiler turns into vector code.
        let (mut digits, mut excess) = ([0; WIDEST], 0);
        digits.get_mut(..text.len())?.copy_from_slice(text);
        for ((digit, lowest), leeway) in digits.iter_mut().zip(&self.lowest).zip(&self.leeway) {
            *digit = digit.wrapping_sub(*lowest);
            excess |= digit.saturating_sub(*leeway);
        }
        (excess == 0).then_some(digits)
    }

    #[inline(always)]
    pub(super) fn date(&self, digits: &[u8; WIDEST]) -> Option<Date> {
        let [year, month, day] = self.date?;
        let year = i16::from(pair(digits, year)) * 100 + i16::from(pair(digits, year + 2));
        Date::new(year, pair(digits, month), pair(digits, day)).ok()
    }

    #[inline(always)]
    pub(super) fn time(&self, digits: &[u8; WIDEST]) -> Option<Time> {
        let [hour, minute] = self.clock?;
        Time::new(pair(digits, hour), pair(digits, minute), self.second.map_or(0, |at| pair(digits, at)), 0).ok()
    }

    #[inline(always)]
    pub(super) fn datetime(&self, text: &[u8]) -> Option<DateTime> {
        let digits = self.digits(text)?;
        Some(self.date(&digits)?.to_datetime(self.time(&digits)?))
    }
}

#[inline(always)]
fn pair(digits: &[u8; WIDEST], at: usize) -> i8 {
    (digits[at % WIDEST] * 10 + digits[(at + 1) % WIDEST]) as i8
}
