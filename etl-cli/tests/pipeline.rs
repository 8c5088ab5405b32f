//! The pipeline file, and the manual's examples of it.

mod common;

use std::fs;

use common::Folder;

fn project_file(path: &str) -> String {
    fs::read_to_string(format!("{}/../{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// A page's code block that is the `index`th in its language.
fn block(page: &str, language: &str, index: usize) -> String {
    project_file(page).split(&format!("```{language}\n")).nth(index + 1).unwrap().split("```").next().unwrap().into()
}

#[test]
fn the_readme_shows_what_the_sample_gives() {
    let folder = Folder::with(&[]);
    fs::create_dir(folder.0.path().join("sample")).unwrap();
    for path in ["sample/stock.toml", "sample/stock.csv"] {
        fs::write(folder.0.path().join(path), project_file(path)).unwrap();
    }
    let (code, stdout, stderr) = folder.run("sample/stock.toml");
    assert_eq!(
        (code, stdout.lines().nth(3), stderr),
        (1, Some("A-105,Monitor arm,3,1249.00,2025-04-04"), block("README.md", "text", 0))
    );
}

#[test]
fn the_manuals_pipeline_files_run() {
    let folder = Folder::with(&[("p.toml", &block("docs/command.md", "toml", 0))]);
    fs::write(folder.0.path().join("prices.csv"), b"Preis (\x80);x\n1.234,5;\n").unwrap();
    assert_eq!((folder.run("p.toml").0, folder.read("clean.csv").as_str()), (0, "price\n1234.50\n"));

    let input = "sku,name,country,zip\n1,ana,DE,01067\n2,kai,,9\nTOTAL,,,\n";
    let folder = Folder::with(&[("p.toml", &block("docs/steps.md", "toml", 0)), ("in.csv", input)]);
    assert_eq!(
        folder.run("p.toml in.csv").1,
        "sku,name,country,address\n1,ANA,DE,\"{\"\"zip\"\":\"\"01067\"\"}\"\n2,kai,,\"{\"\"zip\"\":\"\"9\"\"}\"\n"
    );
    assert_eq!(
        folder.read("no-country.jsonl"),
        "{\"sku\":\"2\",\"name\":\"kai\",\"country\":null,\"address\":{\"zip\":\"9\"}}\n"
    );

    let folder = Folder::with(&[
        ("p.toml", &block("docs/steps.md", "toml", 1)),
        ("people.csv", "id,email\n1,a@x\n"),
        ("cities.csv", "email;name;city\na@x;Ana;Porto\n"),
        ("accounts.toml", "input = { path = 'a.jsonl', steps = [{ move = 'courriel', to = 'email' }] }"),
        ("a.jsonl", r#"{"courriel":"a@x","twitter":"@ana"}"#),
    ]);
    assert_eq!(folder.run("p.toml").1, "id,email,name,twitter,city\n1,a@x,Ana,@ana,Porto\n");

    let folder = Folder::with(&[("p.toml", &block("docs/steps.md", "toml", 2)), ("in.csv", "city\nLa Paz\nla-paz\n")]);
    let (_, stdout, stderr) = folder.run("p.toml in.csv");
    assert!(stdout == "city\nLA PAZ\nLA PAZ\n" && stderr.contains("cache_hits: 1"), "{stderr}");
}

#[test]
fn the_manuals_upsert_runs() {
    let files =
        [("p.toml", &*block("docs/output.md", "toml", 0)), ("back.toml", "input.query = 'SELECT * FROM stock'")];
    let folder = Folder::with(&[files[0], files[1], ("in.csv", "sku,price\na,1\nb,2\na,3.10\n")]);
    assert_eq!(
        (folder.run("p.toml in.csv").0, &*folder.run("back.toml shop.sqlite").1),
        (0, "sku,price\na,3.10\nb,2\n")
    );
}

#[test]
fn logging_goes_to_standard_error() {
    let pipeline =
        "output = { log = true, flush_every = 1, steps = [{ log = 'seen', level = 'debug' }, { stop_after = 1 }] }";
    let (_, _, stderr) = Folder::with(&[("p.toml", pipeline), ("in.csv", "a,b\n1\n2,3\n4,5\n")]).run("p.toml in.csv");
    let expected = "info: started\nwarn: in.csv, line 2: expected 2 cells, but found 1\ndebug: seen: in.csv, line 3: {\"a\":\"2\",\"b\":\"3\"}\n\
                    info: flushed; 1 rows written\ninfo: committed: 2 processed, 1 written, 1 rejected\n";
    assert!(stderr.starts_with(expected), "{stderr}");
}

#[test]
fn numbers_in_the_file_are_exact() {
    let pipeline = "fields.n = { type = 'decimal', max = 73_000_000_000_000_019.37, default = 1.50 }";
    let folder =
        Folder::with(&[("p.toml", pipeline), ("in.csv", "n,x\n73000000000000019.37,\n73000000000000019.38,\n,1\n")]);
    assert_eq!(folder.run("p.toml in.csv").1, "n\n73000000000000019.37\n1.50\n");
}

#[test]
fn a_mistake_points_at_its_line() {
    let cases = [
        (
            "[input]\ndelimeter = ';'",
            "line 2: `delimeter`: there is no such key; did you mean `delimiter`?\n  | delimeter = ';'\n  | ^",
        ),
        (
            "[fields.a]\n\nrequried = true",
            "line 3: field `a`, `requried`: the type text has no such option; did you mean `required`?",
        ),
        ("[fields.a]\nrequired = 'yes'", "line 2: `required`"),
        ("[fields.a]\nsteps = [\n{ cached = { ttl = 5 } }]", "line 2: field `a`, `steps`: `cached`"),
        ("[feilds.a]", "did you mean `fields`?"),
        ("a = = 1", "line 1"),
        ("input.encoding = 'ansi-ish'", "there is no `encoding`"),
        ("input.delimiter = '\"'", "`delimiter` must be"),
        (
            "\n[[output.steps]]\nskip_frist = 1",
            "line 3: `skip_frist`: there is no such key; did you mean `skip_first`?",
        ),
        ("fields.a.to = 'b'\noutput.when = { field = 'a', equals = 1 }", "the output has no column `a`"),
        (
            "fields.a.steps = [{ cached = { cache_key = 'k', transformers = [] } }, { cached = { cache_key = 'k', transformers = ['trim'] } }]",
            "the same `cache_key`",
        ),
        ("output.steps = [{ move = 'a' }]", "`to`: it is missing"),
        ("output.steps = [{ keep = { field = 'a' } }]", "expected one of `equals`"),
        ("aggregate = { index = 'a', columns = 'b', pipelines = 'p.toml' }", "includes itself"),
        ("cache = { redis = 'redis://:hunter2@localhost', size = 1 }", "`size`"),
    ];
    for (pipeline, expected) in cases {
        let (code, _, stderr) = Folder::with(&[("p.toml", pipeline)]).run("p.toml in.csv");
        assert!(code == 2 && stderr.contains(expected) && !stderr.contains("hunter2"), "{pipeline}: {stderr}");
    }
}

#[test]
fn nothing_is_left_out_without_a_word() {
    let pipeline = "input.steps = [{ drop = { field = 'sku', equals = 'TOTAL' } }]\nfields.zip.from = 'to.zip'\n\
                    output = { keep_undeclared = true, when = { field = 'zip', is_null = false } }";
    let input = [r#"{"SKU":"a","to":{"zip":1,"city":"B"},"zip":9}"#, r#"{"SKU":"b"}"#, r#"{"SKU":"TOTAL"}"#].join("\n");
    let (_, stdout, stderr) =
        Folder::with(&[("p.toml", pipeline), ("in.jsonl", &input)]).run("p.toml in.jsonl --output-format jsonl");
    assert_eq!(stdout.trim_end(), r#"{"zip":"1","SKU":"a","to":{"zip":1,"city":"B"}}"#);
    for expected in [r#"no field reads the column "zip""#, "1 skipped", "not_written: 1"] {
        assert!(stderr.contains(expected), "{stderr}");
    }
}
