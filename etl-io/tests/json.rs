//! Reading JSON Lines and JSON documents.
#![cfg(feature = "json")]

mod common;

use etl_contract::{Field, Value};
use etl_engine::Engine;
use etl_io::{Input, JsonDataset, JsonLinesDataset};
use etl_testkit::{assert_report, conformance, rows};
use proptest::prelude::*;

fn lines(text: &str) -> JsonLinesDataset {
    JsonLinesDataset::new(Input::bytes("in.jsonl", text))
}

fn document(text: &str, records: &str) -> JsonDataset {
    JsonDataset::new(Input::bytes("in.json", text)).records(records)
}

#[test]
fn a_bad_line_is_one_invalid_record() {
    let deep = format!("{{\"id\":{}{}}}", "[".repeat(100_000), "]".repeat(100_000));
    let text = [
        r#"{"id":1,"to":{"ZIP":"01067"}}"#,
        r#"{"id":2,"#,
        "",
        r#"{"id":1,"id":2}"#,
        "7",
        &deep,
        r#"{"ID":"7","to":{"plz":5},"x":0}"#,
        r#"{"id":8,"to":"x"}"#,
    ];
    let fields = [
        Field::integer("id"),
        Field::text("zip").from(["to.zip", "to.plz"]),
        Field::text("city").from(["to.city"]).make_virtual(),
    ];
    let (rows, report) = common::read(Engine::builder().fields(fields), || lines(&text.join("\r\n"))).unwrap();
    assert_eq!(rows, rows![["id", "zip"], [1, "01067"], [7, "5"]]);
    let whole_records = [(2, "", "not_json"), (4, "", "repeated_key"), (5, "", "wrong_type"), (6, "", "too_deep")];
    assert_report(&report)
        .errors(whole_records.into_iter().chain([(8, "zip", "wrong_type"), (8, "city", "wrong_type")]))
        .warns(r#"no column "to.city""#)
        .warns(r#"no field reads the column "x""#);
}

#[test]
fn both_conform_and_keep_every_digit() {
    let (first, second) = (r#"{"n":73000000000000019.370,"t":"a\"\u00e9"}"#, r#"{"n":1e3,"t":null}"#);
    let expected = rows![["n", "t"], ["73000000000000019.370", "a\"é"], ["1e3", Value::Null]];
    conformance::dataset(|| lines(&format!("{first}\n{second}")), &expected);
    conformance::dataset(|| document(&format!("[{first},\n{second}]"), ""), &expected);
    conformance::dataset(|| document(&format!("{first}\n{second}\n"), ""), &expected);
    conformance::dataset(
        || document(&format!(r#"{{"a":[1,"]"],"b":{{"c":[{first},{second}],"d":1}},"e":{{}}}}"#), "b.c"),
        &expected,
    );
}

#[test]
fn records_on_one_line_are_told_apart() {
    let (_, report) =
        common::read(Engine::builder().field(Field::integer("n")), || document("\n[{\"n\":1},{\"n\":true}]", ""))
            .unwrap();
    assert_eq!(report.sample_errors[0].to_string(), "in.json, line 2 (record 2): n is true: expected a whole number");
}

#[test]
fn a_malformed_document_fails_the_run() {
    let cases = [
        (" ", "", "is empty"),
        (r#"[{"a":1},{"a""#, "", "cut off"),
        ("[{\"a\":1},\n{\"a\":x}]", "", "line 2"),
        (r#"[{"a":1},]"#, "", "line 1"),
        (r#"[{"a":1}] x"#, "", "expected the end"),
        (r#"{"items":[{"a":1}]}"#, "", "set `records`"),
        (r#"{"items":[]}"#, "item", r#"no key "item""#),
        (r#"{"items":[],"items":[]}"#, "items", "repeated"),
        (r#"{"items":[]"#, "items", "cut off"),
    ];
    for (text, records, expected) in cases {
        let message = common::read(Engine::builder(), || document(text, records)).unwrap_err().to_string();
        assert!(message.contains(expected), "{text}: {message}");
    }
}

proptest! {
    #![proptest_config(common::seeded())]

    #[test]
    fn a_document_is_accepted_exactly_if_serde_json_accepts_it(tokens in prop::collection::vec(prop::sample::select(&["{\"a\":1}", "{\"a\":1},", "[]", ",", "]", " ", "1", "\"]\""][..]), 0..5)) {
        let text = format!("[{}]", tokens.concat());
        let theirs = serde_json::from_str::<Vec<serde_json::Value>>(&text).ok().map(|items| items.len() as u64);
        prop_assert_eq!(common::read(Engine::builder(), || document(&text, "")).ok().map(|(_, report)| report.processed), theirs);
    }
}

#[test]
fn a_line_is_read_the_same_whatever_comes_before_it() {
    let long = r#""more than sixteen bytes, é""#;
    let values = [
        long,
        r#""""#,
        r#""a\"b""#,
        "\"a\tb\"",
        "\"open",
        "null",
        "nul",
        "true",
        "0",
        "-0",
        "-",
        "01",
        "1.50",
        "1.",
        "1e3",
        "-1x",
        "[1]",
        "1,\"c\":2",
    ];
    let shapes = [
        r#"{"a": A, "a long name": B}"#,
        r#"{"a": {"k\":": A, "e": {}, "l": [ A , [B]]}, "b": [], "c": B}"#,
        r#"{"a": {"twice": A, "twice": B}}"#,
    ];
    for (value, shape) in values.into_iter().flat_map(|value| shapes.map(|shape| (value, shape))) {
        let (first, line) = (shape.replace('A', "1").replace('B', long), shape.replace(['A', 'B'], value));
        let last = |text: String| {
            let writer = etl_testkit::FakeWriter::new();
            let engine = Engine::builder().allow_all_rejected(true).build().unwrap();
            engine.run(JsonLinesDataset::new(Input::bytes("in", text)), writer.clone()).unwrap();
            writer.received().pop().map(|it| (it.row, Vec::from_iter(it.errors.into_iter().map(|error| error.message))))
        };
        assert_eq!(last(format!("{first}\n").repeat(70) + &line), last(line.clone()), "{line}");
    }
}
