//! Reading workbooks.
#![cfg(feature = "workbook")]

use std::io::{Cursor, Write};

use etl_contract::{Failure, Field, Report, Row, Value};
use etl_engine::Engine;
use etl_io::{HeaderRow, Input, Limits, WorkbookDataset};
use etl_testkit::{assert_report, conformance, rows};
use rust_xlsxwriter::Workbook;

mod common;

const FORMATS: [&str; 8] = [
    "General",
    "00000",
    "dd/mm/yyyy;@",
    "h:mm:ss.00",
    "[h]:mm",
    "[Red]0.0 &quot;days&quot;",
    "[$-407]mmmm\\ yy",
    "000-00-0000",
];

/// A workbook of one sheet with these rows. A style is an index into `FORMATS`.
fn package(rows: &str, is_1904: bool) -> Vec<u8> {
    let link = |kind, target| format!(r#"<Relationship Id="{kind}" Type="x/{kind}" Target="{target}"/>"#);
    let each =
        |tag: fn(usize, &str) -> String| String::from_iter(FORMATS.iter().zip(200..).map(|(it, id)| tag(id, it)));
    let codes = each(|id, code| format!(r#"<numFmt numFmtId="{id}" formatCode="{code}"/>"#));
    let styles = each(|id, _| format!(r#"<xf numFmtId="{id}"/>"#));
    let parts = [
        ("_rels/.rels", link("officeDocument", "b/book.xml")),
        (
            "b/book.xml",
            format!(r#"<workbookPr date1904="{is_1904}"/><sheets><sheet name="S" r:id="worksheet"/></sheets>"#),
        ),
        (
            "b/_rels/book.xml.rels",
            link("worksheet", "/s.xml") + &link("styles", "y.xml") + &link("sharedStrings", "t.xml"),
        ),
        ("b/y.xml", format!("<numFmts>{codes}</numFmts><cellXfs>{styles}</cellXfs>")),
        (
            "b/t.xml",
            "<si><t>x</t></si><si><r><t>a_x000D_</t></r><r><t> &amp; b</t></r><rPh><t>no</t></rPh></si>".into(),
        ),
        ("s.xml", format!("<x:sheetData>{rows}</x:sheetData>")),
    ];
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, body) in parts {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        write!(zip, "<root>{body}</root>").unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn read(bytes: &[u8], fields: &[Field]) -> Result<(Vec<Row>, Report), Failure> {
    common::read(Engine::builder().fields(fields.to_vec()), || WorkbookDataset::new(Input::bytes("in", bytes)))
}

/// The text of one cell under the header `x`, or the code of its error.
fn cell(xml: &str, is_1904: bool) -> String {
    // A space inside its tag sends a cell through the XML parser, which must make no difference.
    let [plain, parsed] = [xml, &xml.replacen("<c", "<c ", 1)].map(|xml| {
        let sheet = format!(r#"<row><c t="s"><v>0</v></c></row><row>{xml}</row>"#);
        let (rows, report) = read(&package(&sheet, is_1904), &[]).unwrap();
        rows.first().map_or_else(|| report.sample_errors[0].code.to_string(), |row| row["x"].to_string())
    });
    assert_eq!(plain, parsed);
    plain
}

#[test]
fn a_number_is_read_as_its_format_shows_it() {
    let cases = [
        (0, "1.1000000000000001", "1.1"),
        (0, "2.9999999999999996", "3"),
        (0, "9007199254740993", "9007199254740993"),
        (0, "123456789012345678901234567890123", "123456789012345678901234567890123"),
        (0, "1E+15", "1000000000000000"),
        (0, "1.5E-7", "0.00000015"),
        (0, "1.5E-40", "1.5e-40"),
        (0, "abc", "not_workbook"),
        (0, "-1130.30", "-1130.3"),
        (0, "7.00", "7"),
        (0, "-0.0", "0"),
        (0, ".5", "0.5"),
        (0, "1_0.5", "not_workbook"),
        (1, "1067", "01067"),
        (7, "12345", "000012345"),
        (1, "10.5", "10.5"),
        (2, "45750", "2025-04-03"),
        (2, "45750.5625", "2025-04-03T13:30:00"),
        (2, "59", "1900-02-28"),
        (2, "60", "no_such_date"),
        (2, "-1", "no_such_date"),
        (2, "1E300", "no_such_date"),
        (3, "0.34027777777777773", "08:10:00"),
        (3, "45750.999999999", "2025-04-04T00:00:00"),
        (4, "1.5", "36:00:00"),
        (5, "2.5", "2.5"),
        (6, "45750", "2025-04-03"),
    ];
    for (style, stored, expected) in cases {
        assert_eq!(cell(&format!(r#"<c s="{style}"><v>{stored}</v></c>"#), false), expected, "{stored}");
    }
    assert_eq!(cell(r#"<c s="2"><v>43904</v></c>"#, true), "2024-03-15");
}

#[test]
fn other_cells_are_read_or_are_errors() {
    let cases = [
        (r#"<c t="s"><v>1</v></c>"#, "a\r & b"),
        (r#"<c t="s"><v>2</v></c>"#, "not_workbook"),
        (r#"<c t="inlineStr"><is><t>_x005F_x0041_</t></is></c>"#, "_x0041_"),
        (r#"<c t="inlineStr"><is><t xml:space="preserve"> a é </t></is></c>"#, " a é "),
        (r#"<c t="inlineStr"><is><t>a &amp; b</t></is></c>"#, "a & b"),
        ("<c t=\"inlineStr\"><is><t>a\r\nb</t></is></c>", "a\nb"),
        (r#"<c t="str"><v>_x0041_</v></c>"#, "A"),
        (r#"<c><v>1<!-- -->2</v></c>"#, "12"),
        (r#"<c t="b"><v>1</v></c>"#, "true"),
        (r#"<c t="d"><v>2025-04-03T10:00:00Z</v></c>"#, "2025-04-03T10:00:00Z"),
        (r#"<c t="e"><f>NA()</f><v>#N/A</v></c>"#, "error_cell"),
        (r#"<c><f>1+1</f><v>2</v></c>"#, "2"),
        (r#"<c><f>1+1</f><v/></c>"#, "no_result"),
    ];
    cases.into_iter().for_each(|(xml, expected)| assert_eq!(cell(xml, false), expected, "{xml}"));
}

fn supplier() -> Vec<u8> {
    let mut book = Workbook::new();
    book.add_worksheet().set_name("Old").unwrap().set_hidden(true).write(0, 0, "old").unwrap();
    let sheet = book.add_worksheet().set_name("Prices").unwrap().set_active(true);
    sheet.write(0, 0, "Price list").unwrap().write_row(2, 1, ["SKU", "Qty"]).unwrap();
    sheet.write_row(3, 1, ["A-1", "5"]).unwrap().write(5, 1, "A-2").unwrap().write_row(6, 1, ["SKU", "Qty"]).unwrap();
    sheet.write(1_048_575, 16_383, "far").unwrap();
    book.save_to_buffer().unwrap()
}

#[test]
fn the_table_is_found_in_the_first_visible_sheet() {
    let (rows, report) = read(&supplier(), &[Field::text("sku"), Field::integer("qty")]).unwrap();
    assert_eq!(rows, rows![["sku", "qty"], ["A-1", 5], ["A-2", Value::Null]]);
    assert_report(&report).errors([(7, "", "repeated_header")]);
    let expected = [
        r#"in: read only the sheet "Prices"; `sheet` can name "Old""#,
        r#"in: passed over 1 line above the header on line 3, starting with "Price list""#,
        "in: cells outside the table's columns were not read: 1, from XFD1048576 on",
    ];
    assert_eq!(report.warnings, expected);
}

#[test]
fn options_say_where_the_table_is() {
    let book = supplier();
    let make = || WorkbookDataset::new(Input::bytes("in", &book));
    conformance::dataset(
        || make().header(HeaderRow::Line(3)),
        &rows![["SKU", "Qty"], ["A-1", 5], ["A-2", Value::Null]],
    );
    conformance::dataset(|| make().sheet("old").header(HeaderRow::None), &rows![["1"], ["old"]]);
    let failure = common::read(Engine::builder(), || make().sheet("New")).unwrap_err();
    assert_eq!(failure.to_string(), r#"in: there is no `sheet` "New", only "Old", "Prices""#);
}

#[test]
fn xls_and_ods_give_the_same_values() {
    for bytes in [&include_bytes!("files/prices.xls")[..], include_bytes!("files/prices.ods")] {
        let expected = rows![["sku", "price", "valid", "opens"], ["A-1", "0.3", "2025-04-03", "08:10:00"]];
        conformance::dataset(|| WorkbookDataset::new(Input::bytes("in", bytes)), &expected);
    }
}

#[test]
fn ods_cells_are_read_or_are_errors() {
    let cells = [
        "<c><p>x</p></c>",
        r#"<c o:value-type="float" o:value="123"><p>00123</p></c>"#,
        r#"<c><annotation><p>no</p></annotation><p>a<s c="2"/><span>b</span></p><p>c</p></c>"#,
        r#"<c o:value-type="float" o:value="0" x:value-type="error"><p>#DIV/0!</p></c>"#,
        r#"<c formula="of:=1+1"/>"#,
    ];
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    zip.start_file("content.xml", zip::write::SimpleFileOptions::default()).unwrap();
    write!(zip, "<table><table-row>{}</table-row></table>", cells.join("</table-row><table-row>")).unwrap();
    let (rows, report) = read(&zip.finish().unwrap().into_inner(), &[]).unwrap();
    assert_eq!(rows, rows![["x"], ["00123"], ["a  b\nc"]]);
    assert_report(&report).errors([(4, "x", "error_cell"), (5, "x", "no_result")]);
}

#[test]
fn what_is_damaged_or_too_large_fails_the_run() {
    let (usual, long) = (Limits::default(), format!("<row><c t='str'><v>{}</v></c></row>", "x".repeat(5 << 20)));
    let cases = [
        (supplier()[..999].to_vec(), usual, "the workbook is damaged"),
        (package("<row><c><v>1</v></row>", false), usual, "line 1: the workbook is damaged"),
        (package("", false), usual, "the sheet has no table"),
        (b"sku,qty\n".to_vec(), usual, "set `format`"),
        (supplier(), Limits { max_unpacked_bytes: 9000, ..usual }, "`max_unpacked_bytes`"),
        (supplier(), Limits { max_columns: 1, ..usual }, "`max_columns`"),
        (package(&long, false), Limits { max_record_bytes: 9, ..usual }, "`max_record_bytes`"),
    ];
    for (bytes, limits, expected) in cases {
        let failure =
            common::read(Engine::builder(), || WorkbookDataset::new(Input::bytes("in", &bytes).limits(limits)));
        let message = failure.unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}
