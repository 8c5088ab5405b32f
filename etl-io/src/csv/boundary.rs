use super::Dialect;
use super::scanner::Scanner;
use crate::text::last_line_start;

/// How many lines are tried from the back before the text is scanned from the front.
const ATTEMPTS: usize = 16;

/// The last place in `text`, which starts with a record, where another is sure to start.
pub(super) fn last_boundary(text: &str, dialect: &Dialect) -> Option<usize> {
    let last_line = last_line_start(text.as_bytes())?;
    from_the_back(text.as_bytes(), last_line, dialect).or_else(|| {
        let mut scanner = Scanner::new(text, dialect, false);
        while scanner.next().is_some() {}
        Some(scanner.at).filter(|at| *at > 0)
    })
}

/// This runs on the calling thread, so it avoids reading the text.
///
/// Inside a quoted cell quotes come in pairs, so a line can only start inside one if the last odd
/// run of quotes before it opened that cell. A run that does not stand at a cell's start opens none.
fn from_the_back(text: &[u8], mut line: usize, dialect: &Dialect) -> Option<usize> {
    let Some(quote) = dialect.quote else { return Some(line) };
    if dialect.escape.is_some() {
        return None;
    }
    let (mut searched, mut attempts) = (line, 0);
    while let Some(last) = memchr::memrchr(quote, &text[..searched]) {
        searched = text[..last].iter().rposition(|byte| *byte != quote).map_or(0, |before| before + 1);
        if (last + 1 - searched).is_multiple_of(2) {
            continue;
        }
        let before = text[..searched].iter().rfind(|byte| !dialect.is_padding(**byte));
        if before.is_some_and(|byte| !dialect.ends_cell(*byte)) {
            break;
        }
        attempts += 1;
        line = last_line_start(&text[..=searched]).filter(|_| attempts < ATTEMPTS)?;
        searched = line;
    }
    Some(line)
}
