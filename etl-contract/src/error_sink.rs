use crate::{ReportedError, Result};

/// Receives every error of a run, in input order, however small the report's sample is.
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

    /// Called whenever the writer is flushed.
    fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    /// Called once after the last error: before the writer commits, and also when the run fails.
    fn finish(&mut self) -> Result<()> {
        Ok(())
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
            fn write(&mut self, error: &ReportedError) -> Result<()> {
                S::write(self, error)
            }

            fn flush(&mut self) -> Result<()> {
                S::flush(self)
            }

            fn finish(&mut self) -> Result<()> {
                S::finish(self)
            }
        }
    )+};
}

forward!(&mut S, Box<S>);
