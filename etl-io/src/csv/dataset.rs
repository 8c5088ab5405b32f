use std::sync::Arc;
use std::time::Duration;

use etl_contract::{Dataset, Error, Header, Next, Reader, Request, Result, Source};

use super::Dialect;
use super::boundary::Boundaries;
use super::head::{self, Found, Head, is_blank};
use super::table::{CsvChunk, Table};
use crate::header_search::passed_over;
use crate::text::{Cut, Cutter, Feed, Supply, at_line, empty, last_line_start};
use crate::{HeaderRow, Input};

/// Reads delimited text. An ordinary file needs no options: its separator and header are found.
///
/// ```
/// use etl_contract::{Field, row};
/// use etl_io::{CsvDataset, Input};
///
/// let input = Input::bytes("stock.csv", "Stock list\r\nSKU;Qty\r\nA-1;5\r\nA-2;\"7\r\n");
/// let engine = etl_engine::Engine::builder().fields([Field::text("sku"), Field::integer("qty")]).build()?;
/// let mut output = etl_default::Collect::new();
/// let report = engine.run(CsvDataset::new(input), &mut output)?;
///
/// assert_eq!(output.rows(), [row! { "sku" => "A-1", "qty" => 5 }]);
/// assert_eq!((report.sample_errors[0].position.line, &*report.sample_errors[0].code), (4, "unclosed_quote"));
/// # Ok::<(), etl_contract::Failure>(())
/// ```
#[must_use]
pub struct CsvDataset {
    input: Input,
    delimiter: Option<char>,
    quote: Option<char>,
    escape: Option<char>,
    comment: Option<char>,
    header: HeaderRow,
    trailing_separator: bool,
    multiline: bool,
}

impl CsvDataset {
    /// Reads a path or an [`Input`].
    pub fn new(input: impl Into<Input>) -> Self {
        let (delimiter, escape, comment, header, trailing_separator, multiline) = Default::default();
        Self {
            input: input.into(),
            delimiter,
            quote: Some('"'),
            escape,
            comment,
            header,
            trailing_separator,
            multiline,
        }
    }

    /// Sets the separator, which is otherwise found among `,` `;` tab and `|`.
    pub fn delimiter(self, delimiter: char) -> Self {
        Self { delimiter: Some(delimiter), ..self }
    }

    /// Sets the quote, `"` by default. With `None`, quotes are data.
    pub fn quote(self, quote: impl Into<Option<char>>) -> Self {
        Self { quote: quote.into(), ..self }
    }

    /// Sets a character, such as `\`, that makes a following quote, separator or itself data.
    pub fn escape(self, escape: char) -> Self {
        Self { escape: Some(escape), ..self }
    }

    /// Passes over lines that start with this character.
    pub fn comment(self, comment: char) -> Self {
        Self { comment: Some(comment), ..self }
    }

    /// Says where the column names are.
    pub fn header(self, header: HeaderRow) -> Self {
        Self { header, ..self }
    }

    /// Declares that every record ends in a separator.
    pub fn trailing_separator(self, trailing_separator: bool) -> Self {
        Self { trailing_separator, ..self }
    }

    /// Declares that line breaks in quoted cells are meant, even where the lines look like records.
    /// A field's option `multiline` does so for its column alone.
    pub fn multiline(self, multiline: bool) -> Self {
        Self { multiline, ..self }
    }

    /// Checks the options, which opening it would otherwise be the first to do.
    pub fn check(&self) -> Result<()> {
        self.dialect().and_then(|_| self.input.check())
    }

    fn dialect(&self) -> Result<Dialect> {
        let mut taken = vec![b'\n', b'\r'];
        let mut byte = |option: &str, letter: Option<char>| {
            let Some(letter) = letter else { return Ok(None) };
            let byte = u8::try_from(letter).ok().filter(|byte| byte.is_ascii() && !taken.contains(byte));
            taken.extend(byte);
            let reason = format!("`{option}` must be an ASCII character that has no other meaning");
            byte.map(Some).ok_or(Error::invalid("bad_option", reason))
        };
        Ok(Dialect {
            quote: byte("quote", self.quote)?,
            separator: byte("delimiter", self.delimiter)?,
            // A quote escapes a quote anyway.
            escape: byte("escape", self.escape.filter(|escape| Some(*escape) != self.quote))?,
            comment: byte("comment", self.comment)?,
            limits: self.input.limits,
        })
    }
}

impl Dataset for CsvDataset {
    fn open(&mut self, request: Request) -> Result<impl Reader> {
        let dialect = self.dialect()?;
        let cutter = Cutter::new(Feed::open(&mut self.input)?, &request);
        Ok(CsvReader {
            options: self,
            request,
            dialect,
            cutter,
            boundaries: Boundaries::default(),
            declaration: String::new(),
            table: None,
        })
    }
}

struct CsvReader<'a> {
    options: &'a CsvDataset,
    request: Request,
    dialect: Dialect,
    cutter: Cutter,
    boundaries: Boundaries,
    /// Excel's `sep=` line, if there has been one.
    declaration: String,
    table: Option<Arc<Table>>,
}

