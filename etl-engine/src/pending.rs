//! Rows that wait for a batching writer's answer.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use etl_contract::{Answer, Position, RowId};

use crate::item::Phase;
use crate::job::Job;

/// What is kept of a plain record whose row is pending: enough to count it, or to say where it was refused.
pub(crate) struct Receipt {
    pub(crate) id: RowId,
    /// How many of its batch's entries come before it, and how many plain records just before.
    pub(crate) entries_before: usize,
    pub(crate) plain_before: u64,
    /// Without its source, which its batch holds.
    pub(crate) position: Position,
}

impl Receipt {
    pub(crate) fn into_job(self, source: &Option<Arc<str>>) -> Job {
        let mut job = Job::default();
        let item = &mut job.items[0];
        (item.output.id, item.output.position, item.answer) = (self.id, self.position, Answer::Pending);
        (item.output.position.source, item.phase) = (source.clone(), Phase::Mapped);
        job
    }
}

/// The answers that the writer has given, and that have not been asked for.
#[derive(Default)]
pub(crate) struct Answers {
    /// Most writers answer in order, and then nothing is hashed.
    in_order: VecDeque<(RowId, Answer)>,
    passed_over: HashMap<RowId, Answer>,
}

impl Answers {
    pub(crate) fn add(&mut self, answers: Vec<(RowId, Answer)>) {
        self.in_order.extend(answers.into_iter().filter(|(_, answer)| !matches!(answer, Answer::Pending)));
    }

    /// Takes the next answer if it is that this row was kept.
    #[inline]
    pub(crate) fn take_kept(&mut self, id: RowId) -> bool {
        self.in_order.pop_front_if(|(next, answer)| *next == id && matches!(answer, Answer::Kept)).is_some()
    }

    pub(crate) fn take(&mut self, id: RowId) -> Option<Answer> {
        if let Some(answer) = self.passed_over.remove(&id) {
            return Some(answer);
        }
        loop {
            match self.in_order.pop_front()? {
                (next, answer) if next == id => return Some(answer),
                (next, answer) => self.passed_over.insert(next, answer),
            };
        }
    }
}
