use std::path::Path;

use clap::ValueEnum;
use etl_io::Compression;
use serde::Deserialize;

/// A file format, named as its usual extension.
#[derive(Clone, Copy, PartialEq, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Format {
    #[value(alias = "txt")]
    Csv,
    #[value(alias = "tab")]
    Tsv,
    Json,
    #[value(alias = "ndjson")]
    Jsonl,
    #[value(alias = "xlsm")]
    Xlsx,
    Xls,
    Ods,
    Parquet,
    #[value(alias = "sqlite3", alias = "db")]
    Sqlite,
}

impl Format {
    /// What a path's extension says. `Ok(None)` if it has none, and the extension if that is unknown.
    pub(crate) fn of(path: &Path) -> Result<Option<Self>, String> {
        extension(path).map(|extension| Self::from_str(&extension, true).map_err(|_| extension)).transpose()
    }

    pub(crate) fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().into()).unwrap_or_default()
    }
}

/// The one before any that says how the file is compressed.
pub(crate) fn extension(path: &Path) -> Option<String> {
    let unpacked = if Compression::of(path) == Compression::None { path.into() } else { path.with_extension("") };
    unpacked.extension().map(|extension| extension.to_string_lossy().into_owned())
}
