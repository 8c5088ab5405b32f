//! Types, steps and checks, through the registry.

use etl_contract::{Decimal, Field, FieldTransformer, Transform, Value, row};
use etl_default::{BoundValues, LooseHeaders, Registry, checks, steps, types};
use etl_testkit::conformance;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// Each case is `input => output`, or `input => !code`.
#[track_caller]
fn reads(field: Field, cases: &str) {
    let mut transform = Registry::default().prepare(&field).unwrap();
    for (input, expected) in
        cases.split(" | ").map(|case| case.trim_start_matches(['\n', ' ']).split_once(" => ").unwrap())
    {
        let found = transform
            .apply_to(input)
            .map_or_else(|error| format!("!{}", error.known().unwrap().code), |value| value.to_string());
        assert_eq!(found, expected, "for {input:?}");
    }
}

#[test]
fn integers() {
    reads(
        Field::integer("n"),
        "007 => 7 | +7 => 7 | -0 => 0 | 12.0 => 12 | 1.2e3 => 1200 | 1,234,567 => 1234567 | 1 234 => 1234 | \
         -9223372036854775808 => -9223372036854775808 | 9223372036854775808 => !too_many_digits | 2.6 => !not_integer | \
         true => !not_integer | 1_000 => !not_integer | - => !not_integer | 1.000 => !ambiguous_number | \
         4.00638E+12 => !damaged_number | 4.006381333931E+12 => 4006381333931 | 0e999999999 => 0",
    );
    reads(Field::integer("n").option("decimal", ","), "1.200 => 1200 | 1,000 => 1 | 12.50 => !wrong_separator");
}

#[test]
fn decimals() {
    reads(
        Field::decimal("n"),
        "12.50 => 12.50 | 12,50 => 12.50 | 0,999 => 0.999 | 1,234.50 => 1234.50 | 1.234,50 => 1234.50 | .5 => 0.5 | \
         1\u{a0}234,5 => 1234.5 | 1'234.5 => 1234.5 | 12,34,567.8 => 1234567.8 | −3 => -3 | 1.234 => 1.234 | 1e3 => 1000 | \
         1,234 => !ambiguous_number | 12,34,5 => !not_number | NaN => !not_number | 1e-40 => !too_many_digits | \
         10000000000000000000000000000.01 => !too_many_digits",
    );
    reads(
        Field::decimal("n").option("scale", 2),
        "5 => 5.00 | 1.500 => 1.50 | 0.999 => !too_many_places | 999999999999999999 => 999999999999999999.00",
    );
    reads(Field::decimal("n").option("decimal", "."), "1,234 => 1234 | 12,50 => !wrong_separator");
}

#[test]
fn floats() {
    reads(
        Field::float("n"),
        "0.1 => 0.1 | 0.10000000000000001 => 0.1 | 0.30000000000000004 => 0.30000000000000004 | 5e-324 => 5e-324 | -0 => -0 | \
         9007199254740993 => !too_many_digits | 1e400 => !out_of_range | 1e-400 => !out_of_range | \
         1.111100002e-315 => !too_many_digits | inf => !not_number",
    );
}

#[test]
fn booleans() {
    reads(Field::boolean("b"), "YES => true | t => true | 1 => true | No => false | 0 => false | 2 => !not_boolean");
}

#[test]
fn dates_with_one_reading() {
    for spelling in [
        "2025/4/3",
        "20250403",
        "03.04.2025",
        "3 Apr 2025",
        "3-APR-2025",
        "April 3rd, 2025",
        "Thursday, April 3, 2025",
        "2025-04-03 00:00:00",
    ] {
        reads(Field::date("d"), &format!("{spelling} => 2025-04-03"));
    }
    reads(
        Field::date("d"),
        "13/04/2025 => 2025-04-13 | 4/13/2025 => 2025-04-13 | 04/04/2025 => 2025-04-04 | 03/04/2025 => !ambiguous_date | \
         07.04.25 => !short_year | 2025-02-31 => !no_such_date | Friday, April 3, 2025 => !no_such_date | 45750 => !not_date | \
         2025-04-03 10:00 => !unexpected_time | 2025-04-03T00:00:00Z => !unexpected_offset | 2025-04-03T => !not_date",
    );
}

