//! From a key as typed to its bytes on the wire.

use std::borrow::Cow;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use bstr::ByteSlice;
use kpart::key;

use crate::output::shown;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum KeyType {
    /// The bytes as they are
    #[value(alias = "string")]
    Text,
    /// Any bytes, two digits each
    Hex,
    /// Any bytes
    Base64,
    /// As Java's ShortSerializer
    #[value(alias = "short")]
    Int16,
    /// As Java's IntegerSerializer
    #[value(alias = "int")]
    Int32,
    /// As Java's LongSerializer
    #[value(alias = "long")]
    Int64,
    /// As Java's UUIDSerializer
    Uuid,
}

#[derive(Clone, Copy, Debug, clap::Args)]
pub struct KeyFormat {
    /// How the producer turns a key into bytes
    #[arg(long, value_name = "TYPE", default_value = "text", ignore_case = true)]
    pub key_type: KeyType,
    /// Put Schema Registry's framing, with this id, before those bytes
    #[arg(long, value_name = "ID", value_parser = 0..=i64::from(i32::MAX))]
    pub schema_id: Option<i64>,
}

impl KeyFormat {
    pub fn encode<'a>(&self, typed: &'a [u8]) -> Result<Cow<'a, [u8]>> {
        let not = |what| move || format!("{} is not {what}", shown(typed));
        let number = || {
            let parsed = typed.to_str_lossy().parse::<i64>().ok();
            parsed.with_context(not("a whole number that fits 64 bits"))
        };
        let bytes: Cow<[u8]> = match self.key_type {
            KeyType::Text => typed.into(),
            KeyType::Hex => {
                let digits = typed.strip_prefix(b"0x").unwrap_or(typed);
                hex::decode(digits).with_context(not("hex"))?.into()
            }
            KeyType::Base64 => {
                let decoded = BASE64_STANDARD.decode(typed);
                decoded.with_context(not("base64"))?.into()
            }
            KeyType::Int16 => key::short(number()?)?.to_vec().into(),
            KeyType::Int32 => key::int(number()?)?.to_vec().into(),
            KeyType::Int64 => key::long(number()?).to_vec().into(),
            KeyType::Uuid => key::uuid(&typed.to_str_lossy())?.to_vec().into(),
        };
        Ok(match self.schema_id {
            Some(id) => key::schema_registry(id, &bytes)?.into(),
            None => bytes,
        })
    }
}
