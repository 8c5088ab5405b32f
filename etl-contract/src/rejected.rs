use crate::{Field, Record, ReportedError, Source, Value};

/// A rejected record as it came, for an [`ErrorSink`](crate::ErrorSink) that wants those.
#[derive(Clone, Copy, Debug)]
pub struct Rejected<'a> {
    /// Its source.
    pub source: &'a Source,
    /// The record, before any step.
    pub record: &'a Record,
    /// The errors of all its rows. None if it is not rejected, but one of the records at the top that
    /// an ordered input step has skipped, such as a header. Those must be there to read the others again.
    pub errors: &'a [ReportedError],
    /// The fields of the run.
    pub fields: &'a [Field],
    /// For each field, the record's column that it reads.
    pub columns: &'a [Option<usize>],
    /// Whether any column is sensitive, so that the record's original text may hold a value not to be shown.
    pub has_secrets: bool,
}

impl<'a> Rejected<'a> {
    /// The fields that read a column.
    pub fn fields_of(&self, column: usize) -> impl Iterator<Item = &'a Field> + Clone {
        self.fields.iter().zip(self.columns).filter(move |(_, own)| **own == Some(column)).map(|(field, _)| field)
    }

    /// A column's value as it came, even if it is a bad cell.
    pub fn value(&self, column: usize) -> Value {
        let mut value = Value::Null;
        // Its error is among the record's, if anything has read the cell.
        let _ = self.record.read(column, &mut value);
        value
    }

    /// Whether an error blames a column, also as one of the `fields` in its parameters.
    pub fn is_bad(&self, column: usize) -> bool {
        let blames = |error: &ReportedError, name: &str| {
            error.field.as_deref() == Some(name)
                || matches!(error.params.get("fields"), Some(Value::List(names)) if names.iter().any(|it| *it == name))
        };
        let own = self.record.header().names().get(column).filter(|_| self.fields.is_empty());
        let mut names = self.fields_of(column).map(|field| field.name.as_str()).chain(own.map(|name| name.as_str()));
        names.any(|name| self.errors.iter().any(|error| blames(error, name)))
    }

    /// Whether a column may hold what a sensitive field does: it is that field's, or no field's.
    pub fn is_sensitive(&self, column: usize) -> bool {
        let mut own = self.fields_of(column).peekable();
        if own.peek().is_some() { own.any(Field::is_sensitive) } else { self.has_secrets }
    }
}
