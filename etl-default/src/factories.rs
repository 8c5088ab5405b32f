use etl_contract::{
    ContextFactory, Error, ErrorFactory, KnownError, OutputRowFactory, Record, ReportedError, Result, Row, RowState,
    Site, Undeclared,
};

/// Reports the first known error among a failure's causes, or else a technical one.
#[derive(Clone, Copy, Debug, Default)]
pub struct KnownErrors;

impl ErrorFactory for KnownErrors {
    fn create(&self, error: &Error, site: Site) -> ReportedError {
        let known = error.known().cloned().unwrap_or_else(|| KnownError::technical("technical", error.to_string()));
        ReportedError::new(known, site)
    }
}

/// Leaves each row's state empty.
#[derive(Clone, Copy, Debug, Default)]
pub struct EmptyContext;

impl ContextFactory for EmptyContext {
    fn fill(&self, _: &Record, _: &mut RowState) -> Result<()> {
        Ok(())
    }
}

/// Starts each output row with nothing, so that it holds the fields alone.
#[derive(Clone, Copy, Debug, Default)]
pub struct EmptyRow;

impl OutputRowFactory for EmptyRow {
    fn fill(&self, _: &Record, _: &Undeclared, _: &mut Row) -> Result<()> {
        Ok(())
    }

    fn adds_columns(&self) -> bool {
        false
    }
}

/// Carries the columns that no field reads through to the output, untouched.
#[derive(Clone, Copy, Debug, Default)]
pub struct CarryThrough;

impl OutputRowFactory for CarryThrough {
    fn fill(&self, record: &Record, undeclared: &Undeclared, row: &mut Row) -> Result<()> {
        let mut cells = row.reshape(&undeclared.header).iter_mut().zip(&undeclared.columns);
        cells.try_for_each(|(value, column)| record.read(*column, value))
    }

    fn keeps_undeclared(&self) -> bool {
        true
    }
}
