//! A table whose columns have types, such as Parquet's or Arrow's. It has the columns that Spark's
//! Kafka source gives, or others of the usual names.

use kpart::words::shown;

use super::columns::{KEY, KEY_HEX, OFFSET, PARTITION, TIME, TOPIC, VALUE};
use crate::entry::{Bytes, Content, Entry, Spelling};
use crate::intake::Intake;
use crate::keys::decode_hex;
use crate::scalar::Scalar;
use crate::text::same_name;
use crate::{Error, Flaw, Options, Place, Problem, Summary, Visit};

/// A double holds every whole number below this.
const EXACT_DOUBLES: f64 = (1_u64 << 53) as f64;

/// One value of a table.
pub enum Cell<'a> {
    Null,
    Bytes(&'a [u8]),
    Text(&'a str),
    /// A whole number, or a time in milliseconds.
    Number(i64),
    Double(f64),
    /// Its 16 stored bytes, which few producers send as they are.
    Uuid(&'a [u8]),
    /// A map, or a list of structs with a name and a value.
    Pairs(Vec<[Cell<'a>; 2]>),
    Other,
}

/// Takes a table's rows, and hands them on as records.
pub struct TypedTable<'a> {
    intake: Intake<'a>,
    columns: Vec<(usize, Role<'a>)>,
    rows: u64,
}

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

impl<'a> TypedTable<'a> {
    /// `names` has the name of each of the table's columns.
    pub fn new(names: &[&str], options: &'a Options, visit: Visit<'a>) -> Result<Self, Error> {
        Ok(Self {
            columns: roles(names, &options.headers)?,
            intake: Intake::new(options, visit),
            rows: 0,
        })
    }

    /// The places of the columns that are read, in the table's order.
    pub fn columns(&self) -> Vec<usize> {
        self.columns.iter().map(|it| it.0).collect()
    }

    /// Takes a cell of each of those columns.
    pub fn add_row<'c>(&mut self, cells: impl Iterator<Item = Cell<'c>>) -> Result<(), Error> {
        self.rows += 1;
        let mut entry = Entry::at(Place::Row(self.rows));
        for (&(_, role), cell) in self.columns.iter().zip(cells) {
            match (role, cell) {
                (Role::Key, cell) if matches!(entry.key, Spelling::Null) => {
                    entry.key = cell.key(self.intake.key_type_is_open())
                }
                (Role::KeyHex, cell) => {
                    let digits = cell.bytes().map(|it| decode_hex(&it)).transpose();
                    if let Some(key) = digits.map_err(|it| it.at(entry.place))? {
                        entry.key = Spelling::Bytes(key.into());
                    }
                }
                (Role::Partition, cell) => entry.partition = cell.scalar(),
                (Role::Offset, cell) => entry.offset = cell.scalar(),
                (Role::Time, cell) => entry.time = cell.scalar(),
                (Role::Topic, cell) => entry.topic = cell.bytes(),
                (Role::Value, Cell::Null) => entry.value = Content::Null,
                (Role::Value, cell) => {
                    entry.value = cell.bytes().map_or(Content::Unknown, Content::Bytes)
                }
                (Role::Headers, Cell::Pairs(pairs)) => {
                    let header =
                        |[name, value]: [Cell<'c>; 2]| Some((name.bytes()?, value.bytes()));
                    entry.headers.extend(pairs.into_iter().filter_map(header));
                }
                (Role::Header(name), cell) => {
                    entry.headers.push((name.as_bytes().into(), cell.bytes()))
                }
                (Role::Key | Role::Headers, _) => {}
            }
        }
        self.intake.add(entry)
    }

    pub fn finish(self) -> Result<Summary, Error> {
        self.intake.finish()
    }
}

fn roles<'a>(columns: &[&str], wanted: &'a [String]) -> Result<Vec<(usize, Role<'a>)>, Problem> {
    let find = |names: &[&str]| {
        let named = |name| (columns.iter()).position(|it| same_name(it.as_bytes(), name));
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
    Ok(found)
}

impl<'a> Cell<'a> {
    fn key(self, type_is_open: bool) -> Spelling<'a> {
        match (&self, self.whole_number()) {
            (Self::Null, _) => Spelling::Null,
            (&Self::Bytes(bytes), _) => Spelling::Bytes(bytes.into()),
            (&Self::Text(text), _) => Spelling::Text(text.as_bytes().into()),
            (Self::Uuid(_), _) if type_is_open => Spelling::Lost(Flaw::Uuid),
            (Self::Uuid(bytes), _) => match uuid::Uuid::from_slice(bytes) {
                Ok(uuid) => Spelling::Text(uuid.to_string().into_bytes().into()),
                Err(_) => Spelling::Lost(Flaw::Decoded),
            },
            (_, Some(_)) if type_is_open => Spelling::Lost(Flaw::Number),
            (_, Some(number)) => Spelling::Text(number.to_string().into_bytes().into()),
            _ => Spelling::Lost(Flaw::Decoded),
        }
    }

    fn whole_number(&self) -> Option<i64> {
        match *self {
            Self::Number(it) => Some(it),
            Self::Double(it) => {
                (it.fract() == 0.0 && it.abs() < EXACT_DOUBLES).then_some(it as i64)
            }
            _ => None,
        }
    }

    fn scalar(self) -> Option<Scalar<'a>> {
        match (&self, self.whole_number()) {
            (_, Some(number)) => Some(Scalar::Number(number)),
            (Self::Null, _) => None,
            (Self::Double(number), _) => Scalar::text(number.to_string().into_bytes()),
            _ => Scalar::text(self.bytes().unwrap_or(b"?".into())),
        }
    }

    fn bytes(self) -> Option<Bytes<'a>> {
        match self {
            Self::Bytes(bytes) | Self::Uuid(bytes) => Some(bytes.into()),
            Self::Text(text) => Some(text.as_bytes().into()),
            _ => (self.whole_number()).map(|it| it.to_string().into_bytes().into()),
        }
    }
}
