//! Evaluation, with SQL's nulls.

use std::cmp::Ordering;

use etl_contract::{DateTime, Result, Value};
use smallvec::SmallVec;

use crate::arithmetic::{Operator, calculate};
use crate::functions::Function;
use crate::wrong_type;

pub(crate) type Comparison = fn(Ordering) -> bool;

pub(crate) enum Node {
    Value(Value),
    /// By its index among the expression's names.
    Name(usize),
    Arithmetic(Operator, Box<[Self; 2]>),
    Compare(Comparison, Box<[Self; 2]>),
    /// `decisive` is the truth of one side that settles it: true for OR, false for AND.
    Logic {
        decisive: bool,
        pair: Box<[Self; 2]>,
    },
    Not(Box<Self>),
    IsNull(Box<Self>),
    IsSame(Box<[Self; 2]>),
    In(Box<Self>, Vec<Self>),
    Between(Box<Self>, Box<[Self; 2]>),
    Case {
        subject: Option<Box<Self>>,
        cases: Vec<[Self; 2]>,
        otherwise: Box<Self>,
    },
    Call(&'static Function, Vec<Self>),
}

impl Node {
    /// `may_round` is set where the result is about to be rounded, or only compared.
    pub(crate) fn value(&self, read: &dyn Fn(usize) -> Value, may_round: bool) -> Result<Value> {
        let (same, compared) = (|node: &Self| node.value(read, may_round), |node: &Self| node.value(read, true));
        let test = |node: &Self| truth(&same(node)?);
        Ok(match self {
            Self::Value(value) => value.clone(),
            Self::Name(index) => read(*index),
            Self::Arithmetic(operator, pair) => calculate(*operator, &same(&pair[0])?, &same(&pair[1])?, may_round)?,
            Self::Compare(holds, pair) => order(&compared(&pair[0])?, &compared(&pair[1])?)?.map(holds).into(),
            Self::Logic { decisive, pair } => join(*decisive, pair.iter().map(test))?.into(),
            Self::Not(inner) => test(inner)?.map(|truth| !truth).into(),
            Self::IsNull(inner) => compared(inner)?.is_null().into(),
            Self::IsSame(pair) => {
                let (left, right) = (compared(&pair[0])?, compared(&pair[1])?);
                equal(&left, &right)?.unwrap_or(left.is_null() && right.is_null()).into()
            }
            Self::In(subject, list) => {
                let subject = compared(subject)?;
                join(true, list.iter().map(|item| equal(&subject, &compared(item)?)))?.into()
            }
            Self::Between(subject, bounds) => {
                let (subject, outside) = (compared(subject)?, [Ordering::Less, Ordering::Greater]);
                let is_inside =
                    |(bound, outside)| Ok(order(&subject, &compared(bound)?)?.map(|order| order != outside));
                join(false, bounds.iter().zip(outside).map(is_inside))?.into()
            }
            Self::Case { subject, cases, otherwise } => {
                let subject = subject.as_deref().map(compared).transpose()?;
                for [when, then] in cases {
                    let applies = subject.as_ref().map_or_else(|| test(when), |it| equal(it, &compared(when)?))?;
                    if applies == Some(true) {
                        return same(then);
                    }
                }
                same(otherwise)?
            }
            Self::Call(function, arguments) => {
                let values = arguments.iter().map(|argument| argument.value(read, may_round || function.rounds));
                function.call(&values.collect::<Result<SmallVec<[Value; 3]>>>()?)?
            }
        })
    }
}

/// Evaluates no further than it must, so that `n <> 0 AND x / n > 1` is safe.
#[inline]
fn join(decisive: bool, truths: impl Iterator<Item = Result<Option<bool>>>) -> Result<Option<bool>> {
    let mut joint = Some(!decisive);
    for truth in truths {
        match truth? {
            Some(truth) if truth == decisive => return Ok(Some(decisive)),
            Some(_) => {}
            None => joint = None,
        }
    }
    Ok(joint)
}

#[inline]
pub(crate) fn truth(value: &Value) -> Result<Option<bool>> {
    match value {
        Value::Null => Ok(None),
        Value::Boolean(truth) => Ok(Some(*truth)),
        other => Err(wrong_type(format!("expected a condition, not {}", other.describe()))),
    }
}

pub(crate) fn equal(left: &Value, right: &Value) -> Result<Option<bool>> {
    Ok(order(left, right)?.map(Ordering::is_eq))
}

/// `None` if either is null.
#[inline]
pub(crate) fn order(left: &Value, right: &Value) -> Result<Option<Ordering>> {
    if left.is_null() || right.is_null() {
        return Ok(None);
    }
    let order =
        left.compare(right).or_else(|| like(left, right)?.compare(right)).or_else(|| left.compare(&like(right, left)?));
    order.map(Some).ok_or_else(|| wrong_type(format!("cannot compare {} with {}", left.describe(), right.describe())))
}

/// A value in the type of `other`, where it has one reading there: a date as a moment, or ISO 8601 as either.
#[cold]
fn like(value: &Value, other: &Value) -> Option<Value> {
    match (value, other) {
        (Value::Date(date), Value::DateTime(_)) => Some(DateTime::from(*date).into()),
        (Value::Text(text), Value::Date(_)) if !text.contains(':') => text.parse().ok().map(Value::Date),
        (Value::Text(text), Value::Time(_)) => text.parse().ok().map(Value::Time),
        (Value::Text(text), Value::DateTime(_)) => text.parse().ok().map(Value::DateTime),
        (Value::Text(text), Value::Timestamp(_)) => text.parse().ok().map(Value::Timestamp),
        _ => None,
    }
}
