use crate::{Header, Record, Result, Row};

/// Says what the output row holds before the fields run.
///
/// Its columns are written after the fields'. A field of the same name takes a column's place.
///
/// ```
/// use etl_contract::{OutputRowFactory, Record, Result, Row, Undeclared, row};
///
/// struct WithLine;
///
/// impl OutputRowFactory for WithLine {
///     fn fill(&self, record: &Record, _: &Undeclared, row: &mut Row) -> Result<()> {
///         row.insert("line", record.position.line);
///         Ok(())
///     }
/// }
///
/// let mut row = Row::new();
/// WithLine.fill(&Record::default().at_line(7), &Undeclared::default(), &mut row)?;
/// assert_eq!(row, row! { "line" => 7 });
/// # Ok::<(), etl_contract::Error>(())
/// ```
pub trait OutputRowFactory: Send + Sync {
    /// Fills `row`, which is empty. An `Err` makes the row invalid.
    fn fill(&self, record: &Record, undeclared: &Undeclared, row: &mut Row) -> Result<()>;

    /// Whether it may add any column. If not, the fields alone fix the output's header.
    fn adds_columns(&self) -> bool {
        true
    }

    /// Whether it keeps the columns that no field reads, so that they need no warning.
    fn keeps_undeclared(&self) -> bool {
        false
    }
}

/// The columns of a record that no field reads.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Undeclared {
    /// Their names.
    pub header: Header,
    /// Their indices in the record.
    pub columns: Vec<usize>,
}
