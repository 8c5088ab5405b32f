//! Row steps: a header from the first row, converters with and without a condition, and a mapping.

use etl_contract::{Failure, Field, Row, Step};
use etl_default::{Collect, row_steps};
use etl_engine::Engine;

fn convert() -> Result<Vec<Row>, Failure> {
    let double = Step::value("count", |count| {
        *count = count.as_decimal().map(|count| count + count).into();
        Ok(())
    });
    let shout = Step::value("word", |word| {
        *word = word.text()?.to_uppercase().into();
        Ok(())
    });
    let engine = Engine::builder()
        .input_step(row_steps::header())
        .input_step(row_steps::skip_first(1))
        .fields([Field::text("word"), Field::integer("count")])
        .step(double)
        .step(shout.when_field("word", |word| word.as_str().is_some_and(|word| word.starts_with("foo"))))
        .step(row_steps::move_value("count", "stats.doubled"))
        .build()?;

    let table = [["word", "count"], ["foobar", "21"], ["bazbar", "4"]];
    let mut output = Collect::new();
    engine.run(Vec::from(table.map(Row::numbered)), &mut output)?;
    Ok(output.into_rows())
}

fn main() -> Result<(), Failure> {
    convert()?.iter().for_each(|row| println!("{row}"));
    Ok(())
}

#[test]
fn doubles_one_field_and_shouts_only_foobar() {
    let rows: Vec<String> = convert().unwrap().iter().map(Row::to_string).collect();
    assert_eq!(rows, [r#"{"word":"FOOBAR","stats":{"doubled":42}}"#, r#"{"word":"bazbar","stats":{"doubled":8}}"#]);
}
