//! From a Frictionless Table Schema to a pipeline file.

use std::path::Path;

use etl_contract::{Field, FieldTransformer, FieldType, Map, Value};
use etl_default::Registry;

use super::text::{Toml, value};
use crate::summary::count;
use crate::terminal::print;

/// A larger file is data.
const LARGEST_SCHEMA: u64 = 8 << 20;
/// Properties that say nothing about what is valid.
const DESCRIPTIVE: [&str; 7] = ["name", "title", "description", "example", "rdfType", "$schema", "categoriesOrdered"];

/// `None` if the file is neither a schema nor a resource or a package that has one.
pub(super) fn convert(path: &Path) -> Option<String> {
    let text = path
        .metadata()
        .ok()
        .filter(|file| file.len() <= LARGEST_SCHEMA)
        .and_then(|_| std::fs::read_to_string(path).ok())?;
    let document =
        Value::from_json(Some(text.trim_start_matches('\u{feff}')).filter(|it| it.trim_start().starts_with('{'))?, 32)
            .ok()?;
    let resources = items(document.child("resources"));
    let resource = resources.first().unwrap_or(&document);
    let schema = resource.child("schema").unwrap_or(resource);
    let described = Some(items(schema.child("fields"))).filter(|fields| !fields.is_empty())?;
    let mut fields: Vec<_> = described.iter().map(field).collect::<Option<_>>()?;

    let (mut input, mut lost) = (Map::new(), Vec::new());
    let folder = path.with_file_name("");
    input.extend(
        resource
            .child("path")
            .and_then(Value::as_str)
            .map(|it| ("path".into(), folder.join(it).display().to_string().into())),
    );
    input.extend(resource.child("encoding").map(|encoding| ("encoding".into(), encoding.clone())));
    lost.extend(resource.child("dialect").map(|dialect| lost_key("dialect", dialect)));
    lost.extend((resources.len() > 1).then(|| "every resource but the first".into()));
    for (key, setting) in entries(schema) {
        match key {
            "missingValues" if let Some(nulls) = nulls(setting) => {
                input.extend((!items(Some(&nulls)).is_empty()).then(|| ("nulls".into(), nulls)))
            }
            "primaryKey" if set_unique(&mut fields, setting, true) => {}
            "uniqueKeys" => lost.extend(
                items(Some(setting))
                    .iter()
                    .filter(|it| !set_unique(&mut fields, it, false))
                    .map(|it| lost_key(key, it)),
            ),
            "foreignKeys" => lost.push(lost_key(key, setting) + "; a field's `lookup` can check one"),
            _ if key == "fields" || DESCRIPTIVE.contains(&key) => {}
            _ => lost.push(lost_key(key, setting)),
        }
    }

    let mut toml = Toml::default();
    toml.comment(&format!(
        "Converted from the Table Schema in {}. Columns are found by name, in any order.",
        path.display()
    ));
    lost.iter().for_each(|lost| toml.comment(&format!("TODO: not carried over: {lost}")));
    toml.table(&["input"], &input);
    for ((field, own_lost), described) in fields.iter().zip(described) {
        toml.field(field);
        ["title", "description"]
            .into_iter()
            .filter_map(|key| described.child(key)?.as_str())
            .for_each(|text| toml.comment(text));
        own_lost.iter().for_each(|lost| toml.comment(&format!("TODO: not carried over: {lost}")));
    }
    if let total @ 1.. = lost.len() + fields.iter().map(|(_, lost)| lost.len()).sum::<usize>() {
        print(&format!("Marked TODO: {} of the schema that could not be carried over.", count(total, "part")));
    }
    Some(toml.0)
}

fn items(list: Option<&Value>) -> &[Value] {
    if let Some(Value::List(items)) = list { items } else { &[] }
}

fn entries(object: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let map = if let Value::Map(map) = object { Some(&**map) } else { None };
    map.into_iter().flatten().map(|(key, value)| (key.as_str(), value))
}

fn lost_key(key: &str, setting: &Value) -> String {
    format!("{key} = {}", value(setting))
}

/// Each may be an object that has it as its `value`.
fn plain_values(list: &Value) -> Vec<Value> {
    items(Some(list)).iter().map(|item| item.child("value").unwrap_or(item).clone()).collect()
}

