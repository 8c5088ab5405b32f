use std::fmt::Write;

use etl_contract::{
    Chunk, Error, Header, Hints, KnownError, Notes, Position, Record, Result, Row, Text, Value, quoted,
};
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use indexmap::map::Entry;

use super::{Incomplete, Rules};

/// How many ways of joining two headers are remembered.
const CACHED_JOINS: usize = 64;
const FLAG: &str = "incomplete";

/// Holds the rows that wait for their other parts.
pub(super) struct Merger {
    rules: Rules,
    pending: IndexMap<Text, Partial, RandomState>,
    joins: Vec<Join>,
    ready: Vec<Ready>,
    arrivals: u64,
    /// How many were still pending at the end of input, once that has come.
    left_over: Option<usize>,
}

/// A row as far as it has come. It keeps the position of its first part.
struct Partial {
    row: Row,
    position: Position,
    hints: Hints,
    arrival: u64,
    has_conflict: bool,
}

enum Ready {
    Row(Row, Position, Hints),
    Malformed(Box<Record>),
}

/// How a row under one header takes in a part under another.
struct Join {
    held: Header,
    part: Header,
    /// In the output's order if it is complete.
    joined: Header,
    is_complete: bool,
    /// For each joined column, where the row has it and where the part does.
    origins: Vec<(Option<usize>, Option<usize>)>,
}

impl Merger {
    pub(super) fn new(rules: Rules) -> Self {
        Self { rules, pending: IndexMap::default(), joins: Vec::new(), ready: Vec::new(), arrivals: 0, left_over: None }
    }

    pub(super) fn ready(&self) -> usize {
        self.ready.len()
    }

    pub(super) fn take_ready(&mut self) -> Option<Box<dyn Chunk>> {
        (!self.ready.is_empty()).then(|| Box::new(Merged(std::mem::take(&mut self.ready))) as _)
    }

    pub(super) fn add(&mut self, record: &mut Record) -> Result<()> {
        if let Err(fault) = self.merge(record) {
            if record.faults().is_empty() {
                record.reject(fault);
            }
            self.ready.push(Ready::Malformed(Box::new(std::mem::take(record))));
        }
        if self.pending.len() > self.rules.max_pending {
            let reason = format!(
                "more rows wait for their other parts than the {} that `max_pending` allows",
                self.rules.max_pending
            );
            return Err(Error::invalid("too_many_pending", reason).context(&record.position));
        }
        Ok(())
    }

    fn merge(&mut self, record: &mut Record) -> Result<()> {
        if let Some(fault) = record.faults().first().or(record.bad_cells().first().map(|(_, fault)| fault)) {
            return Err(fault.clone());
        }
        let key = key(&self.rules.index, record.row_mut())?;
        self.arrivals += 1;
        let mut entry = match self.pending.entry(key) {
            Entry::Occupied(entry) => entry,
            Entry::Vacant(entry) => {
                let (position, hints) = (record.position.clone(), record.hints);
                entry.insert_entry(Partial {
                    row: Row::new(),
                    position,
                    hints,
                    arrival: self.arrivals,
                    has_conflict: false,
                })
            }
        };
        entry.get_mut().hints.semicolons |= record.hints.semicolons;
        let (partial, part) = (entry.get_mut(), record.row_mut());
        let outcome = Join::find(&mut self.joins, partial.row.header(), part.header(), &self.rules);
        let (is_complete, outcome) =
            outcome.map_or_else(|error| (false, Err(error)), |join| (join.is_complete, join.apply(partial, part)));
        partial.has_conflict |= outcome.is_err();
        if is_complete || partial.row.header().is_empty() {
            let partial = entry.swap_remove();
            self.emit(partial, false);
        }
        outcome
    }

    fn emit(&mut self, Partial { mut row, position, hints, has_conflict, .. }: Partial, is_incomplete: bool) {
        if self.rules.incomplete == Incomplete::Emit {
            row.insert(FLAG, is_incomplete);
        }
        self.ready.extend((!has_conflict).then_some(Ready::Row(row, position, hints)));
    }

    /// At the end of input: deals with the oldest incomplete row, and says whether there was one.
    pub(super) fn release_one(&mut self) -> Result<bool> {
        if self.left_over.is_none() {
            // Those with a conflict have been reported already.
            self.pending.retain(|_, partial| !partial.has_conflict);
            self.pending.sort_unstable_by(|_, a, _, b| b.arrival.cmp(&a.arrival));
            self.left_over = Some(self.pending.len());
        }
        match self.rules.incomplete {
            Incomplete::Strict if !self.pending.is_empty() => return Err(self.incomplete_rows()),
            Incomplete::Strict | Incomplete::Discard => return Ok(false),
            Incomplete::Emit => {}
        }
        let Some((_, mut partial)) = self.pending.pop() else { return Ok(false) };
        let lacking = self.rules.columns.iter().filter(|name| partial.row.get(name).is_none());
        let mut padding: Row = lacking.map(|name| (name.clone(), Value::Null)).collect();
        Join::find(&mut self.joins, partial.row.header(), padding.header(), &self.rules)?
            .apply(&mut partial, &mut padding)?;
        self.emit(partial, true);
        Ok(true)
    }

