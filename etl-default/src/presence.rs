use etl_contract::{Cells, Error, Field, FieldType, Result, Text, Value};

/// Decides whether a field has a value: trimming, nulls, the default and `required`.
pub(crate) struct Presence {
    trim: bool,
    nulls: Vec<Text>,
    keeps_blank: bool,
    default: Option<Value>,
    required: bool,
}

impl Presence {
    pub(crate) const OPTIONS: [&str; 2] = ["trim", "nulls"];

    pub(crate) fn new(field: &Field) -> Result<Self> {
        Ok(Self {
            trim: field.get("trim")?.unwrap_or(true),
            nulls: field.get("nulls")?.unwrap_or_default(),
            keeps_blank: field.kind == FieldType::Text,
            default: field.default.clone(),
            required: field.required,
        })
    }

    /// The fast half: opens the cells that need its attention, and settles the nulls that may stay null.
    /// `are_trimmed` says that those with empty or padded text are open already.
    #[inline]
    pub(crate) fn admit_cells(&self, cells: &mut Cells, are_trimmed: bool) {
        if !are_trimmed {
            cells.check_input(|text| text.is_none_or(has_solid_ends));
        }
        if !self.nulls.is_empty() {
            cells.check_input(|text| text.is_some_and(|text| self.nulls.iter().all(|null| null != text)));
        }
        if self.default.is_none() && !self.required {
            cells.fill_from_bytes(|text| text.is_empty().then_some(Value::Null));
        }
    }

    /// Trims a raw value and tests it for null. Says whether there is a value to go on with.
    #[inline]
    pub(crate) fn admit(&self, value: &mut Value) -> Result<bool> {
        if self.nulls.is_empty() && value.as_str().is_some_and(has_solid_ends) {
            return Ok(true);
        }
        if value.is_null() {
            return self.settle(value);
        }
        if self.trim
            && let Value::Text(text) = value
        {
            trim(text);
        }
        if self.is_listed(value) {
            *value = Value::Null;
        }
        self.settle(value)
    }

    /// Applies the default and `required` to a value that may be null or blank.
    #[inline(always)]
    pub(crate) fn settle(&self, value: &mut Value) -> Result<bool> {
        match value {
            Value::Text(text) if has_solid_ends(text) => Ok(true),
            Value::Null if self.default.is_none() => self.require(true).map(|()| false),
            _ => self.settle_others(value),
        }
    }

    fn settle_others(&self, value: &mut Value) -> Result<bool> {
        if is_blank(value) && !self.keeps_blank {
            *value = Value::Null;
        }
        if value.is_null()
            && let Some(default) = &self.default
        {
            value.clone_from(default);
        }
        self.require(value.is_null() || is_blank(value))?;
        if is_blank(value) && !self.keeps_blank {
            *value = Value::Null;
        }
        Ok(!value.is_null())
    }

    #[inline]
    pub(crate) fn require(&self, is_absent: bool) -> Result<()> {
        if is_absent && self.required { Err(Error::invalid("required", "a value is required")) } else { Ok(()) }
    }

    fn is_listed(&self, value: &Value) -> bool {
        !self.nulls.is_empty() && crate::steps::with_text(value, |text| self.nulls.iter().any(|null| null == text))
    }
}

/// Tells, mostly from two bytes, that text is not blank and needs no trimming.
#[inline(always)]
pub(crate) fn has_solid_ends(text: &str) -> bool {
    let bytes = text.as_bytes();
    let is_solid = |letter: Option<char>| letter.is_some_and(|letter| !letter.is_whitespace() && letter != '\u{feff}');
    (bytes.first().is_some_and(u8::is_ascii_graphic) & bytes.last().is_some_and(u8::is_ascii_graphic))
        || (is_solid(text.chars().next()) && is_solid(text.chars().next_back()))
}

fn is_blank(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.trim_start().is_empty())
}

pub(crate) fn trim(text: &mut Text) {
    // Where two files have been joined, the second may have brought its byte-order mark along.
    let trimmed = text.trim_start_matches('\u{feff}').trim();
    if trimmed.len() != text.len() {
        *text = trimmed.into();
    }
}
