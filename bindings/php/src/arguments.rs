//! Arguments that are never coerced, whatever the caller's `strict_types`.
//!
//! Each type gives PHP's reflection its signature and takes any value. It is checked when it is
//! read, because ext-php-rs's own refusal says only that an argument is invalid.

use ext_php_rs::convert::{FromZval, StubLiteral};
use ext_php_rs::flags::DataType;
use ext_php_rs::prelude::*;
use ext_php_rs::types::{ZendStr, Zval};
use kpart::{PartitionCount, Rule};

use crate::clients::Client;
use crate::error::{refused, wrong_key, wrong_type};

pub const DEFAULT_SCHEME: &str = "murmur2";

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
    pub fn read(&self) -> Option<Option<&'a [u8]>> {
        match bytes(self.0) {
            None if !self.0.is_null() => None,
            key => Some(key),
        }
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

/// A scheme's or a client's name, or a `Kpart\Client`.
pub enum SchemeChoice<'a> {
    Default(&'static str),
    Given(&'a Zval),
}

impl SchemeChoice<'_> {
    #[inline]
    pub fn get(self) -> PhpResult<Rule> {
        let value = match self {
            Self::Default(name) => return Rule::from_name(name).map_err(refused),
            Self::Given(value) => value,
        };
        if let Some(name) = bytes(value) {
            return Rule::from_name(&String::from_utf8_lossy(name)).map_err(refused);
        }
        let client = value.extract::<&Client>().map(Client::rule);
        client.ok_or_else(|| wrong_type("$scheme must be a name or a Kpart\\Client", value))
    }
}

impl<'a> FromZval<'a> for SchemeChoice<'a> {
    const TYPE: DataType = DataType::Mixed;

    #[inline]
    fn from_zval(value: &'a Zval) -> Option<Self> {
        Some(Self::Given(value))
    }
}

impl From<&'static str> for SchemeChoice<'_> {
    fn from(name: &'static str) -> Self {
        Self::Default(name)
    }
}

impl StubLiteral for SchemeChoice<'_> {
    fn stub_literal(&self) -> String {
        match self {
            Self::Default(name) => name.stub_literal(),
            Self::Given(_) => unreachable!("only a default is written into a signature"),
        }
    }
}

#[inline]
fn bytes(value: &Zval) -> Option<&[u8]> {
    value.zend_str().map(ZendStr::as_bytes)
}
