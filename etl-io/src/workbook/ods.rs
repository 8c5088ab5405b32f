//! Streams the rows of an ods sheet.

use std::collections::HashSet;
use std::fs::File;

use etl_contract::{Result, Value};
use quick_xml::events::BytesStart;
use zip::ZipArchive;

use super::cell::{Cell, Format, duration, error_cell, iso_moment, mistyped, no_result};
use super::xml::{Tag, Xml, attribute, is};
use super::{Sheet, SheetRow, choose, damaged};
use crate::Limits;

const PART: &str = "content.xml";
/// No spreadsheet has more, and a few bytes can repeat a row without end.
const MOST_ROWS: u64 = 1 << 24;

pub(super) fn sheet<'a>(archive: &'a mut ZipArchive<File>, wanted: Option<&str>, limits: Limits) -> Result<Sheet<'a>> {
    let (mut sheets, mut style, mut hidden) = (Vec::new(), String::new(), HashSet::new());
    Xml::open(archive, PART, limits)?.for_each(|_, tag| {
        match tag.local_name().as_ref() {
            "style" => style = attribute(tag, "name")?,
            "table-properties" if attribute(tag, "display")? == "false" => _ = hidden.insert(style.clone()),
            "table" => sheets.push((attribute(tag, "name")?, !hidden.contains(&attribute(tag, "style-name")?))),
            _ => {}
        }
        Ok(())
    })?;
    let (chosen, warning) = choose(&Vec::from_iter(sheets.iter().map(|(name, it)| (name.as_str(), *it))), wanted)?;
    let mut xml = Xml::open(archive, PART, limits)?;
    for _ in 0..=chosen {
        while !matches!(xml.next(None)?, Tag::Open(tag) if is(&tag, "table")) {
            xml.allow_one_record();
        }
    }
    let mut rows = Rows { xml, limits, line: 0, depth: 1, cells: Vec::new(), repeats: 0 };
    let next = move || rows.next().map_err(|error| error.context(format!("line {}", rows.line + 1))).transpose();
    Ok(Sheet { rows: Box::new(std::iter::from_fn(next).fuse()), warning })
}

struct Rows<'a> {
    xml: Xml<'a>,
    limits: Limits,
    line: u64,
    /// Rows may be in groups.
    depth: usize,
    /// The last row, and how many more times it comes.
    cells: Vec<(usize, Cell)>,
    repeats: u64,
}

fn count<T: std::str::FromStr + From<u8>>(tag: &BytesStart, name: &str) -> Result<T> {
    Ok(attribute(tag, name)?.parse().unwrap_or(1.into()))
}

impl Rows<'_> {
    fn next(&mut self) -> Result<Option<SheetRow>> {
        while self.repeats == 0 || self.cells.is_empty() {
            self.line = self.line.saturating_add(std::mem::take(&mut self.repeats));
            self.xml.allow_one_record();
            match self.xml.next(None)? {
                Tag::Open(tag) if is(&tag, "table-row") => {
                    self.repeats = count(&tag, "number-rows-repeated")?;
                    self.read_cells()?;
                }
                Tag::Open(_) => self.depth += 1,
                Tag::Close if self.depth == 1 => return Ok(None),
                Tag::Close => self.depth -= 1,
                Tag::Other => {}
            }
        }
        if self.line.saturating_add(self.repeats) > MOST_ROWS {
            return Err(damaged(format!("it has more than {MOST_ROWS} rows")));
        }
        (self.line, self.repeats) = (self.line + 1, self.repeats - 1);
        let cells = if self.repeats == 0 { std::mem::take(&mut self.cells) } else { self.cells.clone() };
        Ok(Some(SheetRow { line: self.line, cells }))
    }

    fn read_cells(&mut self) -> Result<()> {
        let (mut column, mut bytes) = (0_usize, 0_usize);
        self.cells.clear();
        loop {
            let tag = match self.xml.next(None)? {
                Tag::Open(tag) => tag.into_owned(),
                Tag::Close => return Ok(()),
                Tag::Other => continue,
            };
            let (repeats, shown) = (count::<u32>(&tag, "number-columns-repeated")? as usize, self.read_text()?);
            bytes = bytes.saturating_add(shown.len().saturating_mul(repeats));
            if bytes > self.limits.max_record_bytes {
                return Err(self.limits.record_too_long());
            }
            if let Some(cell) = cell(&tag, &shown)? {
                self.limits.check_columns(self.cells.len() + repeats)?;
                self.cells.extend((column..).take(repeats).map(|column| (column, cell.clone())));
            }
            column = column.saturating_add(repeats).min(u32::MAX as usize);
        }
    }

    /// A cell's paragraphs, without its comment or drawings.
    fn read_text(&mut self) -> Result<String> {
        let (mut text, mut depth, mut paragraphs) = (String::new(), 1, 0);
        while depth > 0 && text.len() <= self.limits.max_record_bytes {
            match self.xml.next(Some(&mut text).filter(|_| depth > 1))? {
                Tag::Open(tag) if depth == 1 && !is(&tag, "p") => self.xml.read_element(None)?,
                Tag::Open(tag) => {
                    (depth, paragraphs) = (depth + 1, paragraphs + usize::from(depth == 1));
                    match tag.local_name().as_ref() {
                        "p" if paragraphs > 1 => text.push('\n'),
                        "line-break" => text.push('\n'),
                        "tab" => text.push('\t'),
                        "s" => text.extend(std::iter::repeat_n(
                            ' ',
                            (count::<u32>(&tag, "c")? as usize).min(self.limits.max_record_bytes.saturating_add(1)),
                        )),
                        _ => {}
                    }
                }
                Tag::Close => depth -= 1,
                Tag::Other => {}
            }
        }
        Ok(text)
    }
}

/// `None` if it is empty.
fn cell(tag: &BytesStart, shown: &str) -> Result<Option<Cell>> {
    let stored = |name| attribute(tag, name);
    let is_error =
        |it: &quick_xml::events::attributes::Attribute| it.key.as_ref().ends_with("value-type") && it.value == "error";
    let value: Value = match stored("value-type")?.as_str() {
        _ if tag.attributes().flatten().any(|it| is_error(&it)) => return Ok(Some(error_cell(shown))),
        "float" | "percentage" | "currency" => {
            let is_padded = shown.starts_with('0') && shown.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-');
            let width = shown.bytes().filter(u8::is_ascii_digit).count();
            let format = if is_padded && width > 1 { Format::Padded(width.min(64)) } else { Format::Number };
            return Ok(Some(format.read(stored("value")?.trim(), false).unwrap_or_else(|| mistyped(shown))));
        }
        "date" => iso_moment(&stored("date-value")?),
        "time" => stored("time-value").map(|text| text.parse().map_or_else(|_| text.into(), duration))?,
        "boolean" => stored("boolean-value")?.eq_ignore_ascii_case("true").into(),
        "" if shown.is_empty() && !stored("formula")?.is_empty() => return Ok(Some(no_result())),
        _ if shown.is_empty() => Some(stored("string-value")?).filter(|text| !text.is_empty()).into(),
        _ => shown.into(),
    };
    Ok((!value.is_null()).then_some((value, None)))
}
