/// XML as spreadsheets write nearly all of it: no prefixes, no spaces between tags, no entities.
///
/// Each method moves past what it has read, or gives up, and then the real parser has its turn.
pub(super) struct Plain<'a>(pub(super) &'a [u8]);

impl<'a> Plain<'a> {
    #[inline(always)]
    pub(super) fn skip<const N: usize>(&mut self, markup: &[u8; N]) -> Option<()> {
        self.0.split_first_chunk().filter(|(first, _)| *first == markup).map(|(_, rest)| self.0 = rest)
    }

    /// An attribute whose name is one letter, and whose value is letters and digits.
    #[inline(always)]
    pub(super) fn attribute(&mut self) -> Option<(u8, &'a [u8])> {
        let [b' ', name @ b'a'..=b'z', b'=', b'"', rest @ ..] = self.0 else { return None };
        let (value, rest) = rest.split_at(rest.iter().position(|byte| !byte.is_ascii_alphanumeric())?);
        self.0 = rest.strip_prefix(b"\"")?;
        Some((*name, value))
    }

    /// Text up to the next tag, that needs no unescaping.
    #[inline(always)]
    pub(super) fn text(&mut self) -> Option<&'a str> {
        let text;
        (text, self.0) = self.0.split_at(self.0.iter().position(|byte| matches!(byte, b'<' | b'&' | b'\r'))?);
        str::from_utf8(text).ok()
    }

    /// A string of one run.
    #[inline(always)]
    pub(super) fn string(&mut self) -> Option<&'a str> {
        self.skip(b"<t>").or_else(|| self.skip(br#"<t xml:space="preserve">"#))?;
        self.text().filter(|text| self.skip(b"</t>").is_some() && !text.contains("_x"))
    }
}
