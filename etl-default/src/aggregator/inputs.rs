use std::time::Duration;

use etl_contract::{BoxDataset, Dataset, Error, Field, Next, Notes, Reader, Record, Request, Result, Source};

use super::Rules;

/// While every input is idle, the first is waited on for this long before the others are asked again.
const POLL: Duration = Duration::from_millis(5);

/// How many turns are taken at once.
const ROUNDS: usize = 32;

pub(super) enum Turn<'a> {
    Records(Vec<&'a mut Record>),
    Idle,
    End,
}

/// Gives a record from each input in turn.
pub(super) struct Inputs<'a> {
    open: Vec<Input<'a>>,
    turn: usize,
    pub(super) notes: Notes,
}

struct Input<'a> {
    reader: Box<dyn Reader + 'a>,
    source: Source,
    given: u64,
    /// The last chunk's records are the first `len`, and `next` is the first not yet given.
    records: Vec<Record>,
    len: usize,
    next: usize,
    failure: Option<Error>,
}

impl<'a> Inputs<'a> {
    pub(super) fn open(datasets: &'a mut [BoxDataset], rules: &Rules, outer: &Request) -> Result<Self> {
        // These names are what a reader can tell an input's header by.
        let names = rules.index.iter().chain(rules.columns.iter().filter(|name| !rules.index.contains(name)));
        let mut request = outer.clone();
        request.fields = names.map(|name| Field::text(name)).collect();
        request.chunk_records = request.chunk_records.min(256);
        let open = |(dataset, number): (&'a mut BoxDataset, u32)| {
            let (reader, source) =
                (Box::new(dataset.open(request.clone())?), Source::named(&format!("input {number}")));
            Ok(Input { reader, source, given: 0, records: Vec::new(), len: 0, next: 0, failure: None })
        };
        Ok(Self {
            open: datasets.iter_mut().zip(1..).map(open).collect::<Result<_>>()?,
            turn: 0,
            notes: Notes::default(),
        })
    }

    pub(super) fn is_prompt(&self) -> bool {
        self.open.iter().all(|input| input.next < input.len || input.reader.is_prompt())
    }

    /// An idle input loses its turn, so that a silent stream holds up no other.
    pub(super) fn next(&mut self, wait: Duration) -> Result<Turn<'_>> {
        let mut idle = 0;
        while !self.open.is_empty() {
            self.turn %= self.open.len();
            let is_last_try = idle == self.open.len();
            match self.open[self.turn]
                .advance(if is_last_try { wait.min(POLL) } else { Duration::ZERO }, &mut self.notes)?
            {
                Some(true) => return Ok(Turn::Records(self.take_turns())),
                Some(false) if is_last_try => return Ok(Turn::Idle),
                Some(false) => (self.turn, idle) = (self.turn + 1, idle + 1),
                None => (_, idle) = (self.open.remove(self.turn), 0),
            }
        }
        Ok(Turn::End)
    }

    /// The records that are next in turn, up to the first that has yet to be read.
    fn take_turns(&mut self) -> Vec<&mut Record> {
        let (count, first) = (self.open.len(), self.turn);
        let mut unread = Vec::from_iter(
            self.open.iter_mut().map(|input| (input.records[input.next..input.len].iter_mut(), &mut input.next)),
        );
        let mut records = Vec::with_capacity(ROUNDS * count);
        records.extend((0..count).cycle().skip(first).take(ROUNDS * count).map_while(|turn| {
            let (records, next) = &mut unread[turn];
            records.next().inspect(|_| **next += 1)
        }));
        self.turn += records.len();
        records
    }
}

impl Input<'_> {
    /// Whether a record is ready, or `None` at the end.
    fn advance(&mut self, wait: Duration, notes: &mut Notes) -> Result<Option<bool>> {
        while self.next == self.len {
            self.failure.take().map_or(Ok(()), Err)?;
            (self.next, self.len) = (0, 0);
            match self.reader.read(wait)? {
                Next::Source(source) => {
                    source.warnings.iter().for_each(|warning| notes.warn(warning));
                    (self.source.name, self.given) = (source.name.or(self.source.name.take()), 0);
                }
                Next::Record(mut record) => self.keep(&mut record),
                Next::Chunk(chunk) => {
                    self.failure = chunk.parse(&mut Record::default(), &mut |record| self.keep(record)).err()
                }
                Next::Idle => return Ok(Some(false)),
                Next::End => {
                    self.reader.finish(notes);
                    return Ok(None);
                }
            }
        }
        Ok(Some(true))
    }

    fn keep(&mut self, record: &mut Record) {
        self.given += 1;
        if record.position.line == 0 {
            record.position.line = self.given;
        }
        if record.position.source.is_none() {
            record.position.source.clone_from(&self.source.name);
        }
        if self.records.len() == self.len {
            self.records.push(Record::default());
        }
        std::mem::swap(&mut self.records[self.len], record);
        self.len += 1;
    }
}
