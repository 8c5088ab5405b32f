use std::cmp::Ordering;
use std::collections::HashSet;

use etl_contract::{Error, Field, FieldTransformer, KnownError, Result, Text, Transform, Value, prepared};

use crate::types::literal;

/// Up to this many values are scanned, and listed in the error. More are hashed, and counted.
const FEW: usize = 20;

/// `one_of`: the list of values that are allowed. Text must match exactly.
#[derive(Clone, Copy, Debug)]
pub struct OneOf;

impl FieldTransformer for OneOf {
    fn supports(&self, field: &Field) -> bool {
        super::is_set(self, field)
    }

    fn options(&self) -> Vec<&str> {
        vec!["one_of"]
    }

    fn prepare(&self, field: &Field) -> Result<Box<dyn Transform>> {
        let allowed: Vec<Value> = match field.options.get("one_of") {
            Some(Value::List(given)) if !given.is_empty() => {
                given.iter().map(|value| literal(field, "one_of", value)).collect::<Result<_>>()?
            }
            _ => return Err(field.bad_option("one_of", "expected a list of at least one value")),
        };
        let error = refusal(&allowed);
        let texts: HashSet<Text, foldhash::fast::RandomState> =
            allowed.iter().filter_map(Value::as_str).map(Text::from).collect();
        let short: Vec<u64> = texts.iter().filter_map(|text| packed(text)).collect();
        Ok(prepared(move |value, _| {
            let is_allowed = match value.as_str() {
                Some(text) => packed(text)
                    .filter(|_| short.len() <= FEW)
                    .map_or_else(|| texts.contains(text), |text| short.contains(&text)),
                None => allowed.iter().any(|one| one == value || one.compare(value) == Some(Ordering::Equal)),
            };
            if is_allowed { Ok(()) } else { Err(error.clone()) }
        }))
    }
}

/// A short text as one number, which is compared much faster than it is hashed.
#[inline]
fn packed(text: &str) -> Option<u64> {
    (text.len() < 8).then(|| text.bytes().fold(1, |packed, byte| packed << 8 | u64::from(byte)))
}

fn refusal(allowed: &[Value]) -> Error {
    if allowed.len() > FEW {
        return Error::invalid("one_of", format!("expected one of the {} values of `one_of`", allowed.len()));
    }
    let listed: Vec<String> = allowed.iter().map(Value::to_string).collect();
    let known = KnownError::invalid("one_of", format!("expected one of {}", listed.join(", ")));
    known.with_param("one_of", allowed.to_vec()).into()
}
