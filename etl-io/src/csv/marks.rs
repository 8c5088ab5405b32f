use wide::u8x16;

use super::Dialect;

const BLOCK: usize = 64;

/// Finds the bytes that matter to the scanner, 64 at a time.
pub(super) struct Marks<'a> {
    text: &'a [u8],
    needles: [u8x16; 5],
    base: usize,
    /// One bit for each mark from `base` on that has not been given yet.
    mask: u64,
}

impl<'a> Marks<'a> {
    pub(super) fn new(text: &'a [u8], dialect: &Dialect) -> Self {
        let needles = [Some(b'\n'), Some(b'\r'), dialect.separator, dialect.quote, dialect.escape];
        let mut marks =
            Self { text, needles: needles.map(|byte| u8x16::splat(byte.unwrap_or(b'\n'))), base: 0, mask: 0 };
        marks.load();
        marks
    }

    /// The position of the next mark, or the length of the text.
    #[inline(always)]
    pub(super) fn next(&mut self) -> usize {
        while self.mask == 0 {
            if self.base + BLOCK >= self.text.len() {
                return self.text.len();
            }
            self.base += BLOCK;
            self.load();
        }
        let at = self.base + self.mask.trailing_zeros() as usize;
        self.mask &= self.mask - 1;
        at
    }

    /// Passes over the marks before `at`, which must not lie behind one that has been given.
    #[inline]
    pub(super) fn skip_to(&mut self, at: usize) {
        match at.checked_sub(self.base) {
            Some(offset) if offset < BLOCK => self.mask &= u64::MAX << offset,
            _ => self.restart_at(at),
        }
    }

    pub(super) fn restart_at(&mut self, at: usize) {
        self.base = at;
        self.load();
    }

    #[inline]
    fn load(&mut self) {
        let rest = self.text.get(self.base..).unwrap_or_default();
        self.mask = match rest.first_chunk::<BLOCK>() {
            Some(block) => self.find(block),
            None => {
                // No needle is outside ASCII.
                let mut block = [u8::MAX; BLOCK];
                block[..rest.len()].copy_from_slice(rest);
                self.find(&block)
            }
        };
    }

    #[inline]
    fn find(&self, block: &[u8; BLOCK]) -> u64 {
        block.as_chunks::<16>().0.iter().rev().fold(0, |mask, lane| {
            let lane = u8x16::from_array(*lane);
            let hits = self.needles.iter().fold(u8x16::splat(0), |hits, needle| hits | lane.simd_eq(*needle));
            mask << 16 | u64::from(hits.to_bitmask())
        })
    }
}
