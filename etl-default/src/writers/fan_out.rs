use std::collections::HashMap;
use std::sync::Arc;

use etl_contract::{Answer, Encoder, Layout, ProcessedRow, Result, RowId, Writer};

type Condition = Option<Arc<dyn Fn(&ProcessedRow) -> Result<bool> + Send + Sync>>;

/// Gives each row to several writers, each with an optional condition.
///
/// A row counts as refused if any writer refuses it, although the others keep it; otherwise as
/// written, once, if any keeps it. All writers prepare before any commits. If a commit still fails,
/// the later writers abort and the error names those that had committed.
///
/// ```
/// use etl_default::{Collect, FanOut};
///
/// let (mut all, mut german) = (Collect::new(), Collect::new());
/// let writer = FanOut::new().to(&mut all).to_if(&mut german, |processed| processed.row["country"] == "DE");
/// ```
#[derive(Default)]
pub struct FanOut<'a> {
    writers: Vec<(Box<dyn Writer + 'a>, Condition)>,
    opened: usize,
    committed: usize,
    undecided: Undecided,
}

impl<'a> FanOut<'a> {
    /// A fan-out to no writers.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a writer that gets every row.
    #[must_use]
    pub fn to(mut self, writer: impl Writer + 'a) -> Self {
        self.writers.push((Box::new(writer), None));
        self
    }

    /// Adds a writer that gets the rows for which `condition` is true.
    #[must_use]
    pub fn to_if(
        self,
        writer: impl Writer + 'a,
        condition: impl Fn(&ProcessedRow) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.try_to_if(writer, move |processed| Ok(condition(processed)))
    }

    /// The same for a condition that may fail, which refuses the row.
    #[must_use]
    pub fn try_to_if(
        mut self,
        writer: impl Writer + 'a,
        condition: impl Fn(&ProcessedRow) -> Result<bool> + Send + Sync + 'static,
    ) -> Self {
        self.writers.push((Box::new(writer), Some(Arc::new(condition))));
        self
    }

    fn each(&mut self) -> impl Iterator<Item = &mut Box<dyn Writer + 'a>> {
        self.writers.iter_mut().map(|(writer, _)| writer)
    }
}

impl Writer for FanOut<'_> {
    fn open(&mut self, layout: &Layout) -> Result<()> {
        (self.opened, self.committed, self.undecided) = Default::default();
        self.writers.iter_mut().try_for_each(|(writer, _)| {
            self.opened += 1;
            writer.open(layout)
        })
    }

    fn write(&mut self, processed: &ProcessedRow) -> Result<Answer> {
        self.undecided.ask(&mut self.writers, processed, |writer| writer.write(processed))
    }

    fn flush(&mut self) -> Result<()> {
        self.each().try_for_each(Writer::flush)
    }

    fn settle(&mut self) -> Vec<(RowId, Answer)> {
        let answers = self.writers.iter_mut().flat_map(|(writer, _)| writer.settle());
        answers.filter_map(|(id, answer)| Some((id, self.undecided.decide(id, answer)?))).collect()
    }

    fn prepare(&mut self) -> Result<()> {
        self.each().try_for_each(Writer::prepare)
    }

    fn commit(&mut self) -> Result<()> {
        while let Some((writer, _)) = self.writers.get_mut(self.committed) {
            if let Err(error) = writer.commit() {
                let (done, produced) = (self.committed, self.produced().join(", "));
                self.each().skip(done + 1).for_each(Writer::abort);
                let context =
                    format!("writer {} failed, and the {done} before it had committed [{produced}]", done + 1);
                return Err(if done == 0 { error } else { error.context(context) });
            }
            self.committed += 1;
        }
        Ok(())
    }

    fn abort(&mut self) {
        let opened = self.opened;
        self.each().take(opened).for_each(Writer::abort);
    }

    fn produced(&self) -> Vec<String> {
        self.writers.iter().take(self.committed).flat_map(|(writer, _)| writer.produced()).collect()
    }

    fn needs_every_record(&self) -> bool {
        self.writers.iter().any(|(writer, _)| writer.needs_every_record())
    }

    fn has_encoders(&self) -> bool {
        self.writers.iter().all(|(writer, _)| writer.has_encoders())
    }

    fn encoder(&mut self) -> Option<Box<dyn Encoder>> {
        let encoders = self.writers.iter_mut().map(|(writer, condition)| Some((writer.encoder()?, condition.clone())));
        Some(Box::new(Encoders { encoders: encoders.collect::<Option<_>>()?, undecided: Undecided::default() }))
    }

    fn write_encoded(&mut self, encoder: Box<dyn Encoder>) -> Result<()> {
        let Encoders { encoders, undecided } = *encoder.downcast()?;
        self.undecided.0.extend(undecided.0);
        self.each().zip(encoders).try_for_each(|(writer, (encoder, _))| writer.write_encoded(encoder))
    }
}

struct Encoders {
    encoders: Vec<(Box<dyn Encoder>, Condition)>,
    undecided: Undecided,
}

impl Encoder for Encoders {
    fn encode(&mut self, processed: &ProcessedRow) -> Result<Answer> {
        self.undecided.ask(&mut self.encoders, processed, |encoder| encoder.encode(processed))
    }

    fn finish(&mut self) -> Result<()> {
        self.encoders.iter_mut().try_for_each(|(encoder, _)| encoder.finish())
    }
}

/// For each pending row: how many writers have yet to answer, and the answer of the others.
#[derive(Default)]
struct Undecided(HashMap<RowId, (usize, Answer)>);

impl Undecided {
    fn ask<T>(
        &mut self,
        targets: &mut [(T, Condition)],
        processed: &ProcessedRow,
        mut write: impl FnMut(&mut T) -> Result<Answer>,
    ) -> Result<Answer> {
        let (mut waiting, mut joint) = (0, Answer::Passed);
        for (target, condition) in targets {
            let answer = match condition.as_ref().map_or(Ok(true), |wants| wants(processed)) {
                Ok(true) => write(target)?,
                Ok(false) => Answer::Passed,
                Err(error) => Answer::Refused(error),
            };
            match answer {
                Answer::Pending => waiting += 1,
                answer => joint = join(joint, answer),
            }
        }
        if waiting == 0 {
            return Ok(joint);
        }
        self.0.insert(processed.id, (waiting, joint));
        Ok(Answer::Pending)
    }

    /// The joint answer, once this was the last one missing.
    fn decide(&mut self, id: RowId, answer: Answer) -> Option<Answer> {
        let (waiting, so_far) = self.0.remove(&id)?;
        let joint = join(so_far, answer);
        if waiting == 1 {
            return Some(joint);
        }
        self.0.insert(id, (waiting - 1, joint));
        None
    }
}

fn join(so_far: Answer, answer: Answer) -> Answer {
    match (so_far, answer) {
        (standing @ Answer::Refused(_), _) | (standing, Answer::Passed) => standing,
        (_, answer) => answer,
    }
}
