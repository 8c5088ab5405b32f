//! Puts nested values together again from their leaves' levels.

use std::ops::Range;

use etl_contract::{Error, Map, Text, Value};
use parquet::basic::{ConvertedType, Repetition};
use parquet::schema::types::Type;

use super::leaf::Leaf;

pub(super) enum Node {
    Leaf(usize),
    /// Null, unless its first leaf is defined down to its level.
    Optional(Levels, Box<Self>),
    /// The same for an empty list. It goes on while its first leaf repeats at its level.
    Repeated(Levels, Box<Self>),
    Group(Vec<(Text, Self)>),
    /// A list of groups of a key and a value.
    Map(Box<Self>),
}

#[derive(Clone)]
pub(super) struct Levels {
    defined: i16,
    repeated: i16,
    leaves: Range<usize>,
}

impl Node {
    /// `leaves` counts those of the columns so far.
    pub(super) fn column(kind: &Type, leaves: &mut usize) -> Self {
        Self::new(kind, (0, 0), false, leaves)
    }

    fn new(kind: &Type, (defined, repeated): (i16, i16), is_in_list: bool, leaves: &mut usize) -> Self {
        let (info, first) = (kind.get_basic_info(), *leaves);
        let repetition = if info.has_repetition() { info.repetition() } else { Repetition::REQUIRED };
        let defined = defined + i16::from(repetition != Repetition::REQUIRED);
        let repeated = repeated + i16::from(repetition == Repetition::REPEATED);
        let mut child = |kind: &Type, is_in_list| Self::new(kind, (defined, repeated), is_in_list, leaves);
        // A list's items are wrapped in a group of one, except in the layouts of the first writers.
        let is_wrapper = is_in_list && kind.name() != "array" && !kind.name().ends_with("_tuple");
        let inner = match (kind.is_group().then(|| kind.get_fields()), info.converted_type()) {
            (None, _) => {
                *leaves += 1;
                Self::Leaf(first)
            }
            (Some([items]), ConvertedType::LIST) => child(items, true),
            (Some([pairs]), ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE) => {
                Self::Map(Box::new(child(pairs, false)))
            }
            (Some([item]), _) if is_wrapper => child(item, false),
            (Some(fields), _) => Self::Group(fields.iter().map(|it| (it.name().into(), child(it, false))).collect()),
        };
        let levels = Levels { defined, repeated, leaves: first..*leaves };
        match repetition {
            _ if levels.leaves.is_empty() => inner,
            Repetition::REQUIRED => inner,
            Repetition::OPTIONAL => Self::Optional(levels, Box::new(inner)),
            Repetition::REPEATED => Self::Repeated(levels, Box::new(inner)),
        }
    }

    /// The same as [`read`](Self::read), with no call for a column that is not nested.
    #[inline(always)]
    pub(super) fn read_column(
        &self,
        leaves: &mut [Leaf],
        value: &mut Value,
        max_depth: usize,
        fault: &mut Option<Error>,
    ) {
        match self {
            Self::Optional(at, inner)
                if let Self::Leaf(leaf) = **inner
                    && leaves[leaf].defined() >= at.defined =>
            {
                *fault = leaves[leaf].take(value, max_depth).err();
            }
            _ => self.read(leaves, value, max_depth, fault),
        }
    }

    /// Reads the next value whole, even past a fault, so that the leaves stay in step.
    #[inline]
    pub(super) fn read(&self, leaves: &mut [Leaf], value: &mut Value, max_depth: usize, fault: &mut Option<Error>) {
        let mut next = |node: &Self, leaves: &mut [Leaf]| {
            let mut item = Value::Null;
            node.read(leaves, &mut item, max_depth, fault);
            item
        };
        match self {
            Self::Leaf(leaf) => {
                if let Err(error) = leaves[*leaf].take(value, max_depth) {
                    fault.get_or_insert(error);
                }
            }
            Self::Optional(at, _) | Self::Repeated(at, _) if leaves[at.leaves.start].defined() < at.defined => {
                leaves[at.leaves.clone()].iter_mut().for_each(Leaf::skip);
                value.set(if matches!(self, Self::Optional(..)) { Value::Null } else { Value::List(Vec::new()) });
            }
            Self::Optional(_, inner) => inner.read(leaves, value, max_depth, fault),
            Self::Repeated(at, inner) => {
                let mut items = vec![next(inner, leaves)];
                while leaves[at.leaves.start].repeated() == at.repeated {
                    items.push(next(inner, leaves));
                }
                *value = Value::List(items);
            }
            Self::Group(fields) => {
                *value = Map::from_iter(fields.iter().map(|(name, node)| (name.clone(), next(node, leaves)))).into();
            }
            Self::Map(pairs) => *value = to_map(next(pairs, leaves)),
        }
    }
}

/// Pairs that repeat a key stay a list, so that none is lost.
fn to_map(pairs: Value) -> Value {
    let entry = |pair: &Value| match pair {
        Value::Map(pair) if pair.len() == 2 => Some((pair[0].to_string().into(), pair[1].clone())),
        _ => None,
    };
    let Value::List(items) = &pairs else { return pairs };
    let map = items.iter().map(entry).collect::<Option<Map>>().filter(|map| map.len() == items.len());
    map.map_or(pairs, Value::from)
}
