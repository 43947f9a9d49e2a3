//! Arguments that are never coerced, whatever the caller's `strict_types`.
//!
//! Each type gives PHP's reflection its signature and takes any value. It is checked when it is
//! read, because ext-php-rs's own refusal says only that an argument is invalid.

use std::borrow::Cow;

use ext_php_rs::convert::FromZval;
use ext_php_rs::flags::DataType;
use ext_php_rs::prelude::*;
use ext_php_rs::types::{ZendStr, Zval};
use kpart::PartitionCount;
use kpart::key::KeyFormat;

use crate::error::{refused, wrong_key, wrong_type};

macro_rules! argument {
    ($name:ident, $type:ident, nullable = $nullable:literal) => {
        pub struct $name<'a>(pub &'a Zval);

        impl<'a> FromZval<'a> for $name<'a> {
            const TYPE: DataType = DataType::$type;
            const NULLABLE: bool = $nullable;

            #[inline]
            fn from_zval(value: &'a Zval) -> Option<Self> {
                Some(Self(value))
            }
        }
    };
}

argument!(Key, String, nullable = true);
argument!(Value, Mixed, nullable = false);
argument!(Bytes, String, nullable = false);
argument!(Count, Long, nullable = false);
argument!(Integer, Long, nullable = false);

impl<'a> Key<'a> {
    #[inline]
    pub fn get(self) -> PhpResult<Option<&'a [u8]>> {
        self.read().ok_or_else(|| wrong_key("a key", self.0))
    }

    /// `None` if the value is no key.
    #[inline]
    fn read(&self) -> Option<Option<&'a [u8]>> {
        match bytes(self.0) {
            None if !self.0.is_null() => None,
            key => Some(key),
        }
    }
}

impl<'a> Value<'a> {
    /// The key that a producer with this format makes of it. `subject` names it in an error.
    #[inline]
    pub fn key(
        &self,
        format: KeyFormat,
        subject: impl FnOnce() -> String,
    ) -> PhpResult<Option<Cow<'a, [u8]>>> {
        match (
            Key(self.0).read(),
            self.0.long().filter(|_| format.key_type.is_some()),
        ) {
            (Some(bytes), _) => bytes.map(|it| format.encode(it)).transpose(),
            (None, Some(number)) => format.encode_integer(number).map(|it| Some(it.into())),
            (None, None) => return Err(wrong_key(&subject(), self.0)),
        }
        .map_err(refused)
    }
}

impl<'a> Bytes<'a> {
    pub fn get(self, name: &str) -> PhpResult<&'a [u8]> {
        bytes(self.0).ok_or_else(|| wrong_type(&format!("${name} must be a string"), self.0))
    }
}

impl Count<'_> {
    #[inline]
    pub fn get(self) -> PhpResult<PartitionCount> {
        match self.0.long() {
            Some(count) => PartitionCount::new(count).map_err(refused),
            None => Err(wrong_type("the partition count must be an int", self.0)),
        }
    }
}

impl Integer<'_> {
    pub fn get(self, name: &str) -> PhpResult<i64> {
        let value = self.0.long();
        value.ok_or_else(|| wrong_type(&format!("${name} must be an int"), self.0))
    }
}

/// `$keyType` and `$schemaId`, which say how the producer turns a value into a key.
pub fn key_format(key_type: Option<Bytes>, schema_id: Option<Integer>) -> PhpResult<KeyFormat> {
    let key_type = key_type
        .filter(|it| !it.0.is_null())
        .map(|it| it.get("keyType"));
    let key_type = key_type.transpose()?.map(String::from_utf8_lossy);
    let schema_id = schema_id
        .filter(|it| !it.0.is_null())
        .map(|it| it.get("schemaId"));
    KeyFormat::new(key_type.as_deref(), schema_id.transpose()?).map_err(refused)
}

#[inline]
pub fn bytes(value: &Zval) -> Option<&[u8]> {
    value.zend_str().map(ZendStr::as_bytes)
}
