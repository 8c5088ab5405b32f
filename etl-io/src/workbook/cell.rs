//! What a stored number means under its format.

use etl_contract::{Date, DateTime, Decimal, Error, Time, Value};
use jiff::SignedDuration;

const DAY_MILLIS: i64 = 86_400_000;
/// How many digits of a fraction a spreadsheet shows. The others are noise.
const SHOWN_DIGITS: usize = 15;

/// A value, and why it cannot be read if it cannot.
pub(super) type Cell = (Value, Option<Error>);

pub(super) fn error_cell(shown: &str) -> Cell {
    (shown.into(), Some(Error::invalid("error_cell", "the cell holds a spreadsheet's error, not a value")))
}

pub(super) fn no_result() -> Cell {
    let reason = "the cell is a formula with no stored result; open the workbook and save it again";
    (Value::Null, Some(Error::invalid("no_result", reason)))
}

/// As much of a cell's format as decides its value.
#[derive(Clone, Copy, Default)]
pub(super) enum Format {
    #[default]
    Number,
    /// Padded with zeros to this width, as codes are.
    Padded(usize),
    Date,
    /// With a time of day, and perhaps a date.
    Time,
    Duration,
}

impl Format {
    pub(super) fn built_in(id: u32) -> Self {
        match id {
            18..=22 | 32 | 33 | 45 | 47 | 75..=78 | 80 => Self::Time,
            14..=17 | 27..=36 | 50..=58 | 71..=74 | 81 => Self::Date,
            46 | 79 => Self::Duration,
            _ => Self::Number,
        }
    }

    pub(super) fn of_code(code: &str) -> Self {
        let (mut letters, mut rest) = (String::new(), code.chars().map(|letter| letter.to_ascii_lowercase()));
        while let Some(letter) = rest.next().filter(|letter| *letter != ';') {
            match letter {
                '"' => _ = rest.find(|letter| *letter == '"'),
                '\\' | '_' | '*' => _ = rest.next(),
                '[' => {
                    let inner: String = rest.by_ref().take_while(|letter| *letter != ']').collect();
                    if !inner.is_empty() && inner.chars().all(|letter| "hms".contains(letter)) {
                        return Self::Duration;
                    }
                }
                _ => letters.push(letter),
            }
        }
        // A letter beside a digit's place is a unit, as in `0 m`, unless the digits are those of a second.
        let has_digits = letters.replace("s.0", "").replace("s,0", "").trim_end_matches('0').contains(['0', '#', '?']);
        let zeros = letters.matches('0').count();
        match () {
            () if zeros > 1 && letters.chars().all(|letter| "0- ()".contains(letter)) => Self::Padded(zeros.min(64)),
            () if has_digits || letters.contains("general") || letters.contains("standard") => Self::Number,
            () if letters.contains(['h', 's']) => Self::Time,
            () if letters.contains(['d', 'm', 'y']) => Self::Date,
            () => Self::Number,
        }
    }

    /// `None` if `stored` is no number.
    pub(super) fn read(self, stored: &str, is_1904: bool) -> Option<Cell> {
        let finite = || stored.parse().ok().filter(|number: &f64| number.is_finite());
        Some(match self {
            Self::Date | Self::Time | Self::Duration => self.moment(finite()?, is_1904),
            Self::Number | Self::Padded(_) => {
                match (self, whole(stored).or_else(|| short(stored)).or_else(|| finite().map(shown))?) {
                    (Self::Padded(width), Value::Integer(code @ 0..)) => (format!("{code:0width$}").into(), None),
                    (_, number) => (number, None),
                }
            }
        })
    }

    /// A count of days, which is exact to the millisecond.
    pub(super) fn moment(self, days: f64, is_1904: bool) -> Cell {
        let millis = (days * DAY_MILLIS as f64).round() as i64;
        let (day, time) = (millis.div_euclid(DAY_MILLIS), Time::MIN + SignedDuration::from_millis(millis % DAY_MILLIS));
        let date = || {
            // The older system counts a 29 February 1900, which never was.
            let epoch = match day {
                0.. if is_1904 => Date::constant(1904, 1, 1),
                1..60 => Date::constant(1899, 12, 31),
                61.. => Date::constant(1899, 12, 30),
                _ => return None,
            };
            epoch.checked_add(SignedDuration::from_secs(day.checked_mul(86_400)?)).ok()
        };
        let value = match self {
            Self::Duration => Some(duration(SignedDuration::from_millis(millis))),
            Self::Time if day == 0 => Some(time.into()),
            Self::Date if time == Time::MIN => date().map(Value::from),
            _ => date().map(|date| date.to_datetime(time).into()),
        };
        let no_date = || Error::invalid("no_such_date", "the cell is formatted as a date, but no day has that number");
        value.map_or_else(|| (shown(days), Some(no_date())), |value| (value, None))
    }
}

/// A time of day, or else text such as `36:00:00`.
pub(super) fn duration(length: SignedDuration) -> Value {
    let time = Time::MIN + length.abs();
    if length.as_hours() < 24 && !length.is_negative() {
        return time.into();
    }
    let sign = if length.is_negative() { "-" } else { "" };
    format!("{sign}{:02}{}", length.as_hours().abs(), &time.to_string()[2..]).into()
}

fn whole(stored: &str) -> Option<Value> {
    let digits = stored.strip_prefix('-').unwrap_or(stored);
    let is_long = !digits.is_empty() && !digits.starts_with('0') && digits.bytes().all(|byte| byte.is_ascii_digit());
    stored.parse().map(Value::Integer).ok().or_else(|| is_long.then(|| Value::from_numeral(stored)))
}

/// What [`shown`] makes of so few digits that a float gives them back, with no way through one.
fn short(stored: &str) -> Option<Value> {
    let is_plain = stored.len() <= SHOWN_DIGITS && !stored.contains('_');
    let number = is_plain.then(|| Decimal::from_str_exact(stored))?.ok()?.normalize();
    (number.scale() > 0).then_some(Value::Decimal(number))
}

/// A float as the number that a spreadsheet shows for it.
pub(super) fn shown(number: f64) -> Value {
    if number.fract() == 0.0 {
        // Past this a float has lost digits, which its exponent tells an integer field.
        let is_exact = number.abs() <= 2_f64.powi(f64::MANTISSA_DIGITS as i32);
        return if is_exact { Value::Integer(number as i64) } else { Value::Float(number) };
    }
    let mut text = number.to_string();
    if text.len() > SHOWN_DIGITS {
        let rounded = format!("{number:.*e}", SHOWN_DIGITS - 1).parse().unwrap_or(number);
        text = rounded.to_string();
    }
    match Decimal::from_str_exact(&text) {
        Ok(_) => Value::from_numeral(&text),
        Err(_) => Value::Float(text.parse().unwrap_or(number)),
    }
}

/// What is no plain date or time, such as one with an offset, stays text for its field to read.
pub(super) fn iso_moment(text: &str) -> Value {
    let moment = match text.split_once('T') {
        Some((_, time)) if time.contains(['Z', '+', '-']) => None,
        Some(_) => text.parse::<DateTime>().ok().map(Value::from),
        None if text.contains(':') => text.parse::<Time>().ok().map(Value::from),
        None => text.parse::<Date>().ok().map(Value::from),
    };
    moment.unwrap_or_else(|| text.into())
}

pub(super) fn mistyped(shown: &str) -> Cell {
    (shown.into(), Some(super::damaged("the cell does not hold what its type says")))
}
