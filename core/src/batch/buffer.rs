//! Keys gathered one by one into Arrow layout.

use super::keys::{Keys, Layout, Validity};

/// Collects keys for a batch call.
#[derive(Clone, Debug)]
pub struct KeyBuffer {
    bytes: Vec<u8>,
    offsets: Vec<i64>,
    validity: Vec<u8>,
    has_nulls: bool,
}

impl KeyBuffer {
    /// An empty buffer.
    pub fn new() -> Self {
        Self {
            bytes: Vec::new(),
            offsets: vec![0],
            validity: Vec::new(),
            has_nulls: false,
        }
    }

    /// Appends a copy of a key. `None` is the null key.
    #[inline]
    pub fn push(&mut self, key: Option<&[u8]>) {
        let index = self.len();
        if index.is_multiple_of(8) {
            self.validity.push(u8::MAX);
        }
        match key {
            Some(key) => self.bytes.extend_from_slice(key),
            None => {
                self.validity[index / 8] &= !(1 << (index % 8));
                self.has_nulls = true;
            }
        }
        self.offsets.push(self.bytes.len() as i64);
    }

    /// Forgets the keys and keeps the memory.
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.offsets.truncate(1);
        self.validity.clear();
        self.has_nulls = false;
    }

    /// The number of keys, null ones included.
    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Whether there are no keys.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The keys' total size.
    pub fn byte_len(&self) -> usize {
        self.bytes.len()
    }

    /// The keys in the order that they were pushed.
    pub fn iter(&self) -> impl Iterator<Item = Option<&[u8]>> {
        let keys = self.keys();
        self.offsets.windows(2).enumerate().map(move |(index, at)| {
            (!keys.is_null(index)).then(|| &self.bytes[at[0] as usize..at[1] as usize])
        })
    }

    /// The keys, for a batch call.
    pub fn keys(&self) -> Keys<'_> {
        Keys {
            layout: Layout::LargeOffsets(&self.bytes, &self.offsets),
            validity: self.has_nulls.then_some(Validity {
                bitmap: &self.validity,
                first_bit: 0,
            }),
        }
    }
}

impl Default for KeyBuffer {
    fn default() -> Self {
        Self::new()
    }
}

impl<'a> FromIterator<Option<&'a [u8]>> for KeyBuffer {
    fn from_iter<I: IntoIterator<Item = Option<&'a [u8]>>>(keys: I) -> Self {
        let mut buffer = Self::new();
        keys.into_iter().for_each(|key| buffer.push(key));
        buffer
    }
}
