//! Placing one key.
#![expect(non_snake_case, reason = "PHP sees the parameters' names")]

use ext_php_rs::flags::ClassFlags;
use ext_php_rs::prelude::*;
use kpart::hash::Digest;
use kpart::{Error, Scheme};

use crate::arguments::{Bytes, Count, Integer, Key, Value, key_format};
use crate::error::refused;
use crate::scheme_choice::{DEFAULT_SCHEME, SchemeChoice};

pub fn register(module: ModuleBuilder) -> ModuleBuilder {
    module
        .function(wrap_function!(murmur2_partition))
        .function(wrap_function!(crc32_partition))
        .function(wrap_function!(fnv1a_partition))
        .function(wrap_function!(partition))
        .function(wrap_function!(key_hash))
        .function(wrap_function!(schemes))
        .class::<Partitioner>()
}

#[inline(always)]
fn place(scheme: Scheme, key: Key, n: Count) -> PhpResult<Option<i32>> {
    let (key, n) = (key.get()?, n.get()?);
    Ok(key.map(|key| scheme.partition(key, n)))
}

#[php_function]
#[php(name = "Kpart\\murmur2_partition")]
fn murmur2_partition(key: Key, n: Count) -> PhpResult<Option<i32>> {
    place(Scheme::Murmur2, key, n)
}

#[php_function]
#[php(name = "Kpart\\crc32_partition")]
fn crc32_partition(key: Key, n: Count) -> PhpResult<Option<i32>> {
    place(Scheme::Crc32, key, n)
}

#[php_function]
#[php(name = "Kpart\\fnv1a_partition")]
fn fnv1a_partition(key: Key, n: Count) -> PhpResult<Option<i32>> {
    place(Scheme::Fnv1a, key, n)
}

#[php_function]
#[php(name = "Kpart\\partition", defaults(scheme = DEFAULT_SCHEME))]
fn partition(
    key: Value,
    n: Count,
    scheme: SchemeChoice,
    keyType: Option<Bytes>,
    schemaId: Option<Integer>,
) -> PhpResult<Option<i32>> {
    let key = key.key(key_format(keyType, schemaId)?, || "a key".into())?;
    let n = n.get()?;
    Ok(scheme.get()?.partition(key.as_deref(), n))
}

#[php_function]
#[php(name = "Kpart\\key_hash", defaults(scheme = DEFAULT_SCHEME))]
fn key_hash(key: Bytes, scheme: String) -> PhpResult<i64> {
    let scheme: Scheme = scheme.parse().map_err(refused)?;
    match scheme.hash(key.get("key")?) {
        Digest::Word(hash) => Ok(hash.into()),
        _ => Err(refused(Error::InvalidKey(format!(
            "a {scheme} hash does not fit an int: use PHP's hash()"
        )))),
    }
}

#[php_function]
#[php(name = "Kpart\\schemes")]
fn schemes() -> Vec<&'static str> {
    Scheme::ALL.iter().map(|scheme| scheme.name()).collect()
}

#[php_class]
#[php(name = "Kpart\\Partitioner", flags = ClassFlags::Final)]
pub struct Partitioner(kpart::Partitioner);

#[php_impl]
impl Partitioner {
    #[php(defaults(scheme = DEFAULT_SCHEME))]
    pub fn __construct(scheme: SchemeChoice) -> PhpResult<Self> {
        Ok(Self(kpart::Partitioner::new(scheme.get()?)))
    }

    #[php(defaults(available = Vec::new()))]
    pub fn partition(&self, key: Key, n: Count, available: Vec<i32>) -> PhpResult<i32> {
        let (key, n) = (key.get()?, n.get()?);
        self.0.partition(key, n, &available).map_err(refused)
    }
}
