//! The fields of a key or a value that is a JSON object.

use serde_json::{Map, Value};

use super::identity::unframed;

const MAX_DEPTH: usize = 3;
const MAX_FIELDS: usize = 64;
/// Parsed JSON takes many times its text's memory.
const MAX_BYTES: usize = 1 << 20;

/// Looks behind Schema Registry's framing too.
pub(super) fn object(bytes: &[u8]) -> Option<Map<String, Value>> {
    let text = unframed(bytes).map_or(bytes, |(_, payload)| payload);
    let may_be_object = text.trim_ascii_start().starts_with(b"{") && text.len() <= MAX_BYTES;
    may_be_object.then(|| serde_json::from_slice(text).ok())?
}

/// A string's own text, or a number or a boolean as JSON spells it.
pub(super) fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// The field at `path`, in which a dot steps into a nested object.
pub(super) fn field(object: &Map<String, Value>, path: &str) -> Option<String> {
    if let Some(value) = object.get(path) {
        return text(value);
    }
    let (outer, inner) = path.split_once('.')?;
    field(object.get(outer)?.as_object()?, inner)
}

/// The paths and texts of the first fields.
pub(super) fn fields(bytes: &[u8]) -> Vec<(String, String)> {
    fn walk(
        object: &Map<String, Value>,
        at: &str,
        depth: usize,
        found: &mut Vec<(String, String)>,
    ) {
        for (name, value) in object {
            match (value, text(value)) {
                _ if found.len() == MAX_FIELDS => return,
                (_, Some(text)) => found.push((format!("{at}{name}"), text)),
                (Value::Object(inner), _) if depth < MAX_DEPTH => {
                    walk(inner, &format!("{at}{name}."), depth + 1, found);
                }
                _ => {}
            }
        }
    }
    let mut found = Vec::new();
    if let Some(object) = object(bytes) {
        walk(&object, "", 1, &mut found);
    }
    found
}
