//! xls, which calamine holds in memory whole.

use std::fs::File;
use std::io::BufReader;

use calamine::{Data, ExcelDateTime, ExcelDateTimeType, Reader, SheetType, SheetVisible, Xls, XlsOptions};
use etl_contract::{Error, Result, Value};

use super::cell::{self, Cell, Format};
use super::{Sheet, SheetRow, choose, damaged};
use crate::Limits;

pub(super) fn sheet(file: File, wanted: Option<&str>, limits: Limits) -> Result<Sheet<'static>> {
    let mut options = XlsOptions::default();
    // Empty cells between the used ones take memory too. The used ones each take several bytes of the file.
    options.max_cells = file.metadata()?.len().max(limits.max_unpacked_bytes / 1024).try_into().unwrap_or(usize::MAX);
    let mut book = Xls::new_with_options(BufReader::new(file), options).map_err(|error| {
        let advice = "if it has a password, save it without; if it is large, as xlsx; if it is text, set `format`";
        Error::invalid("not_workbook", format!("it cannot be read as a workbook ({error}); {advice}"))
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
        Data::String(text) | Data::DateTimeIso(text) | Data::DurationIso(text) => {
            Some(text).filter(|text| !text.is_empty())?.into()
        }
        Data::Bool(truth) => (*truth).into(),
    };
    Some((value, None))
}
