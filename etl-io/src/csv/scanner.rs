use std::ops::Range;

use etl_contract::Error;

use super::Dialect;
use super::marks::Marks;
use crate::text::{after_line_end, line_end};

/// Splits text into records and cells. Every line belongs to exactly one [`Scan`].
pub(super) struct Scanner<'a> {
    text: &'a [u8],
    dialect: &'a Dialect,
    marks: Marks<'a>,
    /// Whether the text ends where the input does, or at least where a record does.
    is_whole: bool,
    /// Where the next record starts.
    pub(super) at: usize,
    /// A quote that is open at a line end before this never closes well. Knowing that keeps a file
    /// full of stray quotes from taking quadratic time.
    pub(super) doomed_until: usize,
    /// The last record's cells, without their quotes, counted from its start. At most one past the limit.
    pub(super) cells: Vec<Range<usize>>,
    /// Those among them that hold an escape, and whether each is quoted.
    pub(super) escaped: Vec<(usize, bool)>,
}

/// One record, a comment, or a line that is rejected.
pub(super) struct Scan {
    /// Without its last line end.
    pub(super) span: Range<usize>,
    /// The line ends inside it.
    pub(super) breaks: u64,
    pub(super) is_comment: bool,
    pub(super) flaw: Option<Flaw>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Flaw {
    UnclosedQuote,
    TextAfterQuote,
    LostSeparator,
    /// One line is past the record limit, which fails the run.
    TooLong,
}

impl Flaw {
    pub(super) fn error(self, dialect: &Dialect) -> Error {
        match self {
            Self::UnclosedQuote => {
                Error::invalid("unclosed_quote", "a quote opens on this line and is never properly closed")
            }
            Self::TextAfterQuote => Error::invalid(
                "text_after_quote",
                "text follows a closing quote; a quote inside a quoted cell must be doubled, unless `escape` is set",
            ),
            Self::LostSeparator => {
                Error::invalid("lost_separator", "a separator seems to be missing before a quoted cell")
            }
            Self::TooLong => dialect.limits.record_too_long(),
        }
    }
}

/// Why a record was given up, and where.
enum Halt {
    OutOfText,
    Failed(Flaw, usize),
}

impl<'a> Scanner<'a> {
    pub(super) fn new(text: &'a str, dialect: &'a Dialect, is_whole: bool) -> Self {
        let (text, cells, escaped) = (text.as_bytes(), Vec::new(), Vec::new());
        Self { text, dialect, marks: Marks::new(text, dialect), is_whole, at: 0, doomed_until: 0, cells, escaped }
    }

    /// `None` at the end of the text, or where it takes more text to tell.
    #[inline(always)]
    pub(super) fn next(&mut self) -> Option<Scan> {
        let (start, limit) = (self.at, self.dialect.limits.max_record_bytes);
        let is_comment = Some(*self.text.get(start)?) == self.dialect.comment;
        let mut scan = Scan { span: start..start, breaks: 0, is_comment, flaw: None };
        self.cells.clear();
        self.escaped.clear();
        let outcome = if is_comment { Err(Halt::Failed(Flaw::TooLong, start)) } else { self.record(&mut scan) };
        match outcome {
            Ok(()) if scan.span.len() <= limit => {}
            Ok(()) => {
                let too_long_until = scan.span.end - limit;
                self.keep_first_line(&mut scan, Flaw::UnclosedQuote, too_long_until);
            }
            Err(Halt::Failed(flaw, at)) => self.keep_first_line(&mut scan, flaw, at),
            Err(Halt::OutOfText) if self.is_whole || self.text.len() - start > limit => {
                self.keep_first_line(&mut scan, Flaw::UnclosedQuote, self.text.len());
            }
            Err(Halt::OutOfText) => return None,
        }
        if !self.is_whole && matches!(self.text.get(scan.span.end..), Some([] | [b'\r'])) {
            return None;
        }
        self.at = after_line_end(self.text, scan.span.end);
        self.marks.skip_to(self.at);
        Some(scan)
    }

