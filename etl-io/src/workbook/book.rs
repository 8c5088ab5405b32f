//! An xlsx file around the rows of one sheet.

use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver, Sender};

use etl_contract::{Error, Result};
use zip::ZipWriter;
use zip::write::{SimpleFileOptions, StreamWriter};

use super::markup::styles;
use crate::Output;

pub(super) const MOST_ROWS: usize = 1_048_576;
pub(super) const MOST_COLUMNS: usize = 16_384;

const SCHEMAS: &str = "http://schemas.openxmlformats.org";
const DECLARATION: &str = r#"<?xml version="1.0" encoding="UTF-8" standalone="yes"?>"#;

/// Rows and cells carry no numbers, so that any thread can write its share.
pub(super) struct Book {
    zip: ZipWriter<StreamWriter<Outlet>>,
    packed: Receiver<Vec<u8>>,
}

/// The archive owns its destination, so its bytes come back out through this.
struct Outlet(Sender<Vec<u8>>);

impl Write for Outlet {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // A book that is dropped has nobody to send its end to.
        let _ = self.0.send(bytes.to_vec());
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Book {
    /// `widths` are those of the columns, in characters. The first row stays in view.
    pub(super) fn new(name: &str, widths: &[usize]) -> Result<Self> {
        if widths.len() > MOST_COLUMNS {
            return Err(Error::invalid("too_wide", format!("a sheet holds only {MOST_COLUMNS} columns")));
        }
        let (outlet, packed) = mpsc::channel();
        let mut zip = ZipWriter::new_stream(Outlet(outlet));
        let columns = widths.iter().zip(1..).map(|(width, at)| {
            format!(r#"<col min="{at}" max="{at}" width="{}" customWidth="1"/>"#, (width + 2).clamp(10, 80))
        });
        let columns =
            if widths.is_empty() { String::new() } else { format!("<cols>{}</cols>", String::from_iter(columns)) };
        let view = r#"<sheetView workbookViewId="0"><pane ySplit="1" topLeftCell="A2" state="frozen"/></sheetView>"#;
        let sheet = format!("<worksheet {}><sheetViews>{view}</sheetViews>{columns}<sheetData>", namespaces());
        for (name, xml) in parts(name).into_iter().chain([("xl/worksheets/sheet1.xml", sheet)]) {
            zip.start_file(name, SimpleFileOptions::default().compression_level(Some(2)))?;
            write!(zip, "{DECLARATION}{xml}")?;
        }
        Ok(Self { zip, packed })
    }

    pub(super) fn write(&mut self, rows: &[u8], output: &mut Output) -> Result<()> {
        self.zip.write_all(rows).map_err(|error| Error::from(error).context("a sheet holds only 4 GiB"))?;
        drain(&self.packed, output)
    }

    pub(super) fn finish(mut self, output: &mut Output) -> Result<()> {
        self.write(b"</sheetData></worksheet>", output)?;
        self.zip.finish()?;
        drain(&self.packed, output)
    }
}

fn drain(packed: &Receiver<Vec<u8>>, output: &mut Output) -> Result<()> {
    output.write(&Vec::from_iter(packed.try_iter()).concat())
}

fn namespaces() -> String {
    format!(r#"xmlns="{SCHEMAS}/spreadsheetml/2006/main" xmlns:r="{SCHEMAS}/officeDocument/2006/relationships""#)
}

fn parts(name: &str) -> [(&'static str, String); 5] {
    let kind = |part, kind| {
        let family = "application/vnd.openxmlformats-officedocument.spreadsheetml";
        format!(r#"<Override PartName="/xl/{part}.xml" ContentType="{family}.{kind}+xml"/>"#)
    };
    let kinds = kind("workbook", "sheet.main") + &kind("styles", "styles") + &kind("worksheets/sheet1", "worksheet");
    let rels = r#"<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>"#;
    let link = |kind, target| {
        format!(
            r#"<Relationship Id="{kind}" Type="{SCHEMAS}/officeDocument/2006/relationships/{kind}" Target="{target}"/>"#
        )
    };
    let links =
        |links| format!(r#"<Relationships xmlns="{SCHEMAS}/package/2006/relationships">{links}</Relationships>"#);
    let name = quick_xml::escape::escape(name);
    let sheets = format!(
        r#"<bookViews><workbookView/></bookViews><sheets><sheet name="{name}" sheetId="1" r:id="worksheet"/></sheets>"#
    );
    [
        (
            "[Content_Types].xml",
            format!(r#"<Types xmlns="{SCHEMAS}/package/2006/content-types">{rels}{kinds}</Types>"#),
        ),
        ("_rels/.rels", links(link("officeDocument", "xl/workbook.xml"))),
        (
            "xl/_rels/workbook.xml.rels",
            links(link("worksheet", "worksheets/sheet1.xml") + &link("styles", "styles.xml")),
        ),
        ("xl/workbook.xml", format!("<workbook {}>{sheets}</workbook>", namespaces())),
        ("xl/styles.xml", format!("<styleSheet {}>{}</styleSheet>", namespaces(), styles())),
    ]
}
