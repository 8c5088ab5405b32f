//! Workbooks.
//!
//! xlsx and ods are read here. calamine takes every number through a float, cannot tell both a cell's
//! format and whether it is a formula, and holds an ods sheet's empty cells in memory. xls is left to it.

mod book;
mod cell;
mod dataset;
mod markup;
mod ods;
mod package;
mod plain;
mod rejects;
mod table;
mod writer;
mod xls;
mod xlsx;
mod xml;

pub use dataset::WorkbookDataset;
pub use rejects::RejectBook;
pub use writer::XlsxWriter;

use etl_contract::{Error, Result, quoted};

use cell::Cell;

/// The name of the column in which a [`RejectBook`] explains its rows. Its reader knows such a sheet by it,
/// and by the second that `1.234` is as ambiguous as it was in a file of semicolons.
const PROBLEMS: [&str; 2] = ["Problems (not imported)", "Problems (not imported; decimal commas)"];

/// The cells of one row that hold anything, each with its column from 0, in order.
struct SheetRow {
    line: u64,
    cells: Vec<(usize, Cell)>,
}

/// The sheet that is read.
struct Sheet<'a> {
    rows: Box<dyn Iterator<Item = Result<SheetRow>> + 'a>,
    warning: Option<String>,
}

/// The index of the sheet to read among `sheets`, each a name and whether it is visible, and the warning about the others.
fn choose(sheets: &[(&str, bool)], wanted: Option<&str>) -> Result<(usize, Option<String>)> {
    let list = |without: Option<usize>| {
        let others = sheets.iter().enumerate().filter(|(index, _)| Some(*index) != without);
        Vec::from_iter(others.take(20).map(|(_, (name, _))| quoted(name))).join(", ")
    };
    let Some(wanted) = wanted else {
        let first = sheets.iter().position(|(_, is_visible)| *is_visible);
        let first = first.ok_or_else(|| Error::invalid("sheet", "there is no visible sheet; set `sheet`"))?;
        let warn =
            || format!("read only the sheet {}; `sheet` can name {}", quoted(sheets[first].0), list(Some(first)));
        return Ok((first, (sheets.len() > 1).then(warn)));
    };
    // A workbook allows no two names that differ only in case.
    let found = sheets.iter().position(|(name, _)| name.to_lowercase() == wanted.to_lowercase());
    let missing = || Error::invalid("sheet", format!("there is no `sheet` {}, only {}", quoted(wanted), list(None)));
    Ok((found.ok_or_else(missing)?, None))
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::invalid("not_workbook", format!("the workbook is damaged: {cause}"))
}

/// A column's name in a sheet, from `A` for 0.
fn column_letters(column: usize) -> String {
    let last = char::from(b'A' + (column % 26) as u8);
    if column < 26 { last.into() } else { format!("{}{last}", column_letters(column / 26 - 1)) }
}
