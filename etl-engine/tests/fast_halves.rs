//! Spellers change nothing, whatever the threads and batches.

use std::io::Write;

use etl_contract::{
    Answer, Encoder, Error, ErrorSink, Event, Field, KnownError, ProcessedRow, Report, ReportedError, Result, Row,
    Speller, Step, Writer, row,
};
use etl_engine::{Builder, Engine};

/// A writer and an error sink of lines, that uses its fast halves if it `is_fast`.
#[derive(Default)]
struct Lines {
    is_fast: bool,
    text: Vec<u8>,
    spelt_bytes: usize,
}

fn spell_row(processed: &ProcessedRow, out: &mut Vec<u8>) -> Result<()> {
    match processed.row["n"].as_i64() {
        Some(n) if n % 97 == 0 => Err(Error::invalid("unlucky", "it is a multiple of 97")),
        _ => Ok(writeln!(out, "{}", processed.row)?),
    }
}

fn spell_error(error: &ReportedError, out: &mut Vec<u8>) -> Result<()> {
    Ok(writeln!(out, "{error}")?)
}

impl Lines {
    fn add_spelt(&mut self, bytes: &[u8]) -> Result<()> {
        self.spelt_bytes += bytes.len();
        Ok(self.text.write_all(bytes)?)
    }
}

impl Encoder for Lines {
    fn encode(&mut self, processed: &ProcessedRow) -> Result<Answer> {
        if !processed.is_valid() {
            return Ok(Answer::Passed);
        }
        Ok(spell_row(processed, &mut self.text).map_or_else(Answer::Refused, |()| Answer::Kept))
    }
}

impl Writer for Lines {
    fn write(&mut self, processed: &ProcessedRow) -> Result<Answer> {
        self.encode(processed)
    }

    fn flush(&mut self) -> Result<()> {
        Ok(self.text.write_all(b"flush\n")?)
    }

    fn encoder(&mut self) -> Option<Box<dyn Encoder>> {
        self.is_fast.then(|| Box::new(Self::default()) as _)
    }

    fn write_encoded(&mut self, encoder: Box<dyn Encoder>) -> Result<()> {
        Ok(self.text.write_all(&encoder.downcast::<Self>()?.text)?)
    }

    fn speller(&mut self) -> Option<Speller<ProcessedRow>> {
        self.is_fast.then(|| Box::new(spell_row) as _)
    }

    fn write_spelt(&mut self, bytes: &[u8]) -> Result<()> {
        self.add_spelt(bytes)
    }
}

impl ErrorSink for Lines {
    fn write(&mut self, error: &ReportedError) -> Result<()> {
        spell_error(error, &mut self.text)
    }

    fn speller(&mut self) -> Option<Speller<ReportedError>> {
        self.is_fast.then(|| Box::new(spell_error) as _)
    }

    fn write_spelt(&mut self, bytes: &[u8]) -> Result<()> {
        self.add_spelt(bytes)
    }
}

/// Errors of several causes, of which one comes late, and warnings among them.
fn input() -> Vec<Row> {
    let n = |n: i64| if n % 3 == 1 { format!("x{n}") } else { n.to_string() };
    let m = |n: i64| if n % 5 == 0 { -n } else { n % 61 + 1000 * i64::from(n > 2500 && n % 7 == 0) };
    (1..3000).map(|at| row! { "n" => n(at), "m" => m(at).to_string(), "w" => (at % 211).to_string() }).collect()
}

fn fields() -> Builder {
    let doubtful = Field::integer("w").max(205).option("warn", ["max"]);
    Engine::builder().fields([Field::integer("n"), Field::integer("m").min(0).max(100), doubtful]).sample_errors(20)
}

/// Compares fast runs with a plain one, and gives the fewest bytes that the writer and the sink got spelt.
fn compare(builder: &Builder) -> (usize, usize) {
    let run = |builder: Builder, is_fast| -> (Report, [Lines; 2]) {
        let [mut rows, mut errors] = [(); 2].map(|()| Lines { is_fast, ..Lines::default() });
        let outcome = builder.build().unwrap().new_run().error_sink(&mut errors).run(input(), &mut rows);
        (outcome.unwrap_or_else(|failure| *failure.report), [rows, errors])
    };
    let (expected, plain) = run(builder.clone().threads(1), false);
    let mut fewest = (usize::MAX, usize::MAX);
    for (threads, records) in [(1, 512), (2, 33), (3, 100), (5, 7)] {
        let (report, [rows, errors]) = run(builder.clone().threads(threads).chunk_size(1 << 16, records), true);
        assert_eq!(report, expected);
        assert!(errors.text == plain[1].text, "the errors differ on {threads} threads");
        assert!(rows.text == plain[0].text, "the rows differ on {threads} threads");
        fewest = (fewest.0.min(rows.spelt_bytes), fewest.1.min(errors.spelt_bytes));
    }
    fewest
}

#[test]
fn errors_spelt_on_the_workers_keep_their_order_and_the_report_its_sample() {
    assert!(compare(&fields()).1 > 0);
    assert!(compare(&fields().sample_errors(0)).1 > 0);
    assert_eq!(compare(&fields().sample_errors(usize::MAX)).1, 0);
}

#[test]
fn a_run_that_fails_has_given_the_writer_the_same_rows() {
    compare(&fields().strict_write(true));
    let twice = Step::stateless(|row, context| {
        context.emit(row! { "n" => row["m"].clone() });
        Ok(())
    });
    compare(&fields().step(twice).strict_write(true));
    compare(&fields().on(Event::BeforeWrite, |row, _| if row["n"] == 1502 { Err(Error::other("no")) } else { Ok(()) }));
}

#[test]
fn errors_of_ordered_steps_keep_their_order_up_to_a_stop() {
    let step = Step::ordered(|row, control| {
        match control.position().line {
            2000 => control.stop(),
            line if line % 13 == 0 => control.skip(),
            line if line % 17 == 0 => control.emit(row.clone()),
            line if line % 19 == 0 => return Err(KnownError::invalid("odd", "it is odd").on_field("w").into()),
            _ => {}
        }
        Ok(())
    });
    assert!(compare(&fields().step(step.clone())).1 > 0);
    assert!(compare(&fields().input_step(step)).1 > 0);
}

#[test]
fn rows_spelt_on_the_workers_are_flushed_and_stopped_at_the_same_row() {
    assert!(compare(&fields().flush_every(37)).0 > 0);
    let listening = fields().on(Event::Written, |row, control| {
        row.insert("n", "too late to matter");
        match control.report().map_or(0, |report| report.written) {
            1000 => control.stop(),
            written if written % 150 == 0 => control.flush(),
            _ => {}
        }
        Ok(())
    });
    assert!(compare(&listening).0 > 0);
}
