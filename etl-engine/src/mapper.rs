use etl_contract::{
    Binding, Context, Error, Failure, Field, Header, Notes, ProcessedRow, Record, Result, Row, Scope, Site, Stage,
    Transform, Value,
};

use crate::caught;
use crate::job::{Item, Job, Sighting};
use crate::plan::{Plan, Plans};
use crate::setup::Setup;

/// Runs the fields: makes an output row of a record. Each worker has one.
pub(crate) struct Mapper {
    plans: Plans,
    fields: Fields,
    seed: Seed,
    source_number: u64,
}

struct Fields {
    header: Header,
    transforms: Vec<Box<dyn Transform>>,
    /// Whether each has had a value in the current source.
    is_sighted: Vec<bool>,
}

impl Mapper {
    pub(crate) fn new(setup: &Setup) -> Result<Self, Failure> {
        let fields = Fields {
            header: Header::new(setup.fields.iter().map(Field::target)),
            transforms: setup.parts.prepare(&setup.fields)?,
            is_sighted: vec![false; setup.fields.len()],
        };
        Ok(Self { plans: Plans::default(), fields, seed: Seed::default(), source_number: 0 })
    }

    pub(crate) fn enter_source(&mut self, number: u64) {
        if std::mem::replace(&mut self.source_number, number) != number {
            self.fields.is_sighted.fill(false);
        }
    }

    #[inline(never)]
    pub(crate) fn map(&mut self, job: &mut Job, setup: &Setup) {
        for item in &mut job.items {
            item.is_mapped = true;
            if item.is_skipped || item.is_broken || item.output.has_invalid_origin {
                item.output.row = Row::new();
                continue;
            }
            let plan = self.plans.get(item.input.header(), setup);
            if plan.sighted_in.replace(self.source_number) != Some(self.source_number) {
                job.sightings.push(Sighting::Undeclared(plan.undeclared.header.clone()));
                let plain = plan.plain_columns.iter().enumerate().filter(|(_, column)| column.is_some());
                job.sightings.extend(plain.map(|(index, _)| Sighting::Field(index)));
            }
            if let Err(error) = self.seed.fill(item, plan, setup) {
                item.output.errors.push(setup.report(&error, item.site(Stage::Resolve)));
                (item.output.row, item.is_broken) = (Row::new(), true);
                continue;
            }
            if setup.fields.is_empty() {
                pass_through(item, setup);
            } else {
                let scope = Scope {
                    fields: &setup.fields,
                    input: &item.input,
                    seed: &self.seed.row,
                    run_values: &setup.run_values,
                    needed_failed_field: false.into(),
                };
                let (notes, sightings) = (&mut job.notes, &mut job.sightings);
                self.fields.run(
                    &mut item.output,
                    Pass { scope, plan, setup, notes, sightings, index: 0, is_resolving: false },
                );
            }
            self.seed.append_to(&mut item.output.row);
        }
    }
}

/// One row going through the fields.
struct Pass<'a> {
    scope: Scope<'a>,
    plan: &'a Plan,
    setup: &'a Setup,
    notes: &'a mut Notes,
    sightings: &'a mut Vec<Sighting>,
    /// The field that is running, and whether it is still getting its raw value.
    index: usize,
    is_resolving: bool,
}

impl Fields {
    #[inline]
    fn run(&mut self, output: &mut ProcessedRow, mut pass: Pass) {
        output.row.reshape(&self.header);
        while pass.index < self.transforms.len() {
            let outcome = caught(|| self.run_until_failure(output, &mut pass)).flatten();
            let Some(field) = pass.setup.fields.get(pass.index) else { break };
            output.row.values_mut()[pass.index] = Value::Null;
            let stage = if std::mem::take(&mut pass.is_resolving) { Stage::Resolve } else { Stage::Transform };
            if pass.scope.needed_failed_field.take() {
                output.state.passed_over.push(field.name.clone());
            } else if let Err(error) = outcome {
                let bound = pass.plan.bound[pass.index].as_deref().unwrap_or_default();
                output
                    .errors
                    .push(pass.setup.report(&error, field_site(stage, field, bound, pass.scope.input, pass.setup)));
            }
            pass.index += 1;
        }
    }

    /// Ends early, with `Ok`, at a field that needs one that failed.
    #[inline]
    fn run_until_failure(&mut self, output: &mut ProcessedRow, pass: &mut Pass) -> Result<()> {
        loop {
            let from = pass.index;
            let (transforms, columns) = (&mut self.transforms[from..], &pass.plan.plain_columns[from..]);
            if run_common(transforms, columns, pass.scope.input, &mut output.row.values_mut()[from..], &mut pass.index)
            {
                return Ok(());
            }
            self.run_one(output, pass)?;
            if pass.scope.needed_failed_field.get() {
                return Ok(());
            }
            pass.index += 1;
        }
    }

