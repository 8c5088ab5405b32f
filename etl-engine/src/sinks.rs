use std::sync::Arc;

use etl_contract::{ErrorSink, Failure, FailureKind, Header, Rejected, ReportedError, Result, Source, Speller};

use crate::fails;
use crate::job::Job;
use crate::setup::Setup;

/// The error sinks of one run.
pub(crate) struct Sinks<'a> {
    setup: Arc<Setup>,
    all: Vec<Box<dyn ErrorSink + 'a>>,
    pub(crate) source: Arc<Source>,
    /// The last header of a rejected record, and each field's column in it.
    columns: (Header, Vec<Option<usize>>),
}

impl<'a> Sinks<'a> {
    pub(crate) fn new(setup: Arc<Setup>, all: Vec<Box<dyn ErrorSink + 'a>>) -> Self {
        let columns = (Header::default(), vec![None; setup.fields.len()]);
        Self { setup, all, source: Arc::default(), columns }
    }

    fn each(&mut self, mut tell: impl FnMut(&mut dyn ErrorSink) -> Result<()>) -> Result<(), Failure> {
        self.all.iter_mut().try_for_each(|sink| tell(&mut **sink)).map_err(fails(FailureKind::Output))
    }

    pub(crate) fn begin(&mut self, source: Source) -> Result<(), Failure> {
        self.each(|sink| sink.begin(&source)).map(|()| self.source = Arc::new(source))
    }

    pub(crate) fn write(&mut self, error: &ReportedError) -> Result<(), Failure> {
        self.each(|sink| sink.write(error))
    }

    /// One for each sink, unless any needs to be told more than those can.
    pub(crate) fn spellers(&mut self) -> Option<Vec<Speller<ReportedError>>> {
        if self.setup.keeps_records {
            return None;
        }
        self.all.iter_mut().map(|sink| sink.speller()).collect()
    }

    pub(crate) fn write_spelt(&mut self, spelt: &[Vec<u8>]) -> Result<(), Failure> {
        let mut spelt = spelt.iter();
        self.each(|sink| spelt.next().map_or(Ok(()), |bytes| sink.write_spelt(bytes)))
    }

    #[cold]
    pub(crate) fn reject(&mut self, job: &Job) -> Result<(), Failure> {
        let (record, setup) = (job.untouched.as_deref().unwrap_or(&job.items[0].input), &self.setup);
        if self.columns.0 != *record.header() {
            let column = |field| Some(setup.parts.header_resolver.bind(field, record.header()).ok()?.first()?.column);
            self.columns = (record.header().clone(), setup.fields.iter().map(column).collect());
        }
        let errors = Vec::from_iter(job.items.iter().flat_map(|item| &item.output.errors).cloned());
        let source = job.source.as_ref().unwrap_or(&self.source);
        let (fields, columns, has_secrets) = (&*setup.fields, &*self.columns.1, setup.has_secrets);
        let rejected = Rejected { source, record, errors: &errors, fields, columns, has_secrets };
        let mut wanting = self.all.iter_mut().filter(|sink| sink.wants_records());
        wanting.try_for_each(|sink| sink.reject(&rejected)).map_err(fails(FailureKind::Output))
    }

    pub(crate) fn flush(&mut self) -> Result<(), Failure> {
        self.each(|sink| sink.flush())
    }

    /// Finishes every sink, even after one has failed. A second call does nothing.
    pub(crate) fn finish(&mut self) -> Result<(), Failure> {
        let outcomes: Vec<_> = self.all.drain(..).map(|mut sink| sink.finish()).collect();
        outcomes.into_iter().collect::<Result<(), _>>().map_err(fails(FailureKind::Output))
    }
}
