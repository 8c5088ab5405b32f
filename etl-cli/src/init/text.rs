//! Writes TOML with comments.

use etl_contract::{Field, FieldType, Map, Value};
use etl_io::inert;

#[derive(Default)]
pub(super) struct Toml(pub(super) String);

impl Toml {
    pub(super) fn comment(&mut self, text: &str) {
        self.0 += &format!("# {}\n", inert(text));
    }

    pub(super) fn table(&mut self, path: &[&str], keys: &Map) {
        self.0 += &format!("\n[{}]\n", Vec::from_iter(path.iter().map(|part| key(part))).join("."));
        keys.iter().for_each(|(key, value)| self.0 += &(pair(key, value) + "\n"));
    }

    pub(super) fn field(&mut self, field: &Field) {
        self.table(&["fields", &field.name], &keys(field));
    }
}

pub(super) fn keys(field: &Field) -> Map {
    let kind = (field.kind != FieldType::Text).then(|| ("type".into(), field.kind.name().into()));
    kind.into_iter()
        .chain(field.required.then(|| ("required".into(), true.into())))
        .chain(field.options.clone())
        .collect()
}

pub(super) fn pair(name: &str, setting: &Value) -> String {
    format!("{} = {}", key(name), value(setting))
}

fn key(name: &str) -> String {
    let is_bare = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    if is_bare { name.into() } else { value(&name.into()) }
}

pub(super) fn value(setting: &Value) -> String {
    let escape = |letter: char| match letter {
        '"' | '\\' => format!("\\{letter}"),
        _ if letter.is_control() => format!("\\u{:04X}", u32::from(letter)),
        _ => letter.into(),
    };
    match setting {
        Value::List(items) => format!("[{}]", Vec::from_iter(items.iter().map(value)).join(", ")),
        Value::Map(map) => {
            format!("{{ {} }}", Vec::from_iter(map.iter().map(|(key, value)| pair(key, value))).join(", "))
        }
        Value::Boolean(_) | Value::Integer(_) | Value::Decimal(_) => setting.to_string(),
        other => format!("\"{}\"", String::from_iter(other.to_string().chars().map(escape))),
    }
}
