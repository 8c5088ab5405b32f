//! The stock checks. Each applies to the fields that set one of its options, and changes nothing.

mod bounds;
mod length;
mod one_of;
mod pattern;

use etl_contract::{Cells, Context, Error, Field, FieldTransformer, Result, Transform, Value};

use crate::chain::Links;

macro_rules! checks {
    ($($(#[$doc:meta])* $check:ident: $($option:literal => $test:path),+;)+) => {
        $(
            $(#[$doc])*
            #[derive(Clone, Copy, Debug)]
            pub struct $check;

            impl FieldTransformer for $check {
                fn supports(&self, field: &Field) -> bool {
                    self.options().into_iter().any(|option| field.options.contains_key(option))
                }

                fn options(&self) -> Vec<&str> {
                    vec![$($option),+]
                }

                fn prepare(&self, field: &Field) -> Result<Box<dyn Transform>> {
                    let tests = tests(field, &[$(($option, $test)),+])?;
                    Ok(Box::new(Links(tests.into_iter().map(|test| Box::new(test) as _).collect())))
                }
            }
        )+

        const ALL: &[(&str, Prepare)] = &[$($(($option, $test)),+),+];
    };
}

checks! {
    /// `min` and `max`, both inclusive, for numbers, dates and times.
    Bounds: "min" => bounds::min, "max" => bounds::max;
    /// `min_length` and `max_length`: the characters of text (Unicode scalar values), or the items of a list.
    Length: "min_length" => length::min, "max_length" => length::max;
    /// `pattern`: a regular expression, in the regex crate's syntax, that the whole value must match.
    Pattern: "pattern" => pattern::test;
    /// `one_of`: the list of values that are allowed. Text must match exactly.
    OneOf: "one_of" => one_of::test;
}

type Prepare = fn(&Field) -> Result<Test>;

pub(crate) fn options() -> impl Iterator<Item = &'static str> {
    ALL.iter().map(|(option, _)| *option)
}

pub(crate) fn stock(field: &Field) -> Result<Vec<Test>> {
    tests(field, ALL)
}

fn tests(field: &Field, known: &[(&str, Prepare)]) -> Result<Vec<Test>> {
    let test = |(option, prepare): &(&str, Prepare)| {
        let (mut test, is_warning) = (prepare(field)?, is_warning(field, option)?);
        test.error = test.error.known().cloned().map_or(test.error, |known| known.as_warning(is_warning).into());
        Ok(test)
    };
    known.iter().filter(|(option, _)| field.options.contains_key(*option)).map(test).collect()
}

/// Whether a field's option `warn` lists `check`, so that a failure of it is reported and rejects nothing.
pub fn is_warning(field: &Field, check: &str) -> Result<bool> {
    Ok(field.get::<Vec<&str>>("warn")?.is_some_and(|checks| checks.contains(&check)))
}

/// What one option demands of a value.
pub(crate) struct Test {
    demand: Box<dyn Demand>,
    error: Error,
}

trait Demand: Send {
    fn holds(&self, value: &Value) -> bool;

    /// Provided, so that each demand gets a loop of its own with `holds` inlined.
    fn check(&self, cells: &mut Cells) {
        cells.check(
            #[inline(always)]
            |value| self.holds(value),
        );
    }
}

impl<F: Fn(&Value) -> bool + Send> Demand for F {
    #[inline(always)]
    fn holds(&self, value: &Value) -> bool {
        self(value)
    }
}

impl Test {
    fn new(error: impl Into<Error>, holds: impl Fn(&Value) -> bool + Send + 'static) -> Self {
        Self { demand: Box::new(holds), error: error.into() }
    }

    pub(crate) fn check(&self, cells: &mut Cells) {
        self.demand.check(cells);
    }
}

impl Transform for Test {
    #[inline]
    fn apply(&mut self, value: &mut Value, _: &mut Context) -> Result<()> {
        if self.demand.holds(value) { Ok(()) } else { Err(self.error.clone()) }
    }
}
