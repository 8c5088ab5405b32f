//! The stock checks. Each applies to the fields that set one of its options, and changes nothing.

mod bounds;
mod length;
mod one_of;
mod pattern;

pub use bounds::Bounds;
pub use length::Length;
pub use one_of::OneOf;
pub use pattern::Pattern;

use etl_contract::{Field, FieldTransformer};

use crate::Chain;

pub(crate) fn stock() -> Chain {
    Chain::new().then(Bounds).then(Length).then(Pattern).then(OneOf)
}

fn is_set(check: &impl FieldTransformer, field: &Field) -> bool {
    check.options().into_iter().any(|option| field.options.contains_key(option))
}
