//! The language, and rules.

use etl_contract::{Date, Field, Value, row};
use etl_default::Collect;
use etl_engine::Engine;
use etl_expr::{Expression, Rule};
use etl_testkit::{assert_report, rows};

fn evaluate(text: &str) -> etl_contract::Result<Value> {
    let row = row! {
        "qty" => 3, "price" => Value::from_numeral("0.10"), "rate" => 0.19, "none" => Value::Null, "user" => "Ana",
        "Ship Date" => Date::constant(2025, 4, 3), "to" => row! { "zip" => "01067" },
    };
    let expression: Expression = text.parse()?;
    expression.check_names(&Vec::from_iter(row.iter().map(|(name, _)| name)))?;
    expression.evaluate(&|index| row[expression.names().nth(index).unwrap()].clone())
}

#[test]
fn values_are_exact_and_nulls_are_sqls() {
    let cases = [
        ("qty * price", "0.30"),
        ("0.1 + 0.2 = 0.3", "true"),
        ("price * rate", "0.0190"),
        ("7 / 2", "3.50"),
        ("9223372036854775807 + 1", "9223372036854775808"),
        ("round(2 / qty, 2)", "0.67"),
        ("round(-2.5)", "-3"),
        ("1 / qty < 0.34", "true"),
        ("-7 % 2", "-1"),
        ("none + 1", ""),
        ("none > 1 OR qty == 3", "true"),
        ("none > 1 AND qty = 3", ""),
        ("qty <> 3 AND 1 / 0 = 1", "false"),
        ("qty NOT IN (1, 2)", "true"),
        ("qty IN (1, none)", ""),
        ("qty BETWEEN 1 AND 3", "true"),
        ("none IS DISTINCT FROM 1", "true"),
        ("CASE WHEN qty > 5 THEN 'many' ELSE upper(user) END", "ANA"),
        ("CASE qty WHEN 3 THEN 'three' END", "three"),
        ("concat(user, none, qty) || '!'", "Ana3!"),
        ("coalesce(none, greatest(none, 1, qty))", "3"),
        ("substring(\"to\".zip, 2, 2) || trim(' a ') || floor(2.7)", "10a2"),
        ("\"Ship Date\" + 30 - DATE '2025-01-01'", "122"),
        ("\"Ship Date\" >= '2025-04-03' AND year(\"Ship Date\") = 2025", "true"),
    ];
    cases.into_iter().for_each(|(text, expected)| assert_eq!(evaluate(text).unwrap().to_string(), expected, "{text}"));
}

#[test]
fn what_would_be_rounded_guessed_or_endless_is_an_error() {
    let (deep, long) = (format!("{}1{}", "(".repeat(999), ")".repeat(999)), "1+".repeat(2000) + "1");
    let bomb = (0..9).fold("'a'".to_owned(), |inner, _| format!("replace({inner}, 'a', '{}')", "a".repeat(50)));
    let cases = [
        ("1 / 3", "round("),
        ("10000000000000000000000000000 + 0.01", "round("),
        ("qty / 0", "by zero"),
        ("rate / 0", "by zero"),
        ("user > 1", "cannot compare text with a number"),
        ("qty AND true", "expected a condition"),
        ("qyt + 1", "did you mean `qty`?"),
        ("user = \"Ana\"", "single ones for text"),
        ("none = NULL", "IS NULL"),
        ("rond(1)", "did you mean `round`?"),
        ("abs(1, 2)", "cannot take 2"),
        ("abs(DISTINCT 1)", "not supported"),
        ("(SELECT 1)", "not supported"),
        ("qty +", "no SQL expression"),
        ("1; DROP", "no SQL expression"),
        (&deep, "too deeply"),
        (&long, "too deeply"),
        (&bomb, "16 MiB"),
    ];
    for (text, expected) in cases {
        let message = evaluate(text).unwrap_err().to_string();
        assert!(message.contains(expected), "{text}: {message}");
    }
}

#[test]
fn a_rule_sees_invalid_rows_unless_it_needs_the_field_that_failed() {
    let fields = [Field::integer("low"), Field::integer("high").to("top"), Field::integer("other")];
    let rule = |text: &str| Rule::new(text.parse().unwrap());
    let order = rule("coalesce(high, 0) >= low").code("order").blame(["high", "low"]).step(&fields).unwrap();
    let doubt = rule("low < 9").warning(true).step(&fields).unwrap();
    let input = rows![["Low", "High", "other"], [2, "01", "x"], [2, "x", 0], [9, 9, 0], [Value::Null, 1, 0]];
    let mut output = Collect::new();
    let report =
        Engine::builder().fields(fields).step(order).step(doubt).build().unwrap().run(input, &mut output).unwrap();

    assert_report(&report).errors([(1, "high", "order"), (1, "other", "not_integer"), (2, "high", "not_integer")]);
    assert_report(&report).says(r#"High is "01": expected coalesce(high, 0) >= low"#).written(2);
    assert_eq!((report.warning_count, report.warning_counts[0].examples[0].position.line), (1, 3));
}
