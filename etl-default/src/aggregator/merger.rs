use std::fmt::Write;
use std::ops::Range;

use etl_contract::{Error, HIDDEN, Header, KnownError, Notes, Record, Result, Row, Text, Value, quoted};
use smallvec::SmallVec;

use super::join::{Join, Joins};
use super::merged::{Place, Ready};
use super::packed::{Cell, Packed};
use super::pending::{Partial, Pending};
use super::{Incomplete, Rules};

/// Merges parts into rows.
pub(super) struct Merger {
    rules: Rules,
    pending: Pending,
    joins: Joins,
    pub(super) ready: Ready,
    arrivals: u64,
    /// How many were still pending at the end of input, once that has come.
    left_over: Option<usize>,
    spare: Packed,
}

impl Merger {
    pub(super) fn new(rules: Rules) -> Self {
        let (pending, joins, ready, spare) = Default::default();
        Self { rules, pending, joins, ready, arrivals: 0, left_over: None, spare }
    }

    /// Takes parts in order. All their keys are looked up first, since that is mostly waiting for memory.
    pub(super) fn add(&mut self, parts: &mut [&mut Record]) -> Result<()> {
        let (mut text, mut found) = (String::with_capacity(32 * parts.len()), Vec::with_capacity(parts.len()));
        let keys: Vec<_> = parts.iter().map(|part| write_key(&self.rules.index, part, &mut text)).collect();
        // Text that has only just been stored is slow to load again, so hashing has a loop of its own.
        let hashed = |key: Range<usize>| (self.pending.hash(&text[key.clone()]), key);
        let keys: Vec<Result<_>> = keys.into_iter().map(|key| key.map(hashed)).collect();
        self.pending.fetch(keys.iter().flatten().map(|(hash, _)| *hash), &mut found);
        for (part, key) in parts.iter_mut().zip(keys) {
            if let Err(fault) = key.and_then(|(hash, key)| self.merge(&text[key], hash, part)) {
                if part.faults().is_empty() {
                    part.reject(fault);
                }
                self.ready.add_malformed(part.clone());
            }
            if self.pending.len() > self.rules.max_pending {
                let most = self.rules.max_pending;
                let reason = format!("more rows wait for their other parts than the {most} that `max_pending` allows");
                return Err(Error::invalid("too_many_pending", reason).context(&part.position));
            }
        }
        Ok(())
    }

    #[inline]
    fn merge(&mut self, key: &str, hash: u32, part: &Record) -> Result<()> {
        let (slot, row) = self.pending.entry(key, hash);
        if row.shape.is_none() {
            self.arrivals += 1;
            (row.place, row.arrival, row.has_conflict) = (Place::of(&part.position), self.arrivals, false);
        }
        let join = match self.joins.find(row.shape.as_ref(), part, &self.rules) {
            Ok(join) => join,
            Err(error) => {
                row.has_conflict = true;
                if row.shape.is_none() {
                    self.pending.remove(slot);
                }
                return Err(error);
            }
        };
        if join.is_complete {
            let outcome = emit(join, row, part, &mut self.ready, false);
            self.pending.remove(slot);
            return outcome;
        }
        self.spare.clear();
        self.spare.push(Cell::Text(key));
        let outcome = with_cells(row, |held| {
            joined(join, held, part).for_each(|cell| self.spare.push(cell));
            check(join, row, held, part)
        });
        row.cells.copy_from(&mut self.spare);
        (row.shape, row.has_conflict) = (Some(join.joined.clone()), row.has_conflict || outcome.is_err());
        outcome
    }

    /// At the end of input: deals with the oldest incomplete row, and says whether there was one.
    pub(super) fn release_one(&mut self) -> Result<bool> {
        if self.left_over.is_none() {
            self.pending.close();
            self.left_over = Some(self.pending.slots.len());
        }
        match self.rules.incomplete {
            Incomplete::Strict if !self.pending.slots.is_empty() => return Err(self.incomplete_rows()),
            Incomplete::Strict | Incomplete::Discard => return Ok(false),
            Incomplete::Emit => {}
        }
        let Some(row) = self.pending.slots.pop() else { return Ok(false) };
        let nulls = self.rules.columns.iter().map(|_| Value::Null);
        let padding = Record::from(Row::with_header(&Header::new(self.rules.columns.clone()), nulls)?);
        emit(self.joins.find(row.shape.as_ref(), &padding, &self.rules)?, &row, &padding, &mut self.ready, true)?;
        Ok(true)
    }

