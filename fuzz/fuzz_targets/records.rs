//! Delimited text and JSON: chunks change nothing, and every line is accounted for once.
#![no_main]

use etl_contract::{BoxDataset, Dataset, Field};
use etl_engine::Engine;
use etl_io::{CsvDataset, HeaderRow, Input, JsonDataset, JsonLinesDataset, Limits};
use etl_testkit::FakeWriter;

fn dataset(options: u8, bytes: &[u8]) -> BoxDataset<'static> {
    let is_set = |bit: u8| options >> bit & 1 == 1;
    let limits = if is_set(2) {
        Limits { max_record_bytes: 40, max_columns: 4, ..Limits::default() }
    } else {
        Limits::default()
    };
    let input = Input::bytes("in", bytes).limits(limits);
    let csv = match options % 4 {
        0 => return JsonLinesDataset::new(input).boxed(),
        1 => return JsonDataset::new(input).records(if is_set(3) { "a.b" } else { "" }).boxed(),
        _ => CsvDataset::new(input).trailing_separator(is_set(3)).multiline(is_set(4)),
    };
    let csv = if is_set(5) { csv.escape('\\').comment('#') } else { csv };
    csv.header(if options % 4 == 2 { HeaderRow::None } else { HeaderRow::Search }).boxed()
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [options, chunk, bytes @ ..] = data else { return };
    let fields = [Field::text("a"), Field::text("b")].into_iter().filter(|_| options % 4 != 2 && *options >= 128);
    let builder = Engine::builder().fields(fields).allow_all_rejected(true).threads(1);
    let run = |builder: etl_engine::Builder| {
        let writer = FakeWriter::new();
        let outcome = builder.build().unwrap().run(dataset(*options, bytes), writer.clone());
        let rows = Vec::from_iter(writer.received().into_iter().map(|it| (it.position, it.row, it.errors)));
        outcome.map(|report| (report, rows)).map_err(|failure| failure.to_string())
    };
    let whole = run(builder.clone());
    assert_eq!(whole, run(builder.chunk_size(usize::from(*chunk), 3)));

    // Without a header, every line is a record's, unless it is blank, a comment or Excel's `sep=`.
    let (Ok((report, rows)), Ok(text), 0 | 2) = (whole, str::from_utf8(bytes), options % 4) else { return };
    assert_eq!(report.processed, rows.len() as u64);
    let unified = text.replace("\r\n", "\n");
    let declared = unified
        .split(['\n', '\r'])
        .next()
        .and_then(|line| line.to_ascii_lowercase().split_once("sep=")?.1.chars().next());
    for (line, number) in unified.split(['\n', '\r']).zip(1..) {
        let claims =
            rows.iter().filter(|(at, ..)| (at.line..=at.last_line.unwrap_or(at.line)).contains(&number)).count();
        let is_blank = line.chars().all(|it| it.is_whitespace() || ",;|\u{feff}".contains(it) || Some(it) == declared);
        let is_no_record =
            is_blank || line.trim_start_matches('\u{feff}').starts_with('#') || (number == 1 && declared.is_some());
        assert!(claims == 1 || (claims == 0 && is_no_record), "line {number} has {claims} records");
    }
});
