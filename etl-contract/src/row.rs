use std::fmt;
use std::ops::Index;

use serde::de::value::MapDeserializer;
use serde::{Deserialize, Serialize, Serializer};

use crate::header::Edit;
use crate::{Error, Header, Map, Result, Text, Value};

/// Values under a shared [`Header`]. Indexing by a name that it lacks gives null.
///
/// ```
/// use etl_contract::row;
///
/// let mut row = row! { "sku" => "A-1", "qty" => 5 };
/// row.insert("bin", "main");
/// assert_eq!(row["qty"], 5);
/// assert_eq!(row.to_string(), r#"{"sku":"A-1","qty":5,"bin":"main"}"#);
/// ```
#[derive(Clone, Default, PartialEq)]
pub struct Row {
    pub(crate) header: Header,
    pub(crate) values: Vec<Value>,
}

/// Builds a [`Row`] from `name => value` pairs.
#[macro_export]
macro_rules! row {
    () => { $crate::Row::new() };
    ($($name:expr => $value:expr),+ $(,)?) => {
        <$crate::Row as ::core::iter::FromIterator<_>>::from_iter([
            $(($crate::Text::from($name), $crate::Value::from($value))),+
        ])
    };
}

impl Row {
    /// A row with no columns.
    pub fn new() -> Self {
        Self::default()
    }

    /// A row that shares `header`: the fastest way to make many. Fails unless the lengths agree.
    pub fn with_header(header: &Header, values: impl IntoIterator<Item = impl Into<Value>>) -> Result<Self> {
        let values: Vec<Value> = values.into_iter().map(Into::into).collect();
        if values.len() != header.len() {
            let reason = format!("the header has {} columns, but the row has {}", header.len(), values.len());
            return Err(Error::invalid("column_count", reason));
        }
        Ok(Self { header: header.clone(), values })
    }

    /// A row whose columns are named `1`, `2`, and so on.
    pub fn numbered(values: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        let values: Vec<Value> = values.into_iter().map(Into::into).collect();
        Self { header: Header::numbered(values.len()), values }
    }

    /// The column names.
    #[inline]
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The values, in the header's order.
    #[inline]
    pub fn values(&self) -> &[Value] {
        &self.values
    }

    /// The values, to change in place.
    #[inline]
    pub fn values_mut(&mut self) -> &mut [Value] {
        &mut self.values
    }

    /// Each name with its value.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Value)> {
        self.header.names().iter().map(Text::as_str).zip(&self.values)
    }

    /// The value of a column, or `None` if there is no such column.
    #[inline]
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.values.get(self.header.index_of(name)?)
    }

    /// The value of a column, to change in place.
    #[inline]
    pub fn get_mut(&mut self, name: &str) -> Option<&mut Value> {
        self.values.get_mut(self.header.index_of(name)?)
    }

    /// Sets a column's value, adding the column at the end if it is new.
    pub fn insert(&mut self, name: &str, value: impl Into<Value>) {
        *self.entry(name) = value.into();
    }

    pub(crate) fn entry(&mut self, name: &str) -> &mut Value {
        let column = self.header.index_of(name).unwrap_or_else(|| {
            self.header.edit(Edit::Add(name.into()));
            self.values.push(Value::Null);
            self.values.len() - 1
        });
        &mut self.values[column]
    }

    /// Takes a column out. The others keep their order.
    pub fn remove(&mut self, name: &str) -> Option<Value> {
        let column = self.header.index_of(name)?;
        self.header.edit(Edit::Remove(column));
        Some(self.values.remove(column))
    }

    /// Puts the row under `header`, and gives its values to fill in. Values stay at their index,
    /// so that their buffers are reused; any surplus is dropped, and any that lack are null.
    #[inline]
    pub fn reshape(&mut self, header: &Header) -> &mut [Value] {
        self.header.share(header);
        self.fit_header();
        &mut self.values
    }

    #[inline]
    pub(crate) fn fit_header(&mut self) {
        if self.values.len() != self.header.len() {
            self.values.resize(self.header.len(), Value::Null);
        }
    }

    /// Converts to the user's own type, matching its fields by name.
    ///
    /// ```
    /// #[derive(serde::Deserialize)]
    /// struct Item { sku: String, qty: u32 }
    ///
    /// let item: Item = etl_contract::row! { "sku" => "A-1", "qty" => 5 }.deserialize()?;
    /// assert_eq!((item.sku.as_str(), item.qty), ("A-1", 5));
    /// # Ok::<(), etl_contract::Error>(())
    /// ```
    pub fn deserialize<'a, T: Deserialize<'a>>(&'a self) -> Result<T> {
        let mut column = None;
        let entries = self.iter().map(Some).chain([None]).map_while(|entry| {
            column = entry.map(|(name, _)| name);
            entry
        });
        let built = T::deserialize(MapDeserializer::new(entries));
        built.map_err(|error| {
            let place = column.map(|name| format!("{name}: ")).unwrap_or_default();
            Error::invalid("wrong_type", format!("{place}{error}"))
        })
    }
}

impl Index<&str> for Row {
    type Output = Value;

    #[inline]
    fn index(&self, name: &str) -> &Value {
        self.get(name).unwrap_or(&Value::Null)
    }
}

impl<K: Into<Text>, V: Into<Value>> FromIterator<(K, V)> for Row {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let (names, values): (Vec<Text>, _) =
            pairs.into_iter().map(|(name, value)| (name.into(), value.into())).unzip();
        Self { header: Header::new(names), values }
    }
}

/// A map's entries become columns, and so do a list's items, numbered from 1.
impl TryFrom<Value> for Row {
    type Error = Error;

    fn try_from(value: Value) -> Result<Self> {
        match value {
            Value::Map(map) => Ok(map.into_iter().collect()),
            Value::List(items) => Ok(Self::numbered(items)),
            other => Err(other.unexpected("an object or a list")),
        }
    }
}

/// Of columns that share a name, the last one's value is kept.
impl From<Row> for Value {
    fn from(row: Row) -> Self {
        row.header.names().iter().cloned().zip(row.values).collect::<Map>().into()
    }
}

impl Serialize for Row {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

/// The row as a JSON object.
impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Value::from(self.clone()).fmt(f)
    }
}

impl fmt::Debug for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}
