//! From serde's formats into values, and from values into the user's types.

use std::fmt;

use serde::de::value::{Error, MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{self, Deserialize, Deserializer, Error as _, IntoDeserializer, Visitor};

use crate::{Decimal, Map, Value};

impl Value {
    /// Converts to any type that serde can build. A number that `T` would round is an error.
    pub fn deserialize<'a, T: Deserialize<'a>>(&'a self) -> crate::Result<T> {
        Ok(T::deserialize(self)?)
    }

    /// The float that prints as the same number.
    fn exact_float<F: std::str::FromStr + fmt::Display>(&self) -> Result<F, Error> {
        let text = self.to_string();
        let is_same = |float: &F| match self {
            Self::Float(number) => float.to_string() == number.to_string(),
            Self::Numeral(_) if text.contains(['e', 'E']) => {
                Decimal::from_scientific(&text).is_ok_and(|exact| exact.normalize().to_string() == float.to_string())
            }
            _ => Decimal::from_str_exact(&text).is_ok_and(|exact| exact.normalize().to_string() == float.to_string()),
        };
        text.parse().ok().filter(is_same).ok_or_else(|| Error::custom(format!("a float would round {text}")))
    }

    fn is_number(&self) -> bool {
        matches!(self, Self::Integer(_) | Self::Float(_) | Self::Decimal(_) | Self::Numeral(_))
    }
}

macro_rules! whole_numbers {
    ($($method:ident $visit:ident)+) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            let is_wide = matches!(self, Value::Decimal(_) | Value::Numeral(_));
            match is_wide.then(|| self.to_string().parse()) {
                Some(Ok(number)) => visitor.$visit(number),
                _ => self.deserialize_any(visitor),
            }
        }
    )+};
}

impl<'de> Deserializer<'de> for &'de Value {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self {
            Value::Null => visitor.visit_unit(),
            Value::Boolean(truth) => visitor.visit_bool(*truth),
            Value::Integer(number) => visitor.visit_i64(*number),
            Value::Float(number) => visitor.visit_f64(*number),
            Value::Text(text) => visitor.visit_borrowed_str(text),
            Value::List(items) => SeqDeserializer::new(items.iter()).deserialize_any(visitor),
            Value::Map(map) => entries(map).deserialize_any(visitor),
            // serde has no decimals or dates; their crates read them from text.
            _ => visitor.visit_string(self.to_string()),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.is_number() { visitor.visit_f32(self.exact_float()?) } else { self.deserialize_any(visitor) }
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let needs_check = self.is_number() && self.as_f64().is_none();
        if needs_check { visitor.visit_f64(self.exact_float()?) } else { self.deserialize_any(visitor) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Error> {
        match self {
            Value::Text(name) => visitor.visit_enum(name.as_str().into_deserializer()),
            Value::Map(map) => visitor.visit_enum(MapAccessDeserializer::new(entries(map))),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    whole_numbers!(deserialize_u64 visit_u64 deserialize_i128 visit_i128 deserialize_u128 visit_u128);

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 char str string bytes byte_buf unit unit_struct seq tuple
        tuple_struct map struct identifier
    }
}

fn entries(map: &Map) -> MapDeserializer<'_, impl Iterator<Item = (&str, &Value)>, Error> {
    MapDeserializer::new(map.iter().map(|(key, value)| (key.as_str(), value)))
}

impl<'de> IntoDeserializer<'de> for &'de Value {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue)
    }
}

struct AnyValue;

macro_rules! scalars {
    ($($method:ident: $type:ty),+) => {$(
        fn $method<E>(self, value: $type) -> Result<Value, E> {
            Ok(value.into())
        }
    )+};
}

impl<'de> Visitor<'de> for AnyValue {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, access: A) -> Result<Value, A::Error> {
        Vec::deserialize(de::value::SeqAccessDeserializer::new(access)).map(Value::List)
    }

    fn visit_map<A: de::MapAccess<'de>>(self, access: A) -> Result<Value, A::Error> {
        Map::deserialize(MapAccessDeserializer::new(access)).map(Value::from)
    }
}
