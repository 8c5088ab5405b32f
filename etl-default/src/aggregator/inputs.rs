use std::sync::Arc;
use std::time::Duration;

use etl_contract::{BoxDataset, Dataset, Field, Notes, Request, Result};

use super::Rules;
use super::errand::Errand;
use super::input::Input;
use super::parts::{Keys, Part};

/// While every input is idle, the first is waited on for this long before the others are asked again.
const POLL: Duration = Duration::from_millis(5);

/// How many turns each input takes at once.
const ROUNDS: usize = 64;

pub(super) enum Turn<'a> {
    Parts(Vec<Part<'a>>),
    Idle,
    End,
}

/// Gives a part from each input in turn.
pub(super) struct Inputs<'a> {
    open: Vec<Input<'a>>,
    /// Whose turn it is, but for those of the parts that were given last.
    turn: usize,
    given: usize,
    pub(super) notes: Notes,
    pub(super) errands: Vec<Errand>,
}

impl<'a> Inputs<'a> {
    pub(super) fn open(datasets: &'a mut [BoxDataset], rules: &Rules, outer: &Request) -> Result<Self> {
        // These names are what a reader can tell an input's header by.
        let names = rules.index.iter().chain(rules.columns.iter().filter(|name| !rules.index.contains(name)));
        let mut request = outer.clone();
        request.fields = names.map(|name| Field::text(name)).collect();
        // What is read ahead should stay in cache.
        request.chunk_bytes = request.chunk_bytes.min(64 * 1024);
        let keys = Arc::new(Keys { index: rules.index.clone(), hasher: Default::default() });
        let open = |(dataset, number): (&'a mut BoxDataset, u32)| {
            Ok(Input::new(Box::new(dataset.open(request.clone())?), &format!("input {number}"), keys.clone()))
        };
        let (turn, given, notes, errands) = Default::default();
        Ok(Self { open: datasets.iter_mut().zip(1..).map(open).collect::<Result<_>>()?, turn, given, notes, errands })
    }

    pub(super) fn is_prompt(&self) -> bool {
        self.open.iter().all(Input::is_prompt)
    }

    /// Moves past the parts that were given last.
    pub(super) fn pass(&mut self) {
        let (count, given) = (self.open.len(), std::mem::take(&mut self.given));
        for offset in 0..count.min(given) {
            self.open[(self.turn + offset) % count].pass((given - offset).div_ceil(count));
        }
        self.turn += given;
    }

    /// An idle input loses its turn, so that a silent stream holds up no other.
    pub(super) fn next(&mut self, wait: Duration) -> Result<Turn<'_>> {
        let mut idle = 0;
        while !self.open.is_empty() {
            self.turn %= self.open.len();
            let is_last_try = idle == self.open.len();
            let wait = if is_last_try { wait.min(POLL) } else { Duration::ZERO };
            match self.open[self.turn].advance(wait, &mut self.notes, &mut self.errands)? {
                Some(true) => return Ok(Turn::Parts(self.take_turns())),
                Some(false) if is_last_try => return Ok(Turn::Idle),
                Some(false) => (self.turn, idle) = (self.turn + 1, idle + 1),
                None => (_, idle) = (self.open.remove(self.turn), 0),
            }
        }
        Ok(Turn::End)
    }

    /// The parts that are next in turn, up to the first that has yet to be read.
    fn take_turns(&mut self) -> Vec<Part<'_>> {
        let (last, first) = self.open.split_at(self.turn);
        let mut parts = Vec::with_capacity(ROUNDS * self.open.len());
        'rounds: for round in 0..ROUNDS {
            for input in first.iter().chain(last) {
                if round == input.ready() {
                    break 'rounds;
                }
                parts.push(input.part(round));
            }
        }
        self.given = parts.len();
        parts
    }
}
