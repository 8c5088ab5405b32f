use etl_contract::{Dataset, Row};
use etl_engine::Engine;

use super::{as_text, engines, same, same_items, succeeds};
use crate::FakeWriter;

/// Checks a [`Dataset`]. `make` gives a fresh one each time, which holds `expected`.
///
/// Rows are compared as text, after the dataset's own fields if it has any. It must give them in
/// order, with positions that never go back within a source, whatever chunk size it is asked for.
///
/// ```
/// use etl_testkit::{conformance, rows};
///
/// let rows = rows![["sku"], ["A-1"], ["A-2"]];
/// conformance::dataset(|| etl_default::Rows::new(rows.clone()), &rows);
/// ```
#[track_caller]
pub fn dataset<D: Dataset>(mut make: impl FnMut() -> D, expected: &[Row]) {
    let mut first = None;
    for engine in engines(&Engine::builder()) {
        let (dataset, writer) = (make(), FakeWriter::new());
        same("a dataset must give the same fields each time", dataset.fields(), dataset.fields());
        let report = succeeds("a dataset must be readable to its end", engine.run(dataset, writer.clone()));
        same_items("a dataset must give its rows, in order", &as_text(expected), &as_text(&writer.committed()));

        let positions: Vec<_> = writer.received().into_iter().map(|processed| processed.position).collect();
        let backwards =
            positions.windows(2).find(|pair| pair[0].source == pair[1].source && pair[1].line < pair[0].line);
        same("a dataset's positions must never go back within a source", None, backwards);
        let (first_positions, first_report) = first.get_or_insert_with(|| (positions.clone(), report.clone()));
        same_items("a dataset's positions must not depend on the chunk size", first_positions, &positions);
        same("a dataset's report must not depend on the chunk size", &*first_report, &report);
    }
}
