//! Finds a waiting row's slot by the hash of its key.
//!
//! With many rows waiting, a look-up is mostly a wait for memory. A general hash table does not tell where it
//! will look, so that cannot be fetched ahead.

/// A hash and its slot. Each lies at its hash's home, or as soon after it as there was room.
#[derive(Clone, Copy)]
struct Entry {
    hash: u32,
    slot: u32,
}

const VACANT: Entry = Entry { hash: 0, slot: u32::MAX };

pub(super) struct Index {
    /// A power of two of them, at most half in use.
    entries: Vec<Entry>,
    len: usize,
}

/// Where a look-up has ended.
#[derive(Clone, Copy)]
pub(super) struct Spot(usize);

impl Default for Index {
    fn default() -> Self {
        Self { entries: vec![VACANT; 256], len: 0 }
    }
}

impl Index {
    /// The most that it holds.
    pub(super) const MOST: usize = 1 << 31;

    pub(super) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    fn wrap(&self, at: usize) -> usize {
        at & (self.entries.len() - 1)
    }

    /// A quick guess at a hash's slot, with no branch to wait for. Slot 0 if it has none.
    #[inline]
    pub(super) fn guess(&self, hash: u32) -> u32 {
        let near = [0, 1, 2].map(|step| self.entries[self.wrap(hash as usize + step)]);
        near.iter().fold(0, |slot, entry| std::hint::select_unpredictable(entry.hash == hash, entry.slot, slot))
    }

    /// The slot with this hash that `is_wanted`, or else the place for one.
    #[inline]
    pub(super) fn find(&self, hash: u32, is_wanted: impl Fn(u32) -> bool) -> (Spot, Option<u32>) {
        let mut at = self.wrap(hash as usize);
        loop {
            let entry = self.entries[at];
            if entry.slot == VACANT.slot {
                return (Spot(at), None);
            } else if entry.hash == hash && is_wanted(entry.slot) {
                return (Spot(at), Some(entry.slot));
            }
            at = self.wrap(at + 1);
        }
    }

    /// `spot` is where [`find`](Self::find) has just found none.
    #[inline]
    pub(super) fn insert(&mut self, Spot(at): Spot, hash: u32, slot: u32) {
        (self.entries[at], self.len) = (Entry { hash, slot }, self.len + 1);
        if self.len > self.entries.len() / 2 {
            self.grow();
        }
    }

    #[cold]
    fn grow(&mut self) {
        let larger = vec![VACANT; 2 * self.entries.len()];
        for entry in std::mem::replace(&mut self.entries, larger).into_iter().filter(|it| it.slot != VACANT.slot) {
            let (Spot(at), _) = self.find(entry.hash, |_| false);
            self.entries[at] = entry;
        }
    }

    /// Closes the gap with the entries that had to pass it, so that none is cut off from its home.
    #[inline]
    pub(super) fn remove(&mut self, Spot(mut gap): Spot) {
        let mut at = self.wrap(gap + 1);
        while self.entries[at].slot != VACANT.slot {
            let from = |start: usize| self.wrap(at.wrapping_sub(start));
            if from(self.entries[at].hash as usize) >= from(gap) {
                (self.entries[gap], gap) = (self.entries[at], at);
            }
            at = self.wrap(at + 1);
        }
        (self.entries[gap], self.len) = (VACANT, self.len - 1);
    }
}
