//! From values into serde's formats, and from the user's types into values.

use serde::de::value::Error;
use serde::ser::{self, Serialize, Serializer};

use crate::{Map, Text, Value};

/// Decimals, dates and times are serialized as their text, which loses nothing.
impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Boolean(truth) => serializer.serialize_bool(*truth),
            Self::Integer(number) => serializer.serialize_i64(*number),
            Self::Float(number) if number.is_finite() => serializer.serialize_f64(*number),
            Self::Text(text) => serializer.serialize_str(text),
            Self::List(items) => items.serialize(serializer),
            Self::Map(map) => map.serialize(serializer),
            _ => serializer.collect_str(self),
        }
    }
}

impl Value {
    /// Converts anything that serde can serialize, keeping the order of its fields.
    pub fn from_serialize(value: &(impl Serialize + ?Sized)) -> crate::Result<Self> {
        Ok(value.serialize(ToValue)?)
    }
}

/// Going through `serde_json::Value` would sort the keys and turn NaN into null.
struct ToValue;

/// A list or a map being built, and the enum variant that it belongs to.
#[derive(Default)]
struct Compound {
    variant: Option<&'static str>,
    items: Vec<Value>,
    map: Map,
    key: Text,
}

fn tagged(variant: Option<&'static str>, value: Value) -> Value {
    match variant {
        Some(name) => Map::from([(name.into(), value)]).into(),
        None => value,
    }
}

macro_rules! methods {
    ($($method:ident($($name:tt: $type:ty),*) -> $output:ty = $body:expr;)+) => {$(
        fn $method(self, $($name: $type),*) -> Result<$output, Error> {
            Ok($body)
        }
    )+};
    ($($method:ident: $type:ty),+) => {
        methods!($($method(value: $type) -> Value = value.into();)+);
    };
}

impl Serializer for ToValue {
    type Ok = Value;
    type Error = Error;
    type SerializeSeq = Compound;
    type SerializeTuple = Compound;
    type SerializeTupleStruct = Compound;
    type SerializeTupleVariant = Compound;
    type SerializeMap = Compound;
    type SerializeStruct = Compound;
    type SerializeStructVariant = Compound;

    methods! {
        serialize_bool: bool, serialize_f64: f64, serialize_str: &str,
        serialize_i8: i8, serialize_i16: i16, serialize_i32: i32, serialize_i64: i64, serialize_i128: i128,
        serialize_u8: u8, serialize_u16: u16, serialize_u32: u32, serialize_u64: u64, serialize_u128: u128
    }

    methods! {
        // Through text, so that 0.1 stays 0.1 and does not become 0.10000000149011612.
        serialize_f32(value: f32) -> Value = value.to_string().parse().unwrap_or(f64::NAN).into();
        serialize_char(value: char) -> Value = value.to_string().into();
        serialize_bytes(value: &[u8]) -> Value = value.to_vec().into();
        serialize_none() -> Value = Value::Null;
        serialize_unit() -> Value = Value::Null;
        serialize_unit_struct(_: &'static str) -> Value = Value::Null;
        serialize_unit_variant(_: &'static str, _: u32, variant: &'static str) -> Value = variant.into();
        serialize_seq(_: Option<usize>) -> Compound = Compound::default();
        serialize_tuple(_: usize) -> Compound = Compound::default();
        serialize_tuple_struct(_: &'static str, _: usize) -> Compound = Compound::default();
        serialize_map(_: Option<usize>) -> Compound = Compound::default();
        serialize_struct(_: &'static str, _: usize) -> Compound = Compound::default();
        serialize_tuple_variant(_: &'static str, _: u32, name: &'static str, _: usize) -> Compound =
            Compound { variant: Some(name), ..Compound::default() };
        serialize_struct_variant(_: &'static str, _: u32, name: &'static str, _: usize) -> Compound =
            Compound { variant: Some(name), ..Compound::default() };
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<Value, Error> {
        value.serialize(self)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &'static str, value: &T) -> Result<Value, Error> {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        value: &T,
    ) -> Result<Value, Error> {
        Ok(tagged(Some(variant), value.serialize(self)?))
    }
}

macro_rules! compound {
    ($($trait:ident::$method:ident($($key:ident)?) fills $part:ident;)+) => {$(
        impl ser::$trait for Compound {
            type Ok = Value;
            type Error = Error;

            fn $method<T: Serialize + ?Sized>(&mut self, $($key: &'static str,)? value: &T) -> Result<(), Error> {
                let value = value.serialize(ToValue)?;
                self.$part.extend([($(Text::from($key),)? value)]);
                Ok(())
            }

            fn end(self) -> Result<Value, Error> {
                Ok(tagged(self.variant, self.$part.into()))
            }
        }
    )+};
}

compound! {
    SerializeSeq::serialize_element() fills items;
    SerializeTuple::serialize_element() fills items;
    SerializeTupleStruct::serialize_field() fills items;
    SerializeTupleVariant::serialize_field() fills items;
    SerializeStruct::serialize_field(key) fills map;
    SerializeStructVariant::serialize_field(key) fills map;
}

impl ser::SerializeMap for Compound {
    type Ok = Value;
    type Error = Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), Error> {
        self.key = key.serialize(ToValue)?.to_string().into();
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
        match self.map.insert(self.key.clone(), value.serialize(ToValue)?) {
            Some(_) => Err(ser::Error::custom(format!("the key {:?} is repeated", self.key))),
            None => Ok(()),
        }
    }

    fn end(self) -> Result<Value, Error> {
        Ok(self.map.into())
    }
}
