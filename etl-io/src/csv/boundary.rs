use super::Dialect;
use super::scanner::Scanner;
use crate::text::{Window, last_line_start};

/// How many lines are tried from the back before the text is scanned from the front.
const ATTEMPTS: usize = 16;

/// Finds where records start, in one file.
#[derive(Default)]
pub(super) struct Boundaries {
    /// What scanning has found out about the text ahead. See [`Scanner::doomed_until`].
    doomed_until: usize,
}

impl Boundaries {
    /// A place in `text`, which starts with a record, where another is sure to start: the last one,
    /// or the first past `wanted` bytes. The text before it is taken to be cut off.
    pub(super) fn next(&mut self, Window { text, wanted, is_last }: Window, dialect: &Dialect) -> Option<usize> {
        let last_line = last_line_start(text.as_bytes())?;
        let quick = (text.len() <= wanted).then(|| from_the_back(text.as_bytes(), last_line, dialect)).flatten();
        let boundary = quick.or_else(|| {
            let mut scanner = Scanner::new(text, dialect, is_last);
            scanner.doomed_until = self.doomed_until;
            while scanner.at < wanted && scanner.next().is_some() {}
            self.doomed_until = scanner.doomed_until;
            Some(scanner.at).filter(|at| *at > 0)
        })?;
        self.doomed_until = self.doomed_until.saturating_sub(boundary);
        Some(boundary)
    }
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
