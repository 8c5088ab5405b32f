//! The fakes that note one thing for each call, and fail on one that they are given.

use etl_contract::{
    Binding, Context, ContextFactory, Control, Error, ErrorFactory, ErrorSink, Field, FieldValueResolver, Header,
    HeaderResolver, OutputRowFactory, Record, ReportedError, Result, Row, RowState, RowStep, Site, Transform,
    Undeclared, Value,
};
use etl_default::{BoundValues, KnownErrors, LooseHeaders};

use super::{Shared, fail_if};

macro_rules! fakes {
    ($($(#[$doc:meta])* $fake:ident notes $call:ty;)+) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default)]
        #[must_use]
        pub struct $fake {
            calls: Shared<Vec<$call>>,
            failing: Vec<$call>,
            panicking: Vec<$call>,
        }

        impl $fake {
            /// A fake that never fails.
            pub fn new() -> Self {
                Self::default()
            }

            /// Returns a technical error from the calls that note this.
            pub fn fail_on(mut self, call: impl Into<$call>) -> Self {
                self.failing.push(call.into());
                self
            }

            /// Panics in the calls that note this.
            pub fn panic_on(mut self, call: impl Into<$call>) -> Self {
                self.panicking.push(call.into());
                self
            }

            /// What each call has noted. Calls from several threads are in no fixed order.
            pub fn calls(&self) -> Vec<$call> {
                self.calls.lock().clone()
            }

            fn note(&self, call: $call) -> Result<()> {
                self.calls.lock().push(call.clone());
                assert!(!self.panicking.contains(&call), "{} was scripted to panic", stringify!($fake));
                fail_if(self.failing.contains(&call), stringify!($fake))
            }
        }
    )+};
}

fakes! {
    /// Leaves values as they are, and notes each.
    FakeTransformer notes Value;
    /// Resolves as the default does, and notes each name.
    FakeHeaderResolver notes String;
    /// Resolves as the default does, and notes each record's line.
    FakeValueResolver notes u64;
    /// Reports as the default does, and notes each error's line. Where it fails, it reports that failure.
    FakeErrorFactory notes u64;
    /// Leaves each row's state empty, and notes its line.
    FakeContextFactory notes u64;
    /// Leaves each output row empty, and notes its line.
    FakeOutputRowFactory notes u64;
    /// Notes each error's line.
    FakeErrorSink notes u64;
    /// Leaves rows as they are, and notes each one's line. It serves as a listener too.
    FakeStep notes u64;
}

impl Transform for FakeTransformer {
    fn apply(&mut self, value: &mut Value, _: &mut Context) -> Result<()> {
        self.note(value.clone())
    }
}

impl HeaderResolver for FakeHeaderResolver {
    fn resolve(&self, name: &str, header: &Header) -> Result<Option<usize>> {
        self.note(name.into())?;
        LooseHeaders.resolve(name, header)
    }
}

impl FieldValueResolver for FakeValueResolver {
    fn resolve(&self, field: &Field, bound: &[Binding], record: &Record, value: &mut Value) -> Result<bool> {
        let is_present = BoundValues.resolve(field, bound, record, value)?;
        self.note(record.position.line).map(|()| is_present)
    }
}

impl ErrorFactory for FakeErrorFactory {
    fn create(&self, error: &Error, site: Site) -> ReportedError {
        KnownErrors.create(self.note(site.position.line).as_ref().err().unwrap_or(error), site)
    }
}

impl ContextFactory for FakeContextFactory {
    fn fill(&self, record: &Record, _: &mut RowState) -> Result<()> {
        self.note(record.position.line)
    }
}

impl OutputRowFactory for FakeOutputRowFactory {
    fn fill(&self, record: &Record, _: &Undeclared, _: &mut Row) -> Result<()> {
        self.note(record.position.line)
    }
}

impl ErrorSink for FakeErrorSink {
    fn write(&mut self, error: &ReportedError) -> Result<()> {
        self.note(error.position.line)
    }
}

impl RowStep for FakeStep {
    fn apply(&mut self, _: &mut Row, control: &mut Control) -> Result<()> {
        self.note(control.position().line)
    }
}
