//! The engine of etl. It tries every field of every row, collects each failure, hands every row to
//! the writer marked valid or invalid, and returns the report.
//!
//! ```
//! use etl_contract::{Field, row};
//! use etl_default::Collect;
//! use etl_engine::Engine;
//!
//! let engine = Engine::builder()
//!     .field(Field::text("sku").required().step("uppercase"))
//!     .field(Field::integer("qty").min(1))
//!     .build()?;
//!
//! let input = vec![row! { "SKU" => " a-1 ", "Qty" => "5" }, row! { "SKU" => "", "Qty" => "many" }];
//! let mut output = Collect::new();
//! let report = engine.run(input, &mut output)?;
//!
//! assert_eq!(output.rows(), [row! { "sku" => "A-1", "qty" => 5 }]);
//! assert_eq!(report.sample_errors[1].to_string(), r#"line 2: Qty is "many": expected a whole number"#);
//! # Ok::<(), etl_contract::Failure>(())
//! ```

#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod batch;
mod board;
mod budget;
mod builder;
mod cancel;
mod conductor;
mod coverage;
mod delivery;
mod discretion;
mod engine;
mod entry;
mod findings;
mod flow;
mod intake;
mod item;
mod job;
mod listener;
mod mapper;
mod pending;
mod plan;
mod pool;
mod pull;
mod recipe;
mod repeats;
mod route;
mod run;
mod seed;
mod setup;
mod sinks;
mod split;
mod tally;
mod worker;

pub use budget::Budget;
pub use builder::Builder;
pub use cancel::Cancel;
pub use engine::Engine;
pub use listener::Listener;
pub use pull::{Pipeline, ProcessedRows};
pub use recipe::{Filtering, Logging, Recipe};
pub use run::Run;

use std::panic::{AssertUnwindSafe, catch_unwind};

use etl_contract::{Error, Failure, FailureKind, KnownError, Result};

/// Runs the user's code, and turns its panic into an error.
#[inline]
fn caught<T>(work: impl FnOnce() -> T) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str).or_else(|| payload.downcast_ref().copied());
        KnownError::technical("panic", format!("the program panicked: {}", text.unwrap_or("no message"))).into()
    })
}

/// The same, for work whose panic fails the run.
#[inline]
fn contained<T>(work: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    caught(work).map_err(fails(FailureKind::Panic))?
}

fn fails(kind: FailureKind) -> impl Fn(Error) -> Failure {
    move |error| Failure::new(kind, error)
}
