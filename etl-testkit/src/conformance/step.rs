use etl_contract::{Row, Step};
use etl_engine::Engine;

use super::{engines, same, same_items, succeeds};
use crate::FakeWriter;

/// Checks that a [`Step`] makes `expected` of `input`: on any number of threads, and again in a
/// second run of the same engine, which shows that no state is left over.
///
/// ```
/// use etl_testkit::{conformance, rows};
///
/// let step = etl_contract::Step::filter(|row| row["n"] != 2);
/// conformance::step(&step, &rows![["n"], [1], [2]], &rows![["n"], [1]]);
/// ```
#[track_caller]
pub fn step(step: &Step, input: &[Row], expected: &[Row]) {
    let mut first = None;
    for engine in engines(&Engine::builder().step(step.clone())) {
        for _ in 0..2 {
            let writer = FakeWriter::new();
            let report = succeeds("a step must not fail the run", engine.run(input.to_vec(), writer.clone()));
            same_items("a step must give the expected rows in every run", expected, &writer.committed());
            same(
                "a step must give the same report in every run",
                &*first.get_or_insert_with(|| report.clone()),
                &report,
            );
        }
    }
}
