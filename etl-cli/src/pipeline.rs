//! The pipeline file.

mod document;
mod input;
mod output;

use std::path::PathBuf;

use etl_contract::{BoxDataset, Field, Result};
use etl_engine::{Builder, Engine};

use crate::args::RunArgs;
use document::{Document, Table};
use output::Outputs;

/// A pipeline file with the flags applied: all that a run needs, and none of it opened yet.
pub(crate) struct Pipeline {
    pub(crate) engine: Engine,
    pub(crate) input: BoxDataset<'static>,
    pub(crate) output: Outputs,
    /// Every path that the run reads.
    pub(crate) read: Vec<PathBuf>,
}

impl Pipeline {
    pub(crate) fn load(args: &RunArgs, builder: Builder) -> Result<Self> {
        let document = Document::read(&args.pipeline)?;
        let mut root = document.root();
        let (mut input, mut output, fields) = (root.table("input")?, root.table("output")?, root.table("fields")?);
        root.finish()?;

        let builder = input::configure(&mut input, builder)?;
        let builder = output::configure(&mut output, args, builder)?;
        let files = input::Files::read(&mut input)?;
        input.finish()?;
        let outputs = output::outputs(&mut output, args)?;
        output.finish()?;

        let builder = builder.fields(fields.tables()?.into_iter().map(field).collect::<Result<Vec<_>>>()?);
        let engine = builder.build().map_err(|failure| document.locate_setup_error(failure.error))?;
        let mut read = vec![args.pipeline.clone()];
        let input = files.dataset(&args.inputs, args.input_format, &mut read)?;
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
