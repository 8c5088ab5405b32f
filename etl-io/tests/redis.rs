//! The Redis store. The ignored tests need a server at `ETL_TEST_REDIS`, which `.ci/servers` starts.
#![cfg(feature = "redis")]

use std::net::TcpListener;
use std::time::Duration;

use etl_contract::{Field, Report};
use etl_default::{Cached, Ttl, steps};
use etl_engine::Engine;
use etl_io::RedisCache;
use etl_testkit::{FakeWriter, assert_report, conformance, rows};

fn server() -> String {
    std::env::var("ETL_TEST_REDIS").expect("ETL_TEST_REDIS holds a throwaway server's URL")
}

fn run(url: &str, cache_key: &str) -> Report {
    let cached = Cached::new(cache_key, steps::Uppercase)
        .ttl(Ttl::After(Duration::from_secs(60)))
        .store(RedisCache::new(url).unwrap());
    let (builder, writer) =
        (Engine::builder().field(Field::text("city")).field_type("text", cached), FakeWriter::new());
    let report = builder.build().unwrap().run(rows![["city"], ["la paz"]], writer.clone()).unwrap();
    assert_eq!(writer.committed(), rows![["city"], ["LA PAZ"]]);
    report
}

#[test]
#[ignore = "needs a Redis server"]
fn conforms() {
    conformance::cache_store(&RedisCache::new(&server()).unwrap());
}

#[test]
#[ignore = "needs a Redis server"]
fn entries_outlive_the_engine_and_expire_on_the_server() {
    let mut connection = redis::Client::open(server()).unwrap().get_connection().unwrap();
    redis::cmd("SET").arg("shared|la%20paz").arg("not ours").exec(&mut connection).unwrap();
    assert_report(&run(&server(), "shared")).counter("cache_misses", 1);
    assert_report(&run(&server(), "shared")).counter("cache_hits", 1);
    let seconds_left: i64 = redis::cmd("TTL").arg("shared|la%20paz").query(&mut connection).unwrap();
    assert!((1..=60).contains(&seconds_left));

    // An entry of format 1 must keep opening.
    redis::cmd("SET").arg("stored|la%20paz").arg(r#"[1,null,["text","LA PAZ"]]"#).exec(&mut connection).unwrap();
    assert_report(&run(&server(), "stored")).counter("cache_hits", 1);
}

#[test]
fn a_server_that_hangs_up_is_one_warning_with_no_password() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("redis://:hunter2@{}", listener.local_addr().unwrap());
    std::thread::spawn(move || drop(listener.accept()));
    assert_eq!(run(&url, "k").warnings, ["the cache `k` failed, so its values were computed"]);
    assert!(!RedisCache::new("http://:hunter2@localhost").err().unwrap().to_string().contains("hunter2"));
}
