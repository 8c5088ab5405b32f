use std::borrow::Cow;

/// Something for the report that is not an error.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Note {
    /// See [`Notes::warn`].
    Warning(String),
    /// See [`Notes::count`].
    Count(Cow<'static, str>, u64),
    /// See [`Context::assume`](crate::Context::assume).
    Assumption {
        /// The field whose value was read.
        field: String,
        /// The option that is not set.
        option: &'static str,
        /// The setting under which the value was read.
        setting: &'static str,
    },
}

/// Collects what a transformer or a reader wants the report to say.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Notes(pub(crate) Vec<Note>);

impl Notes {
    /// Adds a warning. The report holds each distinct one once.
    pub fn warn(&mut self, warning: impl Into<String>) {
        self.0.push(Note::Warning(warning.into()));
    }

    /// Adds to one of the report's counters.
    pub fn count(&mut self, counter: impl Into<Cow<'static, str>>, amount: u64) {
        self.0.push(Note::Count(counter.into(), amount));
    }

    /// Moves the notes of `other` here.
    pub fn append(&mut self, other: &mut Self) {
        self.0.append(&mut other.0);
    }

    /// Whether nothing has been noted.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes the notes out, in order.
    pub fn drain(&mut self) -> impl Iterator<Item = Note> {
        self.0.drain(..)
    }
}
