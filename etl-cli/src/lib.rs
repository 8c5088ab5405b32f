//! The `etl` command, as a library: give it a builder with your own parts, and pipeline files can use them.
//!
//! ```no_run
//! use etl_contract::{Context, Value};
//!
//! fn main() -> std::process::ExitCode {
//!     let shout = |value: &mut Value, _: &mut Context| Ok(*value = format!("{value}!").into());
//!     etl_cli::main(etl_engine::Engine::builder().field_type("shout", shout))
//! }
//! ```

#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod args;
mod format;
mod logger;
mod paths;
mod pipeline;
mod place;
mod run;
mod summary;

use std::process::ExitCode;

use clap::Parser;
use etl_engine::Builder;

use args::{Cli, Command};

/// How the command ends.
#[derive(Clone, Copy)]
enum Exit {
    Clean = 0,
    SomeRejected = 1,
    Usage = 2,
    Failed = 3,
}

/// Does what the process's arguments say. The pipeline file adds its fields and settings to `builder`.
pub fn main(builder: Builder) -> ExitCode {
    let Command::Run(args) = Cli::parse().command;
    logger::install();
    let exit = run::run(&args, &builder).unwrap_or_else(|error| {
        summary::print(&format!("error: {error}"));
        Exit::Usage
    });
    ExitCode::from(exit as u8)
}
