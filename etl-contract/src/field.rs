use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Error, KnownError, Map, Result, Value};

/// One column of the output: where its value comes from, its type, and what it must satisfy.
///
/// As serde data it has the keys of a field in the pipeline file, and `name`.
///
/// ```
/// use etl_contract::Field;
///
/// let price = Field::decimal("price").from(["Preis (€)", "Preis"]).required().option("scale", 2).min(0);
/// assert_eq!(price.get::<u32>("scale")?, Some(2));
/// # Ok::<(), etl_contract::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Field {
    /// What errors and later fields call it.
    pub name: String,
    /// The type that its value is parsed to.
    #[serde(rename = "type", default)]
    pub kind: FieldType,
    /// Its names or dotted paths in the input, tried in order. `None` means its own name, and an
    /// empty list that it reads no column.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<Vec<String>>,
    /// Stands in for a value that is missing or null, and is then read like any other.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub default: Option<Value>,
    /// Whether null and blank text are errors.
    #[serde(default)]
    pub required: bool,
    /// Its name in the output. `None` means its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to: Option<String>,
    /// Whether it is only for later fields and steps to see, and never written.
    #[serde(rename = "virtual", default)]
    pub is_virtual: bool,
    /// Everything else. Each option must be claimed by one of the field's transformers.
    #[serde(flatten)]
    pub options: Map,
}

macro_rules! field_types {
    ($($(#[$attribute:meta])* $variant:ident $name:ident $doc:literal;)+) => {
        /// The type of a field. A name that is not one of ours is a custom type.
        #[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(from = "String", into = "String")]
        pub enum FieldType {
            $(#[doc = $doc] $(#[$attribute])* $variant,)+
            /// A type that a downstream transformer supports.
            Custom(String),
        }

        impl FieldType {
            /// The names of the types that come with etl.
            pub const STOCK: &[&str] = &[$(stringify!($name)),+];

            /// The name that the pipeline file uses.
            pub fn name(&self) -> &str {
                match self {
                    $(Self::$variant => stringify!($name),)+
                    Self::Custom(name) => name,
                }
            }
        }

        impl From<&str> for FieldType {
            fn from(name: &str) -> Self {
                match name {
                    $(stringify!($name) => Self::$variant,)+
                    _ => Self::Custom(name.into()),
                }
            }
        }

        impl Field {$(
            #[doc = concat!("An optional field of the type [`FieldType::", stringify!($variant), "`].")]
            pub fn $name(name: &str) -> Self {
                Self::new(name, FieldType::$variant)
            }
        )+}
    };
}

field_types! {
    #[default] Text text "Text, never retyped.";
    Integer integer "A whole number of 64 bits.";
    Float float "A finite binary floating-point number.";
    Decimal decimal "An exact number of up to 28 digits.";
    Boolean boolean "True or false.";
    Date date "A calendar day.";
    Time time "A time of day.";
    DateTime datetime "A day and a time, with no offset.";
    Timestamp timestamp "An instant, which needs an offset.";
    Json json "Any value, lists and objects included.";
}

impl Field {
    /// An optional field that reads the column of its own name.
    pub fn new(name: &str, kind: impl Into<FieldType>) -> Self {
        Self {
            name: name.into(),
            kind: kind.into(),
            from: None,
            default: None,
            required: false,
            to: None,
            is_virtual: false,
            options: Map::new(),
        }
    }

    /// Reads the first of these names or dotted paths that the input has.
    #[must_use]
    pub fn from(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { from: Some(names.into_iter().map(Into::into).collect()), ..self }
    }

    /// Is written under another name.
    #[must_use]
    pub fn to(self, name: &str) -> Self {
        Self { to: Some(name.into()), ..self }
    }

    /// Refuses null and blank text.
    #[must_use]
    pub fn required(self) -> Self {
        Self { required: true, ..self }
    }

    /// Uses `value` where the input's is missing or null.
    #[must_use]
    pub fn or_default(self, value: impl Into<Value>) -> Self {
        Self { default: Some(value.into()), ..self }
    }

    /// Is visible to later fields and steps, but never written.
    #[must_use]
    pub fn make_virtual(self) -> Self {
        Self { is_virtual: true, ..self }
    }

    /// Sets any option of the pipeline file, or one of a custom transformer.
    #[must_use]
    pub fn option(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.options.insert(name.into(), value.into());
        self
    }

    /// Refuses anything below `bound`.
    #[must_use]
    pub fn min(self, bound: impl Into<Value>) -> Self {
        self.option("min", bound)
    }

    /// Refuses anything above `bound`.
    #[must_use]
    pub fn max(self, bound: impl Into<Value>) -> Self {
        self.option("max", bound)
    }

    /// Refuses text unless all of it matches this regular expression.
    #[must_use]
    pub fn pattern(self, pattern: &str) -> Self {
        self.option("pattern", pattern)
    }

    /// Refuses anything but these values.
    #[must_use]
    pub fn one_of(self, allowed: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        self.option("one_of", Vec::from_iter(allowed))
    }

    /// Refuses a value that an earlier row has had.
    #[must_use]
    pub fn unique(self) -> Self {
        self.option("unique", true)
    }

    /// Keeps its values out of errors, reports and logs.
    #[must_use]
    pub fn sensitive(self) -> Self {
        self.option("sensitive", true)
    }

    /// Whether it is [`sensitive`](Self::sensitive).
    pub fn is_sensitive(&self) -> bool {
        self.options.get("sensitive").is_some_and(|option| *option == true)
    }

    /// Adds a step by its name, such as `"uppercase"`.
    #[must_use]
    pub fn step(self, name: &str) -> Self {
        self.push_step(name.into())
    }

    /// Adds a step that takes an argument, such as `"replace"` with `row! { "from" => "-", "to" => "" }`.
    #[must_use]
    pub fn step_with(self, name: &str, argument: impl Into<Value>) -> Self {
        self.push_step(Map::from([(name.into(), argument.into())]).into())
    }

    fn push_step(mut self, step: Value) -> Self {
        match self.options.entry("steps".into()).or_insert(Value::List(Vec::new())) {
            Value::List(steps) => steps.push(step),
            single => *single = vec![std::mem::take(single), step].into(),
        }
        self
    }

    /// The names that it may have in the input, in order.
    pub fn names(&self) -> &[String] {
        self.from.as_deref().unwrap_or(std::slice::from_ref(&self.name))
    }

    /// Its name in the output.
    pub fn target(&self) -> &str {
        self.to.as_deref().unwrap_or(&self.name)
    }

    /// An option as a `T`, or `None` if it is not set. The error names the option.
    pub fn get<'a, T: Deserialize<'a>>(&'a self, option: &str) -> Result<Option<T>> {
        let read = |value: &'a Value| value.deserialize().map_err(|error| self.bad_option(option, error));
        self.options.get(option).map(read).transpose()
    }

    /// The set-up error for a wrong option. Its parameters let a pipeline file point at the line.
    pub fn bad_option(&self, option: &str, reason: impl fmt::Display) -> Error {
        let known = KnownError::technical("bad_option", format!("field `{}`, `{option}`: {reason}", self.name));
        known.on_field(&self.name).with_param("option", option).into()
    }
}

impl From<String> for FieldType {
    fn from(name: String) -> Self {
        name.as_str().into()
    }
}

impl From<FieldType> for String {
    fn from(kind: FieldType) -> Self {
        kind.name().into()
    }
}
