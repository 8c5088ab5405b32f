use etl_contract::{Error, Field, FieldTransformer, Result, Transform};

use super::parser;

/// The type `boolean`: true/false, yes/no, y/n, t/f or 1/0, in any case.
#[derive(Clone, Copy, Debug)]
pub struct BooleanType;

impl FieldTransformer for BooleanType {
    fn prepare(&self, _: &Field) -> Result<Box<dyn Transform>> {
        let expected = || Error::invalid("not_boolean", "expected true/false, yes/no, y/n, t/f or 1/0");
        Ok(parser(read, move |value, _| {
            let truth = value
                .as_bool()
                .or_else(|| read(&value.as_str().map_or_else(|| value.to_string(), str::to_ascii_lowercase)));
            Ok(truth.ok_or_else(expected)?.into())
        }))
    }
}

#[inline(always)]
fn read(text: &str) -> Option<bool> {
    match text {
        "true" | "yes" | "y" | "t" | "1" => Some(true),
        "false" | "no" | "n" | "f" | "0" => Some(false),
        _ => None,
    }
}
