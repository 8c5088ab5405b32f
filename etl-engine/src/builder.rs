use std::num::NonZero;
use std::sync::Arc;
use std::time::Duration;

use etl_contract::{
    Context, ContextFactory, Control, Error, ErrorFactory, Event, Failure, FailureKind, Field, FieldTransformer,
    FieldValueResolver, HeaderResolver, OutputRowFactory, Result, Row, Step, Value,
};
use etl_default::{BoundValues, EmptyContext, EmptyRow, KnownErrors, LooseHeaders, Registry};

use crate::engine::Parts;
use crate::{Budget, Engine, Listener, Recipe, fails};

/// Starts from the defaults, and swaps any one of them in one call.
#[derive(Clone)]
#[must_use]
pub struct Builder {
    parts: Parts,
    registry: Registry,
    transformer: Option<Arc<dyn FieldTransformer>>,
}

impl Default for Builder {
    fn default() -> Self {
        let parts = Parts {
            fields: Vec::new(),
            named_fields: Vec::new(),
            nulls: Vec::new(),
            decimal: None,
            header_resolver: Arc::new(LooseHeaders),
            value_resolver: Arc::new(BoundValues),
            transformer: Arc::new(Registry::default()),
            error_factory: Arc::new(KnownErrors),
            context_factory: Arc::new(EmptyContext),
            output_row_factory: Arc::new(EmptyRow),
            input_steps: Vec::new(),
            output_steps: Vec::new(),
            steps_of_fields: etl_default::row_steps::unique,
            listeners: Vec::new(),
            strict_write: false,
            budget: None,
            allow_all_rejected: false,
            sample_errors: 100,
            flush_every: None,
            flush_after: None,
            threads: None,
            chunk_size: None,
        };
        Self { parts, registry: Registry::default(), transformer: None }
    }
}

/// Fields, and their transformers.
impl Builder {
    /// Adds a field. Fields run, and are written, in the order added.
    pub fn field(self, field: Field) -> Self {
        self.fields([field])
    }

    /// Adds several fields.
    pub fn fields(mut self, fields: impl IntoIterator<Item = Field>) -> Self {
        self.parts.fields.extend(fields);
        self
    }

    /// Adds a field that reads no column. `compute` makes its raw value from the earlier fields.
    ///
    /// ```
    /// use etl_contract::Field;
    ///
    /// let builder = etl_engine::Engine::builder()
    ///     .field(Field::integer("boxes"))
    ///     .computed_field(Field::integer("eggs").max(600), |context| {
    ///         Ok(context.get("boxes").and_then(|boxes| boxes.as_i64()?.checked_mul(6)).into())
    ///     });
    /// ```
    pub fn computed_field(
        mut self,
        field: Field,
        mut compute: impl FnMut(&mut Context) -> Result<Value> + Clone + Send + Sync + 'static,
    ) -> Self {
        let set = move |value: &mut Value, context: &mut Context| compute(context).map(|computed| *value = computed);
        self.registry.compute(&field.name, set);
        self.field(field.from(Vec::<String>::new()))
    }

    /// Runs a closure on one field's values, between their parsing and their checks. It never sees null.
    pub fn transform(
        self,
        field: &str,
        transform: impl FnMut(&mut Value, &mut Context) -> Result<()> + Clone + Send + Sync + 'static,
    ) -> Self {
        self.registry(|registry| registry.attach(field, transform))
    }

    /// Parses the fields of the type `name`, which may be a new one or one of ours.
    pub fn field_type(self, name: &str, parser: impl FieldTransformer + 'static) -> Self {
        self.registry(|registry| registry.add_type(name, parser))
    }

    /// Changes the registry, to add parsers, steps or checks.
    pub fn registry(mut self, change: impl FnOnce(&mut Registry)) -> Self {
        change(&mut self.registry);
        self
    }

    /// The words that mean null, in every field that has no `nulls` option of its own.
    pub fn nulls(mut self, words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.parts.nulls = words.into_iter().map(Into::into).collect();
        self
    }

    /// The decimal separator, in every numeric field that has no `decimal` option of its own.
    pub fn decimal(mut self, separator: char) -> Self {
        self.parts.decimal = Some(separator);
        self
    }
}

/// The defaults, one call each.
impl Builder {
    /// Swaps [`LooseHeaders`].
    pub fn header_resolver(mut self, resolver: impl HeaderResolver + 'static) -> Self {
        self.parts.header_resolver = Arc::new(resolver);
        self
    }

    /// Swaps [`BoundValues`].
    pub fn value_resolver(mut self, resolver: impl FieldValueResolver + 'static) -> Self {
        self.parts.value_resolver = Arc::new(resolver);
        self
    }

    /// Swaps the whole [`Registry`], and with it trimming, nulls, `required`, steps and checks.
    pub fn field_transformer(mut self, transformer: impl FieldTransformer + 'static) -> Self {
        self.transformer = Some(Arc::new(transformer));
        self
    }

