use std::time::Duration;

use etl_contract::{CacheEntry, CacheStore, Date, Decimal, Map, Timestamp, Value};

use super::{same, succeeds};

/// Checks a [`CacheStore`] that has room for a few dozen entries. Its keys start with `conformance|`.
///
/// Every value comes back with its exact type, null is not a miss, and a later entry wins.
///
/// ```
/// etl_testkit::conformance::cache_store(&etl_testkit::FakeCacheStore::new());
/// ```
#[track_caller]
pub fn cache_store(store: &impl CacheStore) {
    let day = Date::constant(2025, 4, 3);
    let moment = day.at(14, 30, 5, 123_456_789);
    let mut values: Vec<Value> =
        vec![Value::Null, true.into(), i64::MIN.into(), 1.into(), 1.0.into(), (0.1 + 0.2).into(), f64::NAN.into()];
    values.extend([
        Decimal::new(150, 2).into(),
        Decimal::ONE.into(),
        Value::from_numeral("1e3"),
        "".into(),
        "1".into(),
        "東京\0".into(),
    ]);
    values.extend([
        day.into(),
        "2025-04-03".into(),
        moment.time().into(),
        moment.into(),
        Timestamp::constant(1, 5).into(),
    ]);
    values.push(values.clone().into());
    values.push(Map::from([("z".into(), values.clone().into()), ("a".into(), Value::Null)]).into());

    let get =
        |key: &str| format!("{:?}", succeeds("a store's get must succeed", store.get(&format!("conformance|{key}"))));
    let set = |key: &str, entry: &CacheEntry| {
        let keep_for = entry.expires.map(|_| Duration::from_secs(3600));
        succeeds("a store's set must succeed", store.set(&format!("conformance|{key}"), entry, keep_for));
        format!("{:?}", Some(entry))
    };
    same("a store must have nothing under a new key", "None", &get("never-set"));
    let entries = values.into_iter().zip([None, Some(Timestamp::MAX)].into_iter().cycle());
    let stored: Vec<String> = entries
        .enumerate()
        .map(|(key, (value, expires))| set(&key.to_string(), &CacheEntry { value, expires }))
        .collect();
    for (key, stored) in stored.iter().enumerate() {
        same("a store must give an entry back exactly, type and all", stored, &get(&key.to_string()));
    }
    same("a store must replace an entry", set("0", &CacheEntry { value: "later".into(), expires: None }), get("0"));
}
