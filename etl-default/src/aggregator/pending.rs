use std::hint::black_box;
use std::num::NonZero;
use std::rc::Rc;

use etl_contract::Value;
use hashbrown::HashTable;
use smallvec::SmallVec;

use super::join::Shape;
use super::packed::Cells;
use super::parts::Place;
use crate::key::spread;

/// Rows are kept in blocks, since growing one list would copy it. One block stays in cache by itself.
const BLOCK_ROWS: usize = 2048;

/// A row as far as it has come, in two cache lines. It keeps the place of its first part.
#[derive(Default)]
#[repr(align(64))]
pub(super) struct Partial {
    /// `None` in a slot that is free.
    pub(super) shape: Option<Rc<Shape>>,
    text: SmallVec<[u8; 64]>,
    others: Box<[Value]>,
    pub(super) place: Place,
    /// Counts the keys. `None` once it has had a conflict, since it then has two readings and is left out.
    pub(super) arrival: Option<NonZero<u64>>,
}

impl Partial {
    #[inline]
    pub(super) fn cells(&self) -> Cells<'_> {
        Cells { text: &self.text, others: &self.others }
    }

    #[inline]
    pub(super) fn set(&mut self, shape: &Rc<Shape>, cells: Cells) {
        self.shape = Some(shape.clone());
        self.text.clear();
        self.text.reserve_exact(cells.text.len());
        self.text.extend_from_slice(cells.text);
        if !self.others.is_empty() || !cells.others.is_empty() {
            self.others = cells.others.into();
        }
    }
}

/// The rows that wait for their other parts, by key. Slots are reused.
#[derive(Default)]
pub(super) struct Pending {
    /// The hash of each row's key, and its slot.
    index: HashTable<(u32, u32)>,
    slots: Slots,
    found: Vec<u32>,
}

#[derive(Default)]
struct Slots {
    blocks: Vec<Vec<Partial>>,
    used: u32,
    free: Vec<u32>,
}

impl Slots {
    #[inline]
    fn get(&self, slot: u32) -> &Partial {
        &self.blocks[slot as usize / BLOCK_ROWS][slot as usize % BLOCK_ROWS]
    }

    #[inline]
    fn get_mut(&mut self, slot: u32) -> &mut Partial {
        &mut self.blocks[slot as usize / BLOCK_ROWS][slot as usize % BLOCK_ROWS]
    }

    #[inline]
    fn claim(&mut self) -> u32 {
        self.free.pop().unwrap_or_else(|| {
            let block = self.used as usize / BLOCK_ROWS;
            if block == self.blocks.len() {
                self.blocks.push(Vec::with_capacity(if block == 0 { 0 } else { BLOCK_ROWS }));
            }
            self.blocks[block].push(Partial::default());
            self.used += 1;
            self.used - 1
        })
    }
}

impl Pending {
    /// The most rows that can wait.
    pub(super) const MOST: usize = u32::MAX as usize - 1;

    pub(super) fn len(&self) -> usize {
        self.index.len()
    }

    /// Fetches the rows of these keys into the cache. In tight loops the processor waits for many at once.
    pub(super) fn fetch(&mut self, hashes: impl Iterator<Item = u32>) {
        if self.slots.blocks.len() > 1 {
            // Comparing the hashes would mean waiting for each, and a wrong row does no harm.
            let find = |hash| self.index.find(spread(hash), |_| true).map(|entry| entry.1);
            self.found.clear();
            self.found.extend(hashes.filter_map(find));
            let rows = self.found.iter().map(|slot| self.slots.get(*slot));
            black_box(rows.fold(0, |sum, row| {
                sum ^ row.text.first().map_or(0, |first| usize::from(*first))
                    ^ row.others.len()
                    ^ usize::from(row.arrival.is_some())
            }));
        }
    }

    /// Shows `update` the row of this key, or a new one with no shape. A row left with no shape is forgotten.
    #[inline]
    pub(super) fn update<T>(&mut self, key: &[u8], hash: u32, update: impl FnOnce(&mut Partial) -> T) -> T {
        let has_key = |entry: &(u32, u32)| entry.0 == hash && self.slots.get(entry.1).text.starts_with(key);
        let found = self.index.entry(spread(hash), has_key, |entry| spread(entry.0));
        let entry = found.or_insert_with(|| (hash, self.slots.claim()));
        let row = self.slots.get_mut(entry.get().1);
        let outcome = update(row);
        if row.shape.is_none() {
            self.slots.free.push(entry.remove().0.1);
        }
        outcome
    }

    /// The rows that still wait and have no conflict, the oldest last.
    pub(super) fn close(&mut self) -> Vec<Partial> {
        let all = std::mem::take(self).slots.blocks.into_iter().flatten();
        let mut rows = Vec::from_iter(all.filter(|row| row.shape.is_some() && row.arrival.is_some()));
        rows.sort_unstable_by_key(|row| std::cmp::Reverse(row.arrival));
        rows
    }
}