    fn incomplete_rows(&self) -> Error {
        let describe = |Partial { row, position, .. }: &Partial| {
            let key: Vec<String> =
                self.rules.index.iter().map(|name| quoted(&row[name.as_str()].to_string())).collect();
            let lacking: Vec<&str> =
                self.rules.columns.iter().map(Text::as_str).filter(|name| row.get(name).is_none()).collect();
            format!("{} ({position}) lacks {}", key.join(", "), lacking.join(" and "))
        };
        let (count, examples) =
            (self.pending.len(), Vec::from_iter(self.pending.values().rev().take(5).map(describe)).join("; "));
        let reason = format!(
            "rows still incomplete at the end of input: {count}. The key {examples}. Set `incomplete` to emit or discard them"
        );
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

fn key(index: &[Text], row: &Row) -> Result<Text> {
    let mut key = Text::default();
    for name in index {
        let (start, value) = (key.len(), &row[name.as_str()]);
        match value.as_str() {
            Some(text) => key.push_str(text),
            None => write!(key, "{value}")?,
        }
        if key[start..].trim_start().is_empty() {
            return Err(Error::invalid("no_key", format!("the row has no {}, which it is merged by", quoted(name))));
        }
        if index.len() > 1 {
            // With its length after it, no part can run into the next.
            write!(key, "|{}|", key.len() - start)?;
        }
    }
    Ok(key)
}

impl Join {
    fn find<'a>(known: &'a mut Vec<Self>, held: &Header, part: &Header, rules: &Rules) -> Result<&'a Self> {
        if let Some(index) = known.iter().position(|join| join.held == *held && join.part == *part) {
            return Ok(&known[index]);
        }
        let is_flag_taken = rules.incomplete == Incomplete::Emit && part.index_of(FLAG).is_some();
        if let Some(name) = part.repeated().or(is_flag_taken.then_some(FLAG)) {
            return Err(Error::invalid("repeated_column", format!("the column {} would be repeated", quoted(name))));
        }
        let is_complete = rules.columns.iter().all(|name| held.index_of(name).or(part.index_of(name)).is_some());
        let listed = if is_complete { &rules.columns[..] } else { &[] };
        let names: indexmap::IndexSet<&Text> = listed.iter().chain(held.names()).chain(part.names()).collect();
        let origins = names.iter().map(|name| (held.index_of(name), part.index_of(name))).collect();
        let joined = Header::new(names.into_iter().cloned());
        known.truncate(CACHED_JOINS - 1);
        Ok(known.push_mut(Self { held: held.clone(), part: part.clone(), joined, is_complete, origins }))
    }

    fn apply(&self, partial: &mut Partial, part: &mut Row) -> Result<()> {
        let (held, part, mut outcome) = (partial.row.values_mut(), part.values_mut(), Ok(()));
        let values = self.origins.iter().zip(self.joined.names()).map(|(origin, name)| match *origin {
            (Some(old), Some(new)) if !is_same(&held[old], &part[new]) => {
                let (old, new) = (quoted(&held[old].to_string()), quoted(&part[new].to_string()));
                let reason =
                    format!("{name} is {new}, but the row with the same key from {} has {old}", partial.position);
                outcome = Err(Error::invalid("conflict", reason));
                Value::Null
            }
            (Some(old), Some(_)) if !held[old].is_null() => std::mem::take(&mut held[old]),
            (_, Some(new)) => std::mem::take(&mut part[new]),
            (old, None) => old.map(|old| std::mem::take(&mut held[old])).unwrap_or_default(),
        });
        partial.row = Row::with_header(&self.joined, values)?;
        outcome
    }
}

/// Null contradicts nothing.
fn is_same(a: &Value, b: &Value) -> bool {
    a == b || a.is_null() || b.is_null() || a.to_string() == b.to_string()
}

/// Whole rows. They travel as a chunk, so that the workers are the ones to free them.
struct Merged(Vec<Ready>);

impl Chunk for Merged {
    fn parse(self: Box<Self>, record: &mut Record, each: &mut dyn FnMut(&mut Record)) -> Result<()> {
        for ready in self.0 {
            match ready {
                Ready::Row(row, position, hints) => {
                    *record = row.into();
                    (record.position, record.hints) = (position, hints);
                }
                Ready::Malformed(malformed) => *record = *malformed,
            }
            each(record);
        }
        Ok(())
    }
}
