use etl_contract::{Binding, Header, Result, Undeclared};
use indexmap::IndexMap;

use crate::setup::Setup;

/// How many plans a worker keeps. Input whose keys are data has no end of headers.
const CACHED_PLANS: usize = 256;

/// Where each field finds its value under one header.
pub(crate) struct Plan {
    /// In the very copy that came last, so that comparing it again needs no look at its names.
    pub(crate) header: Header,
    pub(crate) bound: Vec<Result<Vec<Binding>>>,
    /// For each field, the column that can be read without asking the resolver.
    pub(crate) plain_columns: Vec<Option<usize>>,
    pub(crate) undeclared: Undeclared,
    /// The last source in which its columns were mentioned.
    pub(crate) sighted_in: Option<u64>,
}

impl Plan {
    pub(crate) fn new(header: &Header, setup: &Setup) -> Self {
        let bound: Vec<_> = setup.fields.iter().map(|field| setup.parts.header_resolver.bind(field, header)).collect();
        let mut is_read = vec![false; header.len()];
        // A column of which fields read only a part is carried through whole, or the rest would be lost.
        let keeps = setup.parts.output_row_factory.keeps_undeclared();
        for binding in bound.iter().flatten().flatten().filter(|binding| !keeps || binding.keys.is_empty()) {
            if let Some(is_read) = is_read.get_mut(binding.column) {
                *is_read = true;
            }
        }
        let columns: Vec<usize> = (0..header.len()).filter(|column| !is_read[*column]).collect();
        let names = Header::new(columns.iter().map(|column| header.names()[*column].clone()));
        let plain =
            |(field, bound): (_, &Result<Vec<_>>)| setup.parts.value_resolver.plain_column(field, bound.as_ref().ok()?);
        let plain_columns = setup.fields.iter().zip(&bound).map(plain).collect();
        Self {
            header: header.clone(),
            bound,
            plain_columns,
            undeclared: Undeclared { header: names, columns },
            sighted_in: None,
        }
    }
}

/// One worker's plans, by header.
#[derive(Default)]
pub(crate) struct Plans {
    known: IndexMap<Header, Plan>,
    last: usize,
}

impl Plans {
    #[inline(always)]
    pub(crate) fn get(&mut self, header: &Header, setup: &Setup) -> &mut Plan {
        if self.known.get_index(self.last).is_none_or(|(_, last)| last.header != *header) {
            self.last = self.find_or_add(header, setup);
        }
        let plan = &mut self.known[self.last];
        plan.header.share(header);
        plan
    }

    #[inline(never)]
    fn find_or_add(&mut self, header: &Header, setup: &Setup) -> usize {
        self.known.get_index_of(header).unwrap_or_else(|| {
            if self.known.len() == CACHED_PLANS {
                self.known.clear();
            }
            self.known.insert_full(header.clone(), Plan::new(header, setup)).0
        })
    }
}