impl Reader for CsvReader<'_> {
    fn read(&mut self, wait: Duration) -> Result<Next> {
        let Some(table) = &self.table else {
            let Some(head) = self.find_head(wait)? else { return Ok(Next::Idle) };
            let table = self.table(&head).map_err(|error| at_line(error, &self.cutter.feed.name, head.line))?;
            self.cutter.feed.take(if self.options.header.is_absent() { head.start } else { head.next });
            return Ok(Next::Source(self.table.insert(Arc::new(table)).source.clone()));
        };
        Ok(match self.cutter.next(wait, |window| self.boundaries.next(window, &table.dialect))? {
            Cut::Piece(piece) => Next::Chunk(Box::new(CsvChunk { table: table.clone(), piece })),
            Cut::Idle => Next::Idle,
            Cut::End => Next::End,
        })
    }

    fn is_prompt(&self) -> bool {
        true
    }
}

impl CsvReader<'_> {
    /// `None` while a stream has not sent its header.
    fn find_head(&mut self, wait: Duration) -> Result<Option<Head>> {
        let feed = &mut self.cutter.feed;
        let enough = feed.limits.room_for_record();
        let mut wanted = enough.min(16 * 1024);
        loop {
            let mut supply = feed.fill_patiently(wanted, wait);
            let has_line = supply == Supply::End || last_line_start(feed.text().as_bytes()).is_some();
            if let Some((separator, len)) =
                head::declared_separator(feed.text()).filter(|_| has_line && feed.line() == 1)
            {
                self.dialect.separator.get_or_insert(separator);
                self.declaration = feed.take(len).into();
            }
            if feed.line() == 1 && ["{\"", "[{"].iter().any(|start| feed.text().starts_with(start)) {
                let reason =
                    format!("{} starts like JSON; set `format` to json or jsonl, or else `delimiter`", feed.name);
                self.dialect.separator.ok_or(Error::invalid("header", reason))?;
            }
            // The search holds its text in memory, so it goes no further than one record may.
            let is_full = supply == Supply::More && wanted >= enough;
            supply = if is_full {
                Supply::Broken
            } else if supply == Supply::Idle && wait.is_zero() {
                Supply::More
            } else {
                supply
            };
            let found = head::find(feed.text(), feed.line(), supply, self.dialect, &self.options.header, &self.request);
            match found.map_err(|error| error.context(&feed.name))? {
                Found::Head(head) => return Ok(Some(head)),
                Found::Empty => return Err(empty(&feed.name)),
                Found::NeedsMore if is_full => {
                    return Err(at_line(feed.limits.record_too_long(), &feed.name, feed.line()));
                }
                Found::NeedsMore if supply == Supply::Broken => feed.check()?,
                Found::NeedsMore if feed.is_live() && feed.text().len() < wanted => return Ok(None),
                Found::NeedsMore => wanted = wanted.saturating_mul(4).min(enough),
            }
        }
    }

    fn table(&self, head: &Head) -> Result<Table> {
        let (options, feed, mut dialect) = (self.options, &self.cutter.feed, head.dialect);
        feed.limits.check_columns(head.cells.len())?;
        let header = options.header.header(&match head.cells.names() {
            [names @ .., last] if options.trailing_separator && !names.is_empty() && last.trim().is_empty() => {
                Header::new(names.iter().cloned())
            }
            _ => head.cells.clone(),
        })?;
        if head.cells.len() == 1 && header.len() == 1 && self.dialect.separator.is_none() {
            dialect.separator = options.trailing_separator.then_some(b',');
        }

        let mut source = Source::named(&feed.name).with_header(header.clone());
        source.hints.semicolons = dialect.separator == Some(b';');
        source.frame = feed.frame("csv");
        source.frame.title.extend([&self.declaration, &feed.text()[..head.start]]);
        source.frame.lacks_header = options.header.is_absent();
        source.frame.header.extend((!source.frame.lacks_header).then(|| &feed.text()[head.start..head.next]));
        let holds_text = |line: &&str| {
            line.bytes().next() != dialect.comment && !is_blank(line, |byte| Some(byte) == dialect.separator)
        };
        let above: Vec<&str> = feed.text()[..head.start].split(['\n', '\r']).filter(holds_text).collect();
        source
            .warnings
            .extend(above.first().map(|first| passed_over(&feed.name, head.line, above.len(), first, &self.request)));

        let mut multiline = vec![options.multiline; header.len()];
        for field in
            self.request.fields.iter().filter(|field| field.options.get("multiline").is_some_and(|it| *it == true))
        {
            let bound = self.request.header_resolver.bind(field, &header).unwrap_or_default();
            bound.iter().for_each(|binding| multiline.get_mut(binding.column).into_iter().for_each(|it| *it = true));
        }
        let (has_header_line, trailing_separator) = (!options.header.is_absent(), options.trailing_separator);
        let first_name_end = header.names().first().and_then(|name| name.bytes().last());
        Ok(Table { source, dialect, header, has_header_line, first_name_end, trailing_separator, multiline })
    }
}
