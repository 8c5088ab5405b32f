//! The aggregator.

use etl_contract::{Failure, Field, Report, Row, Value, row};
use etl_default::{Aggregator, Collect, Incomplete, Rows};
use etl_engine::Engine;
use etl_testkit::{FakeDataset, assert_report, conformance, rows};

fn people(names: Vec<Row>, cities: Vec<Row>) -> Aggregator<'static> {
    Aggregator::new(["id"], ["id", "name", "city"]).input(names).input(cities)
}

fn run(aggregator: Aggregator) -> Result<(Vec<Row>, Report), Failure> {
    let mut output = Collect::new();
    let report = Engine::builder().allow_all_rejected(true).build()?.run(aggregator, &mut output)?;
    Ok((output.into_rows(), report))
}

#[test]
fn listed_columns_come_first_others_are_kept_and_null_counts() {
    let make = || people(rows![["extra", "name", "id"], ["x", "Ana", "1"]], rows![["city", "id"], [Value::Null, 1]]);
    conformance::dataset(make, &rows![["id", "name", "city", "extra"], ["1", "Ana", Value::Null, "x"]]);
}

#[test]
fn incomplete_rows_fail_or_are_flagged_or_counted() {
    let make =
        || people(rows![["id", "name"], ["01", "Ana"], ["2", "Kai"]], rows![["id", "city"], [1, "Porto"], [2, "Kiel"]]);
    let message = run(make()).unwrap_err().to_string();
    assert!(
        message.contains(r#"2. The key "01" (input 1, line 1) lacks city; "1" (input 2, line 1) lacks name"#),
        "{message}"
    );

    let (rows, report) = run(make().incomplete(Incomplete::Emit)).unwrap();
    let expected = rows![
        ["id", "name", "city", "incomplete"],
        ["2", "Kai", "Kiel", false],
        ["01", "Ana", Value::Null, true],
        [1, Value::Null, "Porto", true]
    ];
    assert_eq!(rows, expected);
    assert_report(&report).counter("incomplete_emitted", 2);
    assert_report(&run(make().incomplete(Incomplete::Discard)).unwrap().1)
        .written(1)
        .counter("incomplete_discarded", 2);
}

#[test]
fn no_key_and_two_values_are_reported() {
    let names = rows![["id", "name"], [Value::Null, "Nobody"], [1, "Ana"], [1, "Anna"], [2, "Kai"]];
    let (rows, report) =
        run(people(names, rows![["id", "city"], [2, "Kiel"], [" ", "Nowhere"], [3, "Rom"], [1, "Porto"]])
            .incomplete(Incomplete::Discard))
        .unwrap();
    assert_eq!(rows, rows![["id", "name", "city"], [2, "Kai", "Kiel"]]);
    assert_report(&report)
        .errors([(1, "", "no_key"), (2, "", "no_key"), (3, "", "conflict")])
        .says(r#"name is "Anna""#);
}

#[test]
fn the_parts_of_a_key_do_not_run_into_each_other() {
    let merged = Aggregator::new(["a", "b"], ["x", "y"]).incomplete(Incomplete::Discard);
    let merged = merged.input(rows![["a", "b", "x"], ["1", "23", 0]]).input(rows![["a", "b", "y"], ["12", "3", 0]]);
    assert_eq!(run(merged).unwrap().0, []);
}

#[test]
fn inputs_in_the_same_order_keep_one_row_pending_and_others_hit_the_limit() {
    let part = |name: &'static str, ids: Vec<i64>| {
        Rows::new(ids.into_iter().map(move |id| row! { "id" => id, name => id })).prompt()
    };
    let make = |second| {
        Aggregator::new(["id"], ["a", "b"])
            .max_pending(1)
            .input(part("a", (0..3000).collect()))
            .input(part("b", second))
    };
    assert_eq!(run(make((0..3000).collect())).unwrap().1.written, 3000);
    assert!(run(make((0..3000).rev().collect())).unwrap_err().to_string().contains("`max_pending`"));
}

#[test]
fn a_pipeline_brings_its_errors_and_a_broken_input_fails_the_run() {
    let typed = Engine::builder().fields([Field::integer("id"), Field::text("city")]).build().unwrap();
    let cities = typed.over(rows![["id", "city"], ["x", "Rom"], ["1", "Porto"]]);
    let (rows, report) = run(people(rows![["id", "name"], [1, "Ana"]], Vec::new()).input(cities)).unwrap();
    assert_eq!(rows, rows![["id", "name", "city"], [1, "Ana", "Porto"]]);
    assert_report(&report).errors([(1, "id", "not_integer")]);
    assert!(run(people(Vec::new(), Vec::new()).input(FakeDataset::new(rows).fail_on_row(1))).is_err());
}

#[test]
fn values_of_any_type_and_length_wait_unchanged() {
    let awkward = |id: usize| -> Value {
        match id % 6 {
            0 => "".into(),
            1 => "é".repeat(0xD800 / 2).into(),
            2 => "x".repeat(id).into(),
            3 => vec![id].into(),
            4 => id.into(),
            _ => Value::Null,
        }
    };
    let part = |name: &str, step: usize| -> Vec<Row> {
        (0..300).map(|n| n * step % 300).map(|id| row! { "id" => id, name => awkward(id + step) }).collect()
    };
    let merged = Aggregator::new(["id"], ["id", "a", "b", "c"]).input(part("a", 1)).input(part("b", 7));
    let mut rows = run(merged.input(part("c", 11))).unwrap().0;
    rows.sort_by_key(|row| row["id"].as_i64());
    let whole =
        |id: usize| row! { "id" => id, "a" => awkward(id + 1), "b" => awkward(id + 7), "c" => awkward(id + 11) };
    assert!(rows == Vec::from_iter((0..300).map(whole)));
}

#[test]
fn what_is_sensitive_in_an_input_stays_hidden() {
    let inner =
        Engine::builder().fields([Field::text("id"), Field::text("pin").to("code").sensitive()]).build().unwrap();
    for outer in [vec![], vec![Field::text("id")], vec![Field::text("id"), Field::integer("code")]] {
        let pins = rows![["id", "pin"], ["1", "SECRET1"], ["1", "SECRET2"], ["2", "SECRET3"]];
        let aggregator =
            Aggregator::new(["id"], ["code", "n"]).incomplete(Incomplete::Emit).input(inner.clone().over(pins));
        let engine = Engine::builder().fields(outer).allow_all_rejected(true).build().unwrap();
        let report = engine.run(aggregator, Collect::new()).unwrap();
        assert_eq!(report.sample_errors[0].code, "conflict");
        assert!(!format!("{report:?}").contains("SECRET"), "{report:?}");
    }
}
