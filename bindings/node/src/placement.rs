//! One key, many keys, and the raw hashes. A `rule` is an id from `catalog`.

use kpart::key::KeyFormat;
use kpart::{Integers, KeyBuffer, Keys, PartitionCount, Rule, Scheme, hash};
use napi::bindgen_prelude::{Array, Int32Array};
use napi_derive::napi;

use crate::encoders::{key_format, with_formatted_key};
use crate::error::{Error, Result, bad_argument, thrown};
use crate::value::Value;

const MAX_ARRAY_KEYS: u32 = 100_000_000;
/// An array's keys are copied and placed in chunks, which bounds the copy and keeps it in cache.
const CHUNK_KEYS: usize = 4096;
const CHUNK_BYTES: usize = 1 << 20;

pub(crate) fn rule_of(id: i32) -> Result<Rule> {
    Rule::from_id(id).ok_or_else(|| bad_argument("not a rule's id"))
}

#[inline]
fn place(rule: Rule, key: Value, partitions: Value) -> Result<Option<i32>> {
    let partitions = partitions.partition_count()?;
    key.with_key(|key| rule.partition(key, partitions))
}

#[napi(catch_unwind)]
pub fn murmur2_partition(key: Value, partitions: Value) -> Result<Option<i32>> {
    place(Scheme::Murmur2.into(), key, partitions)
}

#[napi(catch_unwind)]
pub fn crc32_partition(key: Value, partitions: Value) -> Result<Option<i32>> {
    place(Scheme::Crc32.into(), key, partitions)
}

#[napi(catch_unwind, js_name = "fnv1aPartition")]
pub fn fnv1a_partition(key: Value, partitions: Value) -> Result<Option<i32>> {
    place(Scheme::Fnv1a.into(), key, partitions)
}

#[napi(catch_unwind)]
pub fn partition(rule: i32, key: Value, partitions: Value) -> Result<Option<i32>> {
    place(rule_of(rule)?, key, partitions)
}

#[napi(catch_unwind)]
pub fn partition_value(
    rule: i32,
    value: Value,
    partitions: Value,
    key_type: Value,
    schema_id: Value,
) -> Result<Option<i32>> {
    let (rule, partitions) = (rule_of(rule)?, partitions.partition_count()?);
    with_formatted_key(value, key_format(key_type, schema_id)?, |key| {
        rule.partition(key, partitions)
    })
}

/// For a key that `rule` places.
#[napi(catch_unwind)]
pub fn dividend(rule: i32, key: Value) -> Result<Option<u32>> {
    let rule = rule_of(rule)?;
    key.with_key(|key| rule.scheme()?.dividend(key.unwrap_or_default()))
}

#[napi(catch_unwind)]
pub fn murmur2(key: Value) -> Result<u32> {
    key.with_bytes(hash::murmur2)
}

#[napi(catch_unwind)]
pub fn crc32(key: Value) -> Result<u32> {
    key.with_bytes(hash::crc32)
}

#[napi(catch_unwind, js_name = "fnv1a")]
pub fn fnv1a(key: Value) -> Result<u32> {
    key.with_bytes(hash::fnv1a)
}

fn bad_batch(problem: &str) -> Error {
    thrown(kpart::Error::InvalidBatch(problem.into()))
}

fn place_all(
    rule: Rule,
    keys: &Keys,
    format: KeyFormat,
    count: PartitionCount,
    placed: &mut Vec<i32>,
) -> Result<()> {
    let start = placed.len();
    placed.resize(start + keys.len(), 0);
    rule.partition_values(keys, format, count, &mut placed[start..])
        .map_err(thrown)
}

