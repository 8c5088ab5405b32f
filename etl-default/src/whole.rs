use etl_contract::{Context, Result, Transform, Value};

use crate::chain::Links;
use crate::presence::{Presence, has_solid_ends};

/// All that is done to one field's value, in order. The registry builds it.
pub(crate) struct Whole {
    pub(crate) compute: Option<Box<dyn Transform>>,
    pub(crate) presence: Presence,
    pub(crate) steps: Links,
    pub(crate) parser: Box<dyn Transform>,
    pub(crate) parses_text: bool,
    /// Whether text that needs no trimming goes straight to the parser.
    pub(crate) is_direct: bool,
    pub(crate) checks: Links,
}

impl Transform for Whole {
    #[inline(never)]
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
        if self.parses_text || value.as_str().is_none() {
            self.parser.apply(value, context)?;
        }
        self.check(value, context)
    }

    fn apply_text(&mut self, text: &str, value: &mut Value, context: &mut Context) -> Result<()> {
        if !self.is_direct || !has_solid_ends(text) {
            return self.apply_copy(text, value, context);
        }
        if self.parses_text {
            self.parser.apply_text(text, value, context)?;
        } else {
            copy(text, value);
        }
        self.check(value, context)
    }
}

/// Kept out of line, so that `apply_text` stays small.
#[inline(never)]
fn copy(text: &str, value: &mut Value) {
    value.set_text(text);
}

impl Whole {
    #[inline(never)]
    fn apply_copy(&mut self, text: &str, value: &mut Value, context: &mut Context) -> Result<()> {
        value.set_text(text);
        self.apply(value, context)
    }

    #[inline(always)]
    fn check(&mut self, value: &mut Value, context: &mut Context) -> Result<()> {
        if !self.checks.0.is_empty() && !value.is_null() {
            self.checks.apply(value, context)?;
        }
        self.presence.require(value.is_null())
    }
}
