use std::cmp::Ordering;

use etl_contract::{Error, Field, FieldTransformer, FieldType, KnownError, Result, Transform, Value, prepared};

use crate::types::literal;

/// `min` and `max`, both inclusive, for numbers, dates and times.
#[derive(Clone, Copy, Debug)]
pub struct Bounds;

impl FieldTransformer for Bounds {
    fn supports(&self, field: &Field) -> bool {
        super::is_set(self, field)
    }

    fn options(&self) -> Vec<&str> {
        vec!["min", "max"]
    }

    fn prepare(&self, field: &Field) -> Result<Box<dyn Transform>> {
        let (min, max) = (Bound::new(field, "min", "at least")?, Bound::new(field, "max", "at most")?);
        if let (Some(min), Some(max)) = (&min, &max)
            && min.value.compare(&max.value) == Some(Ordering::Greater)
        {
            return Err(field.bad_option("min", "it is above `max`"));
        }
        Ok(prepared(move |value, _| {
            min.as_ref().map_or(Ok(()), |min| min.check(value, Ordering::Less))?;
            max.as_ref().map_or(Ok(()), |max| max.check(value, Ordering::Greater))
        }))
    }
}

struct Bound {
    value: Value,
    error: Error,
}

impl Bound {
    fn new(field: &Field, option: &'static str, words: &str) -> Result<Option<Self>> {
        let Some(given) = field.options.get(option) else { return Ok(None) };
        if field.kind == FieldType::Text {
            return Err(field.bad_option(option, format!("text has no bounds; set a `type`, or `{option}_length`")));
        }
        let value = literal(field, option, given)?;
        let known = KnownError::invalid(option, format!("expected {words} {value}")).with_param(option, value.clone());
        Ok(Some(Self { value, error: known.into() }))
    }

    #[inline]
    fn check(&self, value: &Value, outside: Ordering) -> Result<()> {
        if value.compare(&self.value).is_some_and(|order| order != outside) { Ok(()) } else { Err(self.error.clone()) }
    }
}
