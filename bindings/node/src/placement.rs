//! One key, many keys, and the raw hashes. A `rule` is an id from `catalog`.

use kpart::{KeyBuffer, Keys, PartitionCount, Rule, Scheme, hash};
use napi::bindgen_prelude::{Array, Int32Array};
use napi_derive::napi;

use crate::error::{Error, Result, bad_argument, thrown};
use crate::value::Value;

const MAX_ARRAY_KEYS: u32 = 100_000_000;
/// An array's keys are copied and placed in chunks, which bounds the copy and keeps it in cache.
const CHUNK_KEYS: usize = 4096;
const CHUNK_BYTES: usize = 1 << 20;

fn rule_of(id: i32) -> Result<Rule> {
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

fn place_all(rule: Rule, keys: &Keys, count: PartitionCount, placed: &mut Vec<i32>) -> Result<()> {
    let start = placed.len();
    placed.resize(start + keys.len(), 0);
    rule.partition_many(keys, count, &mut placed[start..])
        .map_err(thrown)
}

#[napi(catch_unwind)]
pub fn partition_array(rule: i32, keys: Array, partitions: Value) -> Result<Int32Array> {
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
        key.with_key(|key| chunk.push(key))
            .map_err(|error| Error::new(error.status, format!("key {index}: {}", error.reason)))?;
        if chunk.len() == CHUNK_KEYS || chunk.byte_len() >= CHUNK_BYTES || index + 1 == keys.len() {
            place_all(rule, &chunk.keys(), partitions, &mut placed)?;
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
    place_all(rule, &keys, partitions, &mut placed)?;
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
