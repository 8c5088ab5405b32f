//! What a row step and a listener add to the `orders` job: `cargo bench --bench steps -- ORDERS.csv`.

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use etl_contract::{Control, Event, Field, Result, Row, Step};
use etl_engine::{Builder, Engine};
use etl_io::{CsvDataset, CsvWriter};

const RUNS: usize = 5;

fn orders() -> Result<Builder, Box<dyn Error>> {
    let mut pipeline: toml::Table = include_str!("../../bench/orders.toml").parse()?;
    let fields: toml::Table = pipeline.remove("fields").ok_or("no fields")?.try_into()?;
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

fn main() -> Result<(), Box<dyn Error>> {
    let input = std::env::args()
        .nth(1)
        .filter(|path| path.ends_with(".csv"))
        .ok_or("name the file that make_orders.py wrote")?;
    let (output, base) = (format!("{input}.out.csv"), orders()?);
    let shout = Step::value("country", |country| {
        *country = country.text()?.to_ascii_uppercase().into();
        Ok(())
    });
    let jobs = [
        ("no step", base.clone()),
        ("stateless step", base.clone().step(shout.clone())),
        ("stateless input step", base.clone().input_step(shout)),
        ("RowRead listener", base.clone().on(Event::RowRead, look)),
        ("RowTransformed listener", base.clone().on(Event::RowTransformed, look)),
        ("Written listener", base.on(Event::Written, look)),
    ];

    // The jobs take turns, so that a slow minute of the machine hits them all.
    let mut seconds = vec![Vec::new(); jobs.len()];
    for _ in 0..RUNS {
        for ((_, builder), seconds) in jobs.iter().zip(&mut seconds) {
            let start = Instant::now();
            builder.clone().build()?.run(CsvDataset::new(&input), CsvWriter::new(&output))?;
            seconds.push(start.elapsed().as_secs_f64());
            std::fs::remove_file(&output)?;
        }
    }
    seconds.iter_mut().for_each(|runs| runs.sort_by(f64::total_cmp));
    for ((name, _), runs) in jobs.iter().zip(&seconds) {
        let (median, plain) = (runs[RUNS / 2], seconds[0][RUNS / 2]);
        println!("{name:24}{median:6.2} s{:+6.0}%", (median / plain - 1.0) * 100.0);
    }
    Ok(())
}
