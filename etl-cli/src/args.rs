use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use etl_engine::Budget;

use crate::format::Format;
use crate::pipeline::{LoadMode, OnConflict};

const EXIT_CODES: &str = "\
Example:
  etl run prices.toml prices.csv --output clean.csv --errors errors.jsonl

Exit codes:
  0  committed, nothing rejected
  1  committed, some records rejected
  2  the command line or the pipeline file is wrong; nothing was read
  3  the run failed, and nothing was committed";

/// Imports other people's data: finds every bad cell, and loads the good rows.
#[derive(Parser)]
#[command(name = "etl", version, after_help = EXIT_CODES)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Takes the input through a pipeline file's fields to the output
    #[command(after_help = EXIT_CODES)]
    Run(RunArgs),
}

/// Each overrides the pipeline file's key of the same name.
#[derive(Args, Default)]
pub(crate) struct RunArgs {
    /// The pipeline file (TOML)
    pub(crate) pipeline: PathBuf,
    /// The files to read, in order; `-` is standard input, `tcp://host:port` a socket, and `postgres://…` a database
    #[arg(value_name = "INPUT")]
    pub(crate) inputs: Vec<PathBuf>,
    /// Where the valid rows go [default: standard output]
    #[arg(long, short, value_name = "PATH|URL")]
    pub(crate) output: Option<PathBuf>,
    /// The table to write, in a .sqlite file or at postgres://…
    #[arg(long, value_name = "NAME")]
    pub(crate) table: Option<String>,
    /// What becomes of the rows that the table has [default: append]
    #[arg(long)]
    pub(crate) mode: Option<LoadMode>,
    /// The columns by which an upsert finds a row
    #[arg(long, value_name = "COLUMN", value_delimiter = ',')]
    pub(crate) key: Vec<String>,
    /// What an upsert does with a row that it finds [default: update]
    #[arg(long, value_name = "ACTION")]
    pub(crate) on_conflict: Option<OnConflict>,
    /// Where every error goes, as JSON Lines
    #[arg(long, value_name = "PATH")]
    pub(crate) errors: Option<PathBuf>,
    /// Where the report goes, as JSON
    #[arg(long, value_name = "PATH")]
    pub(crate) report: Option<PathBuf>,
    /// End the run if the output refuses a row
    #[arg(long)]
    pub(crate) strict_write: bool,
    /// Commit nothing if more records than this are rejected
    #[arg(long, value_name = "N|N%")]
    pub(crate) max_rejected: Option<Budget>,
    /// How many errors the report holds [default: 100]
    #[arg(long, value_name = "N")]
    pub(crate) sample_errors: Option<usize>,
    /// How many threads transform rows [default: one for each core]
    #[arg(long, value_name = "N")]
    pub(crate) threads: Option<usize>,
    /// The input's format, where its extension does not say
    #[arg(long, value_name = "FORMAT")]
    pub(crate) input_format: Option<Format>,
    /// The output's format, where its extension does not say
    #[arg(long, value_name = "FORMAT")]
    pub(crate) output_format: Option<Format>,
}
