use etl_contract::{Context, Result, Transform, Value};

/// The type `text`. A number, a boolean or a date becomes its text; a list or an object is an error.
#[derive(Clone, Copy, Debug)]
pub struct TextType;

impl Transform for TextType {
    fn apply(&mut self, value: &mut Value, _: &mut Context) -> Result<()> {
        match value {
            Value::Text(_) | Value::Null => {}
            Value::List(_) | Value::Map(_) => return Err(value.unexpected("text (the type json holds any value)")),
            _ => *value = value.to_string().into(),
        }
        Ok(())
    }
}