    fn incomplete_rows(&self) -> Error {
        let describe = |partial: &Partial| {
            let names = partial.shape.iter().flat_map(|shape| shape.header.names()).cloned();
            let row: Row = names.zip(partial.cells.cells().skip(1).map(|(cell, _)| cell.to_value())).collect();
            let key = Vec::from_iter(self.rules.index.iter().map(|name| quoted(&row[name.as_str()].to_string())));
            let lacking = self.rules.columns.iter().map(Text::as_str).filter(|name| row.get(name).is_none());
            let key = if self.rules.is_discreet { HIDDEN.into() } else { key.join(", ") };
            format!("{key} ({}) lacks {}", position(partial), Vec::from_iter(lacking).join(" and "))
        };
        let rows = &self.pending.slots;
        let (count, examples) = (rows.len(), Vec::from_iter(rows.iter().rev().take(5).map(describe)).join("; "));
        let advice = "Set `incomplete` to emit or discard them";
        let reason = format!("rows still incomplete at the end of input: {count}. The key {examples}. {advice}");
        KnownError::invalid("incomplete", reason).with_param("count", count).into()
    }

    pub(super) fn count(&self, notes: &mut Notes) {
        match self.rules.incomplete {
            Incomplete::Strict => {}
            Incomplete::Emit => notes.count("incomplete_emitted", self.left_over.unwrap_or(0) as u64),
            Incomplete::Discard => notes.count("incomplete_discarded", self.left_over.unwrap_or(0) as u64),
        }
    }
}

/// Appends a part's key to `text`, and gives its place there.
#[inline]
fn write_key(index: &[Text], part: &Record, text: &mut String) -> Result<Range<usize>> {
    if let Some(fault) = part.faults().first().or(part.bad_cells().first().map(|(_, fault)| fault)) {
        return Err(fault.clone());
    }
    let first = text.len();
    for name in index {
        let start = text.len();
        match part.header().index_of(name).map_or(Cell::NULL, |column| Cell::of(part, column)) {
            Cell::Text(cell) => text.push_str(cell),
            Cell::Other(value) => write!(text, "{value}")?,
        }
        if text[start..].trim_start().is_empty() {
            return Err(Error::invalid("no_key", format!("the row has no {}, which it is merged by", quoted(name))));
        }
        if index.len() > 1 {
            // With its length after it, no column can run into the next.
            write!(text, "|{}|", text.len() - start)?;
        }
    }
    Ok(first..text.len())
}

#[inline(always)]
fn with_cells<T>(row: &Partial, read: impl FnOnce(&[Cell]) -> T) -> T {
    let mut cells = SmallVec::<[Cell; 16]>::new();
    if row.shape.is_some() {
        row.cells.cells().for_each(|(cell, _)| cells.push(cell));
    }
    read(cells.get(1..).unwrap_or_default())
}

#[inline(always)]
fn joined<'a>(join: &Join, held: &[Cell<'a>], part: &'a Record) -> impl Iterator<Item = Cell<'a>> {
    join.origins.iter().map(
        #[inline(always)]
        move |(old, new)| {
            let old = old.map(|old| held[old]).filter(|cell| !cell.is_null());
            old.or_else(|| new.map(|new| Cell::of(part, new))).unwrap_or(Cell::NULL)
        },
    )
}

#[inline(always)]
fn check(join: &Join, row: &Partial, held: &[Cell], part: &Record) -> Result<()> {
    for (origin, name) in join.origins.iter().zip(join.joined.header.names()) {
        if let (Some(old), Some(new)) = *origin
            && !held[old].agrees_with(Cell::of(part, new))
        {
            let [old, new] = [held[old], Cell::of(part, new)].map(|cell| quoted(&cell.to_value().to_string()));
            let reason = format!("{name} is {new}, but the row with the same key from {} has {old}", position(row));
            return Err(Error::invalid("conflict", reason));
        }
    }
    Ok(())
}

/// A row with a conflict has two readings, and is left out.
#[inline(always)]
fn emit(join: &Join, row: &Partial, part: &Record, ready: &mut Ready, is_incomplete: bool) -> Result<()> {
    with_cells(row, |held| {
        check(join, row, held, part)?;
        if !row.has_conflict {
            joined(join, held, part).for_each(|cell| ready.cells.push(cell));
            if join.joined.header.len() > join.origins.len() {
                ready.cells.push(Cell::Other(&is_incomplete.into()));
            }
            ready.add(&join.joined, row.place);
        }
        Ok(())
    })
}

fn position(row: &Partial) -> String {
    let mut record = Record::default();
    row.shape.iter().for_each(|shape| row.place.begin(&shape.source, &mut record));
    record.position.to_string()
}
