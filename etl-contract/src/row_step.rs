use crate::{Control, Result, Row, Source};

/// Sees every row in input order, on the calling thread, and may keep state between them.
///
/// It can change the row, drop it, emit more, and steer the run, all through [`Control`]. Attached
/// to an [`Event`](crate::Event), it is a listener. A closure is one. Where no state is needed,
/// [`Step::stateless`](crate::Step::stateless) and its kin run on all threads instead.
///
/// After the fields it also sees invalid rows, in which a failed field is null.
///
/// ```
/// use etl_contract::{Control, Result, Row, RowStep, Step, row};
///
/// /// Adds a last row that holds the total.
/// #[derive(Clone, Default)]
/// struct Total(i64);
///
/// impl RowStep for Total {
///     fn apply(&mut self, row: &mut Row, control: &mut Control) -> Result<()> {
///         if control.is_valid() {
///             self.0 += row["qty"].as_i64().unwrap_or(0);
///         }
///         Ok(())
///     }
///
///     fn finish(&mut self, control: &mut Control) -> Result<()> {
///         control.emit(row! { "qty" => self.0 });
///         Ok(())
///     }
/// }
/// assert!(Step::new(Total::default()).as_stateless().is_none());
/// ```
pub trait RowStep {
    /// Called as each source starts.
    fn begin(&mut self, _source: &Source) {}

    /// Handles one row. An `Err` or a panic makes the row invalid; in a listener, it fails the run.
    ///
    /// On a row that is invalid already, an error is reported only if it
    /// [blames a field](crate::KnownError::on_field) that has none yet.
    fn apply(&mut self, row: &mut Row, control: &mut Control) -> Result<()>;

    /// Called after the last row, and after a stop. May emit more rows. An `Err` fails the run.
    fn finish(&mut self, _control: &mut Control) -> Result<()> {
        Ok(())
    }
}

impl<F: FnMut(&mut Row, &mut Control) -> Result<()>> RowStep for F {
    fn apply(&mut self, row: &mut Row, control: &mut Control) -> Result<()> {
        self(row, control)
    }
}
