//! Placing an array of keys.

use std::iter;

use ext_php_rs::boxed::ZBox;
use ext_php_rs::prelude::*;
use ext_php_rs::types::{ArrayKey, ZendHashTable, Zval};
use kpart::{KeyBuffer, UNKEYED};

use crate::arguments::{Count, DEFAULT_SCHEME, Key, SchemeChoice};
use crate::error::{refused, wrong_key};

// Keys are copied for the batch call, outside PHP's memory limit, so only a chunk is held at once.
const CHUNK_KEYS: usize = 1024;
const CHUNK_BYTES: usize = 1 << 20;

pub fn register(module: ModuleBuilder) -> ModuleBuilder {
    module.function(wrap_function!(partition_many))
}

#[php_function]
#[php(name = "Kpart\\partition_many", defaults(scheme = DEFAULT_SCHEME))]
fn partition_many(
    keys: &ZendHashTable,
    n: Count,
    scheme: SchemeChoice,
) -> PhpResult<ZBox<ZendHashTable>> {
    let (n, rule) = (n.get()?, scheme.get()?);
    let mut result = ZendHashTable::with_capacity(keys.nNumOfElements);
    // The plain iterator copies each string index, and takes only UTF-8 ones.
    let mut cursor = keys.iter();
    let mut entries = iter::from_fn(|| cursor.next_zval()).peekable();
    let (mut chunk, mut indexes, mut partitions) = (KeyBuffer::new(), Vec::new(), Vec::new());
    while entries.peek().is_some() {
        chunk.clear();
        while chunk.len() < CHUNK_KEYS
            && chunk.byte_len() < CHUNK_BYTES
            && let Some((index, value)) = entries.next()
        {
            let key = Key(value.dereference());
            chunk.push(key.read().ok_or_else(|| wrong_element(&index, key.0))?);
            indexes.push(index);
        }
        partitions.resize(chunk.len(), UNKEYED);
        rule.partition_many(&chunk.keys(), n, &mut partitions)
            .map_err(refused)?;
        for (index, &partition) in indexes.drain(..).zip(&partitions) {
            let partition = (partition != UNKEYED).then_some(partition);
            result.insert(array_key(&index), partition)?;
        }
    }
    Ok(result)
}

fn array_key(index: &Zval) -> ArrayKey<'_> {
    match index.zend_str() {
        Some(name) => ArrayKey::ZendString(name),
        None => ArrayKey::Long(index.long().expect("an index is a string or an int")),
    }
}

#[cold]
fn wrong_element(index: &Zval, value: &Zval) -> PhpException {
    let index = match array_key(index) {
        ArrayKey::ZendString(name) => format!("{:?}", String::from_utf8_lossy(name.as_bytes())),
        number => number.to_string(),
    };
    wrong_key(&format!("$keys[{index}]"), value)
}
