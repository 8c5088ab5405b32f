//! Finds the table in a sheet.

use std::collections::BTreeSet;
use std::time::Duration;

use etl_contract::{Error, Header, Next, Notes, Reader, Record, Request, Result, Source};

use super::book::MOST_ROWS;
use super::{PROBLEMS, Sheet, SheetRow, column_letters};
use crate::header_search::{Candidate, HeaderSearch, SEARCHED_LINES, passed_over, repeated_header, repeats};
use crate::{HeaderRow, Limits};

type Rows<'a> = Box<dyn Iterator<Item = Result<SheetRow>> + 'a>;

pub(super) struct Table<'a> {
    rows: Rows<'a>,
    name: String,
    source: Option<Source>,
    header: Header,
    has_header_line: bool,
    /// The sheet's column for each of the header's.
    columns: Vec<usize>,
    /// How many cells lay outside those, and where the first did.
    strays: Option<(u64, String)>,
}

impl<'a> Table<'a> {
    pub(super) fn new(
        name: &str,
        sheet: Sheet<'a>,
        asked_for: Option<String>,
        row: &HeaderRow,
        limits: Limits,
        request: &Request,
    ) -> Result<Self> {
        let is_blank = |row: &SheetRow| row.cells.iter().all(|(_, cell)| is_blank(cell));
        let mut source = Source::named(name);
        source.frame.lacks_header = row.is_absent();
        if let HeaderRow::Line(line) = row {
            source.frame.title = "\n".repeat((*line).clamp(1, MOST_ROWS as u64) as usize - 1);
        }
        source.frame.sheet = asked_for;
        let mut rows = sheet.rows.peekable();
        let corner = rows.peek().and_then(|first| first.as_ref().ok()?.cells.first()?.1.0.as_str());
        let is_ours = corner.is_some_and(|corner| PROBLEMS.contains(&corner));
        source.hints.semicolons = corner == Some(PROBLEMS[1]);
        let row = if is_ours { &HeaderRow::Line(1) } else { row };
        let without_problems = move |mut row: SheetRow| {
            row.cells.retain(|(column, _)| !is_ours || *column > 0);
            row
        };
        let rows = rows.map(move |row| row.map(without_problems));
        let mut rows = rows.filter(move |row| !row.as_ref().is_ok_and(is_blank)).peekable();
        source.warnings.extend(sheet.warning.map(|warning| format!("{name}: {warning}")));

        let from = if let HeaderRow::Line(line) = row { *line } else { 0 };
        let (mut above, mut first_above) = (0, None);
        let mut pass_over = |row: SheetRow| {
            above += 1;
            first_above.get_or_insert_with(|| row.cells[0].1.0.to_string());
        };
        while let Some(Ok(row)) = rows.next_if(|row| row.as_ref().is_ok_and(|row| row.line < from)) {
            pass_over(row);
        }
        let first = rows.next().ok_or_else(|| Error::invalid("empty", "the sheet has no table"))??;
        if first.line != from && from > 0 {
            return Err(Error::invalid("header", format!("`header_line` is {from}, but that row is empty")));
        }
        let (until, mut top) = (first.line.saturating_add(2 * SEARCHED_LINES), vec![first]);
        let is_near = |row: &Result<SheetRow>| row.as_ref().is_ok_and(|row| row.line < until);
        top.extend(std::iter::from_fn(|| rows.next_if(is_near)).take(2 * SEARCHED_LINES as usize).flatten());
        let header_at = if *row == HeaderRow::Search { search(&top, request)? } else { 0 };
        top.drain(..header_at).for_each(pass_over);
        source.warnings.extend(first_above.map(|first| passed_over(name, top[0].line, above, &first, request)));

        // A column needs no name to be one, but a sheet cannot say that it has cells until they come.
        let used: BTreeSet<usize> = top.iter().flat_map(|row| &row.cells).map(|(column, _)| *column).collect();
        let columns: Vec<usize> = match row {
            HeaderRow::Names(names) => (0..names.len()).collect(),
            HeaderRow::None => (0..used.last().map_or(0, |last| last + 1)).collect(),
            _ => used.into_iter().collect(),
        };
        limits.check_columns(columns.len())?;
        let named = |column: &usize| {
            let found = top[0].cells.binary_search_by_key(column, |(column, _)| *column);
            found.map_or(String::new(), |index| top[0].cells[index].1.0.to_string())
        };
        let header = row.header(&Header::new(columns.iter().map(named)))?;
        let has_header_line = !row.is_absent();
        let rows = Box::new(top.into_iter().skip(usize::from(has_header_line)).map(Ok).chain(rows));
        let source = Some(source.with_header(header.clone()));
        Ok(Self { rows, name: name.into(), source, header, has_header_line, columns, strays: None })
    }

    /// `None` if the row has nothing in the table's columns.
    fn record(&mut self, SheetRow { line, cells }: SheetRow) -> Option<Record> {
        let (mut record, mut is_empty) = (Record::default().at_line(line), true);
        record.set_values(&self.header);
        for (column, cell) in cells {
            match self.columns.binary_search(&column) {
                Ok(index) => {
                    is_empty &= is_blank(&cell);
                    record.row_mut().values_mut()[index] = cell.0;
                    cell.1.into_iter().for_each(|fault| record.reject_cell(index, fault));
                }
                Err(_) if is_blank(&cell) => {}
                Err(_) => self.strays.get_or_insert_with(|| (0, format!("{}{line}", column_letters(column)))).0 += 1,
            }
        }
        let texts = (0..self.header.len()).map(|column| record.text(column).unwrap_or("\0"));
        if self.has_header_line && repeats(&self.header, texts) {
            record.reject(repeated_header());
        }
        (!is_empty).then_some(record)
    }
}

fn is_blank((value, fault): &super::Cell) -> bool {
    fault.is_none() && value.as_str().is_some_and(|text| text.trim_start().is_empty())
}

/// The index of the header among the first rows.
fn search(top: &[SheetRow], request: &Request) -> Result<usize> {
    let mut search = HeaderSearch::new(request);
    for (index, row) in top.iter().enumerate().take_while(|(_, row)| row.line <= SEARCHED_LINES) {
        let names = Header::new(row.cells.iter().map(|(_, (value, _))| value.to_string()));
        search.offer(Candidate::new(row.line, names, index), None);
        if search.is_over() {
            break;
        }
    }
    Ok(search.finish()?.map_or(0, |found| found.detail))
}

impl Reader for Table<'_> {
    fn read(&mut self, _: Duration) -> Result<Next> {
        if let Some(source) = self.source.take() {
            return Ok(Next::Source(source));
        }
        while let Some(row) = self.rows.next().transpose().map_err(|error| error.context(&self.name))? {
            if let Some(record) = self.record(row) {
                return Ok(Next::Record(record));
            }
        }
        Ok(Next::End)
    }

    fn is_prompt(&self) -> bool {
        true
    }

    fn finish(&mut self, notes: &mut Notes) {
        if let Some((count, first)) = &self.strays {
            notes.warn(format!(
                "{}: cells outside the table's columns were not read: {count}, from {first} on",
                self.name
            ));
        }
    }
}
