//! Ordered steps, listeners, flushing and long-running input.

use std::cell::RefCell;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use etl_contract::{
    Control, Error, Event, FailureKind, Field, KnownError, Report, Result, Row, RowStep, Step, Value, row,
};
use etl_default::{Rows, channel, row_steps};
use etl_engine::{Builder, Cancel, Engine, Filtering, Listener};
use etl_testkit::WriterCall::{Abort, Commit, Flush, Open, Prepare, Write};
use etl_testkit::{FakeStep, FakeWriter, assert_report};

fn counting() -> Builder {
    Engine::builder().field(Field::integer("n"))
}

fn numbers(values: &str) -> Vec<Row> {
    values.split(' ').map(|value| row! { "n" => value }).collect()
}

fn run(builder: Builder, values: &str) -> (String, Report) {
    let writer = FakeWriter::new();
    let report = builder.build().unwrap().run(numbers(values), writer.clone()).unwrap();
    (Vec::from_iter(writer.committed().iter().map(|row| row["n"].to_string())).join(" "), report)
}

/// The step in each place where it sees the row before the writer does.
fn everywhere(step: &Step) -> Vec<Builder> {
    let listeners =
        [Event::RowRead, Event::RowTransformed, Event::BeforeWrite].map(|event| Listener::new([event], step.clone()));
    let steps = [counting().input_step(step.clone()), counting().step(step.clone())];
    steps.into_iter().chain(listeners.map(|listener| counting().listener(listener))).collect()
}

fn on_line_2(act: impl Fn(&mut Row, &mut Control) + Clone + Send + Sync + 'static) -> Step {
    Step::ordered(move |row, control| {
        if control.position().line == 2 {
            act(row, control);
        }
        Ok(())
    })
}

#[test]
fn each_request_means_the_same_everywhere() {
    for builder in everywhere(&on_line_2(|_, control| control.skip())) {
        let (written, report) = run(builder, "1 2 3");
        assert_eq!((written.as_str(), report.skipped), ("1 3", 1));
    }
    for builder in everywhere(&on_line_2(|row, control| control.emit(std::mem::replace(row, row! { "n" => 7 })))) {
        assert_eq!(run(builder, "1 2 3").0, "1 7 2 3");
    }
    let with_written =
        |step: Step| everywhere(&step).into_iter().chain([counting().listener(Listener::new([Event::Written], step))]);
    for builder in with_written(on_line_2(|_, control| control.stop())) {
        let (written, report) = run(builder, "1 2 x 4");
        assert_eq!((written.as_str(), report.processed, report.error_count), ("1 2", 2, 0));
    }
    for builder in with_written(on_line_2(|_, control| control.flush())) {
        let writer = FakeWriter::new();
        builder.build().unwrap().run(numbers("1 2 3"), writer.clone()).unwrap();
        assert_eq!(writer.calls(), [Open, Write(1), Write(2), Flush, Write(3), Flush, Prepare, Commit]);
    }
}

#[test]
fn events_come_in_order_and_by_priority() {
    use Event::*;
    let heard = RefCell::new(Vec::new());
    let engine = counting().build().unwrap();
    let run = [Start, RowRead, RowTransformed, BeforeWrite, Written, Flush, Error, End].into_iter().fold(
        engine.new_run(),
        |run, event| {
            run.on(event, |_, control| {
                heard.borrow_mut().extend(control.event());
                Ok(())
            })
        },
    );
    run.run(numbers("1 x"), FakeWriter::new()).unwrap();
    assert_eq!(
        heard.take(),
        [Start, RowRead, RowTransformed, BeforeWrite, Written, RowRead, Error, RowTransformed, Flush, End]
    );

    let append = |digit: u8| {
        Listener::on(RowRead, move |row, _| {
            row.insert("n", format!("{}{digit}", row["n"]));
            Ok(())
        })
    };
    assert_eq!(
        self::run(counting().listener(append(1)).listener(append(2).priority(5)).listener(append(3)), "9").0,
        "9213"
    );
}

#[test]
fn queued_work_runs_once_in_order_and_before_the_end() {
    fn note(control: &mut Control, what: &str) -> Result<()> {
        let so_far = control.state().entry("log".into()).or_default();
        *so_far = format!("{so_far}{what} ").into();
        Ok(())
    }
    let engine = counting().step(Step::ordered(|_, control| {
        control.next_tick(|control| {
            control.next_tick(|control| note(control, "later"));
            note(control, "a")
        });
        control.next_tick(|control| note(control, "b"));
        note(control, "row")
    }));
    let mut log = Value::Null;
    let run = engine.build().unwrap().new_run().value("log", "given ").on(Event::End, |_, control| {
        log = control.state()["log"].clone();
        Ok(())
    });
    run.run(numbers("1 2"), FakeWriter::new()).unwrap();
    assert_eq!(log, "given row a b row later a b later ");
}

#[derive(Clone, Default)]
struct Reverse(Vec<(etl_contract::Position, Row)>);

impl RowStep for Reverse {
    fn apply(&mut self, row: &mut Row, control: &mut Control) -> Result<()> {
        self.0.push((control.position().clone(), row.clone()));
        control.skip();
        Ok(())
    }

    fn finish(&mut self, control: &mut Control) -> Result<()> {
        self.0.drain(..).rev().for_each(|(position, row)| control.emit_at(position, row));
        Ok(())
    }
}

#[test]
fn rows_emitted_at_the_end_go_through_the_rest_even_after_a_stop() {
    let (written, report) =
        run(counting().input_step(row_steps::stop_after(3)).input_step(Step::new(Reverse::default())), "1 x 3 4");
    assert_eq!(written, "3 1");
    assert_report(&report).processed(3).rejected(1).errors([(2, "n", "not_integer")]);
}

