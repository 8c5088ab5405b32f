use std::sync::Arc;

use etl_contract::{
    Answer, Error, Header, Notes, Position, ProcessedRow, Record, Requests, Result, Row, Site, Source, Stage,
    StepContext,
};

use crate::mapper::field_site;
use crate::repeats::Repeats;
use crate::setup::Setup;

/// How much of a malformed record's text an error holds.
const EXCERPT_BYTES: usize = 1024;

/// One record, and all that comes of it. Reused for the next.
pub(crate) struct Job {
    /// Never empty. The first holds the record itself; steps emit the others.
    pub(crate) items: Vec<Item>,
    /// False for a row that a step emits at the end of input.
    pub(crate) is_record: bool,
    pub(crate) notes: Notes,
    pub(crate) sightings: Vec<Sighting>,
    pub(crate) wants_flush: bool,
    /// How many records just before it were written with nothing to tell, and not kept.
    pub(crate) plain_before: u64,
    /// Whether an ordered step has skipped it before the fields.
    pub(crate) is_heading: bool,
    /// For sinks that want records: a copy from before the input steps, and the source of one that has had to wait.
    pub(crate) untouched: Option<Box<Record>>,
    pub(crate) source: Option<Arc<Source>>,
    /// What it stands for, if it has neither a record nor a row.
    pub(crate) repeats: Option<Box<Repeats>>,
}

/// Something about a source's columns that a worker has seen for the first time.
pub(crate) enum Sighting {
    Undeclared(Header),
    Field(usize),
}

/// Where an item's row is.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Phase {
    /// In its record.
    #[default]
    Read,
    /// Moved to the output, for the steps before the fields.
    Lifted,
    /// The fields have run, and it is the output.
    Mapped,
}

/// One row on its way.
#[derive(Default)]
pub(crate) struct Item {
    pub(crate) input: Box<Record>,
    pub(crate) output: ProcessedRow,
    pub(crate) phase: Phase,
    /// Whether it failed before the fields, so that there is no row for steps to see.
    pub(crate) is_broken: bool,
    pub(crate) is_skipped: bool,
    /// The fields that their fast halves have left to do.
    pub(crate) declined: Vec<usize>,
    /// How many of its errors the listeners have seen.
    pub(crate) announced: usize,
    pub(crate) answer: Answer,
    /// Whether its answer is pending, or has to wait behind one that is.
    pub(crate) is_waiting: bool,
    pub(crate) was_pending: bool,
}

impl Default for Job {
    fn default() -> Self {
        let (notes, sightings, wants_flush, plain_before, is_heading, untouched, source, repeats) = Default::default();
        let items = vec![Item::default()];
        Self {
            items,
            is_record: true,
            notes,
            sightings,
            wants_flush,
            plain_before,
            is_heading,
            untouched,
            source,
            repeats,
        }
    }
}

impl Job {
    /// Becomes a plain record's, but for what an [`Entry`](crate::entry::Entry) holds.
    #[inline(always)]
    pub(crate) fn reset(&mut self) {
        if self.items.len() > 1 || self.untouched.is_some() || self.repeats.is_some() || self.has_remarks() {
            self.forget();
        }
        (self.is_record, self.wants_flush, self.plain_before, self.is_heading) = (true, false, 0, false);
        let item = &mut self.items[0];
        if !item.output.errors.is_empty() || !item.output.warnings.is_empty() {
            item.output.errors.clear();
            item.output.warnings.clear();
        }
        item.output.state.clear();
        (item.phase, item.is_skipped, item.announced, item.answer) = (Phase::Read, false, 0, Answer::Passed);
        (item.is_broken, item.is_waiting, item.was_pending) = (false, false, false);
    }

    #[inline(never)]
    fn forget(&mut self) {
        self.items.truncate(1);
        (self.untouched, self.repeats, self.notes, self.sightings) = Default::default();
    }

    /// Whether it has anything to tell about its source.
    #[inline]
    pub(crate) fn has_remarks(&self) -> bool {
        !self.notes.is_empty() || !self.sightings.is_empty()
    }

