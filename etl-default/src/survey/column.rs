use etl_contract::{Field, Hints, Value};

use super::Draft;
use super::guess::{GUESSES, Readers, is_code};

const EXAMPLES: usize = 3;

/// What has been seen of one column. Its sets have a bit for each guess.
#[derive(Clone, Default)]
pub(super) struct Evidence {
    ruled_out: u32,
    shown: u32,
    signs: Signs,
    values: u64,
    examples: Vec<String>,
}

#[derive(Clone, Copy, Default)]
struct Signs {
    /// A list or an object, or any value but text where the format tells them apart.
    structure: bool,
    padding: bool,
    code: bool,
    comma: bool,
    semicolons: bool,
}

impl Evidence {
    pub(super) fn add(&mut self, value: &Value, hints: Hints, readers: &mut Readers) {
        let text = value.as_str();
        if value.is_null() {
            return;
        }
        self.values += 1;
        if self.examples.len() < EXAMPLES {
            self.add_example(value.to_string().chars().take(30).collect());
        }
        let trimmed = text.map(|text| text.trim_start_matches('\u{feff}').trim());
        self.signs.structure |= matches!(value, Value::List(_) | Value::Map(_)) || (hints.nested && text.is_none());
        self.signs.padding |= trimmed != text;
        self.signs.code |=
            trimmed.is_some_and(|text| is_code(text) && text.bytes().skip(1).all(|it| it.is_ascii_digit()));
        self.signs.semicolons |= hints.semicolons;
        self.signs.comma |= text.is_some_and(|text| text.contains(','));
        let shorter = trimmed.filter(|_| trimmed != text).map(Value::from);
        let value = shorter.as_ref().unwrap_or(value);
        for (index, guess) in GUESSES.iter().enumerate() {
            if self.ruled_out >> index & 1 == 1 {
                continue;
            }
            if !readers.reads(index, value, hints) {
                self.ruled_out |= 1 << index;
            } else if guess.is_shown_by(value) {
                self.shown |= 1 << index;
            }
        }
    }

    fn add_example(&mut self, example: String) {
        if self.examples.len() < EXAMPLES && !self.examples.contains(&example) {
            self.examples.push(example);
        }
    }

    /// The same, but with no values counted.
    pub(super) fn fork(&self) -> Self {
        Self { values: 0, ..self.clone() }
    }

    pub(super) fn merge(&mut self, other: Self) {
        (self.ruled_out, self.shown) = (self.ruled_out | other.ruled_out, self.shown | other.shown);
        let (own, Signs { structure, padding, code, comma, semicolons }) = (self.signs, other.signs);
        self.signs = Signs {
            structure: own.structure | structure,
            padding: own.padding | padding,
            code: own.code | code,
            comma: own.comma | comma,
            semicolons: own.semicolons | semicolons,
        };
        self.values += other.values;
        other.examples.into_iter().for_each(|example| self.add_example(example));
    }

    /// `doubts_points` says that another column has decimal commas, so that a point may mark thousands.
    pub(super) fn draft(&self, name: &str, rows: u64, doubts_points: bool) -> Draft {
        let left = || GUESSES.iter().enumerate().filter(|(index, _)| self.ruled_out >> index & 1 == 0);
        let best = left().find(|(index, _)| self.shown >> index & 1 == 1).map(|(_, guess)| guess);
        let rivals = left().filter(|(_, guess)| best.is_some_and(|best| best.rivals(guess)));
        let mut choices = Vec::from_iter(rivals.map(|(_, guess)| guess.field(name)));
        let (Signs { comma, semicolons, .. }, mark) =
            (self.signs, choices.first().and_then(|it| it.options.get("decimal")));
        let is_doubted = comma || semicolons || doubts_points;
        let is_settled = match mark {
            // Outside a file of semicolons, `2,4` may as well be a list.
            Some(mark) if choices.len() == 1 => *mark == "." || semicolons,
            Some(_) => !is_doubted,
            None => choices.len() < 2,
        };
        if is_settled {
            choices.clear();
        }
        let (field, remark) = match best.filter(|_| choices.is_empty()).map(|guess| guess.field(name)) {
            Some(mut field) => {
                field.options.retain(|option, _| option != "decimal" || is_doubted);
                (field, None)
            }
            None => {
                let field = if self.signs.structure { Field::json(name) } else { Field::text(name) };
                let remark = self.signs.code.then_some("as numbers, some would lose their first or last digits");
                (if self.signs.padding { field.option("trim", false) } else { field }, remark)
            }
        };
        Draft { field, choices, remark, examples: self.examples.clone(), empty: rows.saturating_sub(self.values) }
    }
}
