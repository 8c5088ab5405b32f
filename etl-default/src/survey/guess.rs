//! The types that a column is tried as.

use etl_contract::{Field, FieldTransformer, FieldType, Hints, Transform, Value};

use crate::types::stock;

/// The digits that a spreadsheet keeps. A longer whole number is a code.
const LONGEST_NUMBER: usize = 15;

/// A type, and the option that says how it is spelt.
pub(super) struct Guess(&'static str, Option<(&'static str, &'static str)>);

/// In order of preference. Those with an option come in pairs that are two readings of one text.
pub(super) const GUESSES: [Guess; 18] = [
    Guess("integer", None),
    Guess("boolean", None),
    Guess("decimal", Some(("decimal", "."))),
    Guess("decimal", Some(("decimal", ","))),
    Guess("float", Some(("decimal", "."))),
    Guess("float", Some(("decimal", ","))),
    Guess("date", None),
    Guess("datetime", None),
    Guess("time", None),
    Guess("timestamp", None),
    Guess("date", Some(("format", "%d/%m/%Y"))),
    Guess("date", Some(("format", "%m/%d/%Y"))),
    Guess("date", Some(("format", "%d-%m-%Y"))),
    Guess("date", Some(("format", "%m-%d-%Y"))),
    Guess("datetime", Some(("format", "%d/%m/%Y %H:%M"))),
    Guess("datetime", Some(("format", "%m/%d/%Y %H:%M"))),
    Guess("datetime", Some(("format", "%d/%m/%Y %H:%M:%S"))),
    Guess("datetime", Some(("format", "%m/%d/%Y %H:%M:%S"))),
];

impl Guess {
    pub(super) fn field(&self, name: &str) -> Field {
        self.1.into_iter().fold(Field::new(name, self.0), |field, (option, setting)| field.option(option, setting))
    }

    /// Whether another guess is the other reading of the same spelling.
    pub(super) fn rivals(&self, other: &Self) -> bool {
        self.0 == other.0 && self.1.is_some() && other.1.is_some()
    }

    /// Whether the type would keep all that a value says, if it can read it at all.
    fn may_keep(&self, value: &Value, hints: Hints) -> bool {
        let Value::Text(text) = value else {
            return match value {
                Value::Integer(_) | Value::Decimal(_) if self.0 == "decimal" => true,
                Value::Integer(_) => matches!(self.0, "integer" | "float"),
                Value::Numeral(digits) => self.0 == "float" && digits.contains(['e', 'E']),
                Value::Decimal(_) | Value::Float(_) => self.0 == "float",
                Value::Boolean(_) => self.0 == "boolean",
                Value::Date(_) => matches!(self.0, "date" | "datetime"),
                Value::DateTime(_) => self.0 == "datetime",
                _ => matches!((value, self.0), (Value::Time(_), "time") | (Value::Timestamp(_), "timestamp")),
            };
        };
        let is_number = !hints.nested && !is_code(text) && !text.contains([' ', '\'']);
        // Day or month first is a choice for the whole column, which the guesses with a format make.
        let is_short =
            |part: Option<&str>| part.is_some_and(|it| it.len() <= 2 && it.bytes().all(|it| it.is_ascii_digit()));
        let mut parts = text.split(['/', '-']);
        match self.0 {
            "date" | "datetime" if self.1.is_none() && is_short(parts.next()) && is_short(parts.next()) => false,
            "integer" => {
                is_number
                    && text.strip_prefix('-').unwrap_or(text).bytes().all(|it| it.is_ascii_digit())
                    && text != "-0"
            }
            "decimal" => is_number && !text.contains(['e', 'E']),
            // `1E5` and `4.00638E+12` are as likely to be codes.
            "float" => is_number && (!text.contains(['e', 'E']) || text.to_ascii_lowercase().contains("e-")),
            "boolean" => {
                !hints.nested && ["true", "false", "yes", "no"].iter().any(|word| text.eq_ignore_ascii_case(word))
            }
            "date" => !text.contains(':') && !text.bytes().all(|byte| byte.is_ascii_digit()),
            "datetime" => !text.bytes().all(|byte| byte.is_ascii_digit()),
            "time" => text.find(':') == Some(2) || text.ends_with(['M', 'm']),
            // Any other offset would be lost.
            "timestamp" => ["Z", "UTC", "+00:00"].iter().any(|utc| text.ends_with(utc)),
            _ => true,
        }
    }

    /// Whether a value is a reason to choose this type, and not merely allowed by it.
    pub(super) fn is_shown_by(&self, value: &Value) -> bool {
        match (value.as_str(), self) {
            (Some(text), Self(_, Some(("decimal", mark)))) => {
                text.contains([mark.chars().next().unwrap_or('.'), 'e', 'E'])
            }
            (None, Self(_, Some((_, setting)))) => *setting == ".",
            // `NO` alone may be Norway.
            (Some(text), Self("boolean", _)) => !text.eq_ignore_ascii_case("no"),
            _ => true,
        }
    }
}

/// Whether text that looks like a number would lose something as one.
pub(super) fn is_code(text: &str) -> bool {
    let digits = text.strip_prefix('-').unwrap_or(text).as_bytes();
    let is_whole = digits.iter().all(u8::is_ascii_digit);
    matches!(digits, [b'+', b'0'..=b'9', ..] | [b'0', b'0'..=b'9', ..]) || (is_whole && digits.len() > LONGEST_NUMBER)
}

/// The parser of each guess, made when it is first needed.
#[derive(Default)]
pub(super) struct Readers([Option<Box<dyn Transform>>; GUESSES.len()]);

impl Readers {
    pub(super) fn reads(&mut self, index: usize, value: &Value, hints: Hints) -> bool {
        let (guess, reader) = (&GUESSES[index], &mut self.0[index]);
        if !guess.may_keep(value, hints) {
            return false;
        } else if reader.is_none() {
            *reader = stock(&FieldType::from(guess.0))
                .and_then(|it: &dyn FieldTransformer| it.prepare(&guess.field("")).ok());
        }
        reader.as_mut().is_some_and(|reader| reader.apply_to(value.clone()).is_ok())
    }
}
