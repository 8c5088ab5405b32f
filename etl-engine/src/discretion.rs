//! Keeps the values of sensitive fields out of what is reported.

use etl_contract::{Field, HIDDEN, ReportedError, Value};

/// A field that may read the column of a sensitive one, or an object that holds it, is sensitive too.
pub(crate) fn spread_sensitivity(fields: &mut [Field]) {
    let essence = |name: &String| name.to_lowercase().replace([' ', '_', '-'], "") + ".";
    let secret = Vec::from_iter(fields.iter().filter(|field| field.is_sensitive()).flat_map(Field::names).map(essence));
    let overlaps = |name: String| secret.iter().any(|secret| secret.starts_with(&name) || name.starts_with(secret));
    for field in fields.iter_mut().filter(|field| !secret.is_empty() && field.names().iter().map(essence).any(overlaps))
    {
        field.options.entry("sensitive".into()).or_insert(true.into());
    }
}

/// Whether what is said about `field`, or with none about a whole record, may give a value away.
pub(crate) fn is_at_risk(field: Option<&str>, fields: &[Field]) -> bool {
    let own = fields.iter().find(|own| Some(own.name.as_str()) == field);
    own.map_or_else(|| fields.iter().any(Field::is_sensitive), Field::is_sensitive)
}

/// Takes `value` out of an error, and whatever else its reason quotes.
pub(crate) fn hide(error: &mut ReportedError, value: &Value) {
    let text = value.to_string();
    // A shorter text is as likely to be a part of the words around it.
    let secret = Some(text.trim()).filter(|secret| secret.len() > 2);
    let clean = |words: &str| without_quotes(&secret.map_or(words.into(), |secret| words.replace(secret, HIDDEN)));
    let (reason, lead) = (clean(&error.reason), error.column.as_ref().or(error.field.as_ref()));
    error.message = lead.map_or(reason.clone(), |name| format!("{name}: {reason}"));
    error.reason = reason.into();
    error.params.retain(|_, param| secret.is_none_or(|secret| !param.to_string().contains(secret)));
    if !error.value.is_null() {
        error.value = HIDDEN.into();
    }
}

/// A decimal separator in quotes stays, since it is advice.
fn without_quotes(text: &str) -> String {
    let plain = text.replace(r"\\", "__").replace(r#"\""#, "__");
    let mut pieces = Vec::from_iter(plain.split('"'));
    pieces.iter_mut().skip(1).step_by(2).filter(|it| !matches!(**it, "." | ",")).for_each(|quoted| *quoted = HIDDEN);
    pieces.join("\"")
}
