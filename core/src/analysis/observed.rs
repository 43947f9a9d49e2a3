//! Which schemes and key encodings would put one key where it was seen.

use std::collections::HashSet;

use uuid::Uuid;

use crate::{PartitionCount, Scheme, key};

/// One way in which a producer may have written an id.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Encoding {
    pub name: &'static str,
    pub bytes: Vec<u8>,
}

/// The candidates that give the observed partition, and how little that proves.
#[derive(Debug)]
pub struct Observation {
    /// The key as given comes first.
    pub matches: Vec<(Encoding, Scheme)>,
    /// Candidates tried. Those that reduce the same number count once.
    pub candidates: usize,
    /// The probability that one wrong candidate matches.
    pub chance_each: f64,
    /// The probability that some candidate matches although all are wrong.
    pub chance_any: f64,
}

impl Observation {
    pub fn new(key: &[u8], others: Vec<Encoding>, observed: i32, count: PartitionCount) -> Self {
        let given = encoding("as given", key);
        let others = others.into_iter().filter(|other| other.bytes != key);
        let candidates = (Scheme::ALL.iter().map(|&scheme| (given.clone(), scheme)))
            .chain(others.flat_map(|other| Scheme::COMMON.map(|scheme| (other.clone(), scheme))));

        let widest = PartitionCount::new(i32::MAX.into()).unwrap_or(count);
        let mut independent = HashSet::new();
        let matches = candidates
            .filter(|(encoding, scheme)| {
                independent.insert(scheme.partition(&encoding.bytes, widest));
                scheme.partition(&encoding.bytes, count) == observed
            })
            .collect();
        let chance_each = 1.0 / f64::from(count.get());
        Self {
            matches,
            candidates: independent.len(),
            chance_each,
            chance_any: 1.0 - (1.0 - chance_each).powi(independent.len() as i32),
        }
    }
}

/// The usual ways to write the id that reads as `text`, or quoted `as_json`. Avro needs the schema's id.
pub fn encodings_of(text: &str, as_json: &str, schema_id: Option<i64>) -> Vec<Encoding> {
    let utf16 = |unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect::<Vec<_>>();
    let mut all = vec![
        encoding("UTF-8 text", text),
        encoding("UTF-16LE text", utf16(u16::to_le_bytes)),
        encoding("UTF-16BE text", utf16(u16::to_be_bytes)),
        encoding("JSON string", as_json),
        encoding("Connect Struct{id=…}", format!("Struct{{id={text}}}")),
    ];
    let mut avro = vec![(
        "Schema Registry Avro string",
        [avro_long(text.len() as i64), text.into()].concat(),
    )];
    if let Ok(number) = text.parse::<i64>() {
        all.extend(key::short(number).map(|bytes| encoding("Java Short", bytes)));
        all.extend(key::int(number).map(|bytes| encoding("Java Integer", bytes)));
        all.push(encoding("Java Long", key::long(number)));
        all.extend(i32::try_from(number).map(|n| encoding("little-endian int", n.to_le_bytes())));
        all.push(encoding("little-endian long", number.to_le_bytes()));
        all.push(encoding("JSON {\"id\":…}", format!("{{\"id\":{number}}}")));
        avro.push(("Schema Registry Avro long", avro_long(number)));
    }
    if let Ok(uuid) = Uuid::try_parse(text) {
        all.extend([
            encoding("Java UUID", uuid.to_string()),
            encoding("upper-case UUID", uuid.to_string().to_uppercase()),
            encoding("16-byte UUID", uuid.as_bytes()),
            encoding(".NET Guid bytes", uuid.to_bytes_le()),
        ]);
    }
    all.extend(avro.into_iter().filter_map(|(name, payload)| {
        Some(encoding(
            name,
            key::schema_registry(schema_id?, &payload).ok()?,
        ))
    }));

    let mut seen = HashSet::new();
    all.retain(|encoding| seen.insert(encoding.bytes.clone()));
    all
}

fn encoding(name: &'static str, bytes: impl Into<Vec<u8>>) -> Encoding {
    Encoding {
        name,
        bytes: bytes.into(),
    }
}

/// Avro's zigzag variable-length integer.
fn avro_long(value: i64) -> Vec<u8> {
    let mut rest = ((value << 1) ^ (value >> 63)) as u64;
    let mut bytes = Vec::new();
    while rest >= 0x80 {
        bytes.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    bytes.push(rest as u8);
    bytes
}
