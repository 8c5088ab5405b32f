//! Streams the rows of an xlsx sheet.

use std::fs::File;

use etl_contract::{Result, Text, Value};
use quick_xml::events::BytesStart;
use zip::ZipArchive;

use super::cell::{Cell, error_cell, iso_moment, mistyped, no_result};
use super::package::Package;
use super::xml::{Tag, Xml, attribute, decode_escapes, is};
use super::{Sheet, SheetRow, damaged};
use crate::Limits;

pub(super) fn sheet<'a>(archive: &'a mut ZipArchive<File>, wanted: Option<&str>, limits: Limits) -> Result<Sheet<'a>> {
    let mut package = Package::read(archive, wanted, limits)?;
    let mut xml = Xml::open(archive, &package.sheet, limits)?;
    while !matches!(xml.next(None)?, Tag::Open(tag) if is(&tag, "sheetData")) {}
    let warning = package.warning.take();
    let mut rows = Rows { xml, package, limits, line: 0, stored: String::new() };
    let next = move || rows.next().map_err(|error| error.context(format!("line {}", rows.line.max(1)))).transpose();
    Ok(Sheet { rows: Box::new(std::iter::from_fn(next).fuse()), warning })
}

struct Rows<'a> {
    xml: Xml<'a>,
    package: Package,
    limits: Limits,
    line: u64,
    stored: String,
}

/// What a cell's tag says about it.
#[derive(Default)]
struct Attributes {
    column: usize,
    style: usize,
    kind: Text,
}

impl Rows<'_> {
    fn next(&mut self) -> Result<Option<SheetRow>> {
        loop {
            self.xml.allow_one_record();
            match self.xml.next(None)? {
                Tag::Open(tag) if is(&tag, "row") => {
                    self.line = attribute(&tag, "r")?.parse().unwrap_or(self.line.saturating_add(1));
                    return Ok(Some(SheetRow { cells: self.cells()?, line: self.line }));
                }
                Tag::Open(_) => self.xml.read_element(None)?,
                Tag::Close => return self.xml.finish().map(|()| None),
                Tag::Other => {}
            }
        }
    }

    fn cells(&mut self) -> Result<Vec<(usize, Cell)>> {
        let (mut cells, mut next_column, mut bytes) = (Vec::new(), 0, 0);
        loop {
            match self.xml.next(None)? {
                Tag::Open(tag) if is(&tag, "c") => {
                    let attributes = Attributes::of(&tag, next_column)?;
                    let (column, cell) = (attributes.column, self.cell(&attributes)?);
                    (next_column, bytes) = (column + 1, bytes + cell.0.as_str().map_or(0, str::len));
                    if bytes > self.limits.max_record_bytes {
                        return Err(self.limits.record_too_long());
                    }
                    cells.extend((!cell.0.is_null() || cell.1.is_some()).then_some((column, cell)));
                    self.limits.check_columns(cells.len())?;
                }
                Tag::Open(_) => self.xml.read_element(None)?,
                Tag::Close => return Ok(cells),
                Tag::Other => {}
            }
        }
    }

    fn cell(&mut self, Attributes { style, kind, .. }: &Attributes) -> Result<Cell> {
        let (mut is_formula, mut has_result, mut kind) = (false, false, kind.as_str());
        self.stored.clear();
        loop {
            match self.xml.next(None)? {
                Tag::Open(tag) if is(&tag, "is") => {
                    self.stored.clear();
                    self.xml.read_string(&mut self.stored)?;
                    (kind, has_result) = ("inlineStr", true);
                }
                Tag::Open(tag) if is(&tag, "v") && !has_result => {
                    self.xml.read_element(Some(&mut self.stored))?;
                    has_result = kind == "str" || !self.stored.is_empty();
                }
                Tag::Open(tag) => {
                    is_formula |= is(&tag, "f");
                    self.xml.read_element(None)?;
                }
                Tag::Close => break,
                Tag::Other => {}
            }
        }
        if kind == "str" {
            decode_escapes(&mut self.stored, 0);
        }
        let text = |text: &str| (Some(text).filter(|text| !text.is_empty()).into(), None);
        let (stored, package) = (self.stored.trim_ascii(), &self.package);
        let cell = match kind {
            _ if is_formula && !has_result => Some(no_result()),
            "str" | "inlineStr" => Some(text(&self.stored)),
            _ if stored.is_empty() => Some((Value::Null, None)),
            "s" => stored.parse().ok().and_then(|index| package.string(index)).map(text),
            "b" if matches!(stored, "0" | "1" | "false" | "true") => {
                Some((matches!(stored, "1" | "true").into(), None))
            }
            "e" => Some(error_cell(stored)),
            "d" => Some((iso_moment(stored), None)),
            "" | "n" => package.formats.get(*style).copied().unwrap_or_default().read(stored, package.is_1904),
            _ => None,
        };
        Ok(cell.unwrap_or_else(|| mistyped(stored)))
    }
}

impl Attributes {
    fn of(tag: &BytesStart, next_column: usize) -> Result<Self> {
        let mut found = Self { column: next_column, ..Self::default() };
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute.map_err(damaged)?;
            match attribute.key.as_ref() {
                "r" => {
                    let letters = attribute.value.bytes().take_while(u8::is_ascii_alphabetic).take(4);
                    let number = letters.fold(0, |number, letter| number * 26 + usize::from(letter & 0x1F));
                    found.column = number.checked_sub(1).unwrap_or(next_column);
                }
                "s" => found.style = attribute.value.parse().unwrap_or(0),
                "t" => found.kind = attribute.value.into(),
                _ => {}
            }
        }
        if found.column < next_column { Err(damaged("its cells are out of order")) } else { Ok(found) }
    }
}
