//! CSV to a JSON array, with a slug for each city, a flush every 100 rows, a listener and logging.

use etl_contract::{Event, Failure, Field};
use etl_engine::{Engine, Logging};
use etl_io::{CsvDataset, Input, JsonWriter, Output};

/// Returns how many rows had been written at each flush.
fn export(input: Input, output: Output) -> Result<Vec<u64>, Failure> {
    let engine = Engine::builder()
        .field(Field::text("city").required())
        .field(Field::text("slug").from(["city"]).step("slugify"))
        .field(Field::integer("population").min(0))
        .flush_every(100)
        .recipe(Logging)
        .build()?;

    let mut flushes = Vec::new();
    let run = engine.new_run().on(Event::Flush, |_, control| {
        flushes.extend(control.report().map(|report| report.written));
        Ok(())
    });
    run.run(CsvDataset::new(input), JsonWriter::array(output))?;
    Ok(flushes)
}

/// Three cities, and enough made-up towns to need several flushes.
fn cities() -> Input {
    let towns: String = (1..=247).map(|number| format!("Town {number},{}\n", number * 100)).collect();
    Input::bytes(
        "cities.csv",
        format!("City,Population\nLos Angeles,\"3,898,747\"\nSão Paulo,11451999\nAtlantis,unknown\n{towns}"),
    )
}

struct Stderr;

impl log::Log for Stderr {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }

    fn log(&self, record: &log::Record) {
        eprintln!("{}: {}", record.level(), record.args());
    }

    fn flush(&self) {}
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    log::set_logger(&Stderr).map_err(|error| error.to_string())?;
    log::set_max_level(log::LevelFilter::Info);
    eprintln!("flushed at {:?}", export(cities(), Output::stdout())?);
    Ok(())
}

#[test]
fn writes_slugs_and_numbers_and_flushes_every_hundred() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("cities.json");
    assert_eq!(export(cities(), Output::path(&path)).unwrap(), [100, 200, 249]);

    let written: Vec<serde_json::Value> = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    assert_eq!(written.len(), 249);
    assert_eq!(
        written[0],
        serde_json::json!({ "city": "Los Angeles", "slug": "los-angeles", "population": 3_898_747 })
    );
    assert_eq!(written[1]["slug"], "sao-paulo");
}
