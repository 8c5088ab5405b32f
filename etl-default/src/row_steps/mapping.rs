use etl_contract::{Error, Path, Result, Row, Step, quoted};

/// Moves the value at one [`Path`] to another, and makes any parents that are missing.
///
/// An empty `from` wraps the whole row under `to`, and an empty `to` makes the value the whole row.
/// A missing value leaves the target alone, and a path onto itself does nothing. Of several steps
/// with one target, the last wins.
pub fn move_value(from: &str, to: &str) -> Step {
    mapping(from, to, false)
}

/// Like [`move_value`], but the value also stays where it is.
pub fn copy_value(from: &str, to: &str) -> Step {
    mapping(from, to, true)
}

fn mapping(from: &str, to: &str, keeps: bool) -> Step {
    let (source, target) = (Path::from(from), Path::from(to));
    Step::map(move |row| if source == target { Ok(()) } else { map(row, &source, &target, keeps) }).carrying(from, to)
}

fn map(row: &mut Row, from: &Path, to: &Path, keeps: bool) -> Result<()> {
    if let Some(name) = from.keys().is_empty().then(|| row.header().repeated()).flatten() {
        return Err(Error::invalid(
            "repeated_column",
            format!("the column {} is repeated, and an object has no room for both", quoted(name)),
        ));
    }
    let value = match (from.keys().is_empty(), keeps) {
        (true, true) => Some(row.clone().into()),
        (true, false) => Some(std::mem::take(row).into()),
        (false, true) => from.get(row).cloned(),
        (false, false) => from.take(row),
    };
    match value {
        None => Ok(()),
        Some(value) if to.keys().is_empty() => Row::try_from(value).map(|unwrapped| *row = unwrapped),
        Some(value) => to.set(row, value),
    }
}
