//! The arguments that say how a key is spelt.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use kpart_dumps::{KeyFormat, KeyType};

/// Each with its name, its other names, and its help.
const KEY_TYPES: [(KeyType, &str, &[&str], &str); 7] = [
    (KeyType::Text, "text", &["string"], "The bytes as they are"),
    (KeyType::Hex, "hex", &[], "Any bytes, two digits each"),
    (KeyType::Base64, "base64", &[], "Any bytes"),
    (
        KeyType::Int16,
        "int16",
        &["short"],
        "As Java's ShortSerializer",
    ),
    (
        KeyType::Int32,
        "int32",
        &["int"],
        "As Java's IntegerSerializer",
    ),
    (
        KeyType::Int64,
        "int64",
        &["long"],
        "As Java's LongSerializer",
    ),
    (KeyType::Uuid, "uuid", &[], "As Java's UUIDSerializer"),
];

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
    let values = KEY_TYPES
        .map(|(_, name, aliases, help)| PossibleValue::new(name).aliases(aliases).help(help));
    PossibleValuesParser::new(values.clone()).map(move |typed| {
        let at = values.iter().position(|value| value.matches(&typed, true));
        KEY_TYPES[at.expect("the parser has matched it")].0
    })
}