#[test]
fn an_invalid_row_stays_reported_and_gives_no_valid_rows_or_second_errors() {
    let careless = Step::ordered(|row, control| {
        control.skip();
        control.emit(row.clone());
        match row["n"].as_i64() {
            Some(2) => Err(KnownError::invalid("even", "is even").on_field("n").into()),
            other => other.map(drop).ok_or(Error::other("follows from the first error")),
        }
    });
    let (written, report) = run(counting().step(careless), "1 x 2");
    assert_eq!(written, "1");
    assert_report(&report).invalid(2).errors([(2, "n", "not_integer"), (3, "n", "even")]).says(r#"n is "2": is even"#);
}

#[test]
fn a_dismissed_field_error_lets_the_row_go_on_and_any_other_skips_it() {
    let builder = counting()
        .step(Step::map(|row| if row["n"] == 3 { Err(Error::invalid("three", "no")) } else { Ok(()) }))
        .step(Step::value("n", |n| {
            *n = n.as_i64().map(|n| n + 10).into();
            Ok(())
        }))
        .on(Event::Error, |row, control| {
            row.insert("n", 0);
            control.dismiss();
            Ok(())
        });
    let (written, report) = run(builder, "x 3 4");
    assert_eq!(written, "10 14");
    assert_report(&report).no_errors().valid(2).skipped(1);
}

#[test]
fn a_listeners_failure_is_reported_as_such() {
    let writer = FakeWriter::new();
    let listener = Listener::new([Event::RowTransformed], Step::new(FakeStep::new().panic_on(2_u64)));
    let failure = counting().listener(listener).build().unwrap().run(numbers("1 2 3"), writer.clone()).unwrap_err();
    assert_eq!((failure.kind, writer.calls()), (FailureKind::Listener, vec![Open, Write(1), Abort]));
    assert!(failure.to_string().starts_with("line 2: a listener to RowTransformed failed"), "{failure}");
}

#[test]
fn flush_every_counts_written_rows_and_never_overshoots() {
    for writer in [FakeWriter::new(), FakeWriter::new().in_batches_of(100)] {
        let engine = counting().input_step(row_steps::explode("n")).flush_every(2).build().unwrap();
        engine.run(vec![row! { "n" => "x" }, row! { "n" => [1, 2, 3] }, row! { "n" => 4 }], writer.clone()).unwrap();
        assert_eq!(
            writer.calls(),
            [Open, Write(1), Write(2), Write(2), Flush, Write(2), Write(3), Flush, Prepare, Commit]
        );
    }
}

#[test]
fn the_filtering_recipe_drops_records_before_they_can_be_invalid() {
    let (written, report) = run(counting().recipe(Filtering::exclude(|row| row["n"] == "TOTAL")), "1 TOTAL");
    assert_eq!((written.as_str(), report.skipped, report.invalid), ("1", 1, 0));
}

#[test]
fn an_iterator_that_may_block_is_never_read_ahead() {
    let writer = FakeWriter::new();
    let flushes = || writer.calls().iter().filter(|call| **call == Flush).count();
    let input =
        Rows::new((0..100).map(|n| row! { "n" => n, "seen" => writer.received().len(), "flushed" => flushes() }));
    Engine::builder().flush_after(Duration::from_secs(3600)).build().unwrap().run(input, writer.clone()).unwrap();
    assert!(writer.committed().iter().all(|row| row["n"] == row["seen"] && row["n"] == row["flushed"]));
}

#[test]
fn a_live_run_flushes_ticks_and_ends_by_its_handle() {
    for (end, last_call) in [(Cancel::stop as fn(&Cancel), Commit), (|cancel| assert!(cancel.abort()), Abort)] {
        let ((sender, dataset), cancel, writer) = (channel(1), Cancel::new(), FakeWriter::new());
        let ((flush, flushed), (tick, ticked)) = (mpsc::channel(), mpsc::channel());
        let builder = counting().on(Event::Flush, move |_, _| Ok(flush.send(())?));
        let engine =
            builder.listener(Listener::every(Duration::from_millis(1), move |_| Ok(tick.send(())?))).build().unwrap();
        thread::scope(|scope| {
            scope.spawn(|| engine.new_run().cancel_with(&cancel).run(dataset, writer.clone()));
            sender.send(row! { "n" => 1 }).unwrap();
            let heard = [&flushed, &ticked].map(|event| event.recv_timeout(Duration::from_secs(30)).is_ok());
            end(&cancel);
            assert_eq!(heard, [true, true]);
        });
        assert_eq!((writer.received().len(), writer.calls().last()), (1, Some(&last_call)));
        assert!(sender.send(row! { "n" => 2 }).is_err());
    }
}

#[test]
fn a_feeder_that_panics_fails_the_run() {
    let (sender, dataset) = channel(0);
    let feeder = thread::spawn(move || {
        sender.send(row! { "n" => 1 }).unwrap();
        panic!("half-way");
    });
    let failure = counting().build().unwrap().run(dataset, FakeWriter::new()).unwrap_err();
    assert_eq!((failure.kind, failure.report.processed, feeder.join().is_err()), (FailureKind::Input, 1, true));
}

#[test]
fn a_total_alone_does_not_save_a_run_that_rejected_everything() {
    #[derive(Clone)]
    struct Total;

    impl RowStep for Total {
        fn apply(&mut self, _: &mut Row, _: &mut Control) -> Result<()> {
            Ok(())
        }

        fn finish(&mut self, control: &mut Control) -> Result<()> {
            control.emit(row! { "n" => 0 });
            Ok(())
        }
    }
    let engine = counting().step(Step::new(Total)).build().unwrap();
    assert_eq!(engine.run(numbers("x"), FakeWriter::new()).unwrap_err().kind, FailureKind::Rejected);
}
