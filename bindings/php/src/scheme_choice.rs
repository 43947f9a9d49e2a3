//! The `$scheme` argument.

use ext_php_rs::convert::{FromZval, StubLiteral};
use ext_php_rs::flags::DataType;
use ext_php_rs::prelude::*;
use ext_php_rs::types::Zval;
use kpart::Rule;

use crate::arguments::bytes;
use crate::clients::Client;
use crate::error::{refused, wrong_type};

pub const DEFAULT_SCHEME: &str = "murmur2";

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
