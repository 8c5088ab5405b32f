use std::time::Duration;

use etl_contract::{BoxDataset, Dataset, Field, Next, Notes, Reader, Request, Result, Source};

/// Reads several datasets one after another. Each is a source of its own, with its own header, and
/// is opened when its turn comes.
///
/// ```
/// use etl_contract::row;
/// use etl_default::{Rows, Sequence};
///
/// let both = Sequence::new().then(vec![row! { "n" => 1 }]).then(Rows::new([row! { "n" => 2 }]));
/// ```
#[derive(Default)]
pub struct Sequence<'a>(Vec<BoxDataset<'a>>);

impl<'a> Sequence<'a> {
    /// A sequence of no datasets.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a dataset at the end.
    #[must_use]
    pub fn then(mut self, dataset: impl Dataset + 'a) -> Self {
        self.0.push(dataset.boxed());
        self
    }
}

impl Dataset for Sequence<'_> {
    /// Those of the first dataset that has any.
    fn fields(&self) -> Vec<Field> {
        self.0.iter().map(Dataset::fields).find(|fields| !fields.is_empty()).unwrap_or_default()
    }

    fn secrets(&self) -> Vec<String> {
        self.0.iter().flat_map(Dataset::secrets).collect()
    }

    fn open(&mut self, request: Request) -> Result<impl Reader> {
        let mut waiting = self.0.iter_mut().map(move |dataset| dataset.open(request.clone()));
        let current = waiting.next().transpose()?;
        Ok(Turns { waiting, current, is_announced: false, held: None, notes: Notes::default() })
    }
}

struct Turns<I, R> {
    waiting: I,
    current: Option<R>,
    is_announced: bool,
    /// What came first from a reader that names no source.
    held: Option<Next>,
    notes: Notes,
}

impl<I: Iterator<Item = Result<R>>, R: Reader> Reader for Turns<I, R> {
    fn read(&mut self, wait: Duration) -> Result<Next> {
        let mut may_wait = true;
        while let Some(reader) = &mut self.current {
            if !may_wait && !reader.is_prompt() {
                // The caller has not been told that this one may block.
                self.is_announced = true;
                return Ok(Next::Source(Source::default()));
            }
            match self.held.take().map_or_else(|| reader.read(wait), Ok)? {
                Next::End => {
                    reader.finish(&mut self.notes);
                    self.current = None;
                    self.current = self.waiting.next().transpose()?;
                    (self.is_announced, may_wait) = (false, false);
                }
                Next::Idle => return Ok(Next::Idle),
                next if std::mem::replace(&mut self.is_announced, true) || matches!(next, Next::Source(_)) => {
                    return Ok(next);
                }
                next => {
                    self.held = Some(next);
                    return Ok(Next::Source(Source::default()));
                }
            }
        }
        Ok(Next::End)
    }

    fn is_prompt(&self) -> bool {
        self.held.is_some() || self.current.as_ref().is_none_or(Reader::is_prompt)
    }

    fn finish(&mut self, notes: &mut Notes) {
        notes.append(&mut self.notes);
    }
}
