use std::sync::Arc;

use etl_contract::{Answer, Header, Notes, Record, Requests, Result, Source, Stage};

use crate::item::{Item, Phase, copy_position};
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
