//! What every destination that keeps types must do.

use etl_contract::{Dataset, Date, Decimal, Field, Row, Time, Timestamp, Value, Writer};
use etl_default::Collect;
use etl_engine::Engine;
use proptest::prelude::*;
use proptest::test_runner::{Config, TestRunner};

fn fields() -> Vec<Field> {
    let kinds = ["integer", "float", "decimal", "boolean", "date", "time", "datetime", "timestamp", "json"];
    let own = [
        Field::integer("id"),
        Field::text("a \"text\"").option("trim", false),
        Field::decimal("money").option("scale", 2),
    ];
    own.into_iter().chain(kinds.map(|kind| Field::new(kind, kind))).collect()
}

fn values() -> impl Strategy<Value = Vec<Value>> {
    fn or_null<T: Into<Value> + std::fmt::Debug + 'static>(
        any: impl Strategy<Value = T> + 'static,
    ) -> BoxedStrategy<Value> {
        prop::option::weighted(0.8, any).prop_map(Value::from).boxed()
    }
    let whole = || prop_oneof![any::<i64>(), -9..9_i64, Just(i64::MIN), Just(i64::MAX), Just(999_999_999_999_999)];
    let date = || (1..9999_i16, 1..13_i8, 1..29_i8).prop_map(|(year, month, day)| Date::new(year, month, day).unwrap());
    let nanos = || prop_oneof![Just(0), Just(999_000_000), Just(1_000)];
    let time = move || {
        (0..24_i8, 0..60_i8, nanos()).prop_map(|(hour, rest, nanos)| Time::new(hour, rest, rest, nanos).unwrap())
    };
    let text = r#"([a-c ,;'"\\<&\t\r\né東🙂\x01]|=1\+1|_x000D_|\\N|007|null){1,6}"#;
    let json = prop::sample::select(&[r#""a""#, r#""1""#, "1.50", "true", "[]", r#"{"a":[1,null,{"b":"é"}]}"#][..]);
    vec![
        or_null(text),
        or_null(whole().prop_map(|cents| Decimal::new(cents, 2))),
        or_null(whole()),
        or_null(prop_oneof![prop::num::f64::NORMAL, prop::num::f64::SUBNORMAL, Just(0.1), Just(1e20), Just(0.1 + 0.2)]),
        or_null((whole(), 0..=18_u32).prop_map(|(digits, places)| Decimal::new(digits, places))),
        or_null(any::<bool>()),
        or_null(date()),
        or_null(time()),
        or_null((date(), time()).prop_map(|(date, time)| date.to_datetime(time))),
        or_null(
            (-60_000_000_000..250_000_000_000_i64, nanos()).prop_map(|(at, nanos)| Timestamp::new(at, nanos).unwrap()),
        ),
        or_null(json.prop_map(|json| Value::from_json(json, 9).unwrap())),
    ]
}

/// Awkward values of every type come back equal. Each call of `writer` must replace what was there.
pub(crate) fn round_trips<W: Writer, D: Dataset>(writer: impl Fn() -> W, dataset: impl Fn() -> D) {
    let builder = Engine::builder().fields(fields()).decimal('.').max_rejected(0).chunk_size(1 << 20, 7).threads(2);
    let (engine, header) =
        (builder.build().unwrap(), etl_contract::Header::new(fields().into_iter().map(|it| it.name)));
    let mut runner = TestRunner::new(Config { cases: 8, ..super::seeded() });
    let outcome = runner.run(&prop::collection::vec(values(), 0..60), |table| {
        let row =
            |(values, id): (Vec<Value>, i64)| Row::with_header(&header, [id.into()].into_iter().chain(values)).unwrap();
        let rows: Vec<Row> = table.into_iter().zip(1..).map(row).collect();
        prop_assume!(!rows.is_empty());
        let records = rows.iter().cloned().map(etl_contract::Record::from).map(|mut record| {
            record.hints.nested = true;
            record
        });
        let mut back = Collect::new();
        engine.run(etl_default::Rows::new(records).prompt(), writer()).unwrap();
        engine.run(dataset(), &mut back).map_err(|it| format!("{it} {:?}", it.report.sample_errors)).unwrap();
        prop_assert_eq!(back.rows(), rows);
        Ok(())
    });
    outcome.unwrap();
}
