use std::fmt::Debug;

use etl_contract::Report;

/// Starts a chain of assertions, and checks that the report's counts add up.
#[track_caller]
pub fn assert_report(report: &Report) -> ReportAssertion<'_> {
    ReportAssertion(report).expect(
        "valid + invalid + skipped",
        report.processed,
        report.valid + report.invalid + report.skipped,
    )
}

/// Assertions on a report. One that fails shows the counts, errors and warnings.
#[derive(Clone, Copy)]
pub struct ReportAssertion<'a>(&'a Report);

macro_rules! counts {
    ($($count:ident)+) => {$(
        #[doc = concat!("Asserts the report's `", stringify!($count), "`.")]
        #[track_caller]
        pub fn $count(self, expected: u64) -> Self {
            self.expect(stringify!($count), expected, self.0.$count)
        }
    )+};
}

impl ReportAssertion<'_> {
    counts!(processed valid invalid skipped written refused rejected error_count);

    /// Asserts that there is no error.
    #[track_caller]
    pub fn no_errors(self) -> Self {
        self.error_count(0)
    }

    /// Asserts every error of the sample, in order, as line, field (`""` for a whole record) and code.
    #[track_caller]
    pub fn errors<'e>(self, expected: impl IntoIterator<Item = (u64, &'e str, &'e str)>) -> Self {
        let sample = self.0.sample_errors.iter();
        let found = sample.map(|error| (error.position.line, error.field.as_deref().unwrap_or_default(), &*error.code));
        self.expect("errors", Vec::from_iter(expected), found.collect())
    }

    /// Asserts that some error's message holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let is_said = self.0.sample_errors.iter().any(|error| error.message.contains(text));
        self.expect(&format!("an error that says {text:?}"), true, is_said)
    }

    /// Asserts that some warning holds `text`.
    #[track_caller]
    pub fn warns(self, text: &str) -> Self {
        self.expect(
            &format!("a warning that says {text:?}"),
            true,
            self.0.warnings.iter().any(|warning| warning.contains(text)),
        )
    }

    /// Asserts one of the report's counters. One that was never counted is 0.
    #[track_caller]
    pub fn counter(self, name: &str, expected: u64) -> Self {
        self.expect(name, expected, self.0.counters.get(name).copied().unwrap_or(0))
    }

    #[track_caller]
    fn expect<T: PartialEq + Debug>(self, what: &str, expected: T, found: T) -> Self {
        let Report { processed, valid, invalid, skipped, written, refused, sample_errors, warnings, .. } = self.0;
        let errors = sample_errors.iter().take(20).map(|error| format!("\n  [{}] {error}", error.code));
        assert!(
            expected == found,
            "{what}:\n  expected {expected:?}\n     found {found:?}\n\
             The report has {processed} processed, {valid} valid, {invalid} invalid, {skipped} skipped, \
             {written} written, {refused} refused.{}",
            errors.chain(warnings.iter().map(|warning| format!("\n  warning: {warning}"))).collect::<String>(),
        );
        self
    }
}
