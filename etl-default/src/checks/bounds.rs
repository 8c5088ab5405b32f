use std::cmp::Ordering;

use etl_contract::{Field, FieldType, KnownError, Result, Value};

use super::Test;
use crate::types::literal;

pub(super) fn min(field: &Field) -> Result<Test> {
    if field.options.contains_key("max")
        && bound(field, "min")?.compare(&bound(field, "max")?) == Some(Ordering::Greater)
    {
        return Err(field.bad_option("min", "it is above `max`"));
    }
    test(field, "min", "at least", Ordering::is_ge)
}

pub(super) fn max(field: &Field) -> Result<Test> {
    test(field, "max", "at most", Ordering::is_le)
}

fn bound(field: &Field, option: &str) -> Result<Value> {
    if field.kind == FieldType::Text {
        return Err(field.bad_option(option, format!("text has no bounds; set a `type`, or `{option}_length`")));
    }
    literal(field, option, field.options.get(option).unwrap_or(&Value::Null))
}

fn test(
    field: &Field,
    option: &'static str,
    words: &str,
    is_inside: impl Fn(Ordering) -> bool + Send + 'static,
) -> Result<Test> {
    let bound = bound(field, option)?;
    let error = KnownError::invalid(option, format!("expected {words} {bound}")).with_param(option, bound.clone());
    Ok(Test::new(
        error,
        #[inline(always)]
        move |value| value.compare(&bound).is_some_and(&is_inside),
    ))
}
