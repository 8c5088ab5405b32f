//! Row steps, datasets and writers.

use etl_contract::{Error, FailureKind, Field, Row, Step, Value, row};
use etl_default::{Collect, FanOut, ForEach, Rows, Sequence, row_steps};
use etl_engine::Engine;
use etl_testkit::conformance::{self, Visibility};
use etl_testkit::{FakeWriter, WriterCall, assert_report, rows};

fn json(text: &str) -> Row {
    Value::from_json(text, 9).unwrap().try_into().unwrap()
}

#[test]
fn mappings() {
    let cases = [
        ("a.b", "c.d", r#"{"a":{},"z":2,"c":{"d":1}}"#, r#"{"a":{"b":1},"z":2,"c":{"d":1}}"#),
        ("", "w", r#"{"w":{"a":{"b":1},"z":2}}"#, r#"{"a":{"b":1},"z":2,"w":{"a":{"b":1},"z":2}}"#),
        ("a", "", r#"{"b":1}"#, r#"{"b":1}"#),
        ("a.b", "z", r#"{"a":{},"z":1}"#, r#"{"a":{"b":1},"z":1}"#),
        ("missing", "z", r#"{"a":{"b":1},"z":2}"#, r#"{"a":{"b":1},"z":2}"#),
        ("a", "a", r#"{"a":{"b":1},"z":2}"#, r#"{"a":{"b":1},"z":2}"#),
    ];
    let input = [json(r#"{"a":{"b":1},"z":2}"#)];
    for (from, to, moved, copied) in cases {
        conformance::step(&row_steps::move_value(from, to), &input, &[json(moved)]);
        conformance::step(&row_steps::copy_value(from, to), &input, &[json(copied)]);
    }
}

#[test]
fn the_other_stock_steps() {
    let input = rows![["n"], [1], [Value::Null], [[2, 3]]];
    conformance::step(&row_steps::null_to_empty(), &input, &rows![["n"], [1], [""], [[2, 3]]]);
    conformance::step(&row_steps::explode("n"), &input, &rows![["n"], [1], [Value::Null], [2], [3]]);
    conformance::step(&row_steps::skip_first(2), &input, &input[2..]);
    conformance::step(&row_steps::stop_after(2), &input, &input[..2]);
    conformance::step(&row_steps::stop_after(0), &input, &[]);
    conformance::step(&row_steps::log(row_steps::Level::Info, "seen"), &input, &input);
    let to_null = Step::value("n", |value| {
        *value = Value::Null;
        Ok(())
    });
    conformance::step(&to_null.when_field("n", |n| *n == 1), &input[..1], &input[1..2]);
}

#[test]
fn header_and_skip_first_start_afresh_for_each_source() {
    let table = |rows: &[&[&str]]| Vec::from_iter(rows.iter().map(|row| Row::numbered(row.iter().copied())));
    let first = table(&[&["name", "age"], &["x", "21"], &["y", "42"]]);
    let second = Rows::new(table(&[&["age", "name"], &["7", "z"], &["short"]]));
    let engine = Engine::builder().input_step(row_steps::skip_first(1)).prepend_input_step(row_steps::header());
    let engine = engine.fields([Field::text("name"), Field::integer("age")]).build().unwrap();
    let mut output = Collect::new();
    let report = engine.run(Sequence::new().then(first).then(second), &mut output).unwrap();
    assert_eq!(output.rows(), rows![["name", "age"], ["x", 21], ["y", 42], ["z", 7]]);
    assert_report(&report).skipped(2).errors([(3, "", "column_count")]);
}

#[test]
fn the_stock_datasets_and_writers_conform() {
    let rows = rows![["1", "2"], ["a", 1], ["b", 2]];
    conformance::dataset(|| rows.clone(), &rows);
    conformance::dataset(|| Rows::serialize([("a", 1), ("b", 2)]), &rows);
    conformance::dataset(
        || Sequence::new().then(rows[..1].to_vec()).then(Vec::new()).then(Rows::new(rows[1..].to_vec())),
        &rows,
    );
    conformance::writer(Visibility::OnCommit, Collect::new, |writer| writer.rows().to_vec());
    conformance::writer(Visibility::OnCommit, || FakeWriter::new().in_batches_of(8), FakeWriter::committed);
    let last = std::cell::RefCell::new(FakeWriter::new());
    let fan_out = || {
        *last.borrow_mut() = FakeWriter::new().in_batches_of(3);
        FanOut::new().to(FakeWriter::new().in_batches_of(5)).to(last.borrow().clone())
    };
    conformance::writer(Visibility::OnCommit, fan_out, |_| last.borrow().committed());
}

#[test]
fn a_closure_refuses_with_a_validation_error_and_breaks_with_any_other() {
    let run = |error: Error| {
        let writer = ForEach::new(|row| if row["n"] == 2 { Err(error.clone()) } else { Ok(()) });
        Engine::builder().build().unwrap().run(rows![["n"], [1], [2]], writer)
    };
    assert_report(&run(Error::invalid("taken", "is taken")).unwrap()).written(1).errors([(2, "", "taken")]);
    assert_eq!(run(Error::other("disk full")).unwrap_err().kind, FailureKind::Output);
}

#[test]
fn a_fan_out_routes_by_condition_and_counts_a_row_once() {
    let (all, even) = (FakeWriter::new().in_batches_of(2), FakeWriter::new().refuse_row(2));
    let writer =
        FanOut::new().to(all.clone()).to_if(even.clone(), |processed| processed.get("even") == Some(&true.into()));
    let engine =
        Engine::builder().fields([Field::integer("n"), Field::boolean("even").make_virtual()]).build().unwrap();
    let report = engine.run(Vec::from_iter((1..=4).map(|n| row! { "n" => n, "even" => n % 2 == 0 })), writer).unwrap();
    assert_eq!((all.committed().len(), even.committed()), (4, rows![["n"], [2]]));
    assert_report(&report).written(3).errors([(4, "", "refused")]);
}

#[test]
fn all_writers_prepare_before_any_commits() {
    let last_calls = |failing| {
        let writers = [FakeWriter::new(), FakeWriter::new().fail_on(failing), FakeWriter::new()];
        let fan_out = writers.iter().cloned().fold(FanOut::new(), FanOut::to);
        let failure = Engine::builder().build().unwrap().run(rows![["n"], [1]], fan_out).unwrap_err();
        (writers.map(|writer| *writer.calls().last().unwrap()), failure.to_string())
    };
    assert_eq!(last_calls(WriterCall::Prepare).0, [WriterCall::Abort; 3]);
    let (calls, message) = last_calls(WriterCall::Commit);
    assert_eq!(calls, [WriterCall::Commit, WriterCall::Commit, WriterCall::Abort]);
    assert!(message.contains("the 1 before it had committed"), "{message}");
}

#[test]
fn unique_compares_values_and_names_the_first_line() {
    use etl_contract::{Field, Value};
    let fields = [Field::decimal("n").option("unique", ["bin"]), Field::text("bin"), Field::text("t").unique()];
    let (null, long) = (|| Value::Null, "x".repeat(3 << 20));
    let input = etl_testkit::rows![
        ["n", "bin", "t"],
        ["1.0", "2", &long],
        ["12", null(), "a"],
        ["12", null(), "ab"],
        ["1", "3", null()],
        ["1.00", "2", &long]
    ];
    let report =
        etl_engine::Engine::builder().fields(fields).build().unwrap().run(input, etl_default::Discard).unwrap();
    etl_testkit::assert_report(&report)
        .errors([(5, "n", "unique"), (5, "t", "unique")])
        .says("line 1, with the same bin");
}

#[test]
fn a_channel_and_an_engine_over_a_dataset_conform() {
    let rows = rows![["n"], [1], [2], [3]];
    let filled = || {
        let (sender, channel) = etl_default::channel(rows.len());
        rows.iter().for_each(|row| sender.send(row.clone()).unwrap());
        channel
    };
    conformance::dataset(filled, &rows);
    conformance::dataset(|| etl_engine::Engine::builder().build().unwrap().over(rows.clone()), &rows);
}