    #[inline]
    fn run_one(&mut self, output: &mut ProcessedRow, pass: &mut Pass) -> Result<()> {
        let (index, input) = (pass.index, pass.scope.input);
        let (earlier, rest) = output.row.values_mut().split_at_mut(index);
        let value = &mut rest[0];
        pass.is_resolving = true;
        match pass.plan.plain_columns[index] {
            Some(column) => input.read(column, value)?,
            None if resolve(index, pass.plan, input, value, pass.setup)? && !self.is_sighted[index] => {
                self.is_sighted[index] = true;
                pass.sightings.push(Sighting::Field(index));
            }
            None => {}
        }
        pass.is_resolving = false;
        self.transforms[index]
            .apply(value, &mut Context::new(&pass.scope, earlier, &output.errors, &mut output.state, pass.notes))
    }
}

/// The hottest loop of a run. Counts the fields that take their fast half in `done`, and says whether all did.
#[inline(never)]
fn run_common(
    transforms: &mut [Box<dyn Transform>],
    columns: &[Option<usize>],
    input: &Record,
    values: &mut [Value],
    done: &mut usize,
) -> bool {
    for ((transform, column), value) in transforms.iter_mut().zip(columns).zip(values) {
        if !column.and_then(|column| input.text(column)).is_some_and(|text| transform.try_text(text, value)) {
            return false;
        }
        *done += 1;
    }
    true
}

/// Asks the resolver for a field's raw value, and says whether that came from a column.
fn resolve(index: usize, plan: &Plan, input: &Record, value: &mut Value, setup: &Setup) -> Result<bool> {
    let bound = plan.bound[index].as_ref().map_err(Error::clone)?;
    let is_present = setup.parts.value_resolver.resolve(&setup.fields[index], bound, input, value)?;
    if !is_present {
        value.set(Value::Null);
    }
    Ok(is_present && !bound.is_empty())
}

/// The transform has overwritten the raw value, so it is read again. That keeps the good path free of copies.
#[cold]
fn field_site(stage: Stage, field: &Field, bound: &[Binding], input: &Record, setup: &Setup) -> Site {
    let mut site = Site::default();
    (site.stage, site.position, site.field) = (stage, input.position.clone(), Some(field.name.clone()));
    let resolve = |bound: &[Binding], value: &mut Value| {
        caught(|| setup.parts.value_resolver.resolve(field, bound, input, value))
    };
    if matches!(resolve(bound, &mut site.value), Ok(Ok(false))) {
        site.value = Value::Null;
    }
    let has_value = |one: &&Binding| !matches!(resolve(std::slice::from_ref(one), &mut Value::Null), Ok(Ok(false)));
    let used = if bound.len() > 1 { bound.iter().find(has_value) } else { bound.first() };
    site.column = used.and_then(|binding| {
        let column = input.header().names().get(binding.column)?.trim();
        Some(binding.keys.iter().fold(column.to_owned(), |path, key| format!("{path}.{key}")))
    });
    site
}

#[inline]
fn pass_through(item: &mut Item, setup: &Setup) {
    let (input, output) = (&item.input, &mut item.output);
    for (column, value) in output.row.reshape(input.header()).iter_mut().enumerate() {
        if let Err(error) = input.read(column, value) {
            let mut site = Site::default();
            let name = input.header().names().get(column).map(ToString::to_string);
            (site.stage, site.position, site.value) = (Stage::Resolve, input.position.clone(), std::mem::take(value));
            (site.field, site.column) = (name.clone(), name);
            output.errors.push(setup.report(&error, site));
        }
    }
}

/// What the factories put into a row before the fields run.
#[derive(Default)]
struct Seed {
    row: Row,
    /// The last headers of row and seed, what they make together, and the seed's columns in that.
    joined: (Header, Header, Header, Vec<usize>),
}

impl Seed {
    #[inline]
    fn fill(&mut self, item: &mut Item, plan: &Plan, setup: &Setup) -> Result<()> {
        if !self.row.header().is_empty() {
            self.row.reshape(&Header::default());
        }
        caught(|| {
            setup.parts.context_factory.fill(&item.input, &mut item.output.state)?;
            setup.parts.output_row_factory.fill(&item.input, &plan.undeclared, &mut self.row)
        })?
    }

    #[inline]
    fn append_to(&mut self, row: &mut Row) {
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
