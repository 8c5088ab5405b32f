//! From a strange file to a clean load: init, check, errors, rejects and reports.

mod common;

use std::fs;
use std::process::Command;

use common::{Folder, block, project_file};

#[cfg(unix)]
#[test]
fn the_tutorial_shows_what_happens() {
    let folder = Folder::with(&[
        ("stock.csv", &project_file("sample/stock.csv")),
        ("stock.toml", &project_file("sample/stock.toml")),
    ]);
    let page = project_file("docs/tutorial.md");
    let sessions = page.split("```console\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    for step in sessions.flat_map(|session| session[2..].split("\n$ ")) {
        let (command, expected) = step.split_once('\n').unwrap_or((step, ""));
        let script = format!("etl() {{ \"$0\" \"$@\"; }}; {{ {command}; }} 2>&1");
        let output = Command::new("sh")
            .args(["-c", &script, env!("CARGO_BIN_EXE_etl")])
            .current_dir(&folder.0)
            .output()
            .unwrap();
        assert_eq!(String::from_utf8(output.stdout).unwrap().trim_end(), expected.trim_end(), "{command}");
    }
}

#[test]
fn the_manuals_rules_run() {
    let input = "sku,qty,price\nUS-1,2,$1.10\nUS-1,0,1\nB,101,1\nC,90,9\nD,1,1\nE,0,1\n";
    let catalogue = "SKU;Description\nUS-1;Bolt\nB;Nut\nC;Rod\nE;Pin\nB;Nut\n";
    let folder = Folder::with(&[
        ("p.toml", &block("docs/rules.md", "toml", 0)),
        ("in.csv", input),
        ("catalogue.csv", catalogue),
    ]);
    let (code, stdout, _) = folder.run("p.toml in.csv --errors e.csv");
    assert_eq!((code, stdout.as_str()), (1, "sku,name,qty,price,total\nUS-1,Bolt,2,1.10,2.62\nB,Nut,101,1,120.19\n"));
    let expected = r#""in.csv","3","sku","sku","US-1","unique","sku is ""US-1"": it is a repeat of line 2","validation"
"in.csv","4","qty","qty","101","max","qty is ""101"": expected at most 100","warning"
"in.csv","5","qty","qty","90","over_limit","qty is ""90"": the order is over the limit","validation"
"in.csv","6","sku","sku","D","lookup","sku is ""D"": expected a sku that is in catalogue.csv","validation"
"#;
    assert_eq!(folder.read("e.csv").split_once('\n').unwrap().1, expected);

    fs::write(folder.0.path().join("catalogue.csv"), "sku,Description\nB,Nut\nB,Bolt\n").unwrap();
    let (code, _, stderr) = folder.run("p.toml in.csv");
    assert!(code == 3 && stderr.contains("catalogue.csv, line 3: line 2 has the same sku"), "{stderr}");
}

#[test]
fn rejects_come_byte_for_byte_and_load_once_corrected() {
    let utf16 = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    let skipping = "input = { header = false, steps = [{ header = true }, { skip_first = 1 }] }";
    let cases: [(&str, &str, Vec<u8>, Vec<u8>); 6] = [
        (
            "csv",
            "input.encoding = 'latin1'",
            b"sep=;\r\nList\r\nn;t\r\n1;a\r\n X ;\"\xe9\n\"\rX;b".into(),
            b"sep=;\r\nList\r\nn;t\r\n X ;\"\xe9\n\"\rX;b".into(),
        ),
        ("tsv", "", utf16("\u{feff}n\tt\r\nX\t東\r\n2\t\r\n"), utf16("\u{feff}n\tt\r\nX\t東\r\n")),
        ("csv", skipping, "n,t\n1,a\nX,b\n".into(), "n,t\nX,b\n".into()),
        ("csv", "input.steps = [{ move = 'old', to = 'n' }]", "old,t\n1,a\nX,b\n".into(), "old,t\nX,b\n".into()),
        ("jsonl", "", "{\"n\":1}\r\n{ \"n\" : \"X\" }\r\n".into(), "{ \"n\" : \"X\" }\r\n".into()),
        (
            "json",
            "input.records = 'a.b'",
            r#"{"a":{"b":[{"n":"X"},{"n":1},{"n": "X"}]}}"#.into(),
            "{\"a\":{\"b\":[\n{\"n\":\"X\"},\n{\"n\": \"X\"}\n]}}\n".into(),
        ),
    ];
    for (extension, options, input, expected) in cases {
        let folder = Folder::with(&[("p.toml", &format!("{options}\nfields = {{ n.type = 'integer', t = {{}} }}"))]);
        let path = |stem: &str| folder.0.path().join(format!("{stem}.{extension}"));
        fs::write(path("in"), input).unwrap();
        assert_eq!(folder.run(&format!("p.toml in.{extension} --rejects r.{extension} --errors e.xlsx")).0, 1);
        assert_eq!(fs::read(path("r")).unwrap(), expected, "{options}");

        let wrong = expected.iter().filter(|byte| **byte == b'X').count();
        let (code, _, stderr) = folder.run("p.toml e.xlsx");
        assert!(code == 3 && stderr.contains(&format!("{wrong} x n: expected a whole number")), "{options}: {stderr}");
        fs::write(path("r"), Vec::from_iter(expected.into_iter().map(|byte| if byte == b'X' { b'7' } else { byte })))
            .unwrap();
        let (code, stdout, _) = folder.run(&format!("p.toml r.{extension}"));
        assert_eq!((code, stdout.matches("\n7,").count()), (0, wrong), "{options}");
    }
}

