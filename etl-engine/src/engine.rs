use std::collections::HashSet;
use std::fmt;
use std::num::NonZero;
use std::sync::Arc;
use std::time::Duration;

use etl_contract::{
    ContextFactory, Dataset, ErrorFactory, Failure, FailureKind, Field, FieldTransformer, FieldType,
    FieldValueResolver, HeaderResolver, OutputRowFactory, Report, Result, Step, Transform, Writer,
};

use crate::discretion::spread_sensitivity;
use crate::{Budget, Builder, Listener, Pipeline, ProcessedRows, Run, caught, fails};

/// A configuration that can be run any number of times, from any thread. Cheap to clone.
#[derive(Clone)]
pub struct Engine {
    pub(crate) parts: Arc<Parts>,
}

impl Engine {
    /// Starts from the defaults.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// Takes every record of `dataset` to `writer`. Pass `&mut` of either to keep it.
    pub fn run(&self, dataset: impl Dataset, writer: impl Writer) -> Result<Report, Failure> {
        self.new_run().run(dataset, writer)
    }

    /// Gives every row, valid or not, as it is asked for.
    ///
    /// ```
    /// use etl_contract::{Field, row};
    ///
    /// #[derive(serde::Deserialize)]
    /// struct Item { qty: u8 }
    ///
    /// let engine = etl_engine::Engine::builder().field(Field::integer("qty")).build()?;
    /// let mut input = vec![row! { "qty" => "5" }, row! { "qty" => "x" }];
    /// let mut rows = engine.rows(&mut input)?;
    /// for processed in &mut rows {
    ///     match processed?.deserialize::<Item>() {
    ///         Ok(item) => assert_eq!(item.qty, 5),
    ///         Err(error) => assert_eq!(error.to_string(), r#"line 2: qty is "x": expected a whole number"#),
    ///     }
    /// }
    /// assert_eq!(rows.report().invalid, 1);
    /// # Ok::<(), etl_contract::Failure>(())
    /// ```
    pub fn rows<'a>(&self, dataset: &'a mut impl Dataset) -> Result<ProcessedRows<'a>, Failure> {
        self.new_run().rows(dataset)
    }

    /// This engine's output for `dataset`, as a dataset for another engine.
    pub fn over<D: Dataset>(&self, dataset: D) -> Pipeline<D> {
        Pipeline { engine: self.clone(), dataset }
    }

    /// Starts a run that has an error sink, values, listeners or a cancel handle of its own.
    pub fn new_run<'a>(&self) -> Run<'a> {
        Run::new(self.parts.clone())
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Engine").field("fields", &self.parts.fields).finish_non_exhaustive()
    }
}

/// All that the builder has settled.
#[derive(Clone)]
pub(crate) struct Parts {
    pub(crate) fields: Vec<Field>,
    /// The fields that closures are attached to, which a run must have.
    pub(crate) named_fields: Vec<String>,
    pub(crate) nulls: Vec<String>,
    pub(crate) decimal: Option<char>,
    pub(crate) header_resolver: Arc<dyn HeaderResolver>,
    pub(crate) value_resolver: Arc<dyn FieldValueResolver>,
    pub(crate) transformer: Arc<dyn FieldTransformer>,
    pub(crate) error_factory: Arc<dyn ErrorFactory>,
    pub(crate) context_factory: Arc<dyn ContextFactory>,
    pub(crate) output_row_factory: Arc<dyn OutputRowFactory>,
    pub(crate) input_steps: Vec<Step>,
    pub(crate) output_steps: Vec<Step>,
    /// The steps that the options of fields stand for.
    pub(crate) steps_of_fields: fn(&[Field]) -> Result<Vec<Step>>,
    pub(crate) listeners: Vec<Listener>,
    pub(crate) strict_write: bool,
    pub(crate) budget: Option<Budget>,
    pub(crate) allow_all_rejected: bool,
    pub(crate) sample_errors: usize,
    pub(crate) flush_every: Option<NonZero<u64>>,
    pub(crate) flush_after: Option<Duration>,
    pub(crate) threads: Option<NonZero<usize>>,
    pub(crate) chunk_size: Option<(usize, usize)>,
}

impl Parts {
    /// The fields of a run: the dataset's, then the engine's own. Also where its output may hold secrets.
    pub(crate) fn fields_with(&self, mut fields: Vec<Field>, secrets: &[String]) -> Result<(Vec<Field>, Vec<String>)> {
        let mut own = self.fields.clone();
        for field in &mut fields {
            if let Some(index) = own.iter().position(|own| own.name == field.name) {
                *field = own.remove(index);
            }
        }
        fields.append(&mut own);
        fields.iter_mut().for_each(|field| self.add_input_options(field));

        let secrets = spread_sensitivity(&mut fields, secrets, &self.input_steps, &self.output_steps);

        let (mut names, mut targets) = (HashSet::new(), HashSet::new());
        for field in &fields {
            if !names.insert(&field.name) {
                return Err(field.bad_option("name", "another field has the same name"));
            }
            if !targets.insert(field.target()) {
                return Err(field.bad_option("to", format!("another field is also written as `{}`", field.target())));
            }
        }
        Ok((fields, secrets))
    }

    fn add_input_options(&self, field: &mut Field) {
        if !self.nulls.is_empty() {
            field.options.entry("nulls".into()).or_insert_with(|| self.nulls.clone().into());
        }
        if let (Some(separator), FieldType::Integer | FieldType::Float | FieldType::Decimal) =
            (self.decimal, &field.kind)
        {
            field.options.entry("decimal".into()).or_insert_with(|| separator.to_string().into());
        }
    }

    /// One worker's transform for each field.
    pub(crate) fn prepare(&self, fields: &[Field]) -> Result<Vec<Box<dyn Transform>>, Failure> {
        let prepare = |field: &Field| match self.transformer.supports(field) {
            true => caught(|| self.transformer.prepare(field))?,
            false => Err(field.bad_option("type", "the transformer does not support this field")),
        };
        fields.iter().map(prepare).collect::<Result<_>>().map_err(fails(FailureKind::Setup))
    }

    /// The input steps, then the output steps.
    pub(crate) fn steps(&self) -> impl Iterator<Item = &Step> {
        self.input_steps.iter().chain(&self.output_steps)
    }
}
