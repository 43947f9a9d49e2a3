//! Seeded topics of every size, count and shape of key, for a test to break in its own way.

use kpart::Scheme;
use kpart::audit::{Audit, Header, Key, Options, Record, Report, Value};
use rand::Rng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand_chacha::ChaCha8Rng;

use crate::topic::{count, options, rng};

/// How a producer writes an id.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Encoding {
    Digits,
    Prefixed,
    QuotedDigits,
    QuotedPrefixed,
    Short,
    Int,
    IntLittleEndian,
    Long,
    LongLittleEndian,
    Uuid,
    UuidUpperCase,
    UuidBytes,
    UuidDotnet,
    Json,
    JsonReordered,
    JsonSpaced,
    AvroLong(u32),
    AvroString(u32),
    AvroUuid(u32),
    AvroRecord(u32),
    AvroStringUnderGuid(u8),
    ProtobufLong(u32),
    ProtobufString(u32),
    FramedJson(u32),
    /// A tenant as four bytes, then the id as four.
    IntPair,
    /// A tenant as four bytes, then text.
    IntAndText,
    /// A time in milliseconds, as a long.
    Minute,
}

use Encoding::*;

pub fn plain_encodings() -> [Encoding; 16] {
    [
        Digits,
        Prefixed,
        QuotedPrefixed,
        Int,
        IntLittleEndian,
        Long,
        Uuid,
        UuidBytes,
        Json,
        AvroLong(7),
        AvroString(100_042),
        AvroUuid(311),
        AvroRecord(12),
        AvroStringUnderGuid(3),
        ProtobufString(58),
        FramedJson(9),
    ]
}

fn varint(mut number: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    [bytes, vec![number as u8]].concat()
}

