use etl_contract::{Field, FieldTransformer, KnownError, Result, Transform, Value, prepared};

use crate::steps::with_text;

/// `min_length` and `max_length`: the characters of text (Unicode scalar values), or the items of a list.
#[derive(Clone, Copy, Debug)]
pub struct Length;

impl FieldTransformer for Length {
    fn supports(&self, field: &Field) -> bool {
        super::is_set(self, field)
    }

    fn options(&self) -> Vec<&str> {
        vec!["min_length", "max_length"]
    }

    fn prepare(&self, field: &Field) -> Result<Box<dyn Transform>> {
        let min = field.get("min_length")?.unwrap_or(0);
        let max = field.get("max_length")?.unwrap_or(usize::MAX);
        if min > max {
            return Err(field.bad_option("min_length", "it is above `max_length`"));
        }
        Ok(prepared(move |value, _| {
            let (length, unit) = match &*value {
                Value::List(items) => (items.len(), "items"),
                other => (with_text(other, |text| text.chars().count()), "characters"),
            };
            let (option, words, limit) = match length {
                _ if length < min => ("min_length", "at least", min),
                _ if length > max => ("max_length", "at most", max),
                _ => return Ok(()),
            };
            Err(KnownError::invalid(option, format!("expected {words} {limit} {unit}"))
                .with_param(option, limit)
                .into())
        }))
    }
}
