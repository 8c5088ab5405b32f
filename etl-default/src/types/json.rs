use etl_contract::{Context, Result, Transform, Value};

const MAX_DEPTH: usize = 128;

/// The type `json`: any value. Text is parsed as JSON, unless its format has nesting of its own.
#[derive(Clone, Copy, Debug)]
pub struct JsonType;

impl Transform for JsonType {
    fn apply(&mut self, value: &mut Value, context: &mut Context) -> Result<()> {
        if let Some(text) = value.as_str().filter(|_| !context.input().hints.nested) {
            *value = Value::from_json(text, MAX_DEPTH)?;
        }
        Ok(())
    }
}
