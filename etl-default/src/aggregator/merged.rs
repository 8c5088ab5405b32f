use std::rc::Rc;

use etl_contract::{Chunk, Header, Position, Record, Result, Source};

use super::join::Shape;
use super::packed::{Cell, Packed};

/// A position without its source, in a third of the room.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    line: u64,
    last_line: u64,
    record: u64,
}

impl Place {
    pub(super) fn of(position: &Position) -> Self {
        Self { line: position.line, last_line: position.last_line.unwrap_or(0), record: position.record.unwrap_or(0) }
    }

    pub(super) fn begin(self, source: &Source, record: &mut Record) {
        record.begin(source, self.line, self.last_line, "");
        record.position.record = Some(self.record).filter(|number| *number > 0);
    }
}

/// Gathers whole rows for the workers to unpack.
#[derive(Default)]
pub(super) struct Ready {
    shapes: Vec<Rc<Shape>>,
    rows: Vec<Entry>,
    pub(super) cells: Packed,
}

enum Entry {
    /// By the index of its shape.
    Row(usize, Place),
    Malformed(Box<Record>),
}

impl Ready {
    pub(super) fn len(&self) -> usize {
        self.rows.len()
    }

    /// Adds the row whose cells are the last ones pushed.
    #[inline]
    pub(super) fn add(&mut self, shape: &Rc<Shape>, place: Place) {
        let recent = self.shapes.iter().enumerate().rev().take(8).find(|(_, known)| Rc::ptr_eq(known, shape));
        let index = recent.map_or(self.shapes.len(), |(index, _)| index);
        self.shapes.extend((index == self.shapes.len()).then(|| shape.clone()));
        self.rows.push(Entry::Row(index, place));
    }

    pub(super) fn add_malformed(&mut self, record: Record) {
        self.rows.push(Entry::Malformed(Box::new(record)));
    }

    pub(super) fn take(&mut self) -> Option<Box<dyn Chunk>> {
        let Self { shapes, rows, cells } = std::mem::take(self);
        self.rows.reserve(rows.len());
        self.cells.text.reserve(cells.text.len() * 9 / 8);
        let shapes = shapes.iter().map(|shape| (shape.header.clone(), shape.source.clone())).collect();
        (!rows.is_empty()).then(|| Box::new(Merged { shapes, rows, cells }) as _)
    }
}

struct Merged {
    shapes: Vec<(Header, Source)>,
    rows: Vec<Entry>,
    cells: Packed,
}

impl Chunk for Merged {
    fn parse(self: Box<Self>, record: &mut Record, each: &mut dyn FnMut(&mut Record)) -> Result<()> {
        let (mut cells, mut ranges, mut others) = (self.cells.cells(), Vec::new(), Vec::new());
        let mut end = 0;
        for entry in self.rows {
            match entry {
                Entry::Malformed(malformed) => *record = *malformed,
                Entry::Row(shape, place) => {
                    let ((header, source), start) = (&self.shapes[shape], end);
                    ranges.clear();
                    for (column, (cell, range)) in cells.by_ref().take(header.len()).enumerate() {
                        others.extend(matches!(cell, Cell::Other(_)).then_some((column, cell)));
                        ranges.push(range.start - start..range.end - start);
                        end = range.end;
                    }
                    place.begin(source, record);
                    record.append_text([&self.cells.text[start..end]]);
                    record.set_cells(header, &mut ranges);
                    others.drain(..).for_each(|(column, cell)| record.set_cell(column, cell.to_value()));
                }
            }
            each(record);
        }
        Ok(())
    }
}
