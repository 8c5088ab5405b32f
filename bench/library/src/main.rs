//! The `orders` job through each interface of the library: `cargo run --release -- ORDERS.csv [JOB]`.

mod plain;

use std::hint::black_box;
use std::time::Instant;

use etl_contract::{Control, Date, Error, Event, Field, Result, Row, Step, Value};
use etl_default::{Collect, ForEach};
use etl_engine::{Builder, Engine};
use etl_io::{CsvDataset, CsvWriter, ErrorFile};

use plain::{Sink, Table};

const RUNS: usize = 5;

#[derive(serde::Deserialize)]
#[expect(dead_code)]
struct Order {
    order_id: u64,
    email: String,
    quantity: u32,
    discount: Option<f64>,
    ordered_on: Date,
    gift: bool,
}

fn orders() -> Result<Builder> {
    let mut pipeline: toml::Table = include_str!("../../orders.toml").parse()?;
    let fields: toml::Table = pipeline.remove("fields").ok_or(Error::other("no fields"))?.try_into()?;
    fields.into_iter().try_fold(Engine::builder(), |builder, (name, keys)| {
        let mut keys: toml::Table = keys.try_into()?;
        keys.insert("name".into(), name.into());
        Ok(builder.field(keys.try_into::<Field>()?))
    })
}

fn look(row: &mut Row, _: &mut Control) -> Result<()> {
    black_box(&row["quantity"]);
    Ok(())
}

fn shout(value: &mut Value) -> Result<()> {
    *value = value.text()?.to_ascii_uppercase().into();
    Ok(())
}

fn main() -> Result<()> {
    let input = std::env::args().nth(1).ok_or(Error::other("name the file that make_orders.py wrote"))?;
    let (wanted, base) = (std::env::args().nth(2).unwrap_or_default(), orders()?);
    let (output, errors) = (format!("{input}.out.csv"), format!("{input}.errors.jsonl"));
    let files = |builder: Builder| {
        let run = builder.build()?.new_run().error_sink(ErrorFile::create(&errors)?);
        Ok(run.run(CsvDataset::new(&input), CsvWriter::new(&output))?.written)
    };
    let table = std::cell::LazyCell::new(|| {
        let mut rows = Collect::new();
        Engine::builder().build()?.run(CsvDataset::new(&input), &mut rows).map(|_| Table::new(rows.into_rows()))
    });
    let table = || table.as_ref().map_err(|failure| Error::from(failure.clone()));
    let jobs: [(&str, &dyn Fn() -> Result<u64>); _] = [
        ("file to file", &|| files(base.clone())),
        ("a closure on a field", &|| files(base.clone().transform("country", |value, _| shout(value)))),
        ("a step after the fields", &|| files(base.clone().step(Step::value("country", shout)))),
        ("a step before the fields", &|| files(base.clone().input_step(Step::value("country", shout)))),
        ("a listener to RowRead", &|| files(base.clone().on(Event::RowRead, look))),
        ("a listener to RowTransformed", &|| files(base.clone().on(Event::RowTransformed, look))),
        ("a listener to Written", &|| files(base.clone().on(Event::Written, look))),
        ("file to structs", &|| {
            let writer = ForEach::new(|row| row.deserialize::<Order>().map(|order| _ = black_box(order)));
            Ok(base.clone().build()?.run(CsvDataset::new(&input), writer)?.written)
        }),
        ("file to the iterator", &|| {
            let (engine, mut dataset) = (base.clone().build()?, CsvDataset::new(&input));
            engine.rows(&mut dataset)?.try_fold(0, |valid, row| Ok(valid + u64::from(row?.is_valid())))
        }),
        ("memory, plain dataset and writer", &|| Ok(base.clone().build()?.run(table()?, Sink)?.written)),
        ("memory, a loop by hand", &|| table()?.by_hand()),
    ];
    let jobs = Vec::from_iter(jobs.into_iter().filter(|(name, _)| name.contains(&wanted)));

    // The jobs take turns, so that a slow minute of the machine hits them all.
    let (mut seconds, mut valid) = (vec![Vec::new(); jobs.len()], None);
    for _ in 0..RUNS {
        for ((name, job), seconds) in jobs.iter().zip(&mut seconds) {
            let start = Instant::now();
            let rows = job()?;
            seconds.push(start.elapsed().as_secs_f64());
            assert_eq!(rows, *valid.get_or_insert(rows), "{name} finds other rows valid");
            let _ = [&output, &errors].map(std::fs::remove_file);
        }
    }
    seconds.iter_mut().for_each(|runs| runs.sort_by(f64::total_cmp));
    for ((name, _), runs) in jobs.iter().zip(&seconds) {
        let (median, first) = (runs[RUNS / 2], seconds[0][RUNS / 2]);
        println!("| {name} | {median:.2} s | {:+.0}% |", (median / first - 1.0) * 100.0);
    }
    Ok(())
}
