//! xls and ods, which calamine holds in memory whole.

use std::fs::File;
use std::io::BufReader;

use calamine::{Data, ExcelDateTime, ExcelDateTimeType, Reader, SheetType, SheetVisible};
use etl_contract::{Error, Result, Value};

use super::cell::{self, Cell, Format};
use super::xlsx::iso_moment;
use super::{Sheet, SheetRow, choose, damaged};

pub(super) fn sheet<R>(file: File, wanted: Option<&str>) -> Result<Sheet<'static>>
where
    R: Reader<BufReader<File>, Error: std::fmt::Display>,
{
    let mut book = R::new(BufReader::new(file)).map_err(|error| {
        let advice = "if it has a password, save it without; if it is text, set `format`";
        Error::invalid("not_workbook", format!("it is no xlsx, xls or ods file that can be read ({error}); {advice}"))
    })?;
    let sheets = book.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let sheets = Vec::from_iter(sheets.map(|sheet| (sheet.name.as_str(), sheet.visible == SheetVisible::Visible)));
    let (chosen, warning) = choose(&sheets, wanted)?;
    let name = sheets[chosen].0.to_owned();
    let range = book.worksheet_range(&name).map_err(damaged)?;
    let ((top, left), height) = (range.start().unwrap_or_default(), range.height());
    let row = move |row: usize| {
        let cells = range[row].iter().zip(left as usize..).filter_map(|(data, column)| Some((column, read(data)?)));
        Ok(SheetRow { line: u64::from(top) + row as u64 + 1, cells: cells.collect() })
    };
    Ok(Sheet { rows: Box::new((0..height).map(row)), warning })
}

fn read(data: &Data) -> Option<Cell> {
    let value: Value = match data {
        Data::Empty => return None,
        Data::Error(error) => return Some(cell::error_cell(&error.to_string())),
        Data::DateTime(moment) => {
            let days = moment.as_f64();
            let is_1904 = *moment == ExcelDateTime::new(days, ExcelDateTimeType::DateTime, true);
            let format = if days >= 1.0 && days.fract() == 0.0 { Format::Date } else { Format::Time };
            return Some((if moment.is_duration() { Format::Duration } else { format }).moment(days, is_1904));
        }
        Data::Int(number) => (*number).into(),
        Data::Float(number) => cell::shown(*number),
        Data::String(text) => Some(text).filter(|text| !text.is_empty())?.into(),
        Data::Bool(truth) => (*truth).into(),
        Data::DateTimeIso(text) => iso_moment(text),
        Data::DurationIso(text) => text.parse().map_or_else(|_| text.into(), cell::duration),
    };
    Some((value, None))
}
