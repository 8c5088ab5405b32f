use etl_contract::{Error, Field, FieldTransformer, KnownError, Result, Transform, prepared};
use regex_automata::hybrid::dfa::DFA;
use regex_automata::nfa::thompson::{self, pikevm::PikeVM};
use regex_automata::{Anchored, Input, MatchKind};
use regex_syntax::hir::{Hir, Look};

use crate::steps::with_text;

/// The most memory that a compiled pattern may take, as in the regex crate.
const SIZE_LIMIT: usize = 10 << 20;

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
        let mut matches = compile(pattern).map_err(|error| field.bad_option("pattern", error))?;
        let known = KnownError::invalid("pattern", format!("expected text that matches {pattern}"));
        let error = Error::from(known.with_param("pattern", pattern));
        Ok(prepared(move |value, _| if with_text(value, &mut matches) { Ok(()) } else { Err(error.clone()) }))
    }
}

/// Values are short and anchored, so this calls the lazy DFA directly: choosing a strategy for
/// each, as a `Regex` does, costs as much as the search.
fn compile(pattern: &str) -> Result<impl FnMut(&str) -> bool + use<>> {
    // Joined as syntax trees, since pasting text around a pattern can change its meaning.
    let whole = Hir::concat(vec![regex_syntax::parse(pattern)?, Hir::look(Look::End)]);
    let limits = thompson::Config::new().nfa_size_limit(Some(SIZE_LIMIT));
    let nfa = thompson::Compiler::new().configure(limits).build_from_hir(&whole)?;
    let config = DFA::config().match_kind(MatchKind::All).unicode_word_boundary(true).skip_cache_capacity_check(true);
    let dfa = DFA::builder().configure(config).build_from_nfa(nfa.clone())?;
    let general = PikeVM::new_from_nfa(nfa)?;
    let (mut dfa_cache, mut general_cache) = (dfa.create_cache(), general.create_cache());
    Ok(move |text: &str| {
        let input = Input::new(text).anchored(Anchored::Yes);
        match dfa.try_search_fwd(&mut dfa_cache, &input) {
            Ok(found) => found.is_some(),
            // The DFA gives up on a word boundary in text that is not ASCII.
            Err(_) => general.is_match(&mut general_cache, input),
        }
    })
}