impl Encoding {
    pub fn of(self, id: u64) -> Vec<u8> {
        let uuid = || uuid::Uuid::from_u128(xxhash_rust::xxh3::xxh3_128(&id.to_le_bytes()));
        let framed =
            |schema: u32, payload: &[u8]| [&[0][..], &schema.to_be_bytes(), payload].concat();
        let string = |text: Vec<u8>| [varint(2 * text.len() as u64), text].concat();
        let region = ["eu", "us", "ap"][id as usize % 3];
        match self {
            Digits => id.to_string().into(),
            Prefixed => format!("order-{id}").into(),
            QuotedDigits => format!("\"{id}\"").into(),
            QuotedPrefixed => format!("\"order-{id}\"").into(),
            Short => (id as u16).to_be_bytes().into(),
            Int => (id as u32).to_be_bytes().into(),
            IntLittleEndian => (id as u32).to_le_bytes().into(),
            Long => id.to_be_bytes().into(),
            LongLittleEndian => id.to_le_bytes().into(),
            Uuid => uuid().to_string().into(),
            UuidUpperCase => uuid().to_string().to_uppercase().into(),
            UuidBytes => uuid().as_bytes().into(),
            UuidDotnet => uuid().to_bytes_le().into(),
            Json => format!(r#"{{"region":"{region}","id":{id}}}"#).into(),
            JsonReordered => format!(r#"{{"id":{id},"region":"{region}"}}"#).into(),
            JsonSpaced => format!(r#"{{"region": "{region}", "id": {id}}}"#).into(),
            AvroLong(schema) => framed(schema, &varint(2 * id)),
            AvroString(schema) => framed(schema, &string(Prefixed.of(id))),
            AvroUuid(schema) => framed(schema, &string(Uuid.of(id))),
            AvroRecord(schema) => framed(schema, &[varint(2 * id), varint(2 * (id % 5))].concat()),
            AvroStringUnderGuid(guid) => {
                [vec![1], vec![guid; 16], string(Prefixed.of(id))].concat()
            }
            ProtobufLong(schema) => framed(schema, &[vec![0, 0x08], varint(id)].concat()),
            ProtobufString(schema) => {
                let text = Prefixed.of(id);
                framed(schema, &[vec![0, 0x0a, text.len() as u8], text].concat())
            }
            FramedJson(schema) => framed(schema, &Json.of(id)),
            IntPair => [Int.of(1 + id % 3), Int.of(id / 3)].concat(),
            IntAndText => [Int.of(1 + id % 3), Prefixed.of(id / 3)].concat(),
            Minute => Long.of(1_790_000_000_000 + id % 1_000_000 * 60_000),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Row {
    pub key: Option<Vec<u8>>,
    pub partition: i32,
    pub time: i64,
    pub value: Option<Vec<u8>>,
    pub headers: Vec<(&'static str, String)>,
}

/// A topic's rows in the order in which they were written, and what its producer is like.
pub struct Log {
    pub rng: ChaCha8Rng,
    pub partitions: i32,
    pub scheme: Scheme,
    pub encoding: Encoding,
    pub ids: Vec<u64>,
    /// How many rows a test should write.
    pub length: usize,
    pub rows: Vec<Row>,
}

impl Log {
    pub fn new(seed: u64) -> Self {
        let mut rng = rng(seed);
        let keys = *[150, 300, 600, 1500].choose(&mut rng).unwrap();
        let first = *[0, 1, 5000, 304_000, 20_000_000].choose(&mut rng).unwrap();
        let spread = *[1, 1, 3, 40].choose(&mut rng).unwrap();
        let mut ids = Vec::from_iter(first..first + keys * spread);
        ids.shuffle(&mut rng);
        ids.truncate(keys as usize);
        Self {
            partitions: *[4, 5, 6, 8, 9, 12, 16, 20, 24, 31]
                .choose(&mut rng)
                .unwrap(),
            scheme: *Scheme::ALL[..3].choose(&mut rng).unwrap(),
            encoding: *plain_encodings().choose(&mut rng).unwrap(),
            length: ids.len() * rng.random_range(3..7),
            ids,
            rows: Vec::new(),
            rng,
        }
    }

    pub fn place(&self, key: &[u8]) -> i32 {
        self.scheme.partition(key, count(self.partitions))
    }

    pub fn any_id(&mut self) -> u64 {
        *self.ids.choose(&mut self.rng).unwrap()
    }

    pub fn push(&mut self, key: Vec<u8>, partition: i32) -> &mut Row {
        let time = self.rows.last().map_or(1_790_000_000_000, |row| row.time);
        let value = format!(r#"{{"amount":{}}}"#, self.rng.random_range(0..10_000));
        self.rows.push(Row {
            key: Some(key),
            partition,
            time: time + self.rng.random_range(1..9000),
            value: Some(value.into()),
            headers: vec![("service", "main".to_owned())],
        });
        self.rows.last_mut().unwrap()
    }

    /// A row where the log's own scheme puts it.
    pub fn put(&mut self, key: Vec<u8>) -> &mut Row {
        let partition = self.place(&key);
        self.push(key, partition)
    }

    /// Calls `write` for each row that is due, with an id and how far through the topic it is.
    pub fn fill(&mut self, mut write: impl FnMut(&mut Self, u64, f64)) {
        for row in 0..self.length {
            let id = self.any_id();
            write(self, id, row as f64 / self.length as f64);
        }
    }

    pub fn fill_healthily(&mut self) {
        self.fill(|log, id, _| _ = log.put(log.encoding.of(id)));
    }

    pub fn options(&self) -> Options {
        options(Some(self.partitions))
    }

    /// Each row with its offset, partition by partition, as a dump has them.
    pub fn records(&self) -> Vec<(&Row, i64)> {
        let mut rows = Vec::from_iter(&self.rows);
        rows.sort_by_key(|row| row.partition);
        let partitions = rows.chunk_by(|a, b| a.partition == b.partition);
        partitions
            .flat_map(|rows| rows.iter().copied().zip(1000..))
            .collect()
    }

    pub fn audit(&self, options: Options) -> Audit {
        audit_of(&self.records(), options)
    }

    pub fn report(&self) -> Report {
        self.audit(self.options()).finish()
    }
}

impl Row {
    pub fn sent_by(&mut self, name: &str) {
        self.headers = vec![("service", name.to_owned())];
    }

    pub fn as_record<T>(&self, offset: i64, visit: impl FnOnce(&Record<'_>) -> T) -> T {
        let headers = Vec::from_iter(self.headers.iter().map(|(name, value)| Header {
            name: name.as_bytes(),
            value: Some(value.as_bytes()),
        }));
        let mut record = Record::new(
            self.key.as_deref().map_or(Key::Null, Key::Exact),
            self.partition,
        );
        (record.offset, record.timestamp) = (Some(offset), Some(self.time));
        record.value = self.value.as_deref().map_or(Value::Null, Value::Bytes);
        record.headers = &headers;
        visit(&record)
    }
}

pub fn audit_of(records: &[(&Row, i64)], options: Options) -> Audit {
    let mut audit = Audit::new(options);
    audit.mark_exact();
    for (row, offset) in records {
        row.as_record(*offset, |record| audit.add(record)).unwrap();
    }
    audit
}

pub fn codes(findings: &[kpart::audit::Finding]) -> Vec<&'static str> {
    findings.iter().map(|finding| finding.code).collect()
}

/// How many topics of each kind a test makes. `make soak` sets more.
pub fn seeds(usual: u64) -> std::ops::Range<u64> {
    let times = std::env::var("KPART_AUDIT_ROUNDS").map_or(1, |it| it.parse().unwrap());
    0..usual * times
}