/// `None` if the empty cell is not among them, since here it always is.
fn nulls(missing: &Value) -> Option<Value> {
    let words = plain_values(missing);
    words.contains(&"".into()).then(|| Value::List(words.into_iter().filter(|word| *word != "").collect()))
}

/// Says whether the key could be given to the first of its fields that has none yet.
fn set_unique(fields: &mut [(Field, Vec<String>)], key: &Value, is_primary: bool) -> bool {
    let names = if key.as_str().is_some() { std::slice::from_ref(key) } else { items(Some(key)) };
    let mut own = Vec::from_iter(
        fields.iter_mut().map(|(field, _)| field).filter(|field| names.contains(&field.name.as_str().into())),
    );
    own.iter_mut().for_each(|field| field.required |= is_primary);
    let is_implied = own.iter().any(|field| field.options.get("unique").is_some_and(|unique| *unique == true));
    let (is_whole, free) =
        (own.len() == names.len(), own.into_iter().find(|field| !field.options.contains_key("unique")));
    is_implied
        || free.filter(|_| is_whole).is_some_and(|field| {
            let others = Vec::from_iter(names.iter().filter(|name| **name != field.name.as_str()).cloned());
            field.options.insert("unique".into(), if others.is_empty() { true.into() } else { others.into() }).is_none()
        })
}

/// The field, and what it leaves out. `None` if this describes no field.
fn field(described: &Value) -> Option<(Field, Vec<String>)> {
    let (name, text) = (described.child("name")?.as_str()?, |key| described.child(key).and_then(Value::as_str));
    let has_offset = text("format").is_none_or(|format| format == "default" || format.contains("%z"));
    let mut lost = Vec::new();
    let kind = match text("type").unwrap_or("string") {
        "string" | "any" => "text",
        "number" => "decimal",
        "year" => "integer",
        "object" | "array" => "json",
        "datetime" if has_offset => "timestamp",
        same @ ("integer" | "boolean" | "date" | "time" | "datetime") => same,
        other => {
            lost.push(format!("the type {other}"));
            "text"
        }
    };
    let mut field = Field::new(name, kind);
    let constraints = described.child("constraints").into_iter().flat_map(entries);
    for (key, setting) in entries(described).chain(constraints) {
        if !["type", "constraints"].contains(&key) && !DESCRIPTIVE.contains(&key) {
            // What would fail the pipeline file, such as a pattern in another syntax, is left out too.
            match carry(field.clone(), key, setting).filter(|it| Registry::default().prepare(it).is_ok()) {
                Some(changed) => field = changed,
                None => lost.push(lost_key(key, setting)),
            }
        }
    }
    Some((field, lost))
}

fn carry(mut field: Field, key: &str, setting: &Value) -> Option<Field> {
    let is_temporal =
        matches!(field.kind, FieldType::Date | FieldType::Time | FieldType::DateTime | FieldType::Timestamp);
    let option = match (key, setting.as_str()) {
        ("format", Some("default" | "any")) | ("groupChar", Some("," | "." | " " | "'")) => return Some(field),
        ("bareNumber", _) if *setting == true => return Some(field),
        ("required", _) => return setting.as_bool().map(|required| if required { field.required() } else { field }),
        ("missingValues", _) => return Some(field.option("nulls", nulls(setting)?)),
        ("enum" | "categories", _) => return Some(field.option("one_of", plain_values(setting))),
        ("trueValues" | "falseValues", _) => {
            let words = items(Some(setting)).iter().map(|word| (word.to_string().into(), (key == "trueValues").into()));
            return Some(field.step_with("map", Map::from_iter(words)));
        }
        ("format", Some(format)) if is_temporal => {
            field.options.insert("format".into(), format.trim_start_matches("fmt:").replace(".%f", "%.f").into());
            return Some(field);
        }
        ("unique" | "pattern", _) => key,
        ("decimalChar", _) => "decimal",
        ("minimum", _) => "min",
        ("maximum", _) => "max",
        ("minLength", _) => "min_length",
        ("maxLength", _) => "max_length",
        _ => return None,
    };
    Some(field.option(option, setting.clone()))
}
