use std::collections::VecDeque;
use std::time::Duration;

use etl_contract::{
    Answer, Dataset, Failure, Next, Notes, ProcessedRow, Reader, Record, Report, Request, Result, Writer,
};

use crate::flow::{Flow, Progress};
use crate::{Engine, Run};

/// Every row of a run, valid or not, in input order. A failure is the last item.
///
/// Rows are read only a little ahead of those asked for. Dropping it abandons the run.
pub struct ProcessedRows<'a> {
    flow: Flow<'a, Queue>,
    failure: Option<Failure>,
}

#[derive(Default)]
struct Queue(VecDeque<ProcessedRow>);

impl Writer for Queue {
    fn write(&mut self, processed: &ProcessedRow) -> Result<Answer> {
        self.0.push_back(processed.clone());
        Ok(if processed.is_valid() { Answer::Kept } else { Answer::Passed })
    }
}

impl<'a> ProcessedRows<'a> {
    pub(crate) fn start(run: Run<'a>, dataset: &'a mut impl Dataset) -> Result<Self, Failure> {
        let mut flow = Flow::start(run, dataset, Queue::default())?;
        flow.is_pulled = true;
        Ok(Self { flow, failure: None })
    }

    /// The report so far, which may be ahead of the rows given. It is final after the last.
    pub fn report(&self) -> &Report {
        self.flow.report()
    }

    /// The next row, or why there is none now.
    fn poll(&mut self, wait: Option<Duration>) -> Result<Result<ProcessedRow, Progress>, Failure> {
        loop {
            if let Some(processed) = self.flow.writer().0.pop_front() {
                return Ok(Ok(processed));
            }
            self.failure.take().map_or(Ok(()), Err)?;
            match self.flow.advance(wait) {
                Ok(progress) if progress != Progress::Busy && self.flow.writer().0.is_empty() => {
                    return Ok(Err(progress));
                }
                Ok(_) => {}
                Err(failure) => self.failure = Some(failure),
            }
        }
    }
}

impl Iterator for ProcessedRows<'_> {
    type Item = Result<ProcessedRow, Failure>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            match self.poll(None) {
                Ok(Ok(processed)) => return Some(Ok(processed)),
                Ok(Err(Progress::Done)) => return None,
                Ok(Err(_)) => {}
                Err(failure) => return Some(Err(failure)),
            }
        }
    }
}

/// An engine over a dataset, with no writer: itself a dataset. See [`Engine::over`].
///
/// Its invalid rows are malformed records that keep their errors, so the outer run reports them.
/// What is sensitive in it stays so. Its warnings and counters carry over too, and its skipped records as the counter `skipped_upstream`.
pub struct Pipeline<D> {
    pub(crate) engine: Engine,
    pub(crate) dataset: D,
}

impl<D: Dataset> Dataset for Pipeline<D> {
    fn secrets(&self) -> Vec<String> {
        // Fields that are wrong fail `open`.
        let known = self.engine.parts.fields_with(self.dataset.fields(), &self.dataset.secrets());
        known.map(|(_, secrets)| secrets).unwrap_or_default()
    }

    fn open(&mut self, _: Request) -> Result<impl Reader> {
        let rows = self.engine.rows(&mut self.dataset)?;
        Ok(PipelineReader(rows))
    }
}

struct PipelineReader<'a>(ProcessedRows<'a>);

impl Reader for PipelineReader<'_> {
    fn read(&mut self, wait: Duration) -> Result<Next> {
        let processed = loop {
            match self.0.poll(Some(wait))? {
                // The row that it was made from carries the errors.
                Ok(processed) if processed.has_invalid_origin && processed.errors.is_empty() => {}
                Ok(processed) => break processed,
                Err(Progress::Done) => return Ok(Next::End),
                Err(_) => return Ok(Next::Idle),
            }
        };
        let mut record = Record::from(processed.row);
        (record.position, record.hints) = (processed.position, processed.hints);
        processed.errors.into_iter().for_each(|error| record.reject(error.into()));
        Ok(Next::Record(record))
    }

    fn is_prompt(&self) -> bool {
        self.0.flow.reads_promptly()
    }

    fn finish(&mut self, notes: &mut Notes) {
        let report = self.0.report();
        report.warnings.iter().for_each(|warning| notes.warn(warning));
        report.counters.iter().for_each(|(counter, amount)| notes.count(counter.clone(), *amount));
        if report.skipped > 0 {
            notes.count("skipped_upstream", report.skipped);
        }
    }
}
