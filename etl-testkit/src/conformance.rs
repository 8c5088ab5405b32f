//! One function for each trait, which checks what the engine relies on. Each panics at the first
//! rule that is broken, and names it.

mod cache;
mod dataset;
mod resolvers;
mod step;
mod transformer;
mod writer;

pub use cache::cache_store;
pub use dataset::dataset;
pub use resolvers::{header_resolver, value_resolver};
pub use step::step;
pub use transformer::transformer;
pub use writer::{Visibility, writer};

use std::fmt::{Debug, Display};

use etl_contract::{Row, Value};
use etl_engine::{Builder, Engine};

/// Engines that must all give the same result: on one thread and on three, in chunks of every size.
fn engines(builder: &Builder) -> impl Iterator<Item = Engine> {
    [(1, 1 << 18, 4096), (1, 1, 1), (3, 64, 2), (3, 1024, 40)].into_iter().map(|(threads, bytes, records)| {
        let builder = builder.clone().threads(threads).chunk_size(bytes, records).allow_all_rejected(true);
        succeeds("set-up must succeed", builder.build())
    })
}

/// Rows as text, since many formats have no types.
fn as_text(rows: &[Row]) -> Vec<Vec<(String, Option<String>)>> {
    let cell = |(name, value): (&str, &Value)| (name.into(), (!value.is_null()).then(|| value.to_string()));
    rows.iter().map(|row| row.iter().map(cell).collect()).collect()
}

#[track_caller]
fn succeeds<T>(rule: &str, outcome: Result<T, impl Display>) -> T {
    match outcome {
        Ok(value) => value,
        Err(error) => panic!("{rule}, but: {error}"),
    }
}

#[track_caller]
fn same<T: PartialEq + Debug>(rule: &str, expected: T, found: T) {
    assert!(expected == found, "{rule}:\n  expected {expected:?}\n     found {found:?}");
}

/// Shows only the first difference, since the lists may be long.
#[track_caller]
fn same_items<T: PartialEq + Debug>(rule: &str, expected: &[T], found: &[T]) {
    for index in 0..expected.len().max(found.len()) {
        same(&format!("{rule} (item {} of {})", index + 1, expected.len()), expected.get(index), found.get(index));
    }
}