    /// Starts over with `record`, and leaves the previous one in its place.
    #[inline]
    pub(crate) fn begin(&mut self, record: &mut Box<Record>, setup: &Setup) {
        self.reset();
        if setup.keeps_records && setup.route.fields_at > 0 {
            self.untouched = Some(record.clone());
        }
        let item = &mut self.items[0];
        copy_position(&record.position, &mut item.output.position);
        (item.output.hints, item.is_broken) = (record.hints, !record.faults().is_empty());
        std::mem::swap(&mut item.input, record);
        for fault in item.input.faults() {
            let (text, mut site) = (item.input.original().trim_end_matches(['\n', '\r']), item.site(Stage::Read));
            site.value = Some(&text[..text.floor_char_boundary(EXCERPT_BYTES)]).filter(|text| !text.is_empty()).into();
            item.output.errors.push(setup.report(fault, site));
        }
    }

    /// Its row, if it has just one, and nothing to tell but that row's errors.
    #[inline]
    pub(crate) fn quiet_row(&self) -> Option<&Item> {
        let [item] = &self.items[..] else { return None };
        let is_quiet = item.output.warnings.is_empty() && !self.has_remarks();
        (is_quiet && !item.is_skipped).then_some(item)
    }

    /// Its row, if it is plain: one valid row, with nothing to tell.
    #[inline]
    pub(crate) fn plain_row(&self) -> Option<&Item> {
        self.quiet_row().filter(|item| item.output.is_valid())
    }

    /// Whether it is plain, and holds nothing that [`reset`](Self::reset) would lose.
    #[inline]
    pub(crate) fn is_bare(&self) -> bool {
        self.plain_row().is_some_and(|item| item.output.state.is_empty())
            && !self.wants_flush
            && self.untouched.is_none()
    }

    /// Calls a step for each row that is still on its way, and does what it asks.
    #[inline(always)]
    pub(crate) fn each_row<E>(
        &mut self,
        mut step: impl FnMut(&mut Item, &mut Requests) -> Result<(), E>,
    ) -> Result<(), E> {
        let (mut requests, mut emitted) = (Requests::default(), Vec::new());
        for (index, item) in self.items.iter_mut().enumerate().filter(|(_, item)| !item.is_skipped && !item.is_broken) {
            step(item, &mut requests)?;
            item.is_skipped = std::mem::take(&mut requests.skip);
            if !requests.emitted.is_empty() {
                emitted.extend(requests.emitted.drain(..).map(|(position, row)| (index, item.emitted(position, row))));
            }
        }
        if !emitted.is_empty() {
            self.insert(emitted);
        }
        Ok(())
    }

    /// Puts each new item after the one of its index.
    #[inline(never)]
    fn insert(&mut self, emitted: Vec<(usize, Item)>) {
        let mut emitted = emitted.into_iter().peekable();
        for (index, item) in std::mem::take(&mut self.items).into_iter().enumerate() {
            self.items.push(item);
            self.items
                .extend(std::iter::from_fn(|| emitted.next_if(|(after, _)| *after == index)).map(|(_, item)| item));
        }
    }
}

impl Item {
    /// A row that a step has made: from this one, unless it has a `position` of its own.
    pub(crate) fn emitted(&self, position: Option<Position>, row: Row) -> Self {
        let mut item = Self { phase: if self.is_mapped() { Phase::Mapped } else { Phase::Lifted }, ..Self::default() };
        if position.is_none() {
            item.output.has_invalid_origin = !self.output.is_valid();
            item.output.state = self.output.state.clone();
        }
        item.output.position = position.unwrap_or_else(|| self.output.position.clone());
        item.input.position = item.output.position.clone();
        (item.input.hints, item.output.hints, item.output.row) = (self.output.hints, self.output.hints, row);
        item
    }

    #[inline]
    pub(crate) fn is_mapped(&self) -> bool {
        self.phase == Phase::Mapped
    }

