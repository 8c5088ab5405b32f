use std::path::{Path, PathBuf};

use etl_contract::{Error, Result};

use crate::place::{Place, is_standard, name};

/// Refuses a run that would write over what it reads, or write two things to one place.
pub(crate) fn check_distinct(read: &[PathBuf], written: &[PathBuf]) -> Result<()> {
    if read.iter().filter(|path| is_standard(path)).count() > 1 {
        return Err(Error::other("standard input can be read only once"));
    }
    for (index, path) in written.iter().enumerate() {
        if !is_standard(path) && read.iter().any(|other| is_same(path, other)) {
            return Err(Error::other(format!("{} is both read and written", path.display())));
        }
        if written[..index].iter().any(|other| is_same(path, other)) {
            let name = name(path);
            return Err(Error::other(format!(
                "{name} is written twice; each output, the errors, the rejects and the report need their own place"
            )));
        }
    }
    Ok(())
}

fn is_same(a: &Path, b: &Path) -> bool {
    match (a.metadata(), b.metadata()) {
        _ if !matches!((Place::of(a), Place::of(b)), (Place::File(_), Place::File(_))) => a == b,
        // A device such as /dev/null can be shared, and opening a pipe to compare it would block.
        (Ok(first), Ok(second)) => {
            first.is_file() && second.is_file() && same_file::is_same_file(a, b).unwrap_or(false)
        }
        _ => resolved(a).is_some_and(|a| Some(a) == resolved(b)),
    }
}

/// Where a file that does not exist yet will be.
fn resolved(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
}
