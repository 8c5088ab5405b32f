use wide::u8x16;

use super::Dialect;

const BLOCK: usize = 64;

/// Finds the bytes that matter to the scanner, 64 at a time.
pub(super) struct Marks<'a> {
    text: &'a [u8],
    separator: u8x16,
    /// Line ends, the quote and the escape.
    others: [u8x16; 4],
    base: usize,
    /// For each of the two kinds, one bit for each mark from `base` on that has not been passed.
    separator_bits: u64,
    other_bits: u64,
}

impl<'a> Marks<'a> {
    pub(super) fn new(text: &'a [u8], dialect: &Dialect) -> Self {
        // No text holds this byte, and the last block is padded with another such.
        let needle = |byte: Option<u8>| u8x16::splat(byte.unwrap_or(0xFE));
        let others = [Some(b'\n'), Some(b'\r'), dialect.quote, dialect.escape].map(needle);
        let mut marks =
            Self { text, separator: needle(dialect.separator), others, base: 0, separator_bits: 0, other_bits: 0 };
        marks.restart_at(0);
        marks
    }

    /// The position of the next line end, quote or escape, or else the length of the text. Calls
    /// `on_separator` with the position of each separator on the way.
    #[inline(always)]
    pub(super) fn next(&mut self, mut on_separator: impl FnMut(usize)) -> usize {
        loop {
            let (base, others) = (self.base, self.other_bits);
            let before = !others & others.wrapping_sub(1);
            let mut separators = self.separator_bits & before;
            while separators != 0 {
                on_separator(base + separators.trailing_zeros() as usize);
                separators &= separators - 1;
            }
            self.separator_bits &= !before;
            if others != 0 {
                self.other_bits &= others - 1;
                return base + others.trailing_zeros() as usize;
            } else if base + BLOCK >= self.text.len() {
                return self.text.len();
            }
            self.restart_at(base + BLOCK);
        }
    }

    /// Passes over the marks before `at`, which must not lie behind one that has been given.
    #[inline(always)]
    pub(super) fn skip_to(&mut self, at: usize) {
        let offset = at.wrapping_sub(self.base);
        if offset >= BLOCK {
            self.restart_at(at);
        } else if (self.separator_bits | self.other_bits) & !(u64::MAX << offset) != 0 {
            self.separator_bits &= u64::MAX << offset;
            self.other_bits &= u64::MAX << offset;
        }
    }

    pub(super) fn restart_at(&mut self, at: usize) {
        let (rest, mut padded) = (self.text.get(at..).unwrap_or_default(), None);
        let block = rest.first_chunk::<BLOCK>().unwrap_or_else(|| {
            let block = padded.insert([0xFF; BLOCK]);
            block[..rest.len()].copy_from_slice(rest);
            block
        });
        let (mut separators, mut others) = (0, 0);
        for (index, lane) in block.as_chunks::<16>().0.iter().enumerate() {
            let lane = u8x16::from_array(*lane);
            let hits = self.others.iter().fold(u8x16::splat(0), |hits, needle| hits | lane.simd_eq(*needle));
            separators |= u64::from(lane.simd_eq(self.separator).to_bitmask()) << (16 * index);
            others |= u64::from(hits.to_bitmask()) << (16 * index);
        }
        (self.base, self.separator_bits, self.other_bits) = (at, separators, others);
    }
}
