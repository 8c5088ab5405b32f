use etl_contract::{Cells, Context, Result, Transform, Value};

use crate::chain::{Links, Warning};
use crate::checks::Test;
use crate::presence::{Presence, has_solid_ends};
use crate::steps::edit_cells;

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
    fn try_cells(&mut self, cells: &mut Cells) {
        match (&mut self.steps.0[..], &mut self.typed.0[..]) {
            _ if self.compute.is_some() || !self.own_checks.0.is_empty() => return,
            ([], [_]) if self.is_text => edit_cells(cells, has_solid_ends, |_| {}),
            ([], [parser]) => parser.try_cells(cells),
            ([step], [_]) if self.is_text => {
                step.try_cells(cells);
                cells.check(|value| value.as_str().is_some_and(has_solid_ends));
            }
            _ => return,
        }
        self.tests.iter().for_each(|test| test.check(cells));
        self.presence.admit_cells(cells, self.declines_padding || (self.is_text && self.steps.0.is_empty()));
    }
}
