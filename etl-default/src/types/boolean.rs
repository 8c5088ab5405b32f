use etl_contract::{Context, Error, Result, Transform, Value};

use crate::steps::with_text;

/// The type `boolean`: true/false, yes/no, y/n, t/f or 1/0, in any case.
#[derive(Clone, Copy, Debug)]
pub struct BooleanType;

impl Transform for BooleanType {
    fn apply(&mut self, value: &mut Value, _: &mut Context) -> Result<()> {
        let truth = with_text(value, |text| read(text).or_else(|| read(&text.to_ascii_lowercase())));
        let expected = || Error::invalid("not_boolean", "expected true/false, yes/no, y/n, t/f or 1/0");
        *value = truth.ok_or_else(expected)?.into();
        Ok(())
    }
}

fn read(text: &str) -> Option<bool> {
    match text {
        "true" | "yes" | "y" | "t" | "1" => Some(true),
        "false" | "no" | "n" | "f" | "0" => Some(false),
        _ => None,
    }
}
