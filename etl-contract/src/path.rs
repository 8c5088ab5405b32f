use std::fmt;

use crate::{Error, Map, Result, Row, Text, Value, quoted};

/// No reader builds values deeper than this by default, and dropping a far deeper one would
/// overflow the stack.
const MAX_DEPTH: usize = 128;

/// A place in a row: keys joined by dots, with a number for a list's item (from 0).
///
/// `\.` is a dot inside a key and `\\` a backslash. A column named like the whole path, dots and
/// all, comes first. The empty path has no keys, and leads to no column.
///
/// ```
/// use etl_contract::{Path, Row};
///
/// let (mut row, zip) = (Row::new(), Path::from("customer.zip"));
/// zip.set(&mut row, "01067".into())?;
/// assert_eq!(row.to_string(), r#"{"customer":{"zip":"01067"}}"#);
/// assert_eq!(zip.take(&mut row), Some("01067".into()));
/// # Ok::<(), etl_contract::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Path {
    text: Text,
    keys: Vec<Text>,
}

impl From<&str> for Path {
    fn from(text: &str) -> Self {
        let (mut keys, mut key, mut letters) = (Vec::new(), Text::default(), text.chars().peekable());
        while let Some(letter) = letters.next() {
            match letter {
                '.' => keys.push(std::mem::take(&mut key)),
                '\\' => key.push(letters.next_if(|next| matches!(next, '.' | '\\')).unwrap_or('\\')),
                _ => key.push(letter),
            }
        }
        keys.extend((!text.is_empty()).then_some(key));
        Self { text: text.into(), keys }
    }
}

impl Path {
    /// The keys, outermost first.
    pub fn keys(&self) -> &[Text] {
        &self.keys
    }

    /// The value at this path.
    pub fn get<'a>(&self, row: &'a Row) -> Option<&'a Value> {
        let (column, inner) = self.keys_in(row).split_first()?;
        inner.iter().try_fold(row.get(column)?, |value, key| value.child(key))
    }

    /// The value at this path, to change in place.
    pub fn get_mut<'a>(&self, row: &'a mut Row) -> Option<&'a mut Value> {
        descend(row, self.keys_in(row))
    }

    /// Takes the value at this path out of its parent.
    pub fn take(&self, row: &mut Row) -> Option<Value> {
        let (last, parents) = self.keys_in(row).split_last()?;
        if parents.is_empty() {
            return row.remove(last);
        }
        match descend(row, parents)? {
            Value::Map(map) => map.shift_remove(last),
            Value::List(items) => {
                last.parse().ok().filter(|index| *index < items.len()).map(|index| items.remove(index))
            }
            _ => None,
        }
    }

    /// Puts a value at this path. Parents that are missing or null are made; one that holds
    /// anything else is never overwritten, but an error.
    pub fn set(&self, row: &mut Row, value: Value) -> Result<()> {
        let blocked = || {
            Error::invalid(
                "blocked_path",
                format!("cannot put a value at {}: its parent is no object", quoted(&self.text)),
            )
        };
        let keys = self.keys_in(row);
        let (column, inner) = keys.split_first().filter(|_| keys.len() <= MAX_DEPTH).ok_or_else(blocked)?;
        let mut place = row.entry(column);
        for key in inner {
            if place.is_null() {
                *place = Map::new().into();
            }
            place = match place {
                Value::Map(map) => map.entry(key.clone()).or_default(),
                other => other.child_mut(key).ok_or_else(blocked)?,
            };
        }
        *place = value;
        Ok(())
    }

    fn keys_in(&self, row: &Row) -> &[Text] {
        let is_column = self.keys.len() > 1 && row.get(&self.text).is_some();
        if is_column { std::slice::from_ref(&self.text) } else { &self.keys }
    }
}

fn descend<'a>(row: &'a mut Row, keys: &[Text]) -> Option<&'a mut Value> {
    let (column, inner) = keys.split_first()?;
    inner.iter().try_fold(row.get_mut(column)?, |value, key| value.child_mut(key))
}

impl Value {
    /// A map's entry, or a list's item if `key` is a number (from 0).
    pub fn child(&self, key: &str) -> Option<&Self> {
        match self {
            Self::Map(map) => map.get(key),
            Self::List(items) => items.get(key.parse::<usize>().ok()?),
            _ => None,
        }
    }

    fn child_mut(&mut self, key: &str) -> Option<&mut Self> {
        match self {
            Self::Map(map) => map.get_mut(key),
            Self::List(items) => items.get_mut(key.parse::<usize>().ok()?),
            _ => None,
        }
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
