use std::cell::Cell;

use crate::{Field, Map, Note, Notes, Record, ReportedError, Row, RowState, Value};

/// What all fields of one row see. Only an engine or a test builds one.
#[derive(Clone, Debug)]
pub struct Scope<'a> {
    /// The fields of the run.
    pub fields: &'a [Field],
    /// The record.
    pub input: &'a Record,
    /// What the [`OutputRowFactory`](crate::OutputRowFactory) put into the output row.
    pub seed: &'a Row,
    /// The run-wide values, as the run was given them.
    pub run_values: &'a Map,
    /// Set when [`Context::get`] is asked for a field that failed.
    pub needed_failed_field: Cell<bool>,
}

/// What a [`Transform`](crate::Transform) sees besides its value.
pub struct Context<'a> {
    scope: &'a Scope<'a>,
    earlier: &'a [Value],
    errors: &'a [ReportedError],
    state: &'a mut RowState,
    notes: &'a mut Notes,
}

impl<'a> Context<'a> {
    /// The context of the field that follows those whose outputs are `earlier`, and whose errors are `errors`.
    #[inline]
    pub fn new(
        scope: &'a Scope<'a>,
        earlier: &'a [Value],
        errors: &'a [ReportedError],
        state: &'a mut RowState,
        notes: &'a mut Notes,
    ) -> Self {
        Self { scope, earlier, errors, state, notes }
    }

    pub(crate) fn detached<T>(with: impl FnOnce(&mut Context) -> T) -> T {
        let scope = Scope {
            fields: &[],
            input: &Record::default(),
            seed: &Row::new(),
            run_values: &Map::new(),
            needed_failed_field: Cell::default(),
        };
        with(&mut Context::new(&scope, &[], &[], &mut RowState::default(), &mut Notes::default()))
    }

    /// Looks a name up in the memo, then the output so far, then the input.
    ///
    /// An earlier field that failed gives `None`, and the field that asked is passed over: it is
    /// null and reports nothing, so that one cause gives one error.
    pub fn get(&self, name: &str) -> Option<Value> {
        if let Some(value) = self.state.memo.get(name) {
            return Some(value.clone());
        }
        let earlier = || self.scope.fields.iter().zip(self.earlier);
        let by_name = earlier().find(|(field, _)| field.name == name);
        let Some((field, value)) = by_name.or_else(|| earlier().find(|(field, _)| field.target() == name)) else {
            return self.scope.seed.get(name).cloned().or_else(|| self.scope.input.get(name));
        };
        let has_failed = |name: &String| *name == field.name;
        if self.errors.iter().flat_map(|error| &error.field).chain(&self.state.passed_over).any(has_failed) {
            self.scope.needed_failed_field.set(true);
            return None;
        }
        Some(value.clone())
    }

    /// Whether [`get`](Self::get) has been asked for a field that failed.
    pub fn needed_failed_field(&self) -> bool {
        self.scope.needed_failed_field.get()
    }

    /// The record, with its position and raw values.
    #[inline]
    pub fn input(&self) -> &Record {
        self.scope.input
    }

    /// A run-wide value, as the run was given it.
    pub fn run_value(&self, name: &str) -> Option<&Value> {
        self.scope.run_values.get(name)
    }

    /// What this row's transformers and the writer share.
    pub fn state(&mut self) -> &mut RowState {
        self.state
    }

    /// Where to leave warnings and counts for the report.
    pub fn notes(&mut self) -> &mut Notes {
        self.notes
    }

    /// Declares that the value was read as if `option` were `setting`. A run in which one field
    /// assumes two settings fails, and names the option. Once for each transform is enough.
    pub fn assume(&mut self, option: &'static str, setting: &'static str) {
        let field = self.scope.fields.get(self.earlier.len()).map(|field| field.name.clone());
        self.notes.0.push(Note::Assumption { field: field.unwrap_or_default(), option, setting });
    }
}