#[napi(catch_unwind)]
pub fn partition_array(
    rule: i32,
    keys: Array,
    partitions: Value,
    key_type: Value,
    schema_id: Value,
) -> Result<Int32Array> {
    let format = key_format(key_type, schema_id)?;
    let (rule, partitions) = (rule_of(rule)?, partitions.partition_count()?);
    if keys.len() > MAX_ARRAY_KEYS {
        return Err(bad_batch("an array may hold at most 100,000,000 keys"));
    }
    let mut placed = Vec::with_capacity(keys.len() as usize);
    let mut chunk = KeyBuffer::new();
    for index in 0..keys.len() {
        let Ok(Some(key)) = keys.get::<Value>(index) else {
            return Err(bad_batch(&format!("key {index} cannot be read")));
        };
        with_formatted_key(key, format, |key| chunk.push(key))
            .map_err(|error| Error::new(error.status, format!("key {index}: {}", error.reason)))?;
        if chunk.len() == CHUNK_KEYS || chunk.byte_len() >= CHUNK_BYTES || index + 1 == keys.len() {
            place_all(
                rule,
                &chunk.keys(),
                KeyFormat::default(),
                partitions,
                &mut placed,
            )?;
            chunk.clear();
        }
    }
    Ok(placed.into())
}

#[napi(catch_unwind)]
pub fn partition_column(
    rule: i32,
    bytes: Value,
    offsets: Value,
    validity: Value,
    partitions: Value,
    key_type: Value,
    schema_id: Value,
) -> Result<Int32Array> {
    let (rule, partitions) = (rule_of(rule)?, partitions.partition_count()?);
    let bytes = bytes
        .typed_array()
        .ok_or_else(|| bad_batch("bytes must be a Buffer or a Uint8Array"))?;
    let mut keys = match (offsets.typed_array(), offsets.typed_array()) {
        (Some(offsets), _) => Keys::from_offsets(bytes, offsets),
        (_, Some(offsets)) => Keys::from_large_offsets(bytes, offsets),
        _ => {
            return Err(bad_batch(
                "offsets must be an Int32Array or a BigInt64Array",
            ));
        }
    }
    .map_err(thrown)?;
    if !validity.is_nullish() {
        let bitmap = validity
            .typed_array()
            .ok_or_else(|| bad_batch("validity must be a Buffer or a Uint8Array"))?;
        keys = keys.with_validity(bitmap, 0).map_err(thrown)?;
    }
    let mut placed = Vec::new();
    place_all(
        rule,
        &keys,
        key_format(key_type, schema_id)?,
        partitions,
        &mut placed,
    )?;
    Ok(placed.into())
}

#[napi(catch_unwind)]
pub fn partition_integers(
    rule: i32,
    values: Value,
    partitions: Value,
    key_type: Value,
    schema_id: Value,
) -> Result<Int32Array> {
    let (rule, n) = (rule_of(rule)?, partitions.partition_count()?);
    let format = key_format(key_type, schema_id)?;
    let (ints, longs) = (values.typed_array::<i32>(), values.typed_array::<i64>());
    let mut placed = vec![0; ints.map_or(0, <[_]>::len) + longs.map_or(0, <[_]>::len)];
    match (ints, longs) {
        (Some(ints), _) => rule.partition_integers(&Integers::new(ints), format, n, &mut placed),
        (_, Some(longs)) => rule.partition_integers(&Integers::new(longs), format, n, &mut placed),
        _ => {
            return Err(bad_batch(
                "numbers must be an Int32Array or a BigInt64Array",
            ));
        }
    }
    .map_err(thrown)?;
    Ok(placed.into())
}

#[napi]
pub struct Partitioner(kpart::Partitioner);

#[napi]
impl Partitioner {
    #[napi(constructor, catch_unwind)]
    pub fn new(rule: i32) -> Result<Self> {
        Ok(Self(kpart::Partitioner::new(rule_of(rule)?)))
    }

    #[napi(catch_unwind)]
    pub fn partition(&self, key: Value, partitions: Value, available: Vec<Value>) -> Result<i32> {
        let partitions = partitions.partition_count()?;
        let available: Vec<i32> = available.into_iter().map(listed).collect::<Result<_>>()?;
        key.with_key(|key| self.0.partition(key, partitions, &available))?
            .map_err(thrown)
    }
}

fn listed(partition: Value) -> Result<i32> {
    let number = partition.safe_integer().and_then(|n| n.try_into().ok());
    number.ok_or_else(|| bad_argument(format!("{} is not a partition", partition.describe())))
}
