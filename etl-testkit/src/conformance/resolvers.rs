use etl_contract::{Binding, Field, FieldValueResolver, Header, HeaderResolver, Record, Value, row};

use super::{same, succeeds};

/// Checks a [`HeaderResolver`]. Each example is a name, a header, and the column that is meant.
///
/// Besides: it gives the same answer each time, never a column that the header lacks, and never
/// one of two columns that have the same name.
///
/// ```
/// etl_testkit::conformance::header_resolver(&etl_default::LooseHeaders, &[("qty", &["sku", "QTY"], Some(1))]);
/// ```
#[track_caller]
pub fn header_resolver(resolver: &impl HeaderResolver, examples: &[(&str, &[&str], Option<usize>)]) {
    for (name, names, expected) in examples {
        let header = Header::new(names.iter().copied());
        let resolve = |name, header: &Header| {
            succeeds("a header resolver must accept its example", resolver.resolve(name, header))
        };
        for _ in 0..2 {
            same(
                &format!("a header resolver must find the example's column for {name:?}, each time"),
                *expected,
                resolve(name, &header),
            );
        }
        same("a header resolver must find nothing in an empty header", None, resolve(name, &Header::default()));
        for odd in ["", " ", "é", "東京", "a.b"] {
            let beyond = resolver.resolve(odd, &header).ok().flatten().filter(|column| *column >= header.len());
            same("a header resolver must not give a column that the header lacks", None, beyond);
        }
        if let Some(column) = expected {
            let doubled = Header::new(names.iter().chain([&names[*column]]).copied());
            same(
                "a header resolver must give an error for two equal candidates",
                true,
                resolver.resolve(name, &doubled).is_err(),
            );
        }
    }
}

/// Checks a [`FieldValueResolver`], on a field named `sku` for which it needs a column.
///
/// It tells missing from null, overwrites whatever an earlier row left in the value, and gives the
/// same answer twice. A column that it calls plain holds that answer.
///
/// ```
/// etl_testkit::conformance::value_resolver(&etl_default::BoundValues);
/// ```
#[track_caller]
pub fn value_resolver(resolver: &impl FieldValueResolver) {
    let (field, bound) = (Field::text("sku"), [Binding { column: 1, keys: Vec::new() }]);
    let resolve = |bound: &[Binding], record: &Record, mut value: Value| {
        succeeds("a value resolver must accept a plain record", resolver.resolve(&field, bound, record, &mut value))
            .then_some(value)
    };
    for held in [Value::from("A-1"), 7.into(), Value::Null] {
        let record = Record::from(row! { "other" => "x", "sku" => held.clone() }).at_line(1);
        let answer = resolve(&bound, &record, Value::Null);
        same(&format!("a value resolver must not call {held:?} in a bound column missing"), true, answer.is_some());
        same("a value resolver must give the same answer twice", &answer, &resolve(&bound, &record, Value::Null));
        same(
            "a value resolver must overwrite what an earlier row left",
            &answer,
            &resolve(&bound, &record, "stale".into()),
        );
        if let Some(column) = resolver.plain_column(&field, &bound) {
            same(
                "a value resolver's plain column must hold its answer",
                answer.as_ref(),
                record.into_row().values().get(column),
            );
        }
    }
    let unbound = resolve(&[], &Record::from(row! { "other" => "x" }), "stale".into());
    same("a value resolver must call a value with no column missing", None, unbound);
}
