use std::hash::BuildHasher;
use std::hint::black_box;
use std::rc::Rc;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::join::Shape;
use super::merged::Place;
use super::packed::{Cell, Packed};
use crate::key::spread;

/// A row as far as it has come. It keeps the place of its first part.
#[derive(Default)]
pub(super) struct Partial {
    /// `None` in a slot that is free.
    pub(super) shape: Option<Rc<Shape>>,
    /// Its key, then its columns.
    pub(super) cells: Packed,
    pub(super) place: Place,
    pub(super) arrival: u64,
    pub(super) has_conflict: bool,
}

/// The rows that wait for their other parts, by key. Slots are reused, with their memory.
#[derive(Default)]
pub(super) struct Pending {
    /// The hash of each row's key, and its slot.
    index: HashTable<(u32, u32)>,
    pub(super) slots: Vec<Partial>,
    free: Vec<u32>,
    hasher: RandomState,
}

/// A slot that is in use, or may be.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    hash: u32,
    number: u32,
}

impl Pending {
    /// The most rows that can wait.
    pub(super) const MOST: usize = u32::MAX as usize - 1;

    pub(super) fn len(&self) -> usize {
        self.index.len()
    }

    #[inline]
    pub(super) fn hash(&self, key: &str) -> u32 {
        self.hasher.hash_one(key) as u32
    }

    /// Fetches the rows of these keys into the cache. In tight loops the processor waits for many at once.
    pub(super) fn fetch(&self, hashes: impl Iterator<Item = u32>, found: &mut Vec<u32>) {
        found.clear();
        found.extend(hashes.filter_map(|hash| self.index.find(spread(hash), |entry| entry.0 == hash).map(|it| it.1)));
        let rows = || found.iter().map(|number| &self.slots[*number as usize]);
        black_box(rows().fold(0, |sum, row| sum ^ row.cells.text.len() as u64 ^ row.arrival));
        let ends = |text: &[u8]| text.first().unwrap_or(&0) ^ text.last().unwrap_or(&0);
        black_box(rows().fold(0, |sum, row| sum ^ ends(row.cells.text.as_bytes())));
    }

    /// The row of this key. If there is none it is a new one, with no shape.
    #[inline]
    pub(super) fn entry(&mut self, key: &str, hash: u32) -> (Slot, &mut Partial) {
        let has_key = |number: u32| {
            let held = self.slots[number as usize].cells.cells().next();
            held.is_some_and(|(held, _)| held.agrees_with(Cell::Text(key)))
        };
        let found = self.index.entry(spread(hash), |entry| entry.0 == hash && has_key(entry.1), |it| spread(it.0));
        let entry = found.or_insert_with(|| {
            let number = self.free.pop().unwrap_or_else(|| {
                self.slots.push(Partial::default());
                self.slots.len() as u32 - 1
            });
            (hash, number)
        });
        let number = entry.get().1;
        (Slot { hash, number }, &mut self.slots[number as usize])
    }

    #[inline]
    pub(super) fn remove(&mut self, Slot { hash, number }: Slot) {
        if let Ok(entry) = self.index.find_entry(spread(hash), |entry| entry.1 == number) {
            entry.remove();
        }
        self.slots[number as usize].shape = None;
        self.free.push(number);
    }

    /// Ends the look-ups, and leaves in `slots` the rows that wait and have no conflict, the oldest last.
    pub(super) fn close(&mut self) {
        self.slots.retain(|row| row.shape.is_some() && !row.has_conflict);
        self.slots.sort_unstable_by_key(|row| std::cmp::Reverse(row.arrival));
        (self.index, self.free) = Default::default();
    }
}
