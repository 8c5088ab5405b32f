//! What two parts make together, worked out once for all parts of the same shapes.

use std::rc::Rc;

use etl_contract::{Error, Header, Record, Result, Source, Text, quoted};
use indexmap::IndexSet;

use super::{Incomplete, Rules};

/// The column that says whether a row is incomplete.
const FLAG: &str = "incomplete";
/// How many joins are remembered. Input whose keys are data has no end of shapes.
const CACHED_JOINS: usize = 64;

/// What many merged rows have in common: their columns, and the source of their first part.
pub(super) struct Shape {
    pub(super) header: Header,
    pub(super) source: Source,
}

/// How a row of one shape takes in a part of another.
pub(super) struct Join {
    held: Option<Rc<Shape>>,
    part: Shape,
    /// In the output's order if it is complete, and then with the flag if rows get one.
    pub(super) joined: Rc<Shape>,
    pub(super) is_complete: bool,
    /// For each joined column but the flag, where the row has it and where the part does.
    pub(super) origins: Vec<(Option<usize>, Option<usize>)>,
}

#[derive(Default)]
pub(super) struct Joins(Vec<Join>);

impl Joins {
    /// `held` is `None` for a key's first part.
    #[inline]
    pub(super) fn find(&mut self, held: Option<&Rc<Shape>>, part: &Record, rules: &Rules) -> Result<&Join> {
        let fits = |join: &Join| {
            join.held.as_ref().map(Rc::as_ptr) == held.map(Rc::as_ptr)
                && join.part.source.name.as_deref().map(str::as_ptr) == part.position.source.as_deref().map(str::as_ptr)
                && join.part.source.hints == part.hints
                && join.part.header == *part.header()
        };
        match self.0.iter().rposition(fits) {
            Some(index) => Ok(&self.0[index]),
            None => self.add(held, part, rules),
        }
    }

    #[cold]
    fn add(&mut self, held: Option<&Rc<Shape>>, record: &Record, rules: &Rules) -> Result<&Join> {
        let (old, new) = (held.map(|held| held.header.clone()).unwrap_or_default(), record.header());
        let flag = (rules.incomplete == Incomplete::Emit).then_some(FLAG);
        if let Some(name) = new.repeated().or(flag.filter(|flag| new.index_of(flag).is_some())) {
            return Err(Error::invalid("repeated_column", format!("the column {} would be repeated", quoted(name))));
        }
        let is_complete = rules.columns.iter().all(|name| old.index_of(name).or(new.index_of(name)).is_some());
        let listed = if is_complete { &rules.columns[..] } else { &[] };
        let names: IndexSet<&Text> = listed.iter().chain(old.names()).chain(new.names()).collect();
        let origins = names.iter().map(|name| (old.index_of(name), new.index_of(name))).collect();
        let header = Header::new(names.into_iter().map(Text::as_str).chain(flag.filter(|_| is_complete)));
        // Equal headers are compared fastest if they are one.
        let known = self.0.iter().map(|join| &join.joined.header).find(|known| **known == header);
        let header = known.cloned().unwrap_or(header);

        let mut part = Shape { header: new.clone(), source: Source::default() };
        (part.source.name, part.source.hints) = (record.position.source.clone(), record.hints);
        let mut source = held.map_or(&part.source, |held| &held.source).clone();
        source.hints.semicolons |= record.hints.semicolons;
        if self.0.len() == CACHED_JOINS {
            self.0.clear();
        }
        let joined = Rc::new(Shape { header, source });
        Ok(self.0.push_mut(Join { held: held.cloned(), part, joined, is_complete, origins }))
    }
}
