//! SQLite.
#![cfg(feature = "sqlite")]

mod common;

use common::database::{self, Database};
use etl_contract::{Dataset, Value, Writer};
use etl_engine::Engine;
use etl_io::{Mode, Selection, SqliteDataset, SqliteWriter};
use etl_testkit::{FakeDataset, rows};
use tempfile::{TempDir, tempdir};

impl Database for TempDir {
    fn execute(&self, statements: &str) {
        rusqlite::Connection::open(self.path().join("x.sqlite")).unwrap().execute_batch(statements).unwrap();
    }

    fn writer(&self, table: &str, mode: Mode) -> impl Writer {
        SqliteWriter::new(self.path().join("x.sqlite"), table).mode(mode)
    }

    fn dataset(&self, selection: Selection) -> impl Dataset {
        SqliteDataset::new(self.path().join("x.sqlite"), selection)
    }
}

#[test]
fn it_conforms_both_ways() {
    database::conforms(&tempdir().unwrap());
}

#[test]
fn a_refused_row_is_one_error() {
    database::refuses_single_rows(&tempdir().unwrap());
}

#[test]
fn it_upserts_and_replaces() {
    database::upserts_and_replaces(&tempdir().unwrap());
}

#[test]
fn no_column_changes_a_value() {
    let number = Value::from_numeral;
    let cases = vec![
        ("INTEGER", "12".into(), Some("12")),
        ("INTEGER", "012".into(), None),
        ("INTEGER", number("2.5"), None),
        ("REAL", number("0.1"), Some("0.1")),
        ("REAL", 9_007_199_254_740_993_i64.into(), None),
        ("REAL", f64::NAN.into(), None),
        ("DECIMAL(30, 2)", number("12.50"), Some("12.5")),
        ("DECIMAL(30, 2)", number("1234567890123456789.01"), None),
        ("STRING", "01067".into(), None),
        ("STRING", "1.10".into(), None),
        ("STRING", "1.1".into(), Some("1.1")),
        ("STRING", "1e5".into(), None),
        ("DATE", "2025-04-03".into(), Some("2025-04-03")),
        ("TEXT", number("12.50"), Some("12.50")),
        ("", "01067".into(), Some("01067")),
        ("TEXT NOT NULL ON CONFLICT IGNORE", Value::Null, None),
    ];
    database::respects_types(&tempdir().unwrap(), cases);
}

#[test]
fn a_failed_run_leaves_no_new_file() {
    let (folder, input) = (tempdir().unwrap(), FakeDataset::new(rows![["a"], [1], [2]]).fail_on_row(2));
    Engine::builder().flush_every(1).build().unwrap().run(input, folder.writer("t", Mode::Append)).unwrap_err();
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_row_that_a_trigger_fails_is_not_stored() {
    let folder = tempdir().unwrap();
    folder.execute("CREATE TABLE t (v JSON); CREATE TRIGGER no AFTER INSERT ON t WHEN new.v = 2 BEGIN SELECT RAISE(FAIL, 'no'); END");
    let fields = Engine::builder().field(etl_contract::Field::json("v"));
    assert_eq!(folder.load(fields, Mode::Append, rows![["v"], [r#""1.10""#], [2]]).unwrap().refused, 1);
    assert_eq!(folder.query("SELECT * FROM t").unwrap(), rows![["v"], [r#""1.10""#]]);
}
