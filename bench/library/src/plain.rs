//! The `orders` job from and to memory: with a plain dataset and writer, and as a loop written by hand.

use std::hint::black_box;

use etl_contract::{
    Answer, Dataset, Date, DateTime, Decimal, Header, ProcessedRow, Reader, Request, Result, Row, Value, Writer,
};
use regex::Regex;

pub struct Table {
    pub header: Header,
    pub rows: Vec<Vec<String>>,
}

impl Dataset for &Table {
    fn open(&mut self, _: Request) -> Result<impl Reader> {
        Ok(self.rows.iter().map(|cells| Row::with_header(&self.header, cells)).prompt())
    }
}

pub struct Sink;

impl Writer for Sink {
    fn write(&mut self, processed: &ProcessedRow) -> Result<Answer> {
        Ok(processed.valid().map(black_box).map_or(Answer::Passed, |_| Answer::Kept))
    }
}

impl Table {
    pub fn new(rows: Vec<Row>) -> Self {
        let cells = |row: &Row| row.values().iter().map(Value::to_string).collect();
        Self { header: rows[0].header().clone(), rows: rows.iter().map(cells).collect() }
    }

    /// How many rows are valid.
    pub fn by_hand(&self) -> Result<u64> {
        let (email, sku) = (Regex::new(r"^[^@\s]+@[^@\s]+\.[a-z]+$")?, Regex::new("^[A-Z]{3}-[0-9]{5}$")?);
        let countries = ["US", "DE", "FR", "JP", "BR", "NG", "IN", "GB", "PL", "IT"];
        let (mut valid, mut errors) = (0, Vec::new());
        for (line, cells) in self.rows.iter().enumerate() {
            let (cell, before) = (|column: usize| cells[column].trim(), errors.len());
            macro_rules! checked {
                ($column:literal, $value:expr) => {
                    $value.or_else(|| (errors.push((line, $column, cells[$column].clone())), None).1)
                };
            }
            let optional = |column: usize| Some(cell(column)).filter(|text| !text.is_empty());
            black_box((
                checked!(0, cell(0).parse::<i64>().ok()),
                checked!(1, Some(cell(1).to_lowercase()).filter(|it| email.is_match(it))),
                cell(2).to_owned(),
                checked!(3, countries.contains(&cell(3)).then(|| cell(3).to_owned())),
                checked!(4, sku.is_match(cell(4)).then(|| cell(4).to_owned())),
                checked!(5, cell(5).parse::<i64>().ok().filter(|it| (1..=1000).contains(it))),
                checked!(6, Decimal::from_str_exact(cell(6)).ok().filter(|it| it.scale() <= 2 && *it >= Decimal::ZERO)),
                optional(7)
                    .and_then(|text| checked!(7, text.parse::<f64>().ok().filter(|it| (0.0..=1.0).contains(it)))),
                checked!(8, Date::strptime("%d/%m/%Y", cell(8)).ok()),
                optional(9).and_then(|text| checked!(9, text.parse::<DateTime>().ok())),
                checked!(10, ["yes", "no"].contains(&cell(10)).then(|| cell(10) == "yes")),
                optional(11).map(String::from),
            ));
            valid += u64::from(errors.len() == before);
        }
        Ok(valid)
    }
}
