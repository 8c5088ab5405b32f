//! Fakes, assertions and conformance suites, for testing your own parts of etl.
//!
//! ```
//! use etl_contract::Field;
//! use etl_engine::Engine;
//! use etl_testkit::{FakeDataset, FakeWriter, assert_report, rows};
//!
//! let engine = Engine::builder().field(Field::integer("qty")).build()?;
//! let writer = FakeWriter::new().refuse_row(3);
//! let report = engine.run(FakeDataset::new(rows![["qty"], ["5"], ["x"], ["7"]]), writer.clone())?;
//!
//! assert_eq!(writer.committed(), rows![["qty"], [5]]);
//! assert_report(&report).valid(2).refused(1).errors([(2, "qty", "not_integer"), (3, "", "refused")]);
//! # Ok::<(), etl_contract::Failure>(())
//! ```
//!
//! Every fake records its calls, and its clones share that record: hand the engine a clone, and ask
//! the original. Assertions and suites panic with what was expected and what was found.

mod assertions;
pub mod conformance;
mod fakes;

pub use assertions::{ReportAssertion, assert_report};
pub use fakes::{
    FakeCacheStore, FakeClock, FakeContextFactory, FakeDataset, FakeErrorFactory, FakeErrorSink, FakeHeaderResolver,
    FakeOutputRowFactory, FakeStep, FakeTransformer, FakeValueResolver, FakeWriter, WriterCall,
};

#[doc(hidden)]
pub use etl_contract as contract;

/// Builds a `Vec<Row>` as a table: the header, then each row's values.
///
/// ```
/// let rows = etl_testkit::rows![["sku", "qty"], ["A-1", 5], ["A-2", None::<i64>]];
/// assert!(rows[1]["qty"].is_null());
/// ```
#[macro_export]
macro_rules! rows {
    ([$($name:expr),+ $(,)?] $(, [$($value:expr),+ $(,)?])* $(,)?) => {{
        let header = $crate::contract::Header::new([$($name),+]);
        let rows: ::std::vec::Vec<::std::vec::Vec<$crate::contract::Value>> =
            ::std::vec![$(::std::vec![$($crate::contract::Value::from($value)),+]),*];
        rows.into_iter()
            .map(|values| $crate::contract::Row::with_header(&header, values).expect("a row that fits its header"))
            .collect::<::std::vec::Vec<_>>()
    }};
}
