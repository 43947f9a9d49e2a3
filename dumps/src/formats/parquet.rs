//! Parquet, with the columns that Spark's Kafka source gives, or others of the usual names.

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};

use kpart::words::shown;
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::schema::types::{Type, TypePtr};

use super::columns::{KEY, KEY_HEX, OFFSET, PARTITION, TIME, TOPIC, VALUE};
use crate::entry::{Bytes, Content, Entry, Headers, Spelling};
use crate::intake::Intake;
use crate::keys::decode_hex;
use crate::scalar::Scalar;
use crate::text::same_name;
use crate::{Error, Excerpt, Flaw, Place, Problem};

/// Rows are decoded this many at a time, and each may hold a large value.
const BATCH_ROWS: usize = 64;
/// A double holds every whole number below this.
const EXACT_DOUBLES: f64 = (1_u64 << 53) as f64;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role<'a> {
    Key,
    KeyHex,
    Partition,
    Offset,
    Time,
    Topic,
    Value,
    Headers,
    Header(&'a str),
}

pub fn opens(sample: &[u8]) -> bool {
    // A page's header follows, or in an empty file the footer. In a file of keys that starts with
    // `PAR1`, text would follow.
    matches!(sample, [b'P', b'A', b'R', b'1', 0x15, ..])
}

pub fn read(file: File, intake: &mut Intake<'_>) -> Result<(), Error> {
    let reader = guarded(|| SerializedFileReader::new(file))?;
    let schema = reader.metadata().file_metadata().schema();
    let (roles, columns): (Vec<_>, Vec<_>) = columns(schema, &intake.options.headers)?
        .into_iter()
        .unzip();
    let mut rows = guarded(|| {
        let projection = Type::group_type_builder(schema.name())
            .with_fields(columns)
            .build()?;
        Ok(reader
            .get_row_iter(Some(projection))?
            .with_batch_size(BATCH_ROWS))
    })?;
    for number in 1.. {
        let Some(row) = guarded(|| rows.next().transpose())? else {
            break;
        };
        let mut entry = Entry::at(Place::Row(number));
        for (role, (_, field)) in roles.iter().zip(row.get_column_iter()) {
            match *role {
                Role::Key if matches!(entry.key, Spelling::Null) => {
                    entry.key = key(field, intake.key_type_is_open())
                }
                Role::Key => {}
                Role::KeyHex => {
                    let digits = bytes(field).map(|it| decode_hex(&it)).transpose();
                    if let Some(key) = digits.map_err(|it| it.at(entry.place))? {
                        entry.key = Spelling::Bytes(key.into());
                    }
                }
                Role::Partition => entry.partition = scalar(field),
                Role::Offset => entry.offset = scalar(field),
                Role::Time => entry.time = scalar(field),
                Role::Topic => entry.topic = bytes(field),
                Role::Value if *field == Field::Null => entry.value = Content::Null,
                Role::Value => entry.value = bytes(field).map_or(Content::Unknown, Content::Bytes),
                Role::Headers => entry.headers.extend(headers(field)),
                Role::Header(name) => entry.headers.push((name.as_bytes().into(), bytes(field))),
            }
        }
        intake.add(entry)?;
    }
    Ok(())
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

/// The columns to read, in the file's order.
fn columns<'a>(schema: &Type, wanted: &'a [String]) -> Result<Vec<(Role<'a>, TypePtr)>, Problem> {
    let fields = schema.get_fields();
    let find = |names: &[&str]| {
        let named = |name| {
            fields
                .iter()
                .position(|it| same_name(it.name().as_bytes(), name))
        };
        names.iter().find_map(|name| named(name))
    };
    let known = [
        (Role::Key, KEY),
        (Role::KeyHex, KEY_HEX),
        (Role::Partition, PARTITION),
        (Role::Offset, OFFSET),
        (Role::Time, TIME),
        (Role::Topic, TOPIC),
        (Role::Value, VALUE),
        (Role::Headers, &["headers"]),
    ];
    let mut found = Vec::from_iter(
        known
            .iter()
            .filter_map(|&(role, names)| Some((find(names)?, role))),
    );
    let has = |found: &[(usize, Role<'_>)], role| found.iter().any(|it| it.1 == role);
    let missing = |name: &str| Problem::MissingColumn(shown(name.as_bytes()));
    if !has(&found, Role::Partition) {
        return Err(missing(PARTITION[0]));
    }
    if !has(&found, Role::Key) && !has(&found, Role::KeyHex) {
        return Err(missing(KEY[0]));
    }
    for name in wanted {
        match find(&[name]) {
            Some(at) if found.iter().all(|it| it.0 != at) => found.push((at, Role::Header(name))),
            None if !has(&found, Role::Headers) => return Err(missing(name)),
            _ => {}
        }
    }
    found.sort_by_key(|it| it.0);
    Ok(found
        .into_iter()
        .map(|(at, role)| (role, fields[at].clone()))
        .collect())
}

fn key(field: &Field, type_is_open: bool) -> Spelling<'_> {
    match (field, whole_number(field)) {
        (Field::Null, _) => Spelling::Null,
        (Field::Bytes(bytes), _) => Spelling::Bytes(bytes.data().into()),
        (Field::Str(text), _) => Spelling::Text(text.as_bytes().into()),
        (_, Some(_)) if type_is_open => Spelling::Lost(Flaw::Number),
        (_, Some(number)) => Spelling::Text(number.to_string().into_bytes().into()),
        _ => Spelling::Lost(Flaw::Decoded),
    }
}

fn whole_number(field: &Field) -> Option<i64> {
    match *field {
        Field::Byte(it) => Some(it.into()),
        Field::Short(it) => Some(it.into()),
        Field::Int(it) => Some(it.into()),
        Field::Long(it) | Field::TimestampMillis(it) => Some(it),
        Field::UByte(it) => Some(it.into()),
        Field::UShort(it) => Some(it.into()),
        Field::UInt(it) => Some(it.into()),
        Field::ULong(it) => it.try_into().ok(),
        Field::TimestampMicros(it) => Some(it / 1000),
        Field::Double(it) => (it.fract() == 0.0 && it.abs() < EXACT_DOUBLES).then_some(it as i64),
        _ => None,
    }
}

fn scalar(field: &Field) -> Option<Scalar<'_>> {
    match (field, whole_number(field)) {
        (_, Some(number)) => Some(Scalar::Number(number)),
        (Field::Null, _) => None,
        (Field::Double(number), _) => Scalar::text(number.to_string().into_bytes()),
        _ => Scalar::text(bytes(field).unwrap_or(b"?".into())),
    }
}

fn bytes(field: &Field) -> Option<Bytes<'_>> {
    match field {
        Field::Bytes(bytes) => Some(bytes.data().into()),
        Field::Str(text) => Some(text.as_bytes().into()),
        _ => whole_number(field).map(|it| it.to_string().into_bytes().into()),
    }
}

/// A list of structs with a name and a value, or a map.
fn headers(field: &Field) -> Headers<'_> {
    match field {
        Field::ListInternal(list) => Vec::from_iter(list.elements().iter().filter_map(|header| {
            let Field::Group(header) = header else {
                return None;
            };
            let mut parts = header.get_column_iter().map(|it| bytes(it.1));
            Some((parts.next()??, parts.next()?))
        })),
        Field::MapInternal(map) => Vec::from_iter(
            map.entries()
                .iter()
                .filter_map(|it| Some((bytes(&it.0)?, bytes(&it.1)))),
        ),
        _ => Vec::new(),
    }
}