#[test]
fn times_and_offsets() {
    reads(
        Field::time("t"),
        "8:10 => 08:10:00 | 12:05 AM => 00:05:00 | 2:30:01.250 pm => 14:30:01.25 | 23:59:60 => !not_time | 7 => !not_time",
    );
    reads(Field::datetime("t"), "2025-04-03 => 2025-04-03T00:00:00 | 2025-04-03T10:00:00+02:00 => !unexpected_offset");
    reads(
        Field::timestamp("t"),
        "2025-04-03 10:00:00+02 => 2025-04-03T08:00:00Z | 2025-04-03T10:00:00Z => 2025-04-03T10:00:00Z | \
         2025-04-03T10:00:00-0130 => 2025-04-03T11:30:00Z | 2025-04-03T10:00:00 => !missing_offset | \
         2025-04-03T10:00:00.0000000001Z => !not_timestamp",
    );
}

#[test]
fn formats_are_not_lenient() {
    reads(
        Field::date("d").option("format", "%d/%m/%Y"),
        "03/04/2025 => 2025-04-03 | 3/4/2025 => 2025-04-03 | 03/04/25 => !not_date",
    );
    reads(Field::date("d").option("format", "%d.%m.%y"), "01.01.68 => 2068-01-01 | 01.01.69 => 1969-01-01");
    reads(Field::date("d").option("format", "%Y%m%d"), "20251101 => 2025-11-01 | 2025111 => !not_date");
    reads(
        Field::date("d").option("format", "%F %R"),
        "2025-04-03 00:00 => 2025-04-03 | 2025-04-03 10:00 => !unexpected_time",
    );
    reads(Field::time("t").option("format", "%H.%M.%S"), "23.59.59 => 23:59:59 | 23.59.60 => !not_time");
}

#[test]
fn trimming_nulls_default_and_required_come_in_that_order() {
    let field = || Field::integer("n").option("nulls", ["n/a"]).min(1);
    reads(field(), "\u{a0}5\t => 5 | \tn/a =>  | NA => !not_integer");
    reads(field().or_default(3).required(), "n/a => 3 | \t => 3");
    reads(field().required(), "n/a => !required | \t => !required");
    reads(Field::text("t").option("trim", false).required(), "\ta => \ta | \t => !required");
    reads(Field::text("t").required().step_with("replace", ["-", ""]), "a-b => ab | - => !required");
}

#[test]
fn checks() {
    reads(Field::decimal("n").min(0.1).max(Decimal::TWO), "0.1 => 0.1 | 2.00 => 2.00 | 0.09 => !min | 2.01 => !max");
    reads(Field::date("d").option("format", "%d/%m/%Y").min("2025-01-01"), "31/12/2024 => !min");
    reads(
        Field::text("t").option("min_length", 2).option("max_length", 3),
        "東京 => 東京 | é => !min_length | abcd => !max_length",
    );
    reads(Field::text("t").pattern("a|ab"), "ab => ab | abc => !pattern | cab => !pattern");
    reads(Field::text("t").pattern(r"(?x) \w{2,40} \b # a word"), "Müller => Müller | a b => !pattern");
    reads(Field::text("t").one_of(["DE", "a longer one"]), "DE => DE | a longer one => a longer one | de => !one_of");
    reads(Field::decimal("n").one_of([1, 2]), "1.0 => 1.0 | 3 => !one_of");
}

