//! Azure Event Hubs' hash: Jenkins' lookup3, folded to a signed 16-bit number.

/// As the JavaScript SDK has it.
pub(super) fn of_bytes(key: &[u8]) -> u32 {
    folded_lookup3(key.len(), key.iter().map(|&byte| byte.into()))
}

/// The Java SDK takes the bytes after the key's last whole four as signed.
pub(super) fn of_signed_tail(key: &[u8]) -> u32 {
    let (words, tail) = key.split_at(key.len() & !3);
    let words = words.iter().map(|&byte| u32::from(byte));
    folded_lookup3(
        key.len(),
        words.chain(tail.iter().map(|&byte| byte as i8 as u32)),
    )
}

/// The Python SDK takes each character for a byte, and lets a larger one spill into its neighbours.
pub(super) fn of_characters(key: &[u8]) -> u32 {
    let characters = bstr::ByteSlice::chars(key).map(u32::from);
    folded_lookup3(characters.clone().count(), characters)
}

fn folded_lookup3(length: usize, units: impl Iterator<Item = u32>) -> u32 {
    if length == 0 {
        return 0;
    }
    let mut state = [0xdead_beef_u32.wrapping_add(length as u32); 3];
    for (index, unit) in units.enumerate() {
        if index > 0 && index % 12 == 0 {
            mix(&mut state);
        }
        let word = &mut state[index % 12 / 4];
        *word = word.wrapping_add(unit << (8 * (index % 4)));
    }
    finish(&mut state);
    (state[1] ^ state[2]) as i16 as u32
}

fn mix(state: &mut [u32; 3]) {
    for (round, turn) in [4, 6, 8, 16, 19, 4].into_iter().enumerate() {
        let [this, next, last] = [0, 1, 2].map(|step| (round + step) % 3);
        state[this] = state[this].wrapping_sub(state[last]) ^ state[last].rotate_left(turn);
        state[last] = state[last].wrapping_add(state[next]);
    }
}

fn finish(state: &mut [u32; 3]) {
    for (round, turn) in [14, 11, 25, 16, 4, 14, 24].into_iter().enumerate() {
        let (this, last) = ((round + 2) % 3, state[(round + 1) % 3]);
        state[this] = (state[this] ^ last).wrapping_sub(last.rotate_left(turn));
    }
}
