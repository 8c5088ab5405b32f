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
        let texts: HashSet<Text> = allowed.iter().filter_map(Value::as_str).map(Text::from).collect();
        Ok(prepared(move |value, _| {
            let is_allowed = match value.as_str() {
                Some(text) if allowed.len() > FEW => texts.contains(text),
                Some(text) => allowed.iter().filter_map(Value::as_str).any(|one| is_same(one, text)),
                None => allowed.iter().any(|one| one == value || one.compare(value) == Some(Ordering::Equal)),
            };
            if is_allowed { Ok(()) } else { Err(error.clone()) }
        }))
    }
}

/// Most candidates differ in their first byte, which spares the call that compares the rest.
#[inline]
fn is_same(a: &str, b: &str) -> bool {
    a.bytes().next() == b.bytes().next() && a == b
}

fn refusal(allowed: &[Value]) -> Error {
    if allowed.len() > FEW {
        return Error::invalid("one_of", format!("expected one of the {} values of `one_of`", allowed.len()));
    }
    let listed: Vec<String> = allowed.iter().map(Value::to_string).collect();
    let known = KnownError::invalid("one_of", format!("expected one of {}", listed.join(", ")));
    known.with_param("one_of", allowed.to_vec()).into()
}
