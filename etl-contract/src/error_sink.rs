use crate::{Error, Rejected, ReportedError, Result, Source, Speller};

/// Receives every error of a run, and every warning about a row, in input order, however small the report's sample is.
///
/// A `Vec<ReportedError>` is one. An `Err` fails the run, since errors would be lost.
///
/// ```
/// use etl_contract::{ErrorSink, ReportedError, Result};
///
/// struct Lines(Vec<u64>);
///
/// impl ErrorSink for Lines {
///     fn write(&mut self, error: &ReportedError) -> Result<()> {
///         self.0.push(error.position.line);
///         Ok(())
///     }
/// }
/// assert!(Lines(Vec::new()).finish().is_ok());
/// ```
pub trait ErrorSink {
    /// Takes one error.
    fn write(&mut self, error: &ReportedError) -> Result<()>;

    /// Called as each source starts.
    fn begin(&mut self, _source: &Source) -> Result<()> {
        Ok(())
    }

    /// Whether it is to get the rejected records too. Keeping them costs some speed.
    fn wants_records(&self) -> bool {
        false
    }

    /// Takes a rejected record, after its errors.
    fn reject(&mut self, _rejected: &Rejected) -> Result<()> {
        Ok(())
    }

    /// Called whenever the writer is flushed.
    fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    /// Called once after the last error: before the writer commits, and also when the run fails.
    fn finish(&mut self) -> Result<()> {
        Ok(())
    }

    /// The fast half, asked for each batch. If the writer has an [`Encoder`](crate::Encoder) for the batch, and
    /// every sink has a speller and wants no records, most errors go to that and not to `write`.
    fn speller(&mut self) -> Option<Speller<ReportedError>> {
        None
    }

    /// Takes any number of errors as a speller has spelt them, in the place of `write`.
    fn write_spelt(&mut self, _bytes: &[u8]) -> Result<()> {
        Err(Error::other("this sink hands out spellers, but does not implement `write_spelt`"))
    }
}

impl ErrorSink for Vec<ReportedError> {
    fn write(&mut self, error: &ReportedError) -> Result<()> {
        self.push(error.clone());
        Ok(())
    }
}

macro_rules! forward {
    ($($pointer:ty),+) => {$(
        impl<S: ErrorSink + ?Sized> ErrorSink for $pointer {
            fn write(&mut self, error: &ReportedError) -> Result<()> { S::write(self, error) }
            fn begin(&mut self, source: &Source) -> Result<()> { S::begin(self, source) }
            fn wants_records(&self) -> bool { S::wants_records(self) }
            fn reject(&mut self, rejected: &Rejected) -> Result<()> { S::reject(self, rejected) }
            fn flush(&mut self) -> Result<()> { S::flush(self) }
            fn finish(&mut self) -> Result<()> { S::finish(self) }
            fn speller(&mut self) -> Option<Speller<ReportedError>> { S::speller(self) }
            fn write_spelt(&mut self, bytes: &[u8]) -> Result<()> { S::write_spelt(self, bytes) }
        }
    )+};
}

forward!(&mut S, Box<S>);
