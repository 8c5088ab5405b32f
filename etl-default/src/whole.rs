use etl_contract::{Context, Result, TextCell, Transform, Value};

use crate::chain::{Links, Warning};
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
    /// Whether the parser's fast half is known to decline empty and padded text.
    pub(crate) declines_padding: bool,
    /// Whether the parser is ours for text, and so leaves text alone.
    pub(crate) is_text: bool,
}

impl Transform for Whole {
    fn apply(&mut self, value: &mut Value, context: &mut Context) -> Result<()> {
        let mut warning = Warning::default();
        if let Some(compute) = &mut self.compute {
            warning.hold(compute.apply(value, context))?;
        }
        if !self.presence.admit(value)? {
            return warning.release();
        }
        if !self.steps.0.is_empty() {
            warning.hold(self.steps.apply(value, context))?;
            if !self.presence.settle(value)? {
                return warning.release();
            }
        }
        warning.hold(self.typed.apply(value, context))?;
        if !value.is_null() {
            self.tests.iter_mut().try_for_each(|test| warning.hold(test.apply(value, context)))?;
            warning.hold(self.own_checks.apply(value, context))?;
        }
        self.presence.require(value.is_null())?;
        warning.release()
    }

    /// Only the first part can read the input in place, so no other may have anything to change.
    fn try_cells(&mut self, cells: &mut [TextCell]) {
        let first = match (&mut self.steps.0[..], &mut self.typed.0[..]) {
            _ if self.compute.is_some() || !self.own_checks.0.is_empty() => None,
            ([], [parser]) => Some(parser),
            ([step], [_]) if self.is_text => Some(step),
            _ => None,
        };
        let Some(first) = first else { return cells.iter_mut().for_each(|cell| cell.is_declined = true) };
        first.try_cells(cells);
        self.tests.iter().for_each(|test| test.decline_failures(cells));
        if !self.steps.0.is_empty() {
            cells.iter_mut().for_each(|cell| cell.is_declined |= !cell.value.as_str().is_some_and(has_solid_ends));
        }
        self.presence.admit_cells(cells, self.declines_padding);
    }

    fn accepts(&self, value: &Value) -> bool {
        let is_plain = self.compute.is_none() && self.steps.0.is_empty() && self.own_checks.0.is_empty();
        is_plain
            && !self.presence.has_null_words()
            && matches!(&self.typed.0[..], [parser] if value.as_str().is_none() && parser.accepts(value))
            && self.tests.iter().all(|test| test.holds(value))
    }
}
