//! Keys in Arrow layout. Unlike a `KeyBuffer`, it can drop keys without a second copy.

use serde::{Deserialize, Serialize};

use crate::Keys;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Arena {
    bytes: Vec<u8>,
    offsets: Vec<i64>,
}

impl Default for Arena {
    fn default() -> Self {
        Self {
            bytes: Vec::new(),
            offsets: vec![0],
        }
    }
}

impl Arena {
    pub fn get(&self, slot: u32) -> &[u8] {
        let slot = slot as usize;
        &self.bytes[self.offsets[slot] as usize..self.offsets[slot + 1] as usize]
    }

    pub fn byte_len(&self) -> usize {
        self.bytes.len()
    }

    pub fn keys(&self) -> Keys<'_> {
        Keys::from_large_offsets(&self.bytes, &self.offsets).expect("offsets only grow")
    }

    /// Returns the key's slot.
    pub fn push(&mut self, key: &[u8]) -> u32 {
        self.bytes.extend_from_slice(key);
        self.offsets.push(self.bytes.len() as i64);
        self.offsets.len() as u32 - 2
    }

    pub fn retain(&mut self, keep: impl Fn(usize) -> bool) {
        let (mut kept, mut start) = (0, 0);
        for slot in 0..self.offsets.len() - 1 {
            let end = self.offsets[slot + 1];
            if keep(slot) {
                let to = self.offsets[kept];
                self.bytes
                    .copy_within(start as usize..end as usize, to as usize);
                kept += 1;
                self.offsets[kept] = to + end - start;
            }
            start = end;
        }
        self.offsets.truncate(kept + 1);
        self.bytes.truncate(self.offsets[kept] as usize);
    }
}