    /// Moves the row from its record to the output, unless it is there.
    #[inline(always)]
    pub(crate) fn lift(&mut self) {
        if self.phase == Phase::Read {
            self.swap_rows(Phase::Lifted);
        }
    }

    /// Moves a lifted row back, for the fields to read.
    #[inline]
    pub(crate) fn lower(&mut self) {
        if self.phase == Phase::Lifted {
            self.swap_rows(Phase::Read);
        }
    }

    #[inline(never)]
    fn swap_rows(&mut self, phase: Phase) {
        std::mem::swap(self.input.row_mut(), &mut self.output.row);
        self.phase = phase;
    }

    /// The row as it is now, and a step's view of the rest.
    #[inline(always)]
    pub(crate) fn open<'a>(
        &'a mut self,
        setup: &'a Setup,
        requests: &'a mut Requests,
    ) -> (&'a mut Row, StepContext<'a>) {
        self.lift();
        StepContext::split(&mut self.output, &setup.fields, &setup.run_values, requests)
    }

    /// Whether there is a row for the fields to read.
    #[inline]
    pub(crate) fn has_input(&self) -> bool {
        !self.is_skipped && !self.is_broken && !self.output.has_invalid_origin
    }

    /// Whether the writer gets it. Skipping hides no error.
    #[inline]
    pub(crate) fn goes_to_writer(&self) -> bool {
        !self.is_skipped || !self.output.errors.is_empty()
    }

    /// Reports a step's failure, unless it is likely to follow from an earlier one.
    #[cold]
    pub(crate) fn fail_step(&mut self, error: &Error, setup: &Setup) {
        let stage = if self.is_mapped() { Stage::OutputStep } else { Stage::InputStep };
        let site = self.site_blamed_by(error, stage, setup);
        let is_new_field = site.field.is_some() && self.output.errors.iter().all(|known| known.field != site.field);
        if error.is_warning() {
            return self.output.warnings.push(setup.report(error, site));
        } else if self.output.is_valid() || is_new_field {
            // Errors stay in the order of the fields, as far as no listener has seen them.
            let rank = |name: &Option<String>| setup.fields.iter().position(|field| Some(&field.name) == name.as_ref());
            let (own, errors) = (rank(&site.field).unwrap_or(usize::MAX), &mut self.output.errors);
            let later = errors.iter().skip(self.announced).position(|other| rank(&other.field) > Some(own));
            errors.insert(later.map_or(errors.len(), |at| self.announced + at), setup.report(error, site));
        }
        self.is_broken |= !self.is_mapped();
    }

    pub(crate) fn site(&self, stage: Stage) -> Site {
        site_at(stage, &self.output.position)
    }

    /// The site of an error that may blame a field, by its name or by a path into the row.
    pub(crate) fn site_blamed_by(&self, error: &Error, stage: Stage, setup: &Setup) -> Site {
        let mut site = self.site(stage);
        site.field = error.known().and_then(|known| known.field.clone());
        if let Some(name) = &site.field {
            let field = setup.fields.iter().find(|field| self.is_mapped() && field.name == *name);
            let bound = field.and_then(|field| setup.parts.header_resolver.bind(field, self.input.header()).ok());
            if let Some((field, bound)) = field.zip(bound).filter(|(_, bound)| !bound.is_empty()) {
                return field_site(stage, &self.input.position.source, field, &bound, &self.input, setup);
            }
            let path = etl_contract::Path::from(field.map_or(name.as_str(), |field| field.target()));
            site.value = path.get(&self.output.row).cloned().unwrap_or_default();
        }
        site
    }
}

/// Unlike a clone, this leaves the count of references alone while the source stays the same.
#[inline(always)]
pub(crate) fn copy_position(from: &Position, to: &mut Position) {
    to.set(&from.source, from.line, from.last_line);
    to.record = from.record;
}

/// The site of a whole record, for the caller to narrow down.
pub(crate) fn site_at(stage: Stage, position: &Position) -> Site {
    let mut site = Site::default();
    (site.stage, site.position) = (stage, position.clone());
    site
}
