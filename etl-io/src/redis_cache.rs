use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use etl_contract::{CacheEntry, CacheStore, Error, Result, Value};
use redis::{Client, Cmd, Connection, FromRedisValue};
use serde_json::{Value as Json, json};

/// A cache is there to save time, so a server that takes longer than this counts as failed.
const TIMEOUT: Duration = Duration::from_secs(2);
/// The first item of every stored entry.
const FORMAT: u64 = 1;

/// A [`CacheStore`] in Redis, which outlives the run. Each worker gets a connection of its own.
///
/// An entry is the JSON text `[1, expiry or null, [type, value]]`. Anything else under a key is a miss.
pub struct RedisCache {
    client: Client,
    idle: Mutex<Vec<Connection>>,
}

impl RedisCache {
    /// Takes a URL such as `redis://:password@host:6379/0`. It connects when it is first used.
    pub fn new(url: &str) -> Result<Self> {
        // The parser's own message may quote the URL, password and all.
        let client = Client::open(url)
            .map_err(|_| Error::invalid("bad_option", "expected a URL such as redis://host:6379/0"))?;
        Ok(Self { client, idle: Mutex::default() })
    }

    fn ask<T: FromRedisValue>(&self, command: &Cmd) -> Result<T> {
        let spare = self.idle().pop();
        let mut connection = spare.map_or_else(|| self.connect(), Ok)?;
        // A connection that fails is dropped, since its replies may be out of step.
        let reply = command.query(&mut connection)?;
        self.idle().push(connection);
        Ok(reply)
    }

    fn connect(&self) -> Result<Connection> {
        let connection = self.client.get_connection_with_timeout(TIMEOUT)?;
        connection.set_read_timeout(Some(TIMEOUT))?;
        connection.set_write_timeout(Some(TIMEOUT))?;
        Ok(connection)
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Connection>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl CacheStore for RedisCache {
    fn get(&self, key: &str) -> Result<Option<CacheEntry>> {
        let stored: Option<Vec<u8>> = self.ask(redis::cmd("GET").arg(key))?;
        let read = |(format, expires, value): (u64, _, Json)| {
            Some(CacheEntry { value: decode(&value).filter(|_| format == FORMAT)?, expires })
        };
        Ok(stored.and_then(|bytes| serde_json::from_slice(&bytes).ok()).and_then(read))
    }

    fn set(&self, key: &str, entry: &CacheEntry, keep_for: Option<Duration>) -> Result<()> {
        let mut command = redis::cmd("SET");
        command.arg(key).arg(json!([FORMAT, entry.expires, encode(&entry.value)]).to_string());
        if let Some(millis) = keep_for.and_then(|duration| i64::try_from(duration.as_millis()).ok()) {
            command.arg("PX").arg(millis.max(1));
        }
        self.ask(&command)
    }
}

fn encode(value: &Value) -> Json {
    let kind = match value {
        Value::List(items) => return json!(["list", Vec::from_iter(items.iter().map(encode))]),
        Value::Map(map) => {
            return json!(["map", Vec::from_iter(map.iter().map(|(key, value)| json!([key, encode(value)])))]);
        }
        Value::Null => "null",
        Value::Boolean(_) => "boolean",
        Value::Integer(_) => "integer",
        Value::Float(_) => "float",
        Value::Decimal(_) => "decimal",
        Value::Numeral(_) => "numeral",
        Value::Text(_) => "text",
        Value::Date(_) => "date",
        Value::Time(_) => "time",
        Value::DateTime(_) => "datetime",
        Value::Timestamp(_) => "timestamp",
    };
    json!([kind, value.to_string()])
}

fn decode(json: &Json) -> Option<Value> {
    let entry = |pair: &Json| Some((pair[0].as_str()?.into(), decode(&pair[1])?));
    Some(match (json[0].as_str()?, json[1].as_str()) {
        ("list", _) => Value::List(json[1].as_array()?.iter().map(decode).collect::<Option<_>>()?),
        ("map", _) => Value::Map(Box::new(json[1].as_array()?.iter().map(entry).collect::<Option<_>>()?)),
        ("null", _) => Value::Null,
        ("boolean", text) => Value::Boolean(text?.parse().ok()?),
        ("integer", text) => Value::Integer(text?.parse().ok()?),
        ("float", text) => Value::Float(text?.parse().ok()?),
        ("decimal", text) => Value::Decimal(text?.parse().ok()?),
        ("numeral", text) => Value::Numeral(text?.into()),
        ("text", text) => text?.into(),
        ("date", text) => Value::Date(text?.parse().ok()?),
        ("time", text) => Value::Time(text?.parse().ok()?),
        ("datetime", text) => Value::DateTime(text?.parse().ok()?),
        ("timestamp", text) => Value::Timestamp(text?.parse().ok()?),
        _ => return None,
    })
}
