use std::sync::Arc;

use bytes::Bytes;
use etl_contract::{Answer, Error, FieldType, Result, quoted};
use parquet::basic::{Compression, Encoding, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::properties::WriterProperties;
use parquet::file::statistics::Statistics;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type;

use super::pages::{DEFAULT_SCALE, PRECISION, Pages, Run};
use crate::Output;
use crate::table::{Column, Table, TableWriter};

/// A row group ends past this many rows, or this many compressed bytes.
const GROUP_ROWS: usize = 256 * 1024;
const GROUP_BYTES: usize = 32 << 20;

/// Writes the valid rows as Parquet, typed by the fields and compressed with Snappy.
///
/// A decimal has 38 digits, and its field's `scale` or else 18 places. Times have microseconds. A
/// row with a value that this would round is refused. A column that no field declares is text.
pub struct ParquetWriter(TableWriter<ParquetFile>);

impl ParquetWriter {
    /// Writes to a path or an [`Output`].
    pub fn new(output: impl Into<Output>) -> Self {
        Self(TableWriter::new(ParquetFile { output: output.into(), file: None, group: Vec::new() }))
    }
}

forward_writer!(ParquetWriter);

struct ParquetFile {
    output: Output,
    /// It writes to memory, which is drained to the output after each row group.
    file: Option<SerializedFileWriter<Vec<u8>>>,
    /// For each column, the pages of the row group so far.
    group: Vec<Run>,
}

impl ParquetFile {
    fn end_group(&mut self) -> Result<()> {
        let Some(file) = self.file.as_mut().filter(|_| self.group.first().is_some_and(|run| run.rows > 0)) else {
            return Ok(());
        };
        let columns = file.schema_descr().columns().to_vec();
        let mut group = file.next_row_group()?;
        for (next, column) in self.group.iter_mut().zip(columns) {
            let run = std::mem::take(next);
            let (range, nulls) = (run.range, Some(run.nulls));
            let (least, most) = (range.map(|(least, _)| least), range.map(|(_, most)| most));
            let narrow = |bound: Option<i64>| bound.map(|days| days as i32);
            let statistics = match column.physical_type() {
                Physical::INT64 => Some(Statistics::int64(least, most, None, nulls, false)),
                Physical::INT32 => Some(Statistics::int32(narrow(least), narrow(most), None, nulls, false)),
                _ => None,
            };
            let metadata = ColumnChunkMetaData::builder(column)
                .set_compression(Compression::SNAPPY)
                .set_encodings(vec![Encoding::PLAIN, Encoding::RLE])
                .set_num_values(run.rows as i64)
                .set_total_compressed_size(run.bytes.len() as i64)
                .set_total_uncompressed_size(run.unpacked_bytes as i64);
            let close = ColumnCloseResult {
                bytes_written: run.bytes.len() as u64,
                rows_written: run.rows as u64,
                metadata: statistics.into_iter().fold(metadata, |it, known| it.set_statistics(known)).build()?,
                bloom_filter: None,
                column_index: None,
                offset_index: None,
            };
            let bytes = Bytes::from(run.bytes);
            group.append_column(&bytes, close)?;
            // The next group gets the same memory.
            next.bytes = bytes.into();
            next.bytes.clear();
        }
        group.close()?;
        drain(file, &mut self.output)
    }
}

fn drain(file: &mut SerializedFileWriter<Vec<u8>>, output: &mut Output) -> Result<()> {
    file.flush()?;
    output.write(file.inner()).map(|()| file.inner_mut().clear())
}

impl Table for ParquetFile {
    type Batch = Pages;

    fn name(&self) -> String {
        self.output.name().into()
    }

    fn open(&mut self) -> Result<()> {
        self.output.open()
    }

    fn begin(&mut self, columns: Vec<Column>) -> Result<Pages> {
        let header = etl_contract::Header::new(columns.iter().map(|column| column.name.clone()));
        if let Some(name) = header.repeated() {
            return Err(Error::invalid("repeated_column", format!("the column {} is repeated", quoted(name))));
        }
        let fields = columns.iter().map(|column| stored_as(column).map(Arc::new)).collect::<Result<_>>()?;
        let schema = Arc::new(Type::group_type_builder("schema").with_fields(fields).build()?);
        self.file = Some(SerializedFileWriter::new(Vec::new(), schema, Arc::new(WriterProperties::default()))?);
        self.group = vec![Run::default(); columns.len()];
        Ok(Pages::new(columns))
    }

    fn take(&mut self, batch: Pages) -> Result<Vec<Answer>> {
        self.group.iter_mut().zip(batch.into_runs()).for_each(|(run, page)| run.append(&page));
        let is_full = self.group.iter().any(|run| run.rows >= GROUP_ROWS)
            || self.group.iter().map(|run| run.bytes.len()).sum::<usize>() >= GROUP_BYTES;
        if is_full { self.end_group() } else { Ok(()) }.map(|()| Vec::new())
    }

    fn prepare(&mut self) -> Result<()> {
        self.end_group()?;
        if let Some(mut file) = self.file.take() {
            file.finish()?;
            drain(&mut file, &mut self.output)?;
        }
        self.output.prepare()
    }

    fn commit(&mut self) -> Result<()> {
        self.output.commit()
    }

    fn abort(&mut self) {
        (self.file, self.group) = (None, Vec::new());
        self.output.abort();
    }
}

fn stored_as(column: &Column) -> Result<Type> {
    let of = |physical, logical| Type::primitive_type_builder(&column.name, physical).with_logical_type(logical);
    let scale = column.scale.unwrap_or(DEFAULT_SCALE) as i32;
    let builder = match column.kind {
        FieldType::Integer => of(Physical::INT64, None),
        FieldType::Float => of(Physical::DOUBLE, None),
        FieldType::Boolean => of(Physical::BOOLEAN, None),
        FieldType::Decimal => of(Physical::FIXED_LEN_BYTE_ARRAY, Some(LogicalType::decimal(scale, PRECISION as i32)))
            .with_length(size_of::<i128>() as i32)
            .with_precision(PRECISION as i32)
            .with_scale(scale),
        FieldType::Date => of(Physical::INT32, Some(LogicalType::Date)),
        FieldType::Time => of(Physical::INT64, Some(LogicalType::time(false, TimeUnit::MICROS))),
        FieldType::DateTime => of(Physical::INT64, Some(LogicalType::timestamp(false, TimeUnit::MICROS))),
        FieldType::Timestamp => of(Physical::INT64, Some(LogicalType::timestamp(true, TimeUnit::MICROS))),
        FieldType::Json => of(Physical::BYTE_ARRAY, Some(LogicalType::Json)),
        FieldType::Text | FieldType::Custom(_) => of(Physical::BYTE_ARRAY, Some(LogicalType::String)),
    };
    Ok(builder.with_repetition(Repetition::OPTIONAL).build()?)
}
