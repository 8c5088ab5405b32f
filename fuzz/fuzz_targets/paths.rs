//! Paths and JSON values: what is set is found and taken, and what is written is read back the same.
#![no_main]

use etl_contract::{Path, Row, Value};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (path, json) = text.split_once('\n').unwrap_or((text, "{}"));
    let path = Path::from(path);
    let escaped = Vec::from_iter(path.keys().iter().map(|key| key.replace('\\', r"\\").replace('.', r"\.")));
    assert_eq!(Path::from(escaped.join(".").as_str()).keys(), path.keys());

    let Ok(value) = Value::from_json(json, 128) else { return };
    let mut written = Vec::new();
    value.write_json(&mut written);
    assert_eq!(Value::from_json(str::from_utf8(&written).unwrap(), 128).unwrap(), value);

    let Ok(mut row) = Row::try_from(value) else { return };
    assert_eq!(path.get(&row).cloned(), path.take(&mut row.clone()));
    if path.set(&mut row, "new".into()).is_ok() {
        assert_eq!(path.get(&row), Some(&"new".into()));
    }
});
