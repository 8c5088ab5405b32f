use std::path::{Path, PathBuf};

/// What a path in the command line or the pipeline file stands for.
#[derive(Clone, Copy)]
pub(crate) enum Place<'a> {
    /// `-`: standard input or output.
    Standard,
    /// `host:port`.
    Socket(&'a str),
    /// The whole URL.
    Postgres(&'a str),
    /// The scheme of any other URL.
    Url(&'a str),
    File(&'a Path),
}

impl<'a> Place<'a> {
    pub(crate) fn of(path: &'a Path) -> Self {
        let text = path.to_str().unwrap_or_default();
        match text.split_once("://") {
            Some(("tcp", address)) => Self::Socket(address),
            Some(("postgres" | "postgresql", _)) => Self::Postgres(text),
            Some((scheme, _)) if !scheme.contains('/') => Self::Url(scheme),
            _ if text == "-" => Self::Standard,
            _ => Self::File(path),
        }
    }

    /// The path, with a file's taken to be in `folder`.
    pub(crate) fn within(folder: &Path, path: &Path) -> PathBuf {
        if let Place::File(file) = Place::of(path) { folder.join(file) } else { path.into() }
    }
}

pub(crate) fn is_standard(path: &Path) -> bool {
    matches!(Place::of(path), Place::Standard)
}

/// What messages call a place that is written to.
pub(crate) fn name(path: &Path) -> String {
    if is_standard(path) { "standard output".into() } else { path.display().to_string() }
}
