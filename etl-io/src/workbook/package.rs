//! The parts of an xlsx file that its sheets refer to.

use std::collections::HashMap;
use std::fs::File;

use etl_contract::Result;
use zip::ZipArchive;

use super::cell::Format;
use super::plain::Plain;
use super::xml::{Tag, Xml, attribute, is};
use super::{choose, damaged};
use crate::Limits;

pub(super) struct Package {
    /// The part that holds the chosen sheet.
    pub(super) sheet: String,
    pub(super) warning: Option<String>,
    pub(super) is_1904: bool,
    /// By style.
    pub(super) formats: Vec<Format>,
    strings: String,
    string_ends: Vec<usize>,
}

struct Link {
    id: String,
    kind: String,
    part: String,
}

impl Package {
    pub(super) fn read(archive: &mut ZipArchive<File>, wanted: Option<&str>, limits: Limits) -> Result<Self> {
        let book = links(archive, "", limits)?.into_iter().find(|link| link.kind == "officeDocument");
        let book = book.ok_or_else(|| damaged("it has no main part"))?.part;
        let links = links(archive, &book, limits)?;
        let by_id: HashMap<&str, &Link> = links.iter().map(|link| (link.id.as_str(), link)).collect();
        let (mut sheets, mut is_1904) = (Vec::new(), false);
        Xml::open(archive, &book, limits)?.for_each(|section, tag| {
            if section == "workbookPr" {
                is_1904 |= matches!(attribute(tag, "date1904")?.as_str(), "1" | "true");
            } else if is(tag, "sheet")
                && let Some(link) = by_id.get(attribute(tag, "id")?.as_str()).filter(|link| link.kind == "worksheet")
            {
                let is_visible = matches!(attribute(tag, "state")?.as_str(), "" | "visible");
                sheets.push((attribute(tag, "name")?, is_visible, &link.part));
            }
            Ok(())
        })?;
        let names = Vec::from_iter(sheets.iter().map(|(name, is_visible, _)| (name.as_str(), *is_visible)));
        let (chosen, warning) = choose(&names, wanted)?;

        let (sheet, (formats, strings, string_ends)) = (sheets[chosen].2.clone(), Default::default());
        let mut package = Self { sheet, warning, is_1904, formats, strings, string_ends };
        let part = |kind, usual: &str| {
            let linked = links.iter().find(|link| link.kind == kind).map(|link| link.part.clone());
            linked.or_else(|| archive.index_for_name(usual).map(|_| usual.into()))
        };
        let (styles, strings) = (part("styles", "xl/styles.xml"), part("sharedStrings", "xl/sharedStrings.xml"));
        styles.map_or(Ok(()), |part| package.read_styles(Xml::open(archive, &part, limits)?))?;
        strings.map_or(Ok(()), |part| package.read_strings(Xml::open(archive, &part, limits)?))?;
        Ok(package)
    }

    pub(super) fn string(&self, index: usize) -> Option<&str> {
        let end = *self.string_ends.get(index)?;
        Some(&self.strings[index.checked_sub(1).map_or(0, |before| self.string_ends[before])..end])
    }

    fn read_styles(&mut self, xml: Xml) -> Result<()> {
        let (mut custom, mut ids) = (HashMap::new(), Vec::new());
        xml.for_each(|section, tag| {
            let id = || attribute(tag, "numFmtId").map(|id| id.parse().unwrap_or(0));
            if section == "numFmts" && is(tag, "numFmt") {
                custom.insert(id()?, Format::of_code(&attribute(tag, "formatCode")?));
            } else if section == "cellXfs" && is(tag, "xf") {
                ids.push(id()?);
            }
            Ok(())
        })?;
        self.formats = ids.iter().map(|id| custom.get(id).copied().unwrap_or(Format::built_in(*id))).collect();
        Ok(())
    }

    fn read_plain_string(&mut self, plain: &mut Plain) -> Option<()> {
        plain.skip(b"<si>")?;
        let text = plain.string()?;
        plain.skip(b"</si>")?;
        self.strings.push_str(text);
        self.string_ends.push(self.strings.len());
        Some(())
    }

    fn read_strings(&mut self, mut xml: Xml) -> Result<()> {
        while !matches!(xml.next(None)?, Tag::Open(_)) {}
        loop {
            xml.allow_one_record();
            match xml.next(None)? {
                Tag::Open(tag) if is(&tag, "si") => {
                    xml.read_string(&mut self.strings)?;
                    self.string_ends.push(self.strings.len());
                    while xml.try_plain(|plain| self.read_plain_string(plain)).is_some() {
                        xml.allow_one_record();
                    }
                }
                Tag::Open(_) => xml.read_element(None)?,
                Tag::Close => return xml.finish(),
                Tag::Other => {}
            }
        }
    }
}

/// What `part` links to. The package itself is the part with no name.
fn links(archive: &mut ZipArchive<File>, part: &str, limits: Limits) -> Result<Vec<Link>> {
    let (folder, name) = part.split_at(part.rfind('/').map_or(0, |slash| slash + 1));
    let mut links = Vec::new();
    Xml::open(archive, &format!("{folder}_rels/{name}.rels"), limits)?.for_each(|_, tag| {
        let (id, kind, target) = (attribute(tag, "Id")?, attribute(tag, "Type")?, attribute(tag, "Target")?);
        let part = target.strip_prefix('/').map_or_else(|| format!("{folder}{target}"), String::from);
        links.push(Link { id, kind: kind.rsplit('/').next().unwrap_or_default().into(), part });
        Ok(())
    })?;
    Ok(links)
}
