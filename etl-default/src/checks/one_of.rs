use std::cmp::Ordering;
use std::collections::HashSet;

use etl_contract::{Error, Field, KnownError, Result, Text, Value};
use foldhash::fast::RandomState;

use super::Test;
use crate::types::literal;

/// Up to this many values are listed in the error. More are only counted.
const FEW: usize = 20;

pub(super) fn test(field: &Field) -> Result<Test> {
    let allowed: Vec<Value> = match field.options.get("one_of") {
        Some(Value::List(given)) if !given.is_empty() => {
            given.iter().map(|value| literal(field, "one_of", value)).collect::<Result<_>>()?
        }
        _ => return Err(field.bad_option("one_of", "expected a list of at least one value")),
    };
    let texts: HashSet<Text, RandomState> = allowed.iter().filter_map(Value::as_str).map(Text::from).collect();
    let mut short: Vec<u64> = texts.iter().filter_map(|text| packed(text)).collect();
    short.sort_unstable();
    Ok(Test::new(
        refusal(&allowed),
        #[inline(always)]
        move |value| match value.as_str() {
            Some(text) => match packed(text) {
                Some(text) => short.binary_search(&text).is_ok(),
                None => texts.contains(text),
            },
            None => allowed.iter().any(|one| one == value || one.compare(value) == Some(Ordering::Equal)),
        },
    ))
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
