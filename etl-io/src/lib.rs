//! File formats and databases for etl, one cargo feature each.
//!
//! | Feature | Reads | Writes |
//! |---|---|---|
//! | `csv` (default) | `CsvDataset` | `CsvWriter` |
//! | `json` (default) | `JsonLinesDataset`, `JsonDataset` | `JsonWriter` |
//! | `workbook` | `WorkbookDataset`: xlsx, xls and ods | |
//! | `parquet` | `ParquetDataset` | |
//! | `gzip`, `zstd` | text formats named `.gz` and `.zst` | the same |
//! | `redis` | `RedisCache`, a store for cached transformers | the same |
//!
//! A path stands for an [`Input`] or an [`Output`] wherever one is asked for.

#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]
// Each format uses a part of what they share.
#![cfg_attr(not(all(feature = "csv", feature = "json", feature = "workbook")), allow(dead_code))]

mod compression;
#[cfg(feature = "csv")]
mod csv;
mod error_file;
mod header_search;
mod input;
#[cfg(feature = "json")]
mod json;
mod limits;
mod output;
#[cfg(feature = "parquet")]
mod parquet;
#[cfg(feature = "redis")]
mod redis_cache;
#[cfg(feature = "text")]
mod text;
#[cfg(feature = "workbook")]
mod workbook;

pub use compression::Compression;
#[cfg(feature = "csv")]
pub use csv::{CsvDataset, CsvWriter};
pub use error_file::ErrorFile;
pub use header_search::HeaderRow;
pub use input::Input;
#[cfg(feature = "json")]
pub use json::{JsonDataset, JsonLinesDataset, JsonWriter};
pub use limits::Limits;
pub use output::Output;
#[cfg(feature = "parquet")]
pub use parquet::ParquetDataset;
#[cfg(feature = "redis")]
pub use redis_cache::RedisCache;
#[cfg(feature = "workbook")]
pub use workbook::WorkbookDataset;
