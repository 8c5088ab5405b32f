//! What the parts share that find rows by their values.

use etl_contract::Value;

/// Appends a value's text, in one spelling for all numbers that are equal.
#[inline]
pub(crate) fn write_key(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::Decimal(number) => Value::Decimal(number.normalize()).write_text(out),
        Value::Float(number) => Value::Float(number + 0.0).write_text(out),
        other => other.write_text(out),
    }
}
