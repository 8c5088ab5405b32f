//! The parser of each stock field type. Each takes text, or a value that is typed already.

mod boolean;
mod decimal;
mod float;
mod integer;
mod json;
mod number;
mod temporal;
mod text;

pub use boolean::BooleanType;
pub use decimal::DecimalType;
pub use float::FloatType;
pub use integer::IntegerType;
pub use json::JsonType;
pub use temporal::TemporalType;
pub use text::TextType;

use etl_contract::{Cells, Context, Field, FieldTransformer, FieldType, Result, Transform, Value};

/// A type's parser in two halves.
struct Parser<Common, Any, Final> {
    /// Reads the common spelling straight from the input, or gives up.
    common: Common,
    /// Reads whatever that has given up on.
    any: Any,
    /// Tells a value that is of the type already, and as the options want it.
    is_final: Final,
}

fn parser<T: Into<Value>>(
    common: impl Fn(&[u8]) -> Option<T> + Send + 'static,
    any: impl FnMut(&Value, &mut Context) -> Result<Value> + Send + 'static,
    is_final: impl Fn(&Value) -> bool + Send + 'static,
) -> Box<dyn Transform> {
    Box::new(Parser { common, any, is_final })
}

impl<T: Into<Value>, Common, Any, Final> Transform for Parser<Common, Any, Final>
where
    Common: Fn(&[u8]) -> Option<T> + Send,
    Any: FnMut(&Value, &mut Context) -> Result<Value> + Send,
    Final: Fn(&Value) -> bool + Send,
{
    fn apply(&mut self, value: &mut Value, context: &mut Context) -> Result<()> {
        if (self.is_final)(value) {
            return Ok(());
        }
        let common = if let Value::Text(text) = value { (self.common)(text.as_bytes()).map(T::into) } else { None };
        common.map_or_else(|| (self.any)(value, context), Ok).map(|parsed| value.set(parsed))
    }

    fn try_cells(&mut self, cells: &mut Cells) {
        cells.fill_from_bytes(
            #[inline(always)]
            |text| (self.common)(text),
        );
        cells.keep(&self.is_final);
    }
}

pub(crate) fn stock(kind: &FieldType) -> Option<&'static dyn FieldTransformer> {
    Some(match kind {
        FieldType::Text => &TextType,
        FieldType::Integer => &IntegerType,
        FieldType::Float => &FloatType,
        FieldType::Decimal => &DecimalType,
        FieldType::Boolean => &BooleanType,
        FieldType::Date | FieldType::Time | FieldType::DateTime | FieldType::Timestamp => &TemporalType,
        FieldType::Json => &JsonType,
        FieldType::Custom(_) => return None,
    })
}

/// Reads a value that a check's `option` gives, such as a bound, as the field's type. How the input
/// spells its values does not apply to it.
pub(crate) fn literal(field: &Field, option: &str, value: &Value) -> Result<Value> {
    let Some(parser) = stock(&field.kind).filter(|_| field.kind != FieldType::Json) else { return Ok(value.clone()) };
    let plain = Field::new(&field.name, field.kind.clone());
    parser
        .prepare(&plain)?
        .apply_to(value.clone())
        .map_err(|error| field.bad_option(option, format!("{value}: {error}")))
}
