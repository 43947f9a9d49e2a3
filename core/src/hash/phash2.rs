//! Erlang's `phash2` of a binary: Jenkins' lookup2 hash, cut to 27 bits.

const GOLDEN_RATIO: u32 = 0x9e37_79b9;
const BINARY_SEED: u32 = 0x08d1_2e65;
const RANGE_MASK: u32 = (1 << 27) - 1;

pub(super) fn phash2(key: &[u8]) -> u32 {
    if key.is_empty() {
        return BINARY_SEED & RANGE_MASK;
    }
    let (blocks, tail) = key.as_chunks();
    let state = blocks
        .iter()
        .fold([GOLDEN_RATIO, GOLDEN_RATIO, BINARY_SEED], |state, block| {
            mix(state, words(block))
        });

    let mut padded = [0; 12];
    padded[..tail.len()].copy_from_slice(tail);
    let [a, b, c] = words(&padded);
    // The last word's lowest byte is left to the length.
    mix(state, [a, b, (c << 8).wrapping_add(key.len() as u32)])[2] & RANGE_MASK
}

fn words(block: &[u8; 12]) -> [u32; 3] {
    let (words, _) = block.as_chunks();
    std::array::from_fn(|index| u32::from_le_bytes(words[index]))
}

fn mix(state: [u32; 3], input: [u32; 3]) -> [u32; 3] {
    let [mut a, mut b, mut c] = std::array::from_fn(|i| state[i].wrapping_add(input[i]));
    for (shift_a, shift_b, shift_c) in [(13, 8, 13), (12, 16, 5), (3, 10, 15)] {
        a = a.wrapping_sub(b).wrapping_sub(c) ^ (c >> shift_a);
        b = b.wrapping_sub(c).wrapping_sub(a) ^ (a << shift_b);
        c = c.wrapping_sub(a).wrapping_sub(b) ^ (b >> shift_c);
    }
    [a, b, c]
}
