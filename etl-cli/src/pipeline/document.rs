//! TOML as exact values, with errors that point into the file.

use std::collections::HashMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use etl_contract::{Error, Map, Result, Value};
use etl_default::suggest;
use serde::Deserialize;
use toml::de::{DeTable, DeValue};

use crate::place::Place;

pub(super) struct Document {
    path: PathBuf,
    text: String,
    root: Value,
    /// Where each key starts, by its path.
    offsets: HashMap<Vec<String>, usize>,
}

impl Document {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let text = std::fs::read_to_string(path)
            .map_err(|error| Error::from(error).context(format!("cannot read {}", path.display())))?;
        let mut document = Self { path: path.into(), text: text.clone(), root: Value::Null, offsets: HashMap::new() };
        let table = DeTable::parse(&text)
            .map_err(|error| document.error_at(error.span().map(|span| span.start), error.message()))?;
        document.root = document.convert(&DeValue::Table(table.into_inner()), &mut Vec::new())?;
        Ok(document)
    }

    pub(super) fn root(&self) -> Table<'_> {
        Table { document: self, keys: Vec::new(), value: Some(&self.root), asked: Vec::new() }
    }

    /// Points at the field and option that a set-up error names.
    pub(super) fn locate_setup_error(&self, error: Error) -> Error {
        let known = error.known();
        let field = known.and_then(|known| known.field.clone());
        let option = known.and_then(|known| known.params.get("option")).map(Value::to_string);
        let keys: Vec<String> =
            field.map(|field| ["fields".into(), field]).into_iter().flatten().chain(option).collect();
        self.error(&keys, error)
    }

    fn convert(&mut self, value: &DeValue, keys: &mut Vec<String>) -> Result<Value> {
        let mut child = |key: &str, start: usize, value: &DeValue| {
            keys.push(key.into());
            self.offsets.insert(keys.clone(), start);
            self.convert(value, keys).inspect(|_| _ = keys.pop())
        };
        Ok(match value {
            DeValue::Table(table) => {
                let entry = |(key, value): (&toml::Spanned<_>, &toml::Spanned<_>)| {
                    let name: &std::borrow::Cow<str> = key.get_ref();
                    Ok((name.as_ref().into(), child(name, key.span().start, value.get_ref())?))
                };
                table.iter().map(entry).collect::<Result<Map>>()?.into()
            }
            DeValue::Array(items) => {
                let items = items.iter().enumerate();
                Value::List(
                    items
                        .map(|(index, item)| child(&index.to_string(), item.span().start, item.get_ref()))
                        .collect::<Result<_>>()?,
                )
            }
            DeValue::String(text) => text.as_ref().into(),
            DeValue::Boolean(truth) => (*truth).into(),
            DeValue::Datetime(moment) => moment.to_string().into(),
            DeValue::Integer(number) => {
                i128::from_str_radix(number.as_str(), number.radix()).map_err(|error| self.error(keys, error))?.into()
            }
            // From its digits, so that a bound such as 0.1 is not rounded on its way through a float.
            DeValue::Float(number) if number.as_str().ends_with(|last: char| last.is_ascii_digit()) => {
                Value::from_numeral(number.as_str().trim_start_matches('+'))
            }
            DeValue::Float(_) => return Err(self.error(keys, "expected a finite number")),
        })
    }

    /// An error at the last of `keys` that the file has.
    fn error(&self, keys: &[String], message: impl Display) -> Error {
        self.error_at((1..=keys.len()).rev().find_map(|len| self.offsets.get(&keys[..len]).copied()), message)
    }

    fn error_at(&self, offset: Option<usize>, message: impl Display) -> Error {
        let Some((before, after)) = offset.and_then(|offset| self.text.split_at_checked(offset)) else {
            return Error::other(format!("{}: {message}", self.path.display()));
        };
        let (line, lead) = (before.matches('\n').count() + 1, before.rsplit('\n').next().unwrap_or_default());
        let shown = format!("{lead}{}", after.lines().next().unwrap_or_default()).replace('\t', " ");
        // A URL may hold a password.
        if shown.contains("://") || shown.contains("redis") {
            return Error::other(format!("{}, line {line}: {message}", self.path.display()));
        }
        let indent = " ".repeat(lead.chars().count());
        Error::other(format!("{}, line {line}: {message}\n  | {shown}\n  | {indent}^", self.path.display()))
    }
}

