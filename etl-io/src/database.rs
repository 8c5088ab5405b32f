//! What the databases share.

use etl_contract::{Error, KnownError, Result, Value, quoted};

use crate::table::Column;

/// What becomes of the rows that a table has already.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// They stay.
    #[default]
    Append,
    /// A new row with the same values in these columns overwrites one. They must be unique in the table.
    Update(Vec<String>),
    /// A new row with the same values in these columns is left out, and counted as `not_written`.
    Keep(Vec<String>),
    /// They go. If any record is rejected nothing is committed, unless `max_rejected` allows it.
    Replace,
}

impl Mode {
    pub(crate) fn key(&self) -> &[String] {
        if let Self::Update(key) | Self::Keep(key) = self { key } else { &[] }
    }

    /// The indices of the key's columns.
    pub(crate) fn find_key(&self, columns: &[Column]) -> Result<Vec<usize>> {
        if self.key().is_empty() && matches!(self, Self::Update(_) | Self::Keep(_)) {
            return Err(Error::invalid("bad_option", "an upsert needs at least one column as its `key`"));
        }
        let missing =
            |name| Error::invalid("bad_option", format!("the `key` {} is no column of the output", quoted(name)));
        self.key()
            .iter()
            .map(|name| columns.iter().position(|it| it.name == name).ok_or_else(|| missing(name)))
            .collect()
    }

    /// What follows an `INSERT`.
    pub(crate) fn on_conflict(&self, columns: &[Column]) -> String {
        let key = names(self.key());
        let set = |column: &Column| format!("{0} = excluded.{0}", identifier(&column.name));
        let others = columns.iter().filter(|column| !self.key().iter().any(|name| column.name == name));
        // With no other column the key is set to itself, so that the row still counts as written.
        let sets = Some(Vec::from_iter(others.map(set))).filter(|sets| !sets.is_empty());
        match self {
            Self::Update(_) => {
                let sets = sets.unwrap_or_else(|| columns.iter().map(set).collect());
                format!("ON CONFLICT ({key}) DO UPDATE SET {}", sets.join(", "))
            }
            Self::Keep(_) => format!("ON CONFLICT ({key}) DO NOTHING"),
            Self::Append | Self::Replace => String::new(),
        }
    }

    /// The statement that makes `table`, which is quoted already.
    pub(crate) fn create(&self, table: &str, columns: &[Column], kind: impl Fn(&Column) -> String) -> String {
        let define = |column: &Column| {
            format!(
                "{} {}{}",
                identifier(&column.name),
                kind(column),
                if column.is_required { " NOT NULL" } else { "" }
            )
        };
        let key = (!self.key().is_empty()).then(|| format!("PRIMARY KEY ({})", names(self.key())));
        format!("CREATE TABLE {table} ({})", Vec::from_iter(columns.iter().map(define).chain(key)).join(", "))
    }
}

/// What a database dataset reads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Selection {
    /// All of the table or view of this name.
    Table(String),
    /// The result of this statement, which cannot write.
    Query(String),
}

pub(crate) fn identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

pub(crate) fn names(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    Vec::from_iter(names.into_iter().map(|name| identifier(name.as_ref()))).join(", ")
}

/// Null equals nothing, so each run would add such a row again.
#[inline]
pub(crate) fn check_key(key: &[usize], columns: &[Column], values: &[Value]) -> Result<()> {
    let lacking = key.iter().find(|column| values[**column].is_null());
    lacking
        .map_or(Ok(()), |column| Err(columns[*column].refuse("no_key", "the row needs a value for its `key`".into())))
}

pub(crate) fn refusal(code: &'static str, cause: &str, constraint: Option<&str>) -> Error {
    let known = KnownError::invalid(code, format!("the database refused the row: {cause}"));
    constraint.into_iter().fold(known, |known, name| known.with_param("constraint", name)).into()
}

pub(crate) fn cascades_to(other: &str) -> Error {
    let reason = format!("replacing its rows would delete or change those of {}, which refer to them", quoted(other));
    Error::invalid("cascade", reason)
}
