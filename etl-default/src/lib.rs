//! A default for every trait of etl, and the stock transformers and steps.
//!
//! | Trait | Here |
//! |---|---|
//! | `Dataset` | [`Rows`], [`Sequence`] |
//! | `HeaderResolver` | [`LooseHeaders`] |
//! | `FieldValueResolver` | [`BoundValues`] |
//! | `FieldTransformer` | [`Registry`], which joins [`types`], [`steps`] and [`checks`]; [`Chain`] |
//! | `Writer` | [`Collect`], [`ForEach`], [`FanOut`] |
//! | `ErrorFactory` | [`KnownErrors`] |
//! | `ContextFactory` | [`EmptyContext`] |
//! | `OutputRowFactory` | [`EmptyRow`], [`CarryThrough`] |

#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

pub mod checks;
pub mod steps;
pub mod types;

mod chain;
mod factories;
mod headers;
mod presence;
mod registry;
mod rows;
mod sequence;
mod values;
mod whole;
mod writers;

pub use chain::Chain;
pub use factories::{CarryThrough, EmptyContext, EmptyRow, KnownErrors};
pub use headers::{LooseHeaders, nearest, suggest};
pub use registry::Registry;
pub use rows::Rows;
pub use sequence::Sequence;
pub use values::BoundValues;
pub use writers::{Collect, FanOut, ForEach};
