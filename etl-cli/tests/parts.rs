//! `etl run --part` and `etl merge`.

mod common;

use common::Folder;

const FIELDS: &str = "fields.n = { type = 'decimal', min = 0 }\n";

/// Runs each of `a.csv` and `b.csv` as a part.
fn parts(pipeline: &str, a: &str, b: &str) -> Folder {
    let folder = Folder::with(&[("p.toml", pipeline), ("a.csv", a), ("b.csv", b)]);
    for name in ["a", "b"] {
        let (code, _, summary) = folder.run(&format!("p.toml {name}.csv -o {name}.jsonl --report {name}.json --part"));
        assert!(code <= 1, "{summary}");
    }
    folder
}

#[test]
fn merged_reports_equal_that_of_one_run() {
    let pipeline = format!("output.sample_errors = 3\ninput.steps = [{{ skip_first = 1 }}]\n{FIELDS}");
    let folder = parts(&pipeline, "n,extra\n9,\n1.50,\nx,\n-1.0,\n", "n\n9\ny\n-2\nz\nw\n");
    assert_eq!(folder.etl("merge p.toml a.json b.json --report merged.json").0, 1);
    assert_eq!(folder.run("p.toml a.csv b.csv -o whole.jsonl --report whole.json").0, 1);

    let read = |name| serde_json::from_str::<etl_contract::Report>(&folder.read(name)).unwrap();
    let (mut merged, whole) = (read("merged.json"), read("whole.json"));
    assert_eq!(std::mem::replace(&mut merged.produced, whole.produced.clone()), ["a.jsonl", "b.jsonl"]);
    assert_eq!((merged.error_count, merged.sample_errors.len()), (6, 3));
    assert_eq!(merged, whole);
}

#[test]
fn a_sample_keeps_its_values_and_has_no_gap() {
    let deep = format!("{}{}", "[".repeat(127), "]".repeat(127));
    let lines = ["-0.10", "-123456789012345678901234567890.10", "-1e400", "\"x\"", &deep, "-1"];
    let lines = lines.map(|value| format!("{{\"n\":{value}}}\n")).concat() + "{\"n\":1}";
    let folder = Folder::with(&[("p.toml", FIELDS), ("a.jsonl", &lines), ("b.jsonl", &lines)]);
    for name in ["a", "b"] {
        folder.run(&format!("p.toml {name}.jsonl -o {name}.csv --report {name}.json --sample-errors 5 --part"));
    }
    let (code, _, summary) = folder.etl("merge p.toml a.json b.json --report merged.json");
    assert!(code == 1 && summary.starts_with("12 errors:"), "{summary}");
    let sample = |name| {
        folder.read(name).split("sample_errors").nth(1).unwrap().split("warning_count").next().unwrap().to_owned()
    };
    assert_eq!(sample("merged.json"), sample("a.json"));
}

#[test]
fn the_budget_is_judged_on_the_whole() {
    let folder = parts(&format!("output.max_rejected = '25%'\n{FIELDS}"), "n\n1\n2\n3\n", "n\nx\n");
    assert_eq!(folder.etl("merge p.toml a.json").0, 0);
    assert_eq!(folder.etl("merge p.toml a.json b.json").0, 1);
    let (code, _, summary) = folder.etl("merge p.toml a.json b.json --max-rejected 0");
    assert!(code == 3 && summary.contains("1 of 4 records were rejected, and `max_rejected` allows 0"), "{summary}");
    let (code, _, summary) = folder.etl("merge p.toml b.json --max-rejected 1");
    assert!(code == 3 && summary.contains("not one row was left"), "{summary}");
}

#[test]
fn parts_that_read_a_field_in_two_ways_fail_as_one_run_does() {
    let folder = parts(FIELDS, "n,m\n1.500,\n", "n;m\n1,5;\n");
    let failure = |(code, _, summary): (i32, String, String)| {
        (code, summary.lines().find(|line| line.starts_with("error: ")).unwrap().to_owned())
    };
    assert_eq!(failure(folder.etl("merge p.toml a.json b.json")), failure(folder.run("p.toml a.csv b.csv")));
}

#[test]
fn a_report_that_is_failed_missing_or_named_twice_is_refused() {
    let folder = parts(FIELDS, "n\n1\n", "n\n2\n");
    assert_eq!(folder.run("p.toml none.csv -o c.csv --report c.json --part").0, 3);
    assert_eq!(folder.run("p.toml a.csv -o b.jsonl --report again.json --part").0, 0);
    for (reports, exit, message) in [
        ("a.json c.json", 3, "c.json: expected the JSON report of a part that has committed: its run has failed"),
        ("a.json d.json", 3, "d.json: "),
        ("a.json ./a.json", 3, "a.json and ./a.json both stand for a.jsonl"),
        ("b.json again.json", 3, "both stand for b.jsonl"),
        ("a.json b.json --report b.json", 2, "b.json is both read and written"),
    ] {
        let (code, _, summary) = folder.etl(&format!("merge p.toml {reports}"));
        assert!(code == exit && summary.contains(message), "{reports}: {summary}");
    }
}

#[test]
fn what_needs_the_whole_input_is_refused_before_any_is_read() {
    for (pipeline, output, reason) in [
        ("fields.n = { unique = true }", "o.csv", "no part sees the keys of another"),
        ("output.steps = [{ stop_after = 5 }]", "o.csv", "remembers earlier sources"),
        ("aggregate = { index = 'n', columns = 'n' }", "o.csv", "no part sees the rows of another"),
        ("output.also = [{ path = 'b.csv' }]", "o.csv", "replace the file of another"),
        ("output = { path = 'db.sqlite', table = 't' }", "o.csv", "share no transaction"),
        ("", "o.sqlite", "share no transaction"),
    ] {
        let folder = Folder::with(&[("p.toml", pipeline)]);
        let args = format!("p.toml none.csv -o {output} --report r.json --part --dry-run");
        let (code, _, summary) = folder.run(&args);
        assert!(code == 2 && summary.contains(reason), "{pipeline}: {summary}");
    }
    let folder = Folder::with(&[("p.toml", FIELDS)]);
    assert_eq!(folder.run("p.toml none.csv -o o.csv --report r.json --part --dry-run").0, 0);
    assert_eq!(std::fs::read_dir(&folder.0).unwrap().count(), 1);
}