/// One table of the file, perhaps absent. It remembers the keys asked for, to refuse all others.
#[derive(Clone)]
pub(super) struct Table<'a> {
    document: &'a Document,
    keys: Vec<String>,
    value: Option<&'a Value>,
    asked: Vec<&'static str>,
}

impl<'a> Table<'a> {
    pub(super) fn name(&self) -> &str {
        self.keys.last().map_or("", String::as_str)
    }

    pub(super) fn value(&mut self, key: &'static str) -> Option<&'a Value> {
        self.asked.push(key);
        self.value?.child(key)
    }

    pub(super) fn get<T: Deserialize<'a>>(&mut self, key: &'static str) -> Result<Option<T>> {
        self.value(key).map(Value::deserialize).transpose().map_err(|error| self.error(key, error))
    }

    pub(super) fn require<T: Deserialize<'a>>(&mut self, key: &'static str) -> Result<T> {
        self.get(key)?.ok_or_else(|| self.error(key, "it is missing"))
    }

    pub(super) fn is_absent(&self) -> bool {
        self.value.is_none()
    }

    /// A list of texts, for which one text may stand.
    pub(super) fn list(&mut self, key: &'static str) -> Result<Option<Vec<String>>> {
        match self.value(key) {
            Some(Value::Text(one)) => Ok(Some(vec![one.to_string()])),
            _ => self.get(key),
        }
    }

    /// A value that is parsed from its text, such as `5%`.
    pub(super) fn parse<T: std::str::FromStr<Err: Display>>(&mut self, key: &'static str) -> Result<Option<T>> {
        self.value(key).map(|value| value.to_string().parse()).transpose().map_err(|error| self.error(key, error))
    }

    pub(super) fn path(&mut self, key: &'static str) -> Result<Option<PathBuf>> {
        Ok(self.get(key)?.map(|path| self.beside_file(path)))
    }

    pub(super) fn beside_file(&self, path: &str) -> PathBuf {
        Place::within(&self.document.path.with_file_name(""), path.as_ref())
    }

    pub(super) fn table(&mut self, key: &'static str) -> Result<Self> {
        self.asked.push(key);
        self.child(key)
    }

    pub(super) fn table_list(&mut self, key: &'static str) -> Result<Vec<Self>> {
        let list = Self { value: self.value(key), keys: self.keys_to(key), ..self.clone() };
        match list.value {
            None => Ok(Vec::new()),
            Some(Value::List(items)) => (0..items.len()).map(|index| list.child(&index.to_string())).collect(),
            Some(_) => Err(self.error(key, "expected a list of tables")),
        }
    }

    /// Each of its values, as a table.
    pub(super) fn tables(&self) -> Result<Vec<Self>> {
        self.entries().map(|(key, _)| self.child(key)).collect()
    }

    fn child(&self, key: &str) -> Result<Self> {
        let value = self.value.and_then(|value| value.child(key));
        if value.is_some_and(|value| !matches!(value, Value::Map(_))) {
            return Err(self.error(key, "expected a table"));
        }
        Ok(Self { document: self.document, keys: self.keys_to(key), value, asked: Vec::new() })
    }

    /// What has not been asked for.
    pub(super) fn rest(&self) -> Map {
        self.entries()
            .filter(|(key, _)| !self.asked.contains(key))
            .map(|(key, value)| (key.into(), value.clone()))
            .collect()
    }

    /// Refuses the first key that has not been asked for.
    pub(super) fn finish(&self) -> Result<()> {
        let mut known = self.asked.clone();
        known.sort_unstable();
        known.dedup();
        self.rest()
            .keys()
            .next()
            .map_or(Ok(()), |key| Err(self.error(key, format!("there is no such key; {}", suggest(key, &known)))))
    }

    pub(super) fn error(&self, key: &str, message: impl Display) -> Error {
        self.document.error(&self.keys_to(key), format!("`{key}`: {message}"))
    }

    /// An error about the table as a whole.
    pub(super) fn own_error(&self, message: impl Display) -> Error {
        self.document.error(&self.keys, message)
    }

    fn keys_to(&self, key: &str) -> Vec<String> {
        self.keys.iter().cloned().chain([key.into()]).collect()
    }

    fn entries(&self) -> impl Iterator<Item = (&'a str, &'a Value)> + use<'a> {
        let map = if let Some(Value::Map(map)) = self.value { Some(map) } else { None };
        map.into_iter().flat_map(|map| map.iter().map(|(key, value)| (key.as_str(), value)))
    }
}
