//! Values as the cells of an xlsx sheet.

use std::io::Write;

use etl_contract::{Date, DateTime, Time, Value};

/// How many digits of a number a sheet keeps.
const DIGITS: usize = 15;
/// How many UTF-16 units a cell holds.
pub(super) const LONGEST_TEXT: usize = 32_767;

/// The number formats of the styles. A decimal's places follow them.
const FORMATS: [&str; 7] =
    ["General", "@", "yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss", "hh:mm:ss", "yyyy-mm-dd hh:mm:ss.000", "hh:mm:ss.000"];
const STYLES: usize = FORMATS.len() + DIGITS;

/// How a cell stands out.
#[derive(Clone, Copy)]
pub(super) enum Look {
    Plain,
    Bold,
    Bad,
    Wrapped,
}

/// Each number format in each look.
pub(super) fn styles() -> String {
    let places = (1..=DIGITS).map(|places| format!("0.{}", "0".repeat(places)));
    let codes = FORMATS.map(String::from).into_iter().chain(places).zip(164..);
    let codes: String = codes.map(|(code, id)| format!(r#"<numFmt numFmtId="{id}" formatCode="{code}"/>"#)).collect();
    let style = |(font, fill, wraps), id| {
        let applies = r#"applyNumberFormat="1" applyFont="1" applyFill="1" applyAlignment="1""#;
        format!(
            r#"<xf numFmtId="{id}" fontId="{font}" fillId="{fill}" {applies}><alignment vertical="top" wrapText="{wraps}"/></xf>"#
        )
    };
    let looks = [(0, 0, 0), (1, 0, 0), (0, 2, 0), (0, 0, 1)].into_iter();
    let styles: String = looks.flat_map(|look| (164..164 + STYLES).map(move |id| style(look, id))).collect();
    let face = r#"<sz val="11"/><name val="Calibri"/>"#;
    let fill = |pattern, colour| format!(r#"<fill><patternFill patternType="{pattern}">{colour}</patternFill></fill>"#);
    let fills = fill("none", "") + &fill("gray125", "") + &fill("solid", r#"<fgColor rgb="FFFFC7CE"/>"#);
    format!(
        "<numFmts>{codes}</numFmts><fonts><font>{face}</font><font><b/>{face}</font></fonts><fills>{fills}</fills>\
         <borders><border/></borders><cellStyleXfs><xf/></cellStyleXfs><cellXfs>{styles}</cellXfs>\
         <cellStyles><cellStyle name=\"Normal\" xfId=\"0\" builtinId=\"0\"/></cellStyles>"
    )
}

/// Appends a cell. What a sheet would round goes in as text. Says false if that is too long for a cell.
pub(super) fn write_cell(value: &Value, look: Look, out: &mut Vec<u8>) -> bool {
    let open = |format: usize, out: &mut Vec<u8>| {
        out.extend_from_slice(b"<c s=\"");
        Value::from(look as usize * STYLES + format).write_text(out);
    };
    match (value, typed(value)) {
        (Value::Null, _) => {
            open(0, out);
            out.extend_from_slice(b"\"/>");
        }
        (_, Some((format, number))) => {
            open(format, out);
            out.extend_from_slice(if value.as_bool().is_some() { b"\" t=\"b\"><v>" } else { b"\"><v>" });
            number.write_text(out);
            out.extend_from_slice(b"</v></c>");
        }
        (_, None) => {
            let spelt = value.as_str().is_none().then(|| value.to_string());
            let text = value.as_str().or(spelt.as_deref()).unwrap_or_default();
            if text.len() > LONGEST_TEXT && text.encode_utf16().count() > LONGEST_TEXT {
                return false;
            }
            open(1, out);
            out.extend_from_slice(b"\" t=\"inlineStr\"><is><t");
            let is_padded = text.starts_with(char::is_whitespace) || text.ends_with(char::is_whitespace);
            out.extend_from_slice(if is_padded { b" xml:space=\"preserve\">" } else { b">" });
            write_escaped(text, out);
            out.extend_from_slice(b"</t></is></c>");
        }
    }
    true
}

/// Appends `#N/A`, which no field takes for a value.
pub(super) fn write_error(look: Look, out: &mut Vec<u8>) {
    out.extend_from_slice(format!(r#"<c s="{}" t="e"><v>#N/A</v></c>"#, look as usize * STYLES).as_bytes());
}

/// The format and the number that stand for a value exactly, if there are any.
#[inline]
fn typed(value: &Value) -> Option<(usize, Value)> {
    let is_short = |digits: u128| digits < 10_u128.pow(DIGITS as u32);
    let of_day = |time: Time| {
        (time.subsec_nanosecond() % 1_000_000 == 0).then(|| time.duration_since(Time::MIN).as_secs_f64() / 86_400.0)
    };
    // Spreadsheets disagree about the days before this.
    let days = |date: Date| {
        (date >= Date::constant(1900, 3, 1)).then(|| date.duration_since(Date::constant(1899, 12, 30)).as_hours() / 24)
    };
    let moment = |moment: DateTime| Some(days(moment.date())? as f64 + of_day(moment.time())?);
    match value {
        Value::Boolean(truth) => Some((0, u8::from(*truth).into())),
        Value::Integer(number) => is_short(number.unsigned_abs().into()).then(|| (0, value.clone())),
        Value::Decimal(number) if is_short(number.mantissa().unsigned_abs()) => match number.scale() as usize {
            0 => Some((0, value.clone())),
            places => (places <= DIGITS).then(|| (FORMATS.len() + places - 1, value.clone())),
        },
        Value::Float(number) if number.is_normal() || number.to_bits() == 0 => {
            let digits = format!("{:e}", number.abs()).bytes().take_while(|byte| *byte != b'e').count();
            (digits <= DIGITS + 1 && number.abs() < 1e308).then(|| (0, value.clone()))
        }
        Value::Date(date) => Some((2, days(*date)?.into())),
        Value::DateTime(at) => Some((if at.millisecond() == 0 { 3 } else { 5 }, moment(*at)?.into())),
        Value::Time(time) => Some((if time.millisecond() == 0 { 4 } else { 6 }, of_day(*time)?.into())),
        _ => None,
    }
}

fn write_escaped(text: &str, out: &mut Vec<u8>) {
    if !text.bytes().any(|byte| matches!(byte, ..b' ' | b'&' | b'<' | b'>' | b'_' | 0xEF)) {
        return out.extend_from_slice(text.as_bytes());
    }
    for (at, letter) in text.char_indices() {
        let looks_escaped = || matches!(text.as_bytes()[at..], [b'_', b'x', a, b, c, d, ..] if [a, b, c, d].iter().all(u8::is_ascii_hexdigit));
        // Writing to a `Vec` cannot fail.
        let _ = match letter {
            '&' | '<' | '>' | '\r' => write!(out, "&#{};", u32::from(letter)),
            '\t' | '\n' => write!(out, "{letter}"),
            ..' ' | '\u{fffe}' | '\u{ffff}' => write!(out, "_x{:04X}_", u32::from(letter)),
            '_' if looks_escaped() => write!(out, "_x005F_"),
            _ => write!(out, "{letter}"),
        };
    }
}
