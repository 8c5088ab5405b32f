use etl_contract::{Context, Result, Transform, Value};

use crate::chain::Links;
use crate::checks::Test;
use crate::presence::{Presence, has_solid_ends};

/// All that is done to one field's value, in order. The registry builds it.
pub(crate) struct Whole {
    pub(crate) compute: Option<Box<dyn Transform>>,
    pub(crate) presence: Presence,
    pub(crate) steps: Links,
    /// The parser, then what is attached to the field.
    pub(crate) typed: Links,
    pub(crate) tests: Vec<Test>,
    pub(crate) own_checks: Links,
}

impl Whole {
    pub(crate) fn boxed(self) -> Box<dyn Transform> {
        let has_extras = self.compute.is_some() || self.typed.0.len() > 1 || !self.own_checks.0.is_empty();
        if has_extras || self.presence.lists_nulls() || !self.steps.0.is_empty() {
            Box::new(self)
        } else {
            Box::new(Direct(self))
        }
    }
}

impl Transform for Whole {
    fn apply(&mut self, value: &mut Value, context: &mut Context) -> Result<()> {
        if let Some(compute) = &mut self.compute {
            compute.apply(value, context)?;
        }
        if !self.presence.admit(value)? {
            return Ok(());
        }
        if !self.steps.0.is_empty() {
            self.steps.apply(value, context)?;
            if !self.presence.settle(value)? {
                return Ok(());
            }
        }
        self.typed.apply(value, context)?;
        if !value.is_null() {
            self.tests.iter_mut().try_for_each(|test| test.apply(value, context))?;
            self.own_checks.apply(value, context)?;
        }
        self.presence.require(value.is_null())
    }
}

/// A field that has nothing but its parser and stock checks, and so can read text in place.
struct Direct(Whole);

impl Transform for Direct {
    fn apply(&mut self, value: &mut Value, context: &mut Context) -> Result<()> {
        self.0.apply(value, context)
    }

    fn try_text(&mut self, text: &str, value: &mut Value) -> bool {
        let ([parser], true) = (&mut self.0.typed.0[..], has_solid_ends(text)) else { return false };
        // A tail call, for the many fields with no checks.
        if self.0.tests.is_empty() {
            parser.try_text(text, value)
        } else {
            parse_and_test(parser, &self.0.tests, text, value)
        }
    }
}

#[inline(never)]
fn parse_and_test(parser: &mut Box<dyn Transform>, tests: &[Test], text: &str, value: &mut Value) -> bool {
    parser.try_text(text, value) && tests.iter().all(|test| test.holds(value))
}
