//! A batch as one compressed page for each column. Plain pages need no dictionary, so each worker can make its own.

use std::sync::Arc;

use etl_contract::{FieldType, Result, Value};
use parquet::basic::Encoding;
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};

use crate::table::{Batch, Column};

pub(super) const PRECISION: u32 = 38;
pub(super) const DEFAULT_SCALE: u32 = 18;
const SECOND_PLACES: u32 = 6;

#[derive(Clone)]
pub(super) struct Pages {
    columns: Arc<[Column]>,
    open: Vec<OpenPage>,
    runs: Vec<Run>,
}

#[derive(Clone, Default)]
struct OpenPage {
    is_defined: Vec<bool>,
    values: Vec<u8>,
    /// Where the last row's value starts.
    last: usize,
}

/// Finished pages of one column.
#[derive(Clone, Default)]
pub(super) struct Run {
    pub(super) bytes: Vec<u8>,
    pub(super) unpacked_bytes: usize,
    pub(super) rows: usize,
    pub(super) nulls: u64,
    /// The least and the greatest, of values that are stored as integers.
    pub(super) range: Option<(i64, i64)>,
}

impl Run {
    pub(super) fn append(&mut self, other: &Self) {
        self.bytes.extend_from_slice(&other.bytes);
        self.unpacked_bytes += other.unpacked_bytes;
        (self.rows, self.nulls) = (self.rows + other.rows, self.nulls + other.nulls);
        self.range = self.range.into_iter().chain(other.range).reduce(span);
    }
}

fn span(a: (i64, i64), b: (i64, i64)) -> (i64, i64) {
    (a.0.min(b.0), a.1.max(b.1))
}

impl Pages {
    pub(super) fn new(columns: Vec<Column>) -> Self {
        Self { open: vec![OpenPage::default(); columns.len()], columns: columns.into(), runs: Vec::new() }
    }

    pub(super) fn into_runs(self) -> Vec<Run> {
        self.runs
    }
}

impl Batch for Pages {
    const IS_PENDING: bool = false;

    #[inline]
    fn push(&mut self, values: &[Value]) -> Result<()> {
        for (index, ((page, column), value)) in self.open.iter_mut().zip(&*self.columns).zip(values).enumerate() {
            page.last = page.values.len();
            page.is_defined.push(!value.is_null());
            if !value.is_null()
                && let Err(refusal) = write_plain(column, value, &mut page.values)
            {
                for page in &mut self.open[..=index] {
                    page.is_defined.pop();
                    page.values.truncate(page.last);
                }
                return Err(refusal);
            }
        }
        Ok(())
    }

    fn bytes(&self) -> usize {
        self.open.iter().map(|page| page.values.len()).sum()
    }

    fn finish(&mut self) -> Result<()> {
        let (mut packer, mut plain) = (snap::raw::Encoder::new(), Vec::new());
        let close = |(page, column): (OpenPage, &Column)| page.close(column, &mut packer, &mut plain);
        self.runs = self.open.drain(..).zip(&*self.columns).map(close).collect::<Result<_>>()?;
        Ok(())
    }
}

#[inline(always)]
fn write_plain(column: &Column, value: &Value, out: &mut Vec<u8>) -> Result<()> {
    match column.kind {
        FieldType::Integer => out.extend_from_slice(&column.integer::<i64>(value)?.to_le_bytes()),
        FieldType::Float => {
            out.extend_from_slice(&value.as_f64().map_or_else(|| column.float(value), Ok)?.to_le_bytes())
        }
        FieldType::Boolean => out.push(column.boolean(value)?.into()),
        FieldType::Decimal => out.extend_from_slice(&scaled(column, value)?.to_be_bytes()),
        FieldType::Date => out.extend_from_slice(&column.date(value)?.to_le_bytes()),
        FieldType::Time => out.extend_from_slice(&column.time(value, SECOND_PLACES)?.to_le_bytes()),
        FieldType::DateTime => out.extend_from_slice(&column.datetime(value, SECOND_PLACES)?.to_le_bytes()),
        FieldType::Timestamp => out.extend_from_slice(&column.timestamp(value, SECOND_PLACES)?.to_le_bytes()),
        FieldType::Text | FieldType::Json | FieldType::Custom(_) => {
            out.extend_from_slice(&[0; 4]);
            let start = out.len();
            column.write_text(value, out);
            let len = i32::try_from(out.len() - start).map_err(|_| column.misfit("2 GiB of text"))?;
            out[start - 4..start].copy_from_slice(&len.to_le_bytes());
        }
    }
    Ok(())
}

#[inline]
fn scaled(column: &Column, value: &Value) -> Result<i128> {
    let (number, scale) = (column.decimal(value)?, column.scale.unwrap_or(DEFAULT_SCALE));
    if number.scale() == scale {
        return Ok(number.mantissa());
    }
    let number = number.normalize();
    let padded = scale.checked_sub(number.scale()).and_then(|zeros| number.mantissa().checked_mul(10_i128.pow(zeros)));
    let misfit =
        || column.misfit(format!("{} digits and {scale} decimal places, which `scale` sets", PRECISION - scale));
    padded.filter(|digits| digits.unsigned_abs() < 10_u128.pow(PRECISION)).ok_or_else(misfit)
}

impl OpenPage {
    fn close(self, column: &Column, packer: &mut snap::raw::Encoder, plain: &mut Vec<u8>) -> Result<Run> {
        let Self { is_defined, values, .. } = self;
        let (rows, level_bytes) = (is_defined.len(), is_defined.len().div_ceil(8));
        // The levels are one bit-packed run, whose header is a number in groups of seven bits.
        let header =
            [0, 7, 14, 21].map(|shift| ((level_bytes << 1 | 1) >> shift) as u8 & 0x7F | u8::from(shift < 21) << 7);
        plain.clear();
        plain.extend(u32::try_from(header.len() + level_bytes)?.to_le_bytes().into_iter().chain(header));
        plain.extend(is_defined.chunks(8).map(|eight| bits(eight.iter().copied())));
        match column.kind {
            FieldType::Boolean => plain.extend(values.chunks(8).map(|eight| bits(eight.iter().map(|byte| *byte == 1)))),
            _ => plain.extend_from_slice(&values),
        }
        let range = match column.kind {
            FieldType::Date => {
                values.as_chunks().0.iter().map(|it| i32::from_le_bytes(*it).into()).map(|n| (n, n)).reduce(span)
            }
            FieldType::Integer | FieldType::Time | FieldType::DateTime | FieldType::Timestamp => {
                values.as_chunks().0.iter().map(|it| i64::from_le_bytes(*it)).map(|n| (n, n)).reduce(span)
            }
            _ => None,
        };

        let page = Page::DataPage {
            buf: packer.compress_vec(plain)?.into(),
            num_values: rows.try_into()?,
            encoding: Encoding::PLAIN,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        };
        let mut sink = TrackedWrite::new(Vec::new());
        let written = SerializedPageWriter::new(&mut sink).write_page(CompressedPage::new(page, plain.len()))?;
        let nulls = is_defined.iter().filter(|is_defined| !**is_defined).count() as u64;
        Ok(Run { bytes: sink.into_inner()?, unpacked_bytes: written.uncompressed_size, rows, nulls, range })
    }
}

/// The first is the lowest.
fn bits(eight: impl DoubleEndedIterator<Item = bool>) -> u8 {
    eight.rev().fold(0, |byte, bit| byte << 1 | u8::from(bit))
}
