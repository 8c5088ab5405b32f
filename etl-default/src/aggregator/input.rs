use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use etl_contract::{Error, Next, Notes, Reader, Result, Source};

use super::errand::Errand;
use super::join::Shape;
use super::parts::{Keys, Part, Parts};

/// How many chunks are read ahead, so that the workers have time to parse them.
const CHUNKS_AHEAD: usize = 4;
/// How many records that come one by one are packed together.
const RECORDS: usize = 256;
const KNOWN_SHAPES: usize = 32;

/// One input of an aggregator, as parts.
pub(super) struct Input<'a> {
    reader: Box<dyn Reader + 'a>,
    keys: Arc<Keys>,
    ahead: VecDeque<Ahead>,
    name: Option<Arc<str>>,
    records_in_source: u64,
    /// The parts whose turn it is, their shapes, and the first that has not been given.
    parts: Parts,
    shapes: Vec<Rc<Shape>>,
    next: usize,
    /// Equal shapes are compared fastest if they are one.
    known_shapes: VecDeque<Rc<Shape>>,
    spare: Parts,
}

/// What has been read before its turn.
enum Ahead {
    Source(Box<Source>),
    Records(Parts),
    Chunk(Errand),
    Failure(Error),
    End,
}

impl<'a> Input<'a> {
    pub(super) fn new(reader: Box<dyn Reader + 'a>, name: &str, keys: Arc<Keys>) -> Self {
        let (ahead, records_in_source, parts, shapes, next, known_shapes, spare) = Default::default();
        Self {
            reader,
            keys,
            ahead,
            name: Some(name.into()),
            records_in_source,
            parts,
            shapes,
            next,
            known_shapes,
            spare,
        }
    }

    pub(super) fn is_prompt(&self) -> bool {
        self.ready() > 0 || self.reader.is_prompt()
    }

    /// How many parts it can give without reading.
    pub(super) fn ready(&self) -> usize {
        self.parts.len() - self.next
    }

    /// Marks `count` parts as given.
    pub(super) fn pass(&mut self, count: usize) {
        self.next += count;
    }

    /// One of those that are ready.
    #[inline]
    pub(super) fn part(&self, index: usize) -> Part<'_> {
        self.parts.get(self.next + index, &self.shapes)
    }

    /// Whether a part is ready, or `None` at the end.
    pub(super) fn advance(
        &mut self,
        wait: Duration,
        notes: &mut Notes,
        errands: &mut Vec<Errand>,
    ) -> Result<Option<bool>> {
        while self.ready() == 0 {
            self.parts.failure.take().map_or(Ok(()), Err)?;
            self.next = 0;
            self.parts.clear();
            std::mem::swap(&mut self.parts, &mut self.spare);
            self.read_ahead(wait, errands);
            match self.ahead.pop_front() {
                None => return Ok(Some(false)),
                Some(Ahead::Source(source)) => {
                    source.warnings.iter().for_each(|warning| notes.warn(warning));
                    (self.name, self.records_in_source) = (source.name.or(self.name.take()), 0);
                }
                Some(Ahead::Records(mut parts)) => {
                    parts.finish(&self.keys);
                    self.begin(parts);
                }
                Some(Ahead::Chunk(errand)) => self.begin(errand.finish()),
                Some(Ahead::Failure(error)) => return Err(error),
                Some(Ahead::End) => {
                    self.reader.finish(notes);
                    return Ok(None);
                }
            }
        }
        Ok(Some(true))
    }

    /// Waits only while it has nothing.
    fn read_ahead(&mut self, wait: Duration, errands: &mut Vec<Errand>) {
        while match self.ahead.back() {
            None => true,
            Some(Ahead::Failure(_) | Ahead::End) => false,
            Some(Ahead::Records(parts)) => parts.len() < RECORDS && self.reader.is_prompt(),
            Some(_) => self.ahead.len() <= CHUNKS_AHEAD && self.reader.is_prompt(),
        } {
            let next = match self.reader.read(if self.ahead.is_empty() { wait } else { Duration::ZERO }) {
                Ok(Next::Idle) => return,
                Ok(Next::Source(source)) => Ahead::Source(Box::new(source)),
                Ok(Next::Record(record)) => {
                    let mut parts = match self.ahead.pop_back_if(|last| matches!(last, Ahead::Records(_))) {
                        Some(Ahead::Records(parts)) => parts,
                        _ => std::mem::take(&mut self.spare),
                    };
                    parts.push(&record, &self.keys);
                    Ahead::Records(parts)
                }
                Ok(Next::Chunk(chunk)) => {
                    let errand = Errand::new(chunk, self.keys.clone(), std::mem::take(&mut self.spare));
                    errands.push(errand.clone());
                    Ahead::Chunk(errand)
                }
                Ok(Next::End) => Ahead::End,
                Err(error) => Ahead::Failure(error),
            };
            self.ahead.push_back(next);
        }
    }

    fn begin(&mut self, mut parts: Parts) {
        parts.number(self.records_in_source);
        self.records_in_source += parts.len() as u64;
        self.shapes.clear();
        for mut shape in parts.take_shapes() {
            shape.source.name = shape.source.name.or_else(|| self.name.clone());
            let Shape { header, source } = &shape;
            let known = self.known_shapes.iter().find(|known| known.is(header, &source.name, source.hints)).cloned();
            self.shapes.push(known.unwrap_or_else(|| {
                self.known_shapes.truncate(KNOWN_SHAPES - 1);
                self.known_shapes.push_front_mut(Rc::new(shape)).clone()
            }));
        }
        self.parts = parts;
    }
}
