use std::borrow::Cow;
use std::fmt;

use etl_contract::{Error, Header, Record, Result, Row, Value, quoted};
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::likeness::Likeness;
use crate::Limits;

/// Makes records of JSON objects, or of arrays, whose items it numbers. Records with the same keys
/// in a row share a header.
pub(super) struct RecordParser<'a> {
    limits: Limits,
    header: Header,
    members: Vec<(Key<'a>, &'a RawValue)>,
    /// Of the last record under that header.
    likeness: Likeness<'a>,
}

#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a> RecordParser<'a> {
    pub(super) fn new(limits: Limits) -> Self {
        Self { limits, header: Header::default(), members: Vec::new(), likeness: Likeness::default() }
    }

    /// Fills a record that has been begun, or rejects it.
    pub(super) fn fill(&mut self, json: &'a str, record: &mut Record) {
        let has_no_mark = !record.original().starts_with('\u{feff}');
        if !(has_no_mark
            && self.likeness.fill(json, &self.header, self.limits.max_depth.saturating_sub(1), record).is_some())
            && let Err(fault) = self.try_fill(json, record)
        {
            record.reject(fault);
        }
    }

    fn try_fill(&mut self, json: &'a str, record: &mut Record) -> Result<()> {
        if !json.trim_start().starts_with('{') {
            let row = Row::try_from(Value::from_json(json, self.limits.max_depth)?)?;
            self.limits.check_columns(row.values().len())?;
            record.set_values(row.header()).clone_from_slice(row.values());
            return Ok(());
        }
        self.members.clear();
        let mut parser = serde_json::Deserializer::from_str(json);
        parser.deserialize_map(&mut *self).and_then(|()| parser.end()).map_err(|error| {
            Error::invalid("not_json", format!("expected JSON: {} at byte {}", super::cause(&error), error.column()))
        })?;
        self.limits.check_columns(self.members.len())?;

        let keys = self.members.iter().map(|(key, _)| &*key.0);
        if !keys.clone().eq(self.header.names().iter().map(|name| name.as_str())) {
            let header = Header::new(keys);
            if let Some(key) = header.repeated() {
                return Err(Error::invalid("repeated_key", format!("the key {} is repeated", quoted(key))));
            }
            self.header = header;
        }
        self.likeness.learn(json, self.members.iter().map(|(_, raw)| raw.get()));
        for (value, (_, raw)) in record.set_values(&self.header).iter_mut().zip(&self.members) {
            let raw = raw.get();
            match raw.as_bytes() {
                [b'"', inner @ .., b'"'] if !inner.contains(&b'\\') => value.set_text(&raw[1..raw.len() - 1]),
                [b'0'..=b'9' | b'-', ..] => *value = Value::from_numeral(raw),
                _ => *value = Value::from_json(raw, self.limits.max_depth.saturating_sub(1))?,
            }
        }
        Ok(())
    }
}

impl<'a> Visitor<'a> for &mut RecordParser<'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut access: A) -> Result<(), A::Error> {
        while let Some(member) = access.next_entry()? {
            if self.members.len() <= self.limits.max_columns {
                self.members.push(member);
            }
        }
        Ok(())
    }
}
