use etl_contract::{Binding, Field, FieldValueResolver, Record, Result, Text, Value};

use crate::headers;

/// Gives the bound column or nested path, or else the field's default.
#[derive(Clone, Copy, Debug, Default)]
pub struct BoundValues;

impl FieldValueResolver for BoundValues {
    fn resolve(&self, field: &Field, bound: &[Binding], record: &Record, value: &mut Value) -> Result<bool> {
        for binding in bound {
            record.read(binding.column, value)?;
            if binding.keys.is_empty() || descend(value, &binding.keys)? {
                return Ok(true);
            }
        }
        *value = field.default.clone().unwrap_or_default();
        Ok(field.default.is_some())
    }

    fn plain_column(&self, _: &Field, bound: &[Binding]) -> Option<usize> {
        bound.first().filter(|binding| binding.keys.is_empty()).map(|binding| binding.column)
    }
}

/// Replaces `value` with what it holds under `keys`, and says whether there is such a thing.
fn descend(value: &mut Value, keys: &[Text]) -> Result<bool> {
    for key in keys {
        let child = match value {
            Value::Null => return Ok(true),
            Value::Map(map) => headers::find(key, map.keys().map(Text::as_str))?.map(|index| &mut map[index]),
            Value::List(items) if key.parse::<usize>().is_ok() => {
                key.parse().ok().and_then(|at: usize| items.get_mut(at))
            }
            other => return Err(other.unexpected(&format!("an object that holds `{key}`"))),
        };
        match child {
            Some(child) => *value = std::mem::take(child),
            None => return Ok(false),
        }
    }
    Ok(true)
}
