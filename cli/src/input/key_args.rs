//! The arguments that say how a key is spelt.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use kpart::key::{KeyFormat, KeyType};

#[derive(Clone, Copy, Debug, clap::Args)]
pub struct KeyArgs {
    /// How the producer turns a key into bytes [default: text]
    #[arg(long, value_name = "TYPE", ignore_case = true, value_parser = key_type_parser())]
    pub key_type: Option<KeyType>,
    /// Put Schema Registry's framing, with this id, before those bytes
    #[arg(long, value_name = "ID", value_parser = 0..=i64::from(i32::MAX))]
    pub schema_id: Option<i64>,
}

impl KeyArgs {
    pub fn get(self) -> KeyFormat {
        KeyFormat {
            key_type: self.key_type,
            schema_id: self.schema_id,
        }
    }
}

pub fn key_type_parser() -> impl TypedValueParser<Value = KeyType> {
    let value = |key_type: KeyType| {
        let help = match key_type {
            KeyType::Text => "The text as it is",
            KeyType::Hex => "Any bytes, two digits each",
            KeyType::Base64 => "Any bytes",
            KeyType::Int16 => "As Java's ShortSerializer",
            KeyType::Int32 => "As Java's IntegerSerializer",
            KeyType::Int64 => "As Java's LongSerializer",
            KeyType::Uuid => "As Java's UUIDSerializer",
        };
        let names = key_type.names();
        PossibleValue::new(names[0]).aliases(&names[1..]).help(help)
    };
    PossibleValuesParser::new(KeyType::ALL.map(value)).try_map(|name| name.parse::<KeyType>())
}
