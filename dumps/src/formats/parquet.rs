//! Parquet, read as a [`TypedTable`].

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};

use parquet::basic::LogicalType;
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::schema::types::Type;

use super::{Cell, TypedTable};
use crate::{Error, Excerpt, Options, Problem, Summary, Visit};

/// Rows are decoded this many at a time, and each may hold a large value.
const BATCH_ROWS: usize = 64;

pub fn opens(sample: &[u8]) -> bool {
    // A page's header follows, or in an empty file the footer. In a file of keys that starts with
    // `PAR1`, text would follow.
    matches!(sample, [b'P', b'A', b'R', b'1', 0x15, ..])
}

pub fn read(file: File, options: &Options, visit: Visit<'_>) -> Result<Summary, Error> {
    let reader = guarded(|| SerializedFileReader::new(file))?;
    let schema = reader.metadata().file_metadata().schema();
    let fields = schema.get_fields();
    let names = Vec::from_iter(fields.iter().map(|it| it.name()));
    let mut table = TypedTable::new(&names, options, visit)?;
    let columns = Vec::from_iter(table.columns().into_iter().map(|at| fields[at].clone()));
    let holds_uuids =
        |it: &Type| it.get_basic_info().logical_type_ref() == Some(&LogicalType::Uuid);
    let are_uuids = Vec::from_iter(columns.iter().map(|it| holds_uuids(it)));
    let mut rows = guarded(|| {
        let projection = Type::group_type_builder(schema.name())
            .with_fields(columns)
            .build()?;
        Ok(reader
            .get_row_iter(Some(projection))?
            .with_batch_size(BATCH_ROWS))
    })?;
    while let Some(row) = guarded(|| rows.next().transpose())? {
        let fields = row.get_column_iter().zip(&are_uuids);
        table.add_row(fields.map(|((_, field), is_uuid)| match field {
            Field::Bytes(bytes) if *is_uuid => Cell::Uuid(bytes.data()),
            _ => cell(field),
        }))?;
    }
    table.finish()
}

/// The library panics on some damaged files, and on types that its rows cannot hold.
fn guarded<T>(call: impl FnOnce() -> Result<T, ParquetError>) -> Result<T, Error> {
    let problem = match catch_unwind(AssertUnwindSafe(call)) {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(error)) => {
            Problem::Unparsable("it cannot be read as Parquet", Excerpt::of_message(error))
        }
        Err(_) => {
            Problem::malformed("it is damaged Parquet, or a column has a type that cannot be read")
        }
    };
    Err(problem.into())
}

fn cell(field: &Field) -> Cell<'_> {
    match *field {
        Field::Null => Cell::Null,
        Field::Bytes(ref bytes) => Cell::Bytes(bytes.data()),
        Field::Str(ref text) => Cell::Text(text),
        Field::Byte(it) => Cell::Number(it.into()),
        Field::Short(it) => Cell::Number(it.into()),
        Field::Int(it) => Cell::Number(it.into()),
        Field::Long(it) | Field::TimestampMillis(it) => Cell::Number(it),
        Field::UByte(it) => Cell::Number(it.into()),
        Field::UShort(it) => Cell::Number(it.into()),
        Field::UInt(it) => Cell::Number(it.into()),
        Field::ULong(it) => it.try_into().map_or(Cell::Other, Cell::Number),
        Field::TimestampMicros(it) => Cell::Number(it / 1000),
        Field::Double(it) => Cell::Double(it),
        Field::ListInternal(ref list) => {
            Cell::Pairs(list.elements().iter().filter_map(pair).collect())
        }
        Field::MapInternal(ref map) => Cell::Pairs(
            map.entries()
                .iter()
                .map(|it| [cell(&it.0), cell(&it.1)])
                .collect(),
        ),
        _ => Cell::Other,
    }
}

fn pair(element: &Field) -> Option<[Cell<'_>; 2]> {
    let Field::Group(group) = element else {
        return None;
    };
    let mut parts = group.get_column_iter().map(|it| cell(it.1));
    Some([parts.next()?, parts.next()?])
}
