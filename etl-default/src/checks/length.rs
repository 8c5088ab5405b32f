use etl_contract::{Field, FieldType, KnownError, Result, Value};

use super::Test;
use crate::steps::with_text;

pub(super) fn min(field: &Field) -> Result<Test> {
    let min = field.get("min_length")?.unwrap_or(0);
    if field.get("max_length")?.is_some_and(|max: usize| max < min) {
        return Err(field.bad_option("min_length", "it is above `max_length`"));
    }
    Ok(Test::new(error(field, "min_length", "at least", min), move |value| length(value) >= min))
}

pub(super) fn max(field: &Field) -> Result<Test> {
    let max = field.get("max_length")?.unwrap_or(usize::MAX);
    Ok(Test::new(error(field, "max_length", "at most", max), move |value| length(value) <= max))
}

fn length(value: &Value) -> usize {
    if let Value::List(items) = value { items.len() } else { with_text(value, |text| text.chars().count()) }
}

fn error(field: &Field, option: &'static str, words: &str, limit: usize) -> KnownError {
    let unit = if field.kind == FieldType::Json { "items or characters" } else { "characters" };
    KnownError::invalid(option, format!("expected {words} {limit} {unit}")).with_param(option, limit)
}
