use etl_contract::{Header, Result, Row};

use crate::caught;
use crate::item::Item;
use crate::plan::Plan;
use crate::setup::Setup;

/// What the factories put into a row before the fields run.
#[derive(Default)]
pub(crate) struct Seed {
    pub(crate) row: Row,
    /// The last headers of row and seed, what they make together, and the seed's columns in that.
    joined: (Header, Header, Header, Vec<usize>),
}

impl Seed {
    #[inline]
    pub(crate) fn fill(&mut self, item: &mut Item, plan: &Plan, setup: &Setup) -> Result<()> {
        if !self.row.header().is_empty() {
            self.row.reshape(&Header::default());
        }
        caught(|| {
            setup.parts.context_factory.fill(&item.input, &mut item.output.state)?;
            setup.parts.output_row_factory.fill(&item.input, &plan.undeclared, &mut self.row)
        })?
    }

    #[inline]
    pub(crate) fn append_to(&mut self, row: &mut Row) {
        if self.row.header().is_empty() {
            return;
        }
        let (own, seeded) = (row.header(), self.row.header());
        if (own, seeded) != (&self.joined.0, &self.joined.1) {
            let added: Vec<usize> =
                (0..seeded.len()).filter(|at| own.index_of(&seeded.names()[*at]).is_none()).collect();
            let names = own.names().iter().chain(added.iter().map(|at| &seeded.names()[*at]));
            self.joined = (own.clone(), seeded.clone(), Header::new(names.cloned()), added);
        }
        let (own, _, joined, added) = &self.joined;
        for (value, at) in row.reshape(joined).iter_mut().skip(own.len()).zip(added) {
            std::mem::swap(value, &mut self.row.values_mut()[*at]);
        }
    }
}