#[test]
fn steps() {
    reads(Field::text("t").step("slugify"), "São Paulo, (SP) => sao-paulo-sp");
    reads(Field::text("t").step("uppercase"), "straße => STRASSE");
    reads(Field::boolean("b").step("lowercase").step_with("map", row! { "ja" => "yes" }), "JA => true | no => false");
    let list = |field: Field| field.step_with("split", ";").step("trim");
    reads(list(Field::text("t")).step_with("join", "+"), "a; b => a+b");
    reads(list(Field::json("t")).option("max_length", 2), r#"a; b => ["a","b"] | a;b;c => !max_length"#);
}

#[test]
fn a_typed_number_is_not_subject_to_the_decimal_separator() {
    let mut transform = Registry::default().prepare(&Field::decimal("n").option("decimal", ",").step("trim")).unwrap();
    assert_eq!(transform.apply_to(Decimal::new(1234, 3)).unwrap().to_string(), "1.234");
}

#[test]
fn a_wrong_field_fails_set_up_and_names_the_option() {
    let cases = [
        (Field::new("n", "intger"), "did you mean `integer`?"),
        (Field::integer("n").option("mni", 1), "`mni`"),
        (Field::integer("n").option("scale", 2), "the type integer has no such option"),
        (Field::integer("n").min(5).max(1), "above `max`"),
        (Field::integer("n").or_default("x"), "`default`: expected a whole number"),
        (Field::text("t").min(1), "`min_length`"),
        (Field::text("t").pattern("a)(b"), "`pattern`"),
        (Field::text("t").step("upercase"), "did you mean `uppercase`?"),
        (Field::text("t").step("replace"), "from ="),
        (Field::text("t").step_with("trim", "x"), "takes no argument"),
        (Field::date("d").option("format", "dd/mm/yyyy"), "`format`"),
        (Field::time("t").option("format", "%I:%M"), "%p"),
    ];
    for (field, expected) in cases {
        let error = Registry::default().prepare(&field).err().unwrap().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn the_stock_parts_conform() {
    let refuses = [("x".into(), None)];
    conformance::transformer(types::IntegerType, &Field::integer("n"), &refuses);
    conformance::transformer(types::FloatType, &Field::float("n"), &refuses);
    conformance::transformer(types::DecimalType, &Field::decimal("n").option("scale", 28), &refuses);
    conformance::transformer(types::BooleanType, &Field::boolean("n"), &refuses);
    conformance::transformer(types::JsonType, &Field::json("n"), &refuses);
    for field in [Field::date("d"), Field::time("d"), Field::datetime("d"), Field::timestamp("d")] {
        conformance::transformer(types::TemporalType, &field, &refuses);
    }
    conformance::transformer(checks::Pattern, &Field::text("t").pattern("y"), &refuses);
    conformance::transformer(steps::Slugify, &Field::text("t"), &[("A b".into(), Some("a-b".into()))]);
    conformance::transformer(Registry::default(), &Field::text("t").required().one_of(["y"]), &refuses);
    conformance::header_resolver(
        &LooseHeaders,
        &[("item_no", &["Item No"], Some(0)), ("qty", &["QTY", "qty"], Some(1))],
    );
    conformance::value_resolver(&BoundValues);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn what_is_printed_is_read_back(whole: i64, places in 0..20_u32, float in prop::num::f64::NORMAL | prop::num::f64::SUBNORMAL) {
        let values: [(Field, Value); 3] = [
            (Field::integer("n"), whole.into()),
            (Field::decimal("n"), Decimal::new(whole >> (places * 3), places).into()),
            (Field::float("n"), float.into()),
        ];
        for (field, value) in values {
            let read = Registry::default().prepare(&field).unwrap().apply_to(value.to_string()).unwrap();
            prop_assert_eq!(read.to_string(), value.to_string());
        }
    }

    #[test]
    fn the_common_spelling_is_read_as_any_other(digits in "[0-9]{1,12}(\\.[0-9]{0,6})?") {
        for field in [Field::integer("n"), Field::decimal("n"), Field::decimal("n").option("scale", 4), Field::float("n")] {
            let mut transform = Registry::default().prepare(&field).unwrap();
            let mut read = |text: &str| transform.apply_to(text).ok().map(|value| value.to_string());
            prop_assert_eq!(read(&digits), read(&format!("+{digits}")));
        }
    }
}

#[test]
fn a_parser_that_supports_a_field_comes_before_ours_and_keeps_the_checks() {
    let mut registry = Registry::default();
    registry.add_parser(|value: &mut Value, _: &mut etl_contract::Context| {
        *value = i64::from_str_radix(value.text()?, 16)?.into();
        Ok(())
    });
    let mut transform = registry.prepare(&Field::integer("n").max(20)).unwrap();
    assert_eq!(transform.apply_to(" 10 ").unwrap(), 16);
    assert!(transform.apply_to("15").is_err());
}

#[test]
fn a_fixed_format_of_any_width_finds_each_number() {
    let moment = jiff::civil::datetime(1987, 6, 25, 14, 39, 52, 0);
    for (before, between) in (0..10).flat_map(|before| ["", ".", "--"].map(|between| ("x".repeat(before), between))) {
        for (kind, parts, expected) in [
            ("time", &["%H", "%M", "%S"][..], Value::from(moment.time())),
            ("date", &["%d", "%m", "%Y"], moment.date().into()),
            ("datetime", &["%H", "%M", "%S", "%Y", "%m", "%d"], moment.into()),
        ] {
            let format = format!("{before}{}", parts.join(between));
            let mut transform = Registry::default().prepare(&Field::new("at", kind).option("format", &format)).unwrap();
            assert_eq!(transform.apply_to(moment.strftime(&format).to_string()).unwrap(), expected, "{format}");
        }
    }
}
