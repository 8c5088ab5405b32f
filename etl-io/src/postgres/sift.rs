//! Finds the rows that fail, where a failure undoes all rows that were sent with them.

use std::ops::Range;

use etl_contract::{Answer, Error, Result};

/// What became of some rows that were sent together.
pub(super) enum Attempt {
    /// Each has its answer.
    Stored(Vec<Answer>),
    /// None was stored. The server may have said which to blame, counted from the first.
    Undone(Error, Option<usize>),
}

/// Remembers how far apart the refused rows are, since a failure wastes all that was sent with it.
#[derive(Default)]
pub(super) struct Sifter {
    /// Rows since the last refusal, and between the last two. `None` until there is one.
    gaps: Option<(usize, usize)>,
}

impl Sifter {
    /// The answer for each of so many rows: the same as if they had been sent one by one.
    pub(super) fn sift(
        &mut self,
        rows: usize,
        mut send: impl FnMut(Range<usize>) -> Result<Attempt>,
    ) -> Result<Vec<Answer>> {
        let mut answers = Vec::with_capacity(rows);
        // Where the next attempts must end, the nearest last.
        let mut ends: Vec<usize> = Vec::new();
        while answers.len() < rows {
            let start = answers.len();
            ends.retain(|end| *end > start);
            let stride = self.gaps.map_or(rows, |(since, between)| 1 + since.max(between) / 3);
            let end = ends.last().copied().unwrap_or(rows).min(start + stride);
            match send(start..end)? {
                Attempt::Stored(stored) => {
                    self.gaps.iter_mut().for_each(|(since, _)| *since += stored.len());
                    answers.extend(stored);
                }
                Attempt::Undone(refusal, _) if end - start == 1 => {
                    self.gaps = Some((0, self.gaps.map_or(rows, |(since, between)| since.midpoint(between))));
                    answers.push(Answer::Refused(refusal));
                    ends.clear();
                }
                // The blamed row is tried again alone, after those before it, of which one may fail too.
                Attempt::Undone(_, Some(blamed)) if blamed < end - start => {
                    ends.extend([start + blamed + 1, start + blamed])
                }
                Attempt::Undone(..) => ends.extend([end, start.midpoint(end)]),
            }
        }
        Ok(answers)
    }
}
