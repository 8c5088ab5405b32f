//! Values, rows and paths.

use etl_contract::{Date, Decimal, Field, Header, Path, Row, Timestamp, Value, row};
use serde::{Deserialize, Serialize};

#[test]
fn each_value_has_one_spelling() {
    let day = Date::constant(987, 4, 3);
    let cases: [(Value, &str); 10] = [
        (Value::Null, ""),
        (1.0.into(), "1"),
        ((0.1 + 0.2).into(), "0.30000000000000004"),
        (Decimal::new(-5, 3).into(), "-0.005"),
        (Decimal::new(1500, 2).into(), "15.00"),
        (Decimal::MAX.into(), "79228162514264337593543950335"),
        (u64::MAX.into(), "18446744073709551615"),
        (day.into(), "0987-04-03"),
        (day.at(1, 2, 3, 500_000_000).into(), "0987-04-03T01:02:03.5"),
        (Timestamp::UNIX_EPOCH.into(), "1970-01-01T00:00:00Z"),
    ];
    for (value, text) in cases {
        assert_eq!(value.to_string(), text);
    }
}

#[test]
fn json_keeps_every_digit_and_refuses_what_it_cannot_keep() {
    let json = r#"{"z":[1.10,-0,-0.0,1e3,123456789012345678901234567890123.5],"a":"\"é\n"}"#;
    assert_eq!(Value::from_json(json, 2).unwrap().to_string(), json);
    let code = |json: &str| Value::from_json(json, 2).unwrap_err().known().unwrap().code.clone();
    assert_eq!(code(r#"[{"a":1,"a":2}]"#), "repeated_key");
    assert_eq!(code(&"[".repeat(100_000)), "too_deep");
    assert_eq!(code("[1,]"), "not_json");
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Size {
    Small,
    Custom { width: u8 },
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Item {
    sku: String,
    serial: u64,
    weight: f32,
    price: Decimal,
    due: Option<Date>,
    sizes: Vec<Size>,
}

#[test]
fn a_struct_becomes_a_row_in_its_own_order_and_comes_back() {
    let (price, sizes) = (Decimal::new(150, 2), vec![Size::Small, Size::Custom { width: 3 }]);
    let item = Item { sku: "01".into(), serial: u64::MAX, weight: 0.1, price, due: None, sizes };
    let row = Row::try_from(Value::from_serialize(&item).unwrap()).unwrap();
    assert_eq!(row.header(), &Header::new(["sku", "serial", "weight", "price", "due", "sizes"]));
    assert_eq!(row.deserialize::<Item>().unwrap(), item);
}

#[test]
fn deserializing_rounds_nothing_and_names_the_column() {
    #[derive(Debug, Deserialize)]
    struct Reading {
        level: f64,
    }
    assert_eq!(row! { "level" => Decimal::new(1250, 2) }.deserialize::<Reading>().unwrap().level, 12.5);
    let error = row! { "level" => 9_007_199_254_740_993_i64 }.deserialize::<Reading>().unwrap_err();
    assert_eq!(error.to_string(), "level: a float would round 9007199254740993");
}

#[test]
fn editing_a_row_leaves_those_that_share_its_header_alone() {
    let header = Header::new((0..40).map(|column| format!("c{column}")));
    let original = Row::with_header(&header, 0..40).unwrap();
    for round in 0..6 {
        let mut row = original.clone();
        row.insert(&format!("new{}", round % 5), round);
        assert_eq!(row.remove("c3"), Some(3.into()));
        row.insert("last", true);
        assert_eq!(
            (&row["c39"], &row["last"], row.get("c3"), row.values().len()),
            (&39.into(), &true.into(), None, 41)
        );
    }
    assert_eq!((original.header().len(), &original["c3"]), (40, &3.into()));
}

#[test]
fn a_path_never_overwrites_a_parent() {
    let mut row = row! { "a" => 1, "x.y" => 2, "list" => [5, 6] };
    assert!(Path::from("a.b").set(&mut row, 9.into()).is_err());
    assert_eq!(row["a"], 1);
    for (path, expected) in [("x.y", 2), (r"x\.y", 2), ("list.1", 6)] {
        assert_eq!(Path::from(path).get(&row), Some(&expected.into()));
    }
}

#[test]
fn a_field_is_serde_data() {
    let field = Field::integer("qty").from(["Menge"]).to("count").required().make_virtual().min(1).step("trim");
    let json = serde_json::to_string(&field).unwrap();
    assert_eq!(
        json,
        r#"{"name":"qty","type":"integer","from":["Menge"],"required":true,"to":"count","virtual":true,"min":1,"steps":["trim"]}"#
    );
    assert_eq!(serde_json::from_str::<Field>(&json).unwrap(), field);
}

#[test]
fn numbers_and_strings_are_spelt_as_the_standard_library_and_serde_json_do() {
    let whole = (0..2000).chain((2000..200_000_000).step_by(99_991)).chain([9999, 10_000, 99_999_999, 100_000_000]);
    for number in whole.flat_map(|number: i64| [number, -number]) {
        assert_eq!(Value::from(number).to_string(), number.to_string());
        let (decimal, float) =
            (etl_contract::Decimal::new(number, number.unsigned_abs() as u32 % 10), number as f64 / 100.0);
        assert_eq!(
            (Value::from(decimal).to_string(), Value::from(float).to_string()),
            (decimal.to_string(), float.to_string())
        );
    }
    for (len, odd) in (0..40).flat_map(|len| ["", "\"", "\\", "\x1f", "é"].map(|odd| (len, odd))) {
        for text in (0..=len).map(|at| format!("{}{odd}{}", &"0123456789".repeat(4)[..at], " ".repeat(len - at))) {
            let mut json = Vec::new();
            Value::from(&text).write_json(&mut json);
            assert_eq!(json, serde_json::to_vec(&text).unwrap());
        }
    }
}

#[test]
fn an_error_writes_the_json_that_serde_does() {
    use etl_contract::{KnownError, ReportedError, Site};

    let plain = ReportedError::new(KnownError::invalid("code", "a reason"), Site::default());
    let known =
        KnownError::technical("code", "\"a\" \\ \u{1}\n\"\"").with_param("min", 1.5).with_application_code("E1");
    let mut site = Site::default();
    (site.field, site.column, site.value) = (Some("é".into()), Some("a \"long\" name".into()), vec![1, 2].into());
    (site.position.source, site.position.last_line) = (Some("in.csv".into()), Some(3));
    let mut usual = Site::default();
    (usual.stage, usual.value, usual.position.record) = (etl_contract::Stage::Transform, "a \"b\"".into(), Some(4));
    let usual = ReportedError::new(KnownError::invalid("code", "a reason"), usual);
    for error in [plain, usual, ReportedError::new(known, site)] {
        let mut ours = Vec::new();
        error.write_json(&mut ours).unwrap();
        assert_eq!(String::from_utf8(ours).unwrap(), serde_json::to_string(&error).unwrap());
    }
}
