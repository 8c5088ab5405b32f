//! `etl init`.

mod frictionless;
mod header;
mod text;

use std::path::Path;

use etl_contract::{Error, Map, Report, Result, Value};
use etl_default::{Draft, Survey};
use etl_engine::Engine;
use etl_io::{Gauge, HeaderRow};

use crate::args::InitArgs;
use crate::pipeline::{Document, Files};
use crate::place::Place;
use crate::progress::progress;
use crate::summary::count;
use crate::terminal::print;
use text::Toml;

/// The text of a pipeline file. The outer `Err` is one of usage, and the inner one of the input.
pub(crate) fn draft(args: &InitArgs) -> Result<Result<String>> {
    let is_stream = args.input.metadata().is_ok_and(|file| !file.is_file());
    if is_stream || !matches!(Place::of(&args.input), Place::File(_)) {
        return Err(Error::other("`etl init` needs a file, since it reads it more than once"));
    }
    if let Some(converted) = frictionless::convert(&args.input).filter(|_| args.records.is_none()) {
        return Ok(Ok(converted));
    }
    let InitArgs { input, format, encoding, delimiter, header_line, sheet, records, table } = args;
    let texts = [
        ("format", format),
        ("encoding", encoding),
        ("delimiter", delimiter),
        ("sheet", sheet),
        ("records", records),
        ("table", table),
    ];
    let mut keys = Map::from([("path".into(), input.display().to_string().replace("${", "$${").into())]);
    keys.extend(texts.into_iter().filter_map(|(key, text)| Some((key.into(), text.as_ref()?.into()))));
    keys.extend(header_line.map(|line| ("header_line".into(), line.into())));
    let mut toml = Toml::default();
    toml.table(&["input"], &keys);
    let mut files = Files::read(&mut Document::parse(Path::new("the flags"), &toml.0)?.root().table("input")?)?;
    files.datasets(&Gauge::default()).map_err(name_flags)?;
    if let Some(line) = header_line.is_none().then(|| header::below_title(&mut files)).flatten() {
        keys.insert("header_line".into(), line.into());
        files.header = HeaderRow::Line(line);
    }
    Ok(survey(&files, input).map(|(survey, report)| render(&keys, &survey, &report)))
}

fn survey(files: &Files, path: &Path) -> Result<(Survey, Report)> {
    let (mut survey, gauge) = (Survey::new(), Gauge::default());
    let dataset = files.datasets(&gauge)?.pop().ok_or_else(|| Error::other("there is no input"))?;
    let run = Engine::builder().allow_all_rejected(true).build()?.new_run().watch(progress(gauge, &[path.into()]));
    run.run(dataset, &mut survey).map(|report| (survey, report)).map_err(|failure| name_flags(failure.error))
}

/// Where a message names a key of the pipeline file that there is none of yet, it gets the flag.
fn name_flags(error: Error) -> Error {
    let keys = ["format", "encoding", "delimiter", "header_line", "sheet", "records", "table"];
    let text = error.to_string().replace(" or `query` under [input]", "");
    Error::other(
        keys.iter().fold(text, |text, key| text.replace(&format!("`{key}`"), &format!("--{}", key.replace('_', "-")))),
    )
}

fn render(input: &Map, survey: &Survey, report: &Report) -> String {
    let (mut toml, drafts) = (Toml::default(), survey.drafts());
    toml.comment(&format!("Drafted from {}. It changes no value.", count(report.processed, "record")));
    toml.comment(
        "Add what must be true: required, unique, min, max, pattern, one_of. Then run `etl check` on this file.",
    );
    report.warnings.iter().for_each(|warning| toml.comment(warning));
    for cause in report.error_counts.iter().take(5) {
        let first = cause.examples.first().map(|first| first.position.to_string()).unwrap_or_default();
        toml.comment(&format!("{}, from {first} on: {}", count(cause.count, "error"), cause.reason));
    }
    toml.table(&["input"], input);
    if let Some(name) = survey.repeated() {
        toml.comment(&format!(
            "TODO: {name:?} could mean two columns, so there are no fields, and all pass through as they are."
        ));
        return toml.0;
    }
    drafts.iter().for_each(|draft| render_field(draft, report, &mut toml));
    let undecided = drafts.iter().filter(|draft| !draft.choices.is_empty()).count();
    if undecided > 0 {
        print(&format!("Marked TODO: {} with two readings, left as text.", count(undecided, "column")));
    }
    toml.0
}

fn render_field(Draft { field, choices, remark, examples, empty, .. }: &Draft, report: &Report, toml: &mut Toml) {
    toml.field(field);
    let examples = Vec::from_iter(examples.iter().map(|example| text::value(&Value::from(example))));
    toml.comment(&match empty {
        _ if examples.is_empty() => "Always empty.".into(),
        0 => format!("Never empty. Such as {}.", examples.join(", ")),
        _ => format!("Empty in {empty} of {}. Such as {}.", report.processed, examples.join(", ")),
    });
    remark.iter().for_each(|remark| toml.comment(&format!("It stays text: {remark}.")));
    for (choice, lead) in choices.iter().zip(["TODO: it is ambiguous, and stays text unless you choose", "or"]) {
        toml.comment(lead);
        text::keys(choice).iter().for_each(|(key, value)| toml.comment(&text::pair(key, value)));
    }
}
