//! The one spelling that each value has in text.

use std::fmt;

use jiff::tz::Offset;

use crate::{Date, DateTime, Decimal, Time, Value};

impl Value {
    /// Appends the value as UTF-8: null as nothing, dates and times in ISO 8601, a decimal with its
    /// places, a float in its shortest exact form, lists and maps as JSON.
    #[inline(always)]
    pub fn write_text(&self, out: &mut Vec<u8>) {
        match self {
            Self::Null => {}
            Self::Boolean(true) => out.extend_from_slice(b"true"),
            Self::Boolean(false) => out.extend_from_slice(b"false"),
            Self::Integer(number) => out.extend_from_slice(itoa::Buffer::new().format(*number).as_bytes()),
            Self::Float(number) => {
                let mut buffer = zmij::Buffer::new();
                let text = buffer.format(*number);
                out.extend_from_slice(text.strip_suffix(".0").unwrap_or(text).as_bytes());
            }
            Self::Decimal(number) => write_decimal(*number, out),
            Self::Numeral(digits) => out.extend_from_slice(digits.as_bytes()),
            Self::Text(text) => out.extend_from_slice(text.as_bytes()),
            Self::Date(date) => write_date(*date, out),
            Self::Time(time) => write_time(*time, out),
            Self::DateTime(moment) => write_datetime(*moment, out),
            Self::Timestamp(instant) => {
                write_datetime(Offset::UTC.to_datetime(*instant), out);
                out.push(b'Z');
            }
            Self::List(_) | Self::Map(_) => self.write_json(out),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Self::Text(text) = self {
            return f.pad(text);
        }
        let mut bytes = Vec::new();
        self.write_text(&mut bytes);
        f.pad(&String::from_utf8_lossy(&bytes))
    }
}

fn write_decimal(number: Decimal, out: &mut Vec<u8>) {
    let mantissa = number.mantissa();
    let mut buffer = itoa::Buffer::new();
    // Printing 64 bits is several times faster than printing 128.
    let digits = match u64::try_from(mantissa.unsigned_abs()) {
        Ok(small) => buffer.format(small),
        Err(_) => buffer.format(mantissa.unsigned_abs()),
    };
    let places = number.scale() as usize;
    let (whole, fraction) = digits.as_bytes().split_at(digits.len().saturating_sub(places));
    if mantissa < 0 {
        out.push(b'-');
    }
    out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
    if places > 0 {
        out.push(b'.');
        (fraction.len()..places).for_each(|_| out.push(b'0'));
        // So few bytes are pushed faster than they are copied.
        fraction.iter().for_each(|digit| out.push(*digit));
    }
}

#[inline(always)]
fn pair(number: i8) -> [u8; 2] {
    const PAIRS: [[u8; 2]; 128] = {
        let (mut pairs, mut number) = ([[0; 2]; 128], 0);
        while number < 100 {
            pairs[number as usize] = [b'0' + number / 10, b'0' + number % 10];
            number += 1;
        }
        pairs
    };
    PAIRS[number as usize % 128]
}

#[inline(always)]
fn write_date(date: Date, out: &mut Vec<u8>) {
    if date.year() < 0 {
        return write_rare(&date, out);
    }
    let ([a, b], [c, d]) = (pair((date.year() / 100) as i8), pair((date.year() % 100) as i8));
    let ([e, f], [g, h]) = (pair(date.month()), pair(date.day()));
    out.extend_from_slice(&[a, b, c, d, b'-', e, f, b'-', g, h]);
}

#[inline(always)]
fn write_time(time: Time, out: &mut Vec<u8>) {
    if time.subsec_nanosecond() != 0 {
        return write_rare(&time, out);
    }
    let ([a, b], [c, d], [e, f]) = (pair(time.hour()), pair(time.minute()), pair(time.second()));
    out.extend_from_slice(&[a, b, b':', c, d, b':', e, f]);
}

fn write_datetime(moment: DateTime, out: &mut Vec<u8>) {
    write_date(moment.date(), out);
    out.push(b'T');
    write_time(moment.time(), out);
}

#[cold]
fn write_rare(value: &dyn fmt::Display, out: &mut Vec<u8>) {
    out.extend_from_slice(value.to_string().as_bytes());
}
