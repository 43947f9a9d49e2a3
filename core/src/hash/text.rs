//! Hashes of clients that treat the key as text.

/// rdkafka-ruby passes a string's length in characters where its length in bytes belongs.
pub(super) fn cut_to_char_count(key: &[u8]) -> &[u8] {
    match str::from_utf8(key) {
        Ok(text) => &key[..text.chars().count()],
        Err(_) => key,
    }
}

pub(super) fn java_string(key: &[u8]) -> u32 {
    utf16_units(key).fold(0, |hash: u32, unit| {
        hash.wrapping_mul(31).wrapping_add(u32::from(unit))
    })
}

pub(super) fn crc32_of_low_bytes(key: &[u8]) -> u32 {
    if key.is_ascii() {
        return super::crc32(key);
    }
    let mut hasher = crc32fast::Hasher::new();
    utf16_units(key).for_each(|unit| hasher.update(&[unit as u8]));
    hasher.finalize()
}

/// Decodes as JavaScript does: each invalid sequence becomes one U+FFFD.
fn utf16_units(key: &[u8]) -> impl Iterator<Item = u16> {
    key.utf8_chunks().flat_map(|chunk| {
        let replacement = (!chunk.invalid().is_empty()).then_some(0xfffd);
        chunk.valid().encode_utf16().chain(replacement)
    })
}