#[test]
fn rejects_hold_what_the_database_refused_and_each_header_gets_a_file() {
    let pipeline = "fields = { id.type = 'integer', price.type = 'decimal' }\ninput.decimal = ','";
    let files = [
        ("p.toml", pipeline),
        ("a.csv", "id;price\n1;1,234\n"),
        ("b.csv", "id;price\n1;2\n2;2\n"),
        ("c.csv", "price|id\n3|2\n"),
    ];
    let folder = Folder::with(&files);
    folder.run("p.toml a.csv -o a.xlsx");
    folder.run("p.toml a.csv -o x.db --table t --mode upsert --key id");
    assert_eq!(folder.run("p.toml b.csv c.csv a.xlsx -o x.db --table t --rejects r.csv").0, 1);
    let parts = ["r.csv", "r.part-2.csv", "r.part-3.csv"].map(|name| folder.read(name));
    assert_eq!(parts, ["id;price\n1;2\n", "price|id\n3|2\n", "id,price\n1,\"1,234\"\n"]);

    assert_eq!(folder.run("p.toml r.part-2.csv --rejects r.csv").0, 2);
    assert_eq!((folder.run("p.toml a.csv --rejects r.csv").0, folder.read("r.csv")), (0, "id;price\n".into()));
    assert!(!folder.0.path().join("r.part-2.csv").exists());
}

#[test]
fn what_is_for_people_is_inert_and_shows_no_secret() {
    let pipeline = "input.steps = [{ log = 'in' }]\nfields = { n.type = 'integer', pin = { sensitive = true, unique = true, max_length = 7 }, \
                    copy = { type = 'integer', compute = 'pin' } }";
    let input = "n,pin,<img>\n<script>,SECRET1,SECRET2\n=1+1,SECRET1,\n\x1b[2J,SECRET345,\n1,SECRET6\n";
    let folder = Folder::with(&[("p.toml", pipeline), ("in.csv", input), ("none.toml", "")]);
    let mut texts = vec![folder.run("p.toml in.csv --errors e.csv --report r.html").2];
    folder.run("p.toml in.csv --errors e.jsonl --report r.json");
    texts.extend(["e.csv", "r.html", "e.jsonl", "r.json"].map(|name| folder.read(name)));
    folder.run("p.toml in.csv --errors e.xlsx");
    texts.push(folder.run("none.toml e.xlsx --errors - -o x.csv").1);
    for text in &texts {
        assert!(text.contains("pin") && !text.contains("SECRET") && !text.contains('\x1b'), "{text}");
    }
    assert!(texts[1].contains(r#""'=1+1""#) && !texts[2].contains("<script") && !texts[2].contains("<img"));
}

#[test]
fn a_draft_types_only_what_it_can_without_a_change() {
    let input = "Price list\n\nzip;qty;Preis (€);either;day;when;ok;long;pad;a.b;land\n\
                 01067;5;1.234,50;1.234;03/04/2025;13/04/2025;yes;1234567890123456; x;\"\"\"q\"\"\";NO\n\
                 10115;-7;0,5;2.500;04/05/2025;01/02/2025;No;1;y;;NO\n";
    let folder = Folder::with(&[("in.csv", input)]);
    let (_, draft, _) = folder.etl("init in.csv");
    fs::write(folder.0.path().join("p.toml"), &draft).unwrap();
    let expected = "zip,qty,Preis (€),either,day,when,ok,long,pad,a.b,land\n\
                    01067,5,1234.50,1.234,03/04/2025,2025-04-13,true,1234567890123456, x,\"\"\"q\"\"\",NO\n\
                    10115,-7,0.5,2.500,04/05/2025,2025-02-01,false,1,y,,NO\n";
    assert_eq!(folder.run("p.toml").1, expected, "{draft}");
    assert_eq!(draft.matches("TODO").count(), 2, "{draft}");

    let lines = "{\"a\":\"1\",\"b\":1,\"c\":[1.50],\"d\":2}\n{\"a\":\"2\",\"b\":\"x\",\"c\":null,\"d\":2.50}\n";
    let folder = Folder::with(&[("in.jsonl", lines)]);
    fs::write(folder.0.path().join("p.toml"), folder.etl("init in.jsonl").1).unwrap();
    assert_eq!(folder.run("p.toml --output-format jsonl").1, lines);
}

#[test]
fn a_table_schema_is_converted_and_says_what_it_loses() {
    let schema = r#"{"missingValues": ["", "-"], "primaryKey": ["id", "day"], "foreignKeys": [{"fields": "id"}], "fields": [
        {"name": "id", "type": "integer", "constraints": {"minimum": 1, "exclusiveMaximum": 9}},
        {"name": "day", "type": "date", "format": "%d/%m/%Y"},
        {"name": "ok", "type": "boolean", "trueValues": ["ja"]},
        {"name": "place", "type": "geopoint"}]}"#;
    let input = "id,day,ok,place\n1,03/04/2025,ja,-\n1,03/04/2025,,\n0,04/04/2025,,\n1,04/04/2025,,\n";
    let folder = Folder::with(&[("schema.json", schema), ("in.csv", input)]);
    let (_, draft, stderr) = folder.etl("init schema.json");
    fs::write(folder.0.path().join("p.toml"), &draft).unwrap();
    assert_eq!(folder.run("p.toml in.csv").1, "id,day,ok,place\n1,2025-04-03,true,\n1,2025-04-04,,\n", "{draft}");
    assert!(
        stderr.contains("3 parts")
            && ["foreignKeys", "exclusiveMaximum", "geopoint"].iter().all(|it| draft.contains(it))
    );
}
