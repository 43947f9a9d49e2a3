//! Placing an array of keys.
#![expect(non_snake_case, reason = "PHP sees the parameters' names")]

use std::iter;

use ext_php_rs::boxed::ZBox;
use ext_php_rs::prelude::*;
use ext_php_rs::types::{ArrayKey, ZendHashTable, Zval};
use kpart::{KeyBuffer, UNKEYED};

use crate::arguments::{Bytes, Count, Integer, Value, key_format};
use crate::error::refused;
use crate::scheme_choice::{DEFAULT_SCHEME, SchemeChoice};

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
    keyType: Option<Bytes>,
    schemaId: Option<Integer>,
) -> PhpResult<ZBox<ZendHashTable>> {
    let (n, rule, format) = (n.get()?, scheme.get()?, key_format(keyType, schemaId)?);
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
            let key = Value(value.dereference()).key(format, || element_name(&index))?;
            chunk.push(key.as_deref());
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
fn element_name(index: &Zval) -> String {
    let index = match array_key(index) {
        ArrayKey::ZendString(name) => format!("{:?}", String::from_utf8_lossy(name.as_bytes())),
        number => number.to_string(),
    };
    format!("$keys[{index}]")
}