    /// Swaps [`KnownErrors`].
    pub fn error_factory(mut self, factory: impl ErrorFactory + 'static) -> Self {
        self.parts.error_factory = Arc::new(factory);
        self
    }

    /// Swaps [`EmptyContext`].
    pub fn context_factory(mut self, factory: impl ContextFactory + 'static) -> Self {
        self.parts.context_factory = Arc::new(factory);
        self
    }

    /// Swaps [`EmptyRow`].
    pub fn output_row_factory(mut self, factory: impl OutputRowFactory + 'static) -> Self {
        self.parts.output_row_factory = Arc::new(factory);
        self
    }
}

/// Row steps and listeners.
impl Builder {
    /// Appends a step that runs after the fields.
    pub fn step(mut self, step: Step) -> Self {
        self.parts.output_steps.push(step);
        self
    }

    /// Puts a step first among those that run after the fields.
    pub fn prepend_step(mut self, step: Step) -> Self {
        self.parts.output_steps.insert(0, step);
        self
    }

    /// Appends a step that runs before the fields, on the raw row.
    pub fn input_step(mut self, step: Step) -> Self {
        self.parts.input_steps.push(step);
        self
    }

    /// Puts a step first among those that run before the fields.
    pub fn prepend_input_step(mut self, step: Step) -> Self {
        self.parts.input_steps.insert(0, step);
        self
    }

    /// Adds a bundle of configuration.
    pub fn recipe(self, recipe: impl Recipe) -> Self {
        recipe.apply(self)
    }

    /// Adds a listener.
    pub fn listener(mut self, listener: Listener) -> Self {
        self.parts.listeners.push(listener);
        self
    }

    /// Adds a closure as a listener to one event. For one that borrows, see [`Run::on`](crate::Run::on).
    pub fn on(
        self,
        event: Event,
        listen: impl FnMut(&mut Row, &mut Control) -> Result<()> + Clone + Send + Sync + 'static,
    ) -> Self {
        self.listener(Listener::on(event, listen))
    }
}

/// The course of a run.
impl Builder {
    /// Whether a row that the writer refuses ends the run. Off by default: it is then one error.
    pub fn strict_write(mut self, strict: bool) -> Self {
        self.parts.strict_write = strict;
        self
    }

    /// Fails the run, at its end, if more records were rejected than this.
    pub fn max_rejected(mut self, budget: impl Into<Budget>) -> Self {
        self.parts.budget = Some(budget.into());
        self
    }

    /// Whether a run commits although it rejected records and let none through. Off by default,
    /// since that would replace good data with nothing.
    pub fn allow_all_rejected(mut self, allow: bool) -> Self {
        self.parts.allow_all_rejected = allow;
        self
    }

    /// How many errors the report keeps. 100 by default.
    pub fn sample_errors(mut self, count: usize) -> Self {
        self.parts.sample_errors = count;
        self
    }

    /// Flushes the writer after exactly this many written rows. 0 turns it off.
    pub fn flush_every(mut self, rows: u64) -> Self {
        self.parts.flush_every = NonZero::new(rows);
        self
    }

    /// Flushes the writer once a row has waited this long, and before any read that may block.
    ///
    /// If neither this nor `flush_every` is set, an input that has gone idle is flushed after 50 ms.
    pub fn flush_after(mut self, wait: Duration) -> Self {
        self.parts.flush_after = Some(wait);
        self
    }

    /// How many threads transform rows, the calling one included, up to 256. 0, the default,
    /// means one for each core. Results never depend on it.
    pub fn threads(mut self, threads: usize) -> Self {
        self.parts.threads = NonZero::new(threads);
        self
    }

    /// About how many bytes and records a worker takes at a time. Results never depend on it.
    pub fn chunk_size(mut self, bytes: usize, records: usize) -> Self {
        self.parts.chunk_size = Some((bytes.max(1), records.max(1)));
        self
    }

    /// Checks the fields, and builds the engine. A [`Failure`] here is always one of set-up.
    pub fn build(self) -> Result<Engine, Failure> {
        let Self { mut parts, registry, transformer } = self;
        parts.named_fields = registry.named_fields().map(String::from).collect();
        if let (Some(name), Some(_)) = (parts.named_fields.first(), &transformer) {
            let reason =
                format!("field `{name}` has a closure, which needs the registry that `field_transformer` replaces");
            return Err(Failure::new(FailureKind::Setup, Error::other(reason)));
        }
        parts.transformer = transformer.unwrap_or_else(|| Arc::new(registry));
        let (fields, _) = parts.fields_with(Vec::new(), &[]).map_err(fails(FailureKind::Setup))?;
        parts.prepare(&fields)?;
        (parts.steps_of_fields)(&fields).map_err(fails(FailureKind::Setup))?;
        Ok(Engine { parts: Arc::new(parts) })
    }
}
