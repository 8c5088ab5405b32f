use std::sync::Arc;

use etl_contract::{Error, Field, Header, Layout, Map, ReportedError, Request, Result, Site, Step};

use crate::engine::Parts;
use crate::listener::When;
use crate::route::Route;

/// What stays the same through one run, shared by all its threads.
pub(crate) struct Setup {
    pub(crate) parts: Arc<Parts>,
    pub(crate) fields: Arc<[Field]>,
    pub(crate) route: Route,
    pub(crate) run_values: Map,
}

impl Setup {
    pub(crate) fn new(
        parts: Arc<Parts>,
        dataset_fields: Vec<Field>,
        listeners: &[&When],
        run_values: Map,
    ) -> Result<Self> {
        let fields = parts.fields_with(dataset_fields)?;
        if let Some(name) = parts.named_fields.iter().find(|name| fields.iter().all(|field| field.name != **name)) {
            return Err(Error::other(format!("a transformer is attached to `{name}`, but there is no such field")));
        }
        let route = Route::new(&parts, listeners, fields.iter().any(|field| field.is_virtual));
        Ok(Self { parts, fields: fields.into(), route, run_values })
    }

    pub(crate) fn request(&self) -> Request {
        let mut request = Request::new(self.fields.clone(), self.parts.header_resolver.clone());
        if self.route.keeps_rows() {
            // They should stay in cache too.
            (request.chunk_bytes, request.chunk_records) = (64 * 1024, 256);
        }
        if let Some(size) = self.parts.chunk_size {
            (request.chunk_bytes, request.chunk_records) = size;
        }
        request
    }

    /// `input` is the first source's header, which a run without fields passes on.
    pub(crate) fn layout(&self, input: Option<&Header>) -> Layout {
        let mut layout = Layout::new(&self.fields);
        let mut last_step = self.parts.output_steps.last();
        if self.fields.is_empty() {
            layout.header = input.cloned().unwrap_or_default();
            layout.is_fixed = input.is_some() && !self.route.reshapes_input;
            last_step = self.parts.steps().last();
        }
        layout.is_fixed &= !self.route.reshapes_output && !self.parts.output_row_factory.adds_columns();
        if let Some(declared) = last_step.and_then(Step::declared) {
            (layout.header, layout.is_fixed) = (declared.clone(), true);
        }
        layout
    }

    #[cold]
    pub(crate) fn report(&self, error: &Error, site: Site) -> ReportedError {
        // What another pipeline has reported already keeps its field, value and position.
        error.find().cloned().unwrap_or_else(|| self.parts.error_factory.create(error, site))
    }
}
