use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use etl_contract::{Context, Error, HeaderResolver, Result, Row, Value};
use etl_default::{Condition, LooseHeaders, suggest};

use crate::compile::{Name, compile};
use crate::node::{Node, truth};

/// A compiled expression. Make one with `parse`; it is cheap to clone.
#[derive(Clone)]
pub struct Expression(Arc<Compiled>);

struct Compiled {
    text: String,
    root: Node,
    names: Vec<Name>,
}

impl FromStr for Expression {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        compile(text).map(|(root, names)| Self(Arc::new(Compiled { text: text.trim().into(), root, names })))
    }
}

impl Expression {
    /// The fields or columns that it reads, in order.
    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.0.names.iter().map(|name| name.column.as_str())
    }

    /// Fails unless all that it reads is among `known`.
    pub fn check_names(&self, known: &[&str]) -> Result<()> {
        let Some(name) = self.0.names.iter().find(|name| !known.contains(&name.column.as_str())) else { return Ok(()) };
        let advice = match name.is_quoted {
            true => "double quotes are for names, and single ones for text".into(),
            false if known.is_empty() => "no field comes before it".into(),
            false => suggest(&name.column, known),
        };
        Err(Error::invalid("bad_option", format!("there is no field `{}` to read here; {advice}", name.column)))
    }

    /// Its value, where `get` gives that of each of its [`names`](Self::names) by their index.
    #[inline]
    pub fn evaluate(&self, get: &dyn Fn(usize) -> Value) -> Result<Value> {
        let read = |index: usize| match &self.0.names[index].keys[..] {
            [] => get(index),
            keys => keys.iter().try_fold(&get(index), |value, key| value.child(key)).cloned().unwrap_or_default(),
        };
        self.0.root.value(&read, false)
    }

    /// Whether it is true of the first of `rows` that has each column, which is found as a field's is.
    /// Null is not true, and a missing column is null.
    pub fn holds(&self, rows: &[&Row]) -> Result<bool> {
        let get = |index: usize| {
            let name = &self.0.names[index].column;
            let loosely = |row: &Row| row.values().get(LooseHeaders.resolve(name, row.header()).ok()??).cloned();
            let exact = rows.iter().find_map(|row| row.get(name)).cloned();
            exact.or_else(|| rows.iter().copied().find_map(loosely)).unwrap_or_default()
        };
        Ok(truth(&self.evaluate(&get)?)? == Some(true))
    }

    /// What computes a field from the earlier ones, for the builder's `computed_field`.
    pub fn computed(self) -> impl FnMut(&mut Context) -> Result<Value> + Clone {
        move |context| self.evaluate(&|index| context.get(&self.0.names[index].column).unwrap_or_default())
    }

    /// The condition of some of a field's steps. The field's own name stands for its value so far.
    pub fn condition(self, field: &str) -> Condition {
        let field = field.to_owned();
        Box::new(move |own, context| {
            let get = |index: usize| match &self.0.names[index].column {
                name if *name == field => own.clone(),
                name => context.get(name).unwrap_or_default(),
            };
            Ok(truth(&self.evaluate(&get)?)? == Some(true))
        })
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.text)
    }
}

impl fmt::Debug for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.text.fmt(f)
    }
}
