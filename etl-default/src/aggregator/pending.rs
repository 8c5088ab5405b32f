use std::hint::black_box;
use std::num::NonZero;
use std::rc::Rc;

use etl_contract::Value;
use smallvec::SmallVec;

use super::index::Index;
use super::join::Shape;
use super::packed::Cells;
use super::parts::Place;

/// Rows are kept in blocks, since growing one list would copy it. One block stays in cache by itself.
const BLOCK_ROWS: usize = 2048;

/// A row as far as it has come, in two cache lines. It keeps the place of its first part.
#[derive(Default)]
#[repr(C, align(64))]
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
    index: Index,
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
    pub(super) fn len(&self) -> usize {
        self.index.len()
    }

    /// Fetches the rows of these keys into the cache. In tight loops the processor waits for many at once.
    pub(super) fn fetch(&mut self, hashes: impl Iterator<Item = u32>) {
        if self.slots.blocks.len() <= 1 {
            return;
        }
        self.found.clear();
        self.found.extend(hashes.map(|hash| self.index.guess(hash).min(self.slots.used - 1)));
        // Its first and last parts lie in its two lines.
        let ends = |row: &Partial| usize::from(row.shape.is_some()) + usize::from(row.arrival.is_some());
        black_box(self.found.iter().map(|slot| ends(self.slots.get(*slot))).sum::<usize>());
    }

    /// Shows `update` the row of this key, or a new one with no shape. A row left with no shape is forgotten.
    #[inline]
    pub(super) fn update<T>(&mut self, key: &[u8], hash: u32, update: impl FnOnce(&mut Partial) -> T) -> T {
        let (spot, found) = self.index.find(hash, |slot| self.slots.get(slot).text.starts_with(key));
        let slot = found.unwrap_or_else(|| self.slots.claim());
        let row = self.slots.get_mut(slot);
        let outcome = update(row);
        if row.shape.is_none() {
            self.slots.free.push(slot);
            found.into_iter().for_each(|_| self.index.remove(spot));
        } else if found.is_none() {
            self.index.insert(spot, hash, slot);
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
