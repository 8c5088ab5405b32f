use etl_contract::{Error, Field, FieldTransformer, KnownError, Result, Transform, prepared};
use regex_automata::dfa::{Automaton, StartKind, dense};
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::util::start;
use regex_automata::{Anchored, MatchKind, meta};
use regex_syntax::hir::{Hir, Look};

use crate::steps::with_text;

/// A larger table takes longer to build than it is likely to save.
const TABLE_BYTES: usize = 64 * 1024;

/// `pattern`: a regular expression, in the regex crate's syntax, that the whole value must match.
#[derive(Clone, Copy, Debug)]
pub struct Pattern;

impl FieldTransformer for Pattern {
    fn supports(&self, field: &Field) -> bool {
        super::is_set(self, field)
    }

    fn options(&self) -> Vec<&str> {
        vec!["pattern"]
    }

    fn prepare(&self, field: &Field) -> Result<Box<dyn Transform>> {
        let pattern: &str = field.get("pattern")?.unwrap_or_default();
        let invalid = |error: &dyn std::fmt::Display| field.bad_option("pattern", error);
        // Joined as syntax trees, since pasting text around a pattern can change its meaning.
        let parsed = regex_syntax::parse(pattern).map_err(|error| invalid(&error))?;
        let whole = Hir::concat(vec![Hir::look(Look::Start), parsed, Hir::look(Look::End)]);
        let known = KnownError::invalid("pattern", format!("expected text that matches {pattern}"));
        let error = Error::from(known.with_param("pattern", pattern));
        Ok(match table(&whole) {
            Some(matches) => check(matches, error),
            None => {
                let regex = meta::Builder::new().build_from_hir(&whole).map_err(|error| invalid(&error))?;
                check(move |text| regex.is_match(text), error)
            }
        })
    }
}

fn check(matches: impl Fn(&str) -> bool + Send + 'static, error: Error) -> Box<dyn Transform> {
    prepared(move |value, _| if with_text(value, &matches) { Ok(()) } else { Err(error.clone()) })
}

/// The pattern as a table with one look-up a byte, if it is small enough. Values are short, so a
/// general search spends longer choosing its strategy than this takes in all.
fn table(whole: &Hir) -> Option<impl Fn(&str) -> bool + use<>> {
    let small = thompson::Config::new().which_captures(WhichCaptures::None).nfa_size_limit(Some(TABLE_BYTES));
    let nfa = thompson::Compiler::new().configure(small).build_from_hir(whole).ok()?;
    let config = dense::Config::new().match_kind(MatchKind::All).start_kind(StartKind::Anchored).accelerate(false);
    let config = config.dfa_size_limit(Some(TABLE_BYTES)).determinize_size_limit(Some(TABLE_BYTES));
    let dfa = dense::Builder::new().configure(config).build_from_nfa(&nfa).ok()?;
    let start = dfa.start_state(&start::Config::new().anchored(Anchored::Yes)).ok()?;
    Some(move |text: &str| {
        let state = text.bytes().fold(start, |state, byte| dfa.next_state(state, byte));
        dfa.is_match_state(dfa.next_eoi_state(state))
    })
}
