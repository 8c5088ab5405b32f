//! The pipeline file.

mod destination;
mod document;
mod input;
mod output;
mod steps;

use std::path::{Path, PathBuf};

use etl_contract::{BoxDataset, Dataset, Error, Field, Result};
use etl_default::{Aggregator, MemoryCache, Registry, Sequence};
use etl_engine::{Builder, Engine};
use etl_io::RedisCache;

use crate::args::RunArgs;
pub(crate) use destination::{LoadMode, OnConflict};
use document::{Document, Table};
pub(crate) use output::OnSignal;
use output::Outputs;
use steps::Known;

/// How deeply pipelines may aggregate pipelines. Only one that includes itself goes deeper.
const MAX_NESTING: usize = 16;

/// A pipeline file with the flags applied: all that a run needs, and none of it opened yet.
pub(crate) struct Pipeline {
    pub(crate) engine: Engine,
    pub(crate) input: BoxDataset<'static>,
    pub(crate) output: Outputs,
    /// Every path that the run reads.
    pub(crate) read: Vec<PathBuf>,
}

impl Pipeline {
    pub(crate) fn load(args: &RunArgs, base: &Builder) -> Result<Self> {
        Self::load_nested(args, base, 0)
    }

    fn load_nested(args: &RunArgs, base: &Builder, nesting: usize) -> Result<Self> {
        let document = Document::read(&args.pipeline)?;
        let mut root = document.root();
        let (mut input, mut output, fields) = (root.table("input")?, root.table("output")?, root.table("fields")?);
        let (aggregate, cache) = (root.table("aggregate")?, root.table("cache")?);
        root.finish()?;

        let mut registry = Registry::default();
        let builder = with_cache(cache, base.clone())?.registry(|own| registry = own.clone());
        let builder =
            steps::steps(&mut input, &registry, &mut Known::default())?.into_iter().fold(builder, Builder::input_step);
        let fields = fields.tables()?.into_iter().map(field).collect::<Result<Vec<_>>>()?;
        let is_closed = !fields.is_empty() && output.get("keep_undeclared")? != Some(true);
        let mut known = Known(is_closed.then(|| fields.iter().map(|field| field.target().into()).collect()));
        let builder = steps::steps(&mut output, &registry, &mut known)?.into_iter().fold(builder, Builder::step);
        let builder = output::configure(&mut output, args, input::configure(&mut input, builder)?)?;
        let (files, outputs) = (input::Files::read(&mut input)?, output::outputs(&mut output, args, &known)?);
        input.finish()?;
        output.finish()?;
        let engine = builder.fields(fields).build().map_err(|failure| document.locate_setup_error(failure.error))?;

        let mut read = vec![args.pipeline.clone()];
        let datasets = files.datasets(&args.inputs, args.input_format, &mut read)?;
        let input = if !aggregate.is_absent() {
            let load = |path: &Path| match nesting {
                MAX_NESTING => Err(Error::other(format!("{} includes itself", path.display()))),
                _ => Self::load_nested(
                    &RunArgs { pipeline: path.into(), threads: args.threads, ..RunArgs::default() },
                    base,
                    nesting + 1,
                ),
            };
            aggregator(aggregate, datasets, load, &mut read)?.boxed()
        } else if datasets.is_empty() {
            let path = args.pipeline.display();
            return Err(Error::other(format!(
                "there is no input; name it after {path}, or in it as `path` under [input]"
            )));
        } else {
            datasets.into_iter().fold(Sequence::new(), Sequence::then).boxed()
        };
        Ok(Self { engine, input, output: outputs, read })
    }
}

fn field(mut table: Table) -> Result<Field> {
    let kind = table.get("type")?.unwrap_or("text");
    let mut field = Field::new(table.name(), kind);
    field.from = table.list("from")?;
    field.default = table.value("default").cloned();
    field.required = table.get("required")?.unwrap_or(false);
    field.to = table.get("to")?;
    field.is_virtual = table.get("virtual")?.unwrap_or(false);
    field.options = table.rest();
    Ok(field)
}

fn with_cache(mut table: Table, builder: Builder) -> Result<Builder> {
    let stores = (table.get("redis")?, table.get("entries")?);
    table.finish()?;
    Ok(match stores {
        (None, None) => builder,
        (None, Some(entries)) => builder.registry(|registry| registry.set_cache_store(MemoryCache::new(entries))),
        (Some(url), None) => {
            let store = RedisCache::new(url).map_err(|error| table.error("redis", error))?;
            builder.registry(|registry| registry.set_cache_store(store))
        }
        (Some(_), Some(_)) => {
            return Err(table.error("entries", "it bounds the cache in memory, which `redis` replaces"));
        }
    })
}

fn aggregator(
    mut table: Table,
    files: Vec<BoxDataset<'static>>,
    load: impl Fn(&Path) -> Result<Pipeline>,
    read: &mut Vec<PathBuf>,
) -> Result<Aggregator<'static>> {
    let (index, columns) = (table.list("index")?.unwrap_or_default(), table.list("columns")?.unwrap_or_default());
    let (incomplete, max_pending) = (table.get("incomplete")?.unwrap_or_default(), table.get("max_pending")?);
    let pipelines = table.list("pipelines")?.unwrap_or_default();
    table.finish()?;
    if index.is_empty() || columns.is_empty() || files.len() + pipelines.len() == 0 {
        return Err(table.own_error("expected `index`, `columns`, and inputs or `pipelines` to merge"));
    }
    let aggregator =
        max_pending.into_iter().fold(Aggregator::new(index, columns).incomplete(incomplete), Aggregator::max_pending);
    pipelines.iter().try_fold(files.into_iter().fold(aggregator, Aggregator::input), |aggregator, path| {
        let Pipeline { engine, input, read: its_own, .. } = load(&table.beside_file(path))?;
        read.extend(its_own);
        Ok(aggregator.input(engine.over(input)))
    })
}
