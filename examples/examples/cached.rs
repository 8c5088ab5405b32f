//! A slow step, cached by the slug of its input, so that different spellings share one look-up.

use std::time::Duration;

use etl_contract::{Context, Failure, Field, Report, Result, Row, Value, row};
use etl_default::{Cached, Collect, Ttl, steps};
use etl_engine::Engine;

/// Stands for a call to a remote service.
fn look_up_zone(city: &mut Value, _: &mut Context) -> Result<()> {
    std::thread::sleep(Duration::from_millis(50));
    *city = if city.text()?.to_lowercase().starts_with("los") { "Pacific" } else { "Eastern" }.into();
    Ok(())
}

fn run() -> Result<(Vec<Row>, Report), Failure> {
    let zone =
        Cached::new("zone", look_up_zone).key_transformers(steps::Slugify).ttl(Ttl::After(Duration::from_secs(3600)));
    let engine = Engine::builder()
        .registry(|registry| registry.add_step("zone", zone))
        .fields([Field::text("city"), Field::text("zone").from(["city"]).step("zone")])
        .build()?;

    let cities = ["Los Angeles", "New York", "los angeles", "LOS-ANGELES", "New  York"];
    let mut output = Collect::new();
    let report = engine.run(Vec::from(cities.map(|city| row! { "city" => city })), &mut output)?;
    Ok((output.into_rows(), report))
}

fn main() -> Result<(), Failure> {
    let (rows, report) = run()?;
    rows.iter().for_each(|row| println!("{row}"));
    println!("{} hits, {} misses", report.counters["cache_hits"], report.counters["cache_misses"]);
    Ok(())
}

#[test]
fn looks_each_city_up_once() {
    let (rows, report) = run().unwrap();
    etl_testkit::assert_report(&report).counter("cache_hits", 3).counter("cache_misses", 2);
    assert_eq!(rows[3], row! { "city" => "LOS-ANGELES", "zone" => "Pacific" });
}
