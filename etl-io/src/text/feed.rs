use std::io::{self, Read};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use encoding_rs::{Decoder, DecoderResult, Encoding};
use etl_contract::{Error, Frame, Result, quoted};

use super::{at_line, count_line_ends};
use crate::input::Opened;
use crate::{Input, Limits};

const BLOCK_BYTES: usize = 64 * 1024;
const SMALLEST_BLOCK_BYTES: usize = 4 * 1024;
/// How many blocks of a stream may be read ahead. Past that, its writer has to wait.
const BLOCKS_AHEAD: usize = 8;

/// An input as text, a window at a time.
pub(crate) struct Feed {
    pub(crate) name: String,
    pub(crate) limits: Limits,
    bytes: Bytes,
    block: Vec<u8>,
    decoder: Decoder,
    /// `None` until the first bytes have come.
    has_mark: Option<bool>,
    buffer: String,
    start: usize,
    line: u64,
    /// Whether the last byte taken was a CR, which the next may complete to a CRLF.
    took_return: bool,
    /// Set once nothing more will come.
    outcome: Option<Result<()>>,
}

enum Bytes {
    Stored(Box<dyn Read + Send>),
    Live(Receiver<io::Result<Vec<u8>>>),
}

/// What follows the text that has been read.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Supply {
    More,
    /// Perhaps more, but not yet.
    Idle,
    End,
    /// An error, which [`Feed::check`] gives. The text before it is good.
    Broken,
}

pub(crate) fn encoding(input: &Input) -> Result<&'static Encoding> {
    let Some(label) = &input.encoding else { return Ok(encoding_rs::UTF_8) };
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
        Error::invalid(
            "bad_option",
            format!("there is no `encoding` {}; try windows-1252, utf-16le or shift_jis", quoted(label)),
        )
    })
}

impl Feed {
    pub(crate) fn open(input: &mut Input) -> Result<Self> {
        let decoder = encoding(input)?.new_decoder();
        let bytes = match input.open()? {
            Opened::Stored(read) => Bytes::Stored(read),
            Opened::Live(open) => {
                let (sender, receiver) = mpsc::sync_channel(BLOCKS_AHEAD);
                let pump = move || {
                    let pumped = open().and_then(|mut stream| {
                        let mut block = vec![0; BLOCK_BYTES];
                        loop {
                            let len = read_block(&mut stream, &mut block)?;
                            if sender.send(Ok(block[..len].to_vec())).is_err() || len == 0 {
                                return Ok(());
                            }
                        }
                    });
                    pumped.or_else(|error| sender.send(Err(error)))
                };
                std::thread::Builder::new().name("etl-input".into()).spawn(pump)?;
                Bytes::Live(receiver)
            }
        };
        let (name, limits, block) = (input.name.clone(), input.limits, vec![0; BLOCK_BYTES]);
        Ok(Self {
            name,
            limits,
            bytes,
            block,
            decoder,
            has_mark: None,
            buffer: String::new(),
            start: 0,
            line: 1,
            took_return: false,
            outcome: None,
        })
    }

    /// What has been read, and not yet taken.
    pub(crate) fn text(&self) -> &str {
        &self.buffer[self.start..]
    }

    /// The line on which [`text`](Self::text) starts.
    pub(crate) fn line(&self) -> u64 {
        self.line
    }

    /// The start of a frame for this text, once some has been read.
    pub(crate) fn frame(&self, format: &'static str) -> Frame {
        let mut frame = Frame::default();
        (frame.format, frame.encoding) = (Some(format), self.decoder.encoding().name());
        frame.title.extend(self.has_mark.and_then(|has_mark| has_mark.then_some('\u{feff}')));
        frame
    }

    pub(crate) fn is_live(&self) -> bool {
        matches!(self.bytes, Bytes::Live(_))
    }

