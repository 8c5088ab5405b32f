//! Tests against a real PostgreSQL, which `.ci/servers` starts.
#![cfg(feature = "postgres")]

mod common;

use common::database::{self, Database};
use etl_contract::{Dataset, Event, FailureKind, Time, Value, Writer, row};
use etl_engine::Engine;
use etl_io::{Mode, Postgres, PostgresDataset, PostgresWriter, Selection};
use etl_testkit::rows;

/// The URL of a database that has been made afresh.
struct Fresh(String);

fn server() -> String {
    std::env::var("ETL_TEST_POSTGRES").expect("ETL_TEST_POSTGRES is the URL of a throwaway server, with no database")
}

fn fresh(name: &str) -> Fresh {
    let admin = Fresh(format!("{}/postgres", server()));
    admin.execute(&format!("DROP DATABASE IF EXISTS {name}"));
    admin.execute(&format!("CREATE DATABASE {name}"));
    Fresh(format!("{}/{name}", server()))
}

impl Database for Fresh {
    fn execute(&self, statements: &str) {
        postgres::Client::connect(&self.0, postgres::NoTls).unwrap().batch_execute(statements).unwrap();
    }

    fn writer(&self, table: &str, mode: Mode) -> impl Writer {
        PostgresWriter::new(Postgres::new(&self.0).unwrap(), table).mode(mode)
    }

    fn dataset(&self, selection: Selection) -> impl Dataset {
        PostgresDataset::new(Postgres::new(&self.0).unwrap(), selection)
    }
}

#[test]
#[ignore = "needs a server"]
fn it_conforms_both_ways() {
    database::conforms(&fresh("conforms"));
}

#[test]
#[ignore = "needs a server"]
fn a_refused_row_is_one_error() {
    database::refuses_single_rows(&fresh("refuses"));
}

#[test]
#[ignore = "needs a server"]
fn it_upserts_and_replaces() {
    database::upserts_and_replaces(&fresh("upserts"));
}

#[test]
#[ignore = "needs a server"]
fn no_column_changes_a_value() {
    let (database, number, uuid) = (fresh("types"), Value::from_numeral, "00000000-0000-0000-0000-0000000000ff");
    database.execute("CREATE DOMAIN price AS numeric(4, 2) CHECK (VALUE > 0); CREATE TYPE size AS ENUM ('S', 'M')");
    let cases = vec![
        ("smallint", "32767".into(), Some("32767")),
        ("smallint", 32_768.into(), None),
        ("integer", number("2.5"), None),
        ("real", number("0.1"), Some("0.1")),
        ("real", 16_777_217.into(), None),
        ("numeric", number("-0.0000000000000000000000000001"), Some("-0.0000000000000000000000000001")),
        ("numeric", number("79228162514264337593543950335"), Some("79228162514264337593543950335")),
        ("numeric(2, -1)", 120.into(), Some("120")),
        ("numeric(2, -1)", 125.into(), None),
        ("price", number("99.990"), Some("99.99")),
        ("price", number("0.995"), None),
        ("price", 100.into(), None),
        ("price", 0.into(), None),
        ("varchar(2)", "東京".into(), Some("東京")),
        ("varchar(2)", "ab ".into(), None),
        ("text", "a\0b".into(), None),
        ("size", "M".into(), Some("M")),
        ("size", "XL".into(), None),
        ("uuid", uuid.into(), Some(uuid)),
        ("jsonb", r#"{"a": 1.50}"#.into(), Some(r#"{"a":1.50}"#)),
        ("jsonb", "{".into(), None),
        ("date", "2025-04-03 10:00:00".into(), None),
        ("time(0)", Time::new(1, 2, 3, 500_000_000).unwrap().into(), None),
        ("time", Time::new(1, 2, 3, 1).unwrap().into(), None),
        ("timestamp", "2025-04-03T10:00:00Z".into(), None),
        ("timestamptz", "2025-04-03T10:00:00".into(), None),
    ];
    database::respects_types(&database, cases);
}

#[test]
#[ignore = "needs a server"]
fn a_dropped_connection_leaves_the_earlier_rows() {
    let database = fresh("dropped");
    database.execute("CREATE SCHEMA shop; CREATE TABLE shop.t (n bigint); INSERT INTO shop.t VALUES (0)");
    let engine = Engine::builder().flush_every(1).build().unwrap();
    let others = "FROM pg_stat_activity WHERE datname = 'dropped' AND pid <> pg_backend_pid()";
    let run = engine.new_run().on(Event::Flush, |_, _| {
        database.execute(&format!("SELECT pg_terminate_backend(pid, 5000) {others}"));
        Ok(())
    });
    let failure = run.run(rows![["n"], [1], [2]], database.writer("shop.t", Mode::Replace)).unwrap_err();
    assert_eq!((failure.kind, database.query("TABLE shop.t").unwrap()), (FailureKind::Output, vec![row! { "n" => 0 }]));
}

#[test]
#[ignore = "needs a server"]
fn each_sslmode_means_what_it_does_to_libpq() {
    let folder =
        std::env::var("ETL_TEST_CERTIFICATES").expect("the folder of server.crt, for localhost, and other.crt");
    let is_encrypted = |host: &str, mode: &str, root: &str| {
        let root = if root.is_empty() { String::new() } else { format!("&sslrootcert={folder}/{root}.crt") };
        let url = format!("{}/postgres?sslmode={mode}{root}", server().replace("127.0.0.1", host));
        let rows = Fresh(url).query("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()");
        rows.ok().map(|rows| rows[0]["ssl"] == true)
    };
    let cases = [
        ("127.0.0.1", "disable", "", Some(false)),
        ("127.0.0.1", "allow", "", Some(false)),
        ("127.0.0.1", "prefer", "", Some(true)),
        ("127.0.0.1", "require", "", Some(true)),
        ("127.0.0.1", "require", "other", None),
        ("127.0.0.1", "verify-ca", "", None),
        ("127.0.0.1", "verify-ca", "other", None),
        ("127.0.0.1", "verify-ca", "server", Some(true)),
        ("127.0.0.1", "verify-full", "server", None),
        ("localhost", "verify-full", "server", Some(true)),
    ];
    for (host, mode, root, expected) in cases {
        assert_eq!(is_encrypted(host, mode, root), expected, "{host} {mode} {root}");
    }
}

#[test]
#[ignore = "needs a server"]
fn replacing_does_not_cascade_through_a_partition() {
    let database = fresh("partitions");
    database.execute(
        "CREATE TABLE t (n int PRIMARY KEY) PARTITION BY RANGE (n); CREATE TABLE part PARTITION OF t DEFAULT;
         CREATE TABLE other (n int REFERENCES part ON DELETE CASCADE)",
    );
    assert!(
        database.load(Engine::builder(), Mode::Replace, rows![["n"], [1]]).unwrap_err().to_string().contains("other")
    );
}

#[test]
fn a_url_that_could_be_misread_is_refused_without_its_password() {
    for url in ["postgres://a:se@cret@host/db", "postgres://a:se?cret@host/db", "postgres://a:cret/db", "password=cret"]
    {
        assert!(!Postgres::new(url).unwrap_err().to_string().contains("cret"));
    }
}
