//! Merges a CSV file with a second source, which calls the key by another name.

use etl_contract::{Failure, Field, Row, row};
use etl_default::{Aggregator, Collect, row_steps};
use etl_engine::Engine;
use etl_io::{CsvDataset, Input};

fn merge() -> Result<Vec<Row>, Failure> {
    let users =
        CsvDataset::new(Input::bytes("users.csv", "id,email,name\n1,ana@example.com,Ana\n2,kai@example.com,Kai\n"));
    let accounts = vec![
        row! { "courriel" => "kai@example.com", "twitter" => "@kai" },
        row! { "courriel" => "ana@example.com", "twitter" => "@ana" },
    ];
    let renamed = Engine::builder().step(row_steps::move_value("courriel", "email")).build()?.over(accounts);
    let merged = Aggregator::new(["email"], ["id", "email", "name", "twitter"]).input(users).input(renamed);

    let fields = [Field::integer("id"), Field::text("email"), Field::text("name"), Field::text("twitter")];
    let mut output = Collect::new();
    Engine::builder().fields(fields).build()?.run(merged, &mut output)?;
    Ok(output.into_rows())
}

fn main() -> Result<(), Failure> {
    merge()?.iter().for_each(|row| println!("{row}"));
    Ok(())
}

#[test]
fn gives_each_row_as_soon_as_it_is_whole() {
    let expected = etl_testkit::rows![
        ["id", "email", "name", "twitter"],
        [2, "kai@example.com", "Kai", "@kai"],
        [1, "ana@example.com", "Ana", "@ana"]
    ];
    assert_eq!(merge().unwrap(), expected);
}