    /// Moves past the first `len` bytes of the text, and returns them.
    pub(crate) fn take(&mut self, len: usize) -> &str {
        let taken = &self.buffer[self.start..self.start + len];
        self.line += count_line_ends(taken.as_bytes()) - u64::from(self.took_return && taken.starts_with('\n'));
        self.took_return = taken.ends_with('\r') || (self.took_return && len == 0);
        self.start += len;
        taken
    }

    /// The same for a worker to keep. If they are most of the buffer it gets that, and only the rest is copied.
    pub(crate) fn take_owned(&mut self, len: usize) -> String {
        let is_most = self.start == 0 && len >= self.buffer.len() / 2 && len >= SMALLEST_BLOCK_BYTES;
        if !is_most {
            return self.take(len).to_owned();
        }
        self.take(len);
        let mut rest = String::with_capacity(len + len / 8 + SMALLEST_BLOCK_BYTES);
        rest.push_str(self.text());
        self.buffer.truncate(std::mem::take(&mut self.start));
        std::mem::replace(&mut self.buffer, rest)
    }

    /// Reads until the text has `wanted` bytes. Waits up to `wait` for a stream's next bytes, and
    /// not at all for those after them.
    pub(crate) fn fill(&mut self, wanted: usize, mut wait: Duration) -> Supply {
        while self.text().len() < wanted && self.outcome.is_none() {
            // What is read past a piece's end has to be copied again.
            let lacking = (wanted - self.text().len()).clamp(SMALLEST_BLOCK_BYTES, BLOCK_BYTES);
            let read = match &mut self.bytes {
                Bytes::Stored(stored) => read_block(stored, &mut self.block[..lacking]),
                Bytes::Live(blocks) => match blocks.recv_timeout(std::mem::take(&mut wait)) {
                    Ok(block) => block.map(|block| {
                        self.block = block;
                        self.block.len()
                    }),
                    Err(RecvTimeoutError::Timeout) => return Supply::Idle,
                    Err(RecvTimeoutError::Disconnected) => Err(io::Error::other("the stream's reader panicked")),
                },
            };
            let decoded =
                read.map_err(|error| Error::from(error).context("reading failed")).and_then(|len| self.decode(len));
            if let Err(error) = decoded {
                let line = self.line + count_line_ends(self.text().as_bytes());
                self.outcome = Some(Err(at_line(error, &self.name, line)));
            }
        }
        match self.outcome {
            // The end is told only with the last text, so that how far we have read ahead never shows.
            _ if self.text().len() >= wanted => Supply::More,
            Some(Err(_)) => Supply::Broken,
            _ => Supply::End,
        }
    }

    /// Like [`fill`](Self::fill), but a stream is idle only once it has been silent for `patience`.
    pub(crate) fn fill_patiently(&mut self, wanted: usize, patience: Duration) -> Supply {
        let deadline = Instant::now() + patience;
        loop {
            let wait = deadline.saturating_duration_since(Instant::now());
            let supply = self.fill(wanted, wait);
            if supply != Supply::Idle || wait.is_zero() {
                return supply;
            }
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.outcome.clone().unwrap_or(Ok(()))
    }

    fn decode(&mut self, len: usize) -> Result<()> {
        self.has_mark.get_or_insert_with(|| Encoding::for_bom(&self.block[..len]).is_some());
        self.buffer.drain(..std::mem::take(&mut self.start));
        self.buffer.reserve(self.decoder.max_utf8_buffer_length_without_replacement(len).unwrap_or(len));
        let (result, _) =
            self.decoder.decode_to_string_without_replacement(&self.block[..len], &mut self.buffer, len == 0);
        if result != DecoderResult::InputEmpty {
            let encoding = self.decoder.encoding().name();
            let reason = format!(
                "the text is not {encoding}; set `encoding` to what it was saved as, such as windows-1252, or `format` if it is no text"
            );
            return Err(Error::invalid("encoding", reason));
        }
        self.outcome = (len == 0).then_some(Ok(()));
        Ok(())
    }
}

fn read_block(from: &mut impl Read, block: &mut [u8]) -> io::Result<usize> {
    loop {
        match from.read(block) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            read => return read,
        }
    }
}