    #[cold]
    fn keep_first_line(&mut self, scan: &mut Scan, flaw: Flaw, failed_at: usize) {
        scan.span.end = line_end(self.text, scan.span.start).0;
        // What went wrong on a later line may lie in another chunk, so all of it gets one name.
        let flaw = if failed_at > scan.span.end { Flaw::UnclosedQuote } else { flaw };
        let is_too_long = scan.span.len() > self.dialect.limits.max_record_bytes;
        scan.flaw = if is_too_long { Some(Flaw::TooLong) } else { Some(flaw).filter(|_| !scan.is_comment) };
        scan.breaks = 0;
        self.doomed_until = self.doomed_until.max(failed_at);
        self.marks.restart_at(scan.span.end);
    }

    #[inline(always)]
    fn record(&mut self, scan: &mut Scan) -> Result<(), Halt> {
        let (text, dialect, start) = (self.text, self.dialect, scan.span.start);
        let most = dialect.limits.max_columns;
        let push = |cells: &mut Vec<_>, cell: Range<usize>| {
            if cells.len() <= most {
                cells.push(cell.start - start..cell.end - start);
            }
        };
        let mut cell_start = start;
        loop {
            let at = self.marks.next(|at| push(&mut self.cells, std::mem::replace(&mut cell_start, at + 1)..at));
            match text.get(at).copied() {
                None | Some(b'\n' | b'\r') => {
                    push(&mut self.cells, cell_start..at);
                    scan.span.end = at;
                    return Ok(());
                }
                byte if byte != dialect.quote => self.escape(at, false),
                _ if text[cell_start..at].iter().rev().all(|byte| dialect.is_padding(*byte)) => {
                    let close = self.closing_quote(scan)?;
                    push(&mut self.cells, at + 1..close);
                    let end =
                        close + 1 + text[close + 1..].iter().take_while(|byte| dialect.is_padding(**byte)).count();
                    match text.get(end).copied() {
                        None | Some(b'\n' | b'\r') => {
                            scan.span.end = end;
                            return Ok(());
                        }
                        byte if byte == dialect.separator => cell_start = end + 1,
                        _ => return Err(Halt::Failed(Flaw::TextAfterQuote, close)),
                    }
                    self.marks.skip_to(cell_start);
                }
                _ => scan.flaw = scan.flaw.or_else(|| self.hides_quoted_cell(at).then_some(Flaw::LostSeparator)),
            }
        }
    }

    #[inline(always)]
    fn closing_quote(&mut self, scan: &mut Scan) -> Result<usize, Halt> {
        loop {
            let at = self.marks.next(drop);
            let (byte, next) = (Some(*self.text.get(at).ok_or(Halt::OutOfText)?), self.text.get(at + 1).copied());
            match byte {
                _ if byte == self.dialect.quote && next != byte => return Ok(at),
                _ if byte == self.dialect.quote || byte == self.dialect.escape => self.escape(at, true),
                Some(b'\r') if next == Some(b'\n') => {}
                _ if at < self.doomed_until => return Err(Halt::Failed(Flaw::UnclosedQuote, at)),
                _ => scan.breaks += 1,
            }
        }
    }

    /// Passes over the byte that the one at `at` escapes, if it does.
    fn escape(&mut self, at: usize, is_quoted: bool) {
        if self.dialect.is_escapable(self.text.get(at + 1).copied()) {
            self.marks.skip_to(at + 2);
            let cell = (self.cells.len(), is_quoted);
            if self.escaped.last() != Some(&cell) && cell.0 <= self.dialect.limits.max_columns {
                self.escaped.push(cell);
            }
        }
    }

    /// Whether the quote at `at`, inside an unquoted cell, opens a well-formed quoted cell that holds
    /// a separator, as in `7.50"Table, round"`.
    #[cold]
    fn hides_quoted_cell(&self, at: usize) -> bool {
        let (dialect, quote) = (self.dialect, self.text[at]);
        let mut rest = self.text[at + 1..].iter().copied().peekable();
        if self.text[..at].ends_with(&[quote])
            || rest.peek().is_none_or(|next| dialect.is_padding(*next) || dialect.ends_cell(*next))
        {
            return false;
        }
        let mut holds_separator = false;
        while let Some(byte) = rest.next_if(|byte| !matches!(byte, b'\n' | b'\r')) {
            holds_separator |= Some(byte) == dialect.separator;
            if byte == quote && rest.next_if_eq(&quote).is_none() {
                return holds_separator
                    && rest.find(|byte| !dialect.is_padding(*byte)).is_none_or(|byte| dialect.ends_cell(byte));
            }
        }
        false
    }
}
