//! Numbers, hashes and checksums as commit metadata holds them.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;

/// The fields that precede the checksum, which covers `salt` and those fields. Anything may follow the
/// checksum, because confluent-kafka-python reads past the end of metadata that another client wrote.
pub fn before_checksum(text: &str, salt: &str) -> Option<Vec<u8>> {
    let is_digit = |it: &u8| it.is_ascii_alphanumeric() || b"-_".contains(it);
    let mut digits = Vec::from_iter(text.bytes().take_while(is_digit));
    let length = digits.len() * 3 / 4;
    digits.resize(digits.len().next_multiple_of(4), b'A');
    let bytes = BASE64.decode(digits).ok()?;
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(salt.as_bytes());
    let mut last_end = None;
    for (end, next) in bytes[..length].windows(4).enumerate() {
        if hasher.clone().finalize().to_be_bytes() == next {
            last_end = Some(end);
        }
        hasher.update(&next[..1]);
    }
    Some(bytes[..last_end?].to_vec())
}

pub struct Writer(pub Vec<u8>);

impl Writer {
    pub fn varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
    }

    pub fn step(&mut self, from: i64, to: i64) {
        self.varint(to.abs_diff(from));
    }

    pub fn word(&mut self, value: u32) {
        self.0.extend(value.to_be_bytes());
    }

    /// The text of the fields, and of a checksum that covers `salt` too.
    pub fn with_checksum(mut self, salt: &str) -> String {
        self.word(crc32fast::hash(&[salt.as_bytes(), &self.0].concat()));
        BASE64.encode(self.0)
    }
}

pub struct Reader<'a>(pub &'a [u8]);

impl Reader<'_> {
    pub fn varint(&mut self) -> Option<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = *self.0.split_off_first()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    }

    pub fn step(&mut self, from: i64) -> Option<i64> {
        from.checked_add_unsigned(self.varint()?)
    }

    pub fn word(&mut self) -> Option<u32> {
        Some(u32::from_be_bytes(self.0.split_off(..4)?.try_into().ok()?))
    }
}
