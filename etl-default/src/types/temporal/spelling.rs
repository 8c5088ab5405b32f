//! Dates and times as people write them, where no `format` is set.

use etl_contract::{Date, Error, Result, Time};
use jiff::tz::Offset;

use super::Parts;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// `None` if the text has no known shape; an error if it has one, but not exactly one reading.
pub(super) fn read(text: &str) -> Option<Result<Parts>> {
    let mut rest = Rest(text);
    let date = rest.attempt(Rest::date);
    if date.is_some() && !rest.0.is_empty() && rest.take(&['T', 't']).is_none() {
        rest.take(&[',']);
        rest.spaces().then_some(())?;
    }
    let time = rest.attempt(Rest::time);
    let offset = time.and_then(|_| rest.attempt(Rest::offset));
    let is_whole = rest.0.is_empty() && (time.is_some() || (date.is_some() && !text.ends_with(['T', 't'])));
    is_whole.then(|| Ok(Parts { date: date.transpose()?, time, offset }))
}

/// The text that is still to be read.
#[derive(Clone, Copy)]
struct Rest<'a>(&'a str);

impl<'a> Rest<'a> {
    fn date(&mut self) -> Option<Result<Date>> {
        let weekday = self.attempt(|rest| rest.name(&WEEKDAYS).filter(|_| rest.gap()));
        let date = self.attempt(Self::numeric_date).or_else(|| self.worded_date())?;
        Some(date.and_then(|date| match weekday {
            Some(weekday) if date.weekday().to_monday_one_offset() != weekday => {
                Err(Error::invalid("no_such_date", "that date falls on another day of the week"))
            }
            _ => Ok(date),
        }))
    }

    fn numeric_date(&mut self) -> Option<Result<Date>> {
        let first = self.digits();
        // No day and month start like these centuries, so eight digits have one reading.
        if first.len() == 8 && (first.starts_with("19") || first.starts_with("20")) {
            return Some(date(&first[..4], small(&first[4..6])?, small(&first[6..])?));
        }
        let mark = self.take(&['-', '/', '.'])?;
        let second = small(self.digits())?;
        self.take(&[mark])?;
        let third = self.digits();
        if first.len() == 4 {
            return Some(date(first, second, small(third)?));
        }
        let first = small(first).filter(|_| !third.is_empty())?;
        Some(match (date(third, second, first), date(third, first, second)) {
            (day_first, _) if mark == '.' || first == second => day_first,
            (Ok(_), Ok(_)) => Err(Error::invalid(
                "ambiguous_date",
                format!(
                    "the day or the month could come first; set `format` to %d{mark}%m{mark}%Y or %m{mark}%d{mark}%Y"
                ),
            )),
            (day_first, month_first) => day_first.or(month_first),
        })
    }

    fn worded_date(&mut self) -> Option<Result<Date>> {
        let leading_month = self.attempt(|rest| rest.name(&MONTHS).filter(|_| rest.gap()));
        let day = small(self.digits())?;
        self.attempt(|rest| rest.word(&["st", "nd", "rd", "th"]));
        let has_gap = self.gap();
        let month = match leading_month {
            Some(month) => has_gap.then_some(month)?,
            None => self.name(&MONTHS).inspect(|_| _ = self.gap())?,
        };
        Some(self.digits()).filter(|year| !year.is_empty()).map(|year| date(year, month, day))
    }

    fn time(&mut self) -> Option<Time> {
        let mut hour = small(self.digits())?;
        let minute = self.attempt(Self::sixtieths);
        let second = self.attempt(Self::sixtieths);
        let nanosecond = second.and_then(|_| self.attempt(Self::fraction));
        match self.attempt(|rest| (rest.spaces(), rest.word(&["am", "pm"])).1) {
            Some(half) if (1..=12).contains(&hour) => hour = hour % 12 + if half == "pm" { 12 } else { 0 },
            None if minute.is_some() => {}
            _ => return None,
        }
        Time::new(hour, minute.unwrap_or(0), second.unwrap_or(0), nanosecond.unwrap_or(0)).ok()
    }

    fn sixtieths(&mut self) -> Option<i8> {
        self.take(&[':'])?;
        Some(self.digits()).filter(|digits| digits.len() == 2).and_then(small)
    }

    fn fraction(&mut self) -> Option<i32> {
        self.take(&['.', ','])?;
        let digits = Some(self.digits()).filter(|digits| !digits.is_empty())?.trim_end_matches('0');
        let scale = 10_i32.pow(9_u32.checked_sub(digits.len().try_into().ok()?)?);
        Some(digits.parse().unwrap_or(0) * scale)
    }

    fn offset(&mut self) -> Option<Offset> {
        self.spaces();
        if self.attempt(|rest| rest.word(&["z", "utc", "gmt"])).is_some() {
            return Some(Offset::UTC);
        }
        let sign = if self.take(&['+', '-', '−'])? == '+' { 1 } else { -1 };
        let (hours, minutes) = match self.digits() {
            digits if digits.len() == 4 => (small(&digits[..2])?, small(&digits[2..])?),
            digits => (small(digits)?, self.attempt(Self::sixtieths).unwrap_or(0)),
        };
        let seconds = sign * (i32::from(hours) * 3600 + i32::from(minutes) * 60);
        Offset::from_seconds(seconds).ok().filter(|_| hours < 24 && minutes < 60)
    }

    /// Reads with `read`, or else nothing.
    fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut trial = *self;
        read(&mut trial).inspect(|_| *self = trial)
    }

    fn take(&mut self, any: &[char]) -> Option<char> {
        let taken = self.0.chars().next()?;
        self.0 = self.0.strip_prefix(any)?;
        Some(taken)
    }

    fn run(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let run;
        (run, self.0) = self.0.split_at(self.0.find(|letter| !belongs(letter)).unwrap_or(self.0.len()));
        run
    }

    fn digits(&mut self) -> &'a str {
        self.run(|letter| letter.is_ascii_digit())
    }

    fn spaces(&mut self) -> bool {
        !self.run(char::is_whitespace).is_empty()
    }

    fn gap(&mut self) -> bool {
        !self.run(|letter| letter.is_whitespace() || matches!(letter, ',' | '.' | '-' | '/')).is_empty()
    }

    fn word(&mut self, words: &[&'static str]) -> Option<&'static str> {
        let found = self.run(char::is_alphabetic);
        words.iter().copied().find(|word| word.eq_ignore_ascii_case(found))
    }

    /// The number, from 1, of the name that the next word is, or starts with three letters or more of.
    fn name(&mut self, names: &[&str]) -> Option<i8> {
        let word = Some(self.run(char::is_alphabetic)).filter(|word| word.len() >= 3)?;
        let starts = |name: &str| name.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
        (1..).zip(names).find(|(_, name)| starts(name)).map(|(number, _)| number)
    }
}

fn small(digits: &str) -> Option<i8> {
    digits.parse().ok().filter(|_| digits.len() <= 2)
}

fn date(year: &str, month: i8, day: i8) -> Result<Date> {
    let short = || Error::invalid("short_year", "expected a year of four digits; a `format` with %y reads two");
    let year = year.parse().ok().filter(|_| year.len() == 4).ok_or_else(short)?;
    Date::new(year, month, day).map_err(|_| Error::invalid("no_such_date", "there is no such day in the calendar"))
}
