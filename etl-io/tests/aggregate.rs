//! The aggregator over files, whose chunks it hands to the workers.
#![cfg(feature = "csv")]

use std::collections::HashMap;

use etl_contract::{Row, Value, row};
use etl_default::{Aggregator, Collect, Incomplete};
use etl_engine::Engine;
use etl_io::{CsvDataset, Input};

const KEYS: u64 = 6000;

/// Each file has the keys in an order of its own, and leaves a few out.
fn parts(file: u64) -> impl Iterator<Item = u64> {
    (0..KEYS).map(move |at| at * [1, 1777, 4801][file as usize] % KEYS).filter(move |key| key % 101 != file)
}

/// The second file disagrees about a few.
fn zone(file: u64, key: u64) -> u64 {
    key % 7 + u64::from(file == 1 && key % 53 == 9)
}

fn file(file: u64) -> CsvDataset {
    let lines = parts(file).map(|key| format!("k{key},{},{}\n", zone(file, key), "é".repeat((key % 50) as usize)));
    let text: String = [format!("key,zone,c{file}\n")].into_iter().chain(lines).collect();
    CsvDataset::new(Input::bytes(&format!("{file}.csv"), text))
}

/// The keys that become whole, in the order in which taking turns makes them so.
fn expected() -> Vec<Row> {
    let (mut files, mut seen, mut rows) = ([0, 1, 2].map(parts), HashMap::new(), Vec::new());
    for key in (0..3 * KEYS).filter_map(|turn| files[turn as usize % 3].next()) {
        let count = seen.entry(key).and_modify(|count| *count += 1).or_insert(1);
        if *count == 3 && zone(0, key) == zone(1, key) {
            let text = Value::from(Some("é".repeat((key % 50) as usize)).filter(|text| !text.is_empty()));
            let (key, zone) = (format!("k{key}"), zone(0, key).to_string());
            rows.push(row! { "key" => key, "c0" => text.clone(), "c1" => text.clone(), "c2" => text, "zone" => zone });
        }
    }
    rows
}

#[test]
fn shuffled_files_merge_alike_on_any_threads() {
    let run = |(threads, bytes, records)| {
        let aggregator = Aggregator::new(["key"], ["key", "c0", "c1", "c2"]).incomplete(Incomplete::Discard);
        let (engine, mut output) = (Engine::builder().threads(threads).chunk_size(bytes, records), Collect::new());
        let report = engine.build().unwrap().run((0..3).map(file).fold(aggregator, Aggregator::input), &mut output);
        assert!(output.rows() == expected(), "the rows differ on {threads} threads");
        report.unwrap()
    };
    let reports = [(1, 1 << 20, 4096), (2, 4096, 64), (4, 700, 5)].map(run);
    assert!(reports.iter().all(|report| *report == reports[0]));
    let conflict = &reports[0].sample_errors[0];
    assert!(conflict.code == "conflict" && conflict.value.to_string().starts_with('k'), "{conflict:?}");
}
