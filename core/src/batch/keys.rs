//! Many keys, borrowed in one of Arrow's layouts.

use crate::Error;

/// A view holds a key of up to this many bytes itself.
pub(super) const INLINE_BYTES: usize = 12;

/// A column of keys in Arrow layout. Nothing is copied.
#[derive(Clone, Copy, Debug)]
pub struct Keys<'a> {
    pub(super) layout: Layout<'a>,
    pub(super) validity: Option<Validity<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Layout<'a> {
    Offsets(&'a [u8], &'a [i32]),
    LargeOffsets(&'a [u8], &'a [i64]),
    Views(&'a [[u8; 16]], &'a [&'a [u8]]),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Validity<'a> {
    pub(super) bitmap: &'a [u8],
    pub(super) first_bit: usize,
}

impl<'a> Validity<'a> {
    pub(super) fn new(bitmap: &'a [u8], first_bit: usize, keys: usize) -> Result<Self, Error> {
        if bitmap.len() < first_bit.saturating_add(keys).div_ceil(8) {
            let bytes = bitmap.len();
            return Err(Error::InvalidBatch(format!(
                "a validity bitmap of {bytes} bytes is too short for {keys} keys"
            )));
        }
        Ok(Self { bitmap, first_bit })
    }

    #[inline]
    pub(super) fn is_null(self, index: usize) -> bool {
        let bit = self.first_bit + index;
        self.bitmap[bit / 8] & (1 << (bit % 8)) == 0
    }

    pub(super) fn fill_nulls<T: Copy>(self, slots: &mut [T], value: T) {
        let Self { bitmap, first_bit } = self;
        let bytes = &bitmap[first_bit / 8..(first_bit + slots.len()).div_ceil(8)];
        for (byte_index, byte) in bytes.iter().enumerate() {
            let mut nulls = !byte;
            while nulls != 0 {
                let bit = byte_index * 8 + nulls.trailing_zeros() as usize;
                let index = bit.checked_sub(first_bit % 8);
                if let Some(slot) = index.and_then(|index| slots.get_mut(index)) {
                    *slot = value;
                }
                nulls &= nulls - 1;
            }
        }
    }
}

impl<'a> Keys<'a> {
    /// Key `i` is `bytes[offsets[i]..offsets[i + 1]]`: Arrow's `binary` and `string`.
    pub fn from_offsets(bytes: &'a [u8], offsets: &'a [i32]) -> Result<Self, Error> {
        check_offsets(offsets, bytes.len())?;
        Ok(Layout::Offsets(bytes, offsets).into())
    }

    /// The same with 64-bit offsets: Arrow's `large_binary` and `large_string`.
    pub fn from_large_offsets(bytes: &'a [u8], offsets: &'a [i64]) -> Result<Self, Error> {
        check_offsets(offsets, bytes.len())?;
        Ok(Layout::LargeOffsets(bytes, offsets).into())
    }

    /// Arrow's `binary_view` and `string_view`. A view that points outside `buffers` is refused by
    /// the call that reads it, which saves a pass over the views.
    pub fn from_views(views: &'a [[u8; 16]], buffers: &'a [&'a [u8]]) -> Self {
        Layout::Views(views, buffers).into()
    }

    /// Marks key `i` as null where bit `first_bit + i` of Arrow's validity bitmap is clear.
    pub fn with_validity(mut self, bitmap: &'a [u8], first_bit: usize) -> Result<Self, Error> {
        self.validity = Some(Validity::new(bitmap, first_bit, self.len())?);
        Ok(self)
    }

    /// The number of keys, null ones included.
    pub fn len(&self) -> usize {
        match self.layout {
            Layout::Offsets(_, offsets) => offsets.len().saturating_sub(1),
            Layout::LargeOffsets(_, offsets) => offsets.len().saturating_sub(1),
            Layout::Views(views, _) => views.len(),
        }
    }

    /// Whether there are no keys.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The bytes of a key. A null key's are arbitrary.
    #[inline]
    pub(super) fn bytes(&self, index: usize) -> Result<&'a [u8], Error> {
        match self.layout {
            Layout::Offsets(bytes, at) => Ok(&bytes[at[index] as usize..at[index + 1] as usize]),
            Layout::LargeOffsets(bytes, at) => {
                Ok(&bytes[at[index] as usize..at[index + 1] as usize])
            }
            Layout::Views(views, buffers) => match resolve_view(&views[index], buffers) {
                Some(key) => Ok(key),
                None => self.stray_view(index),
            },
        }
    }

    #[inline]
    pub(super) fn is_null(&self, index: usize) -> bool {
        self.validity.is_some_and(|it| it.is_null(index))
    }

    /// Sets the slots of null keys to `value`.
    pub(super) fn fill_nulls<T: Copy>(&self, slots: &mut [T], value: T) {
        if let Some(validity) = self.validity {
            validity.fill_nulls(slots, value);
        }
    }

    #[cold]
    fn stray_view(&self, index: usize) -> Result<&'a [u8], Error> {
        if self.is_null(index) {
            return Ok(&[]);
        }
        Err(Error::InvalidBatch(format!(
            "the view of key {index} points outside the data buffers"
        )))
    }
}

impl<'a> From<Layout<'a>> for Keys<'a> {
    fn from(layout: Layout<'a>) -> Self {
        Self {
            layout,
            validity: None,
        }
    }
}

#[inline]
fn resolve_view<'a>(view: &'a [u8; 16], buffers: &[&'a [u8]]) -> Option<&'a [u8]> {
    let field = |index: usize| u32::from_ne_bytes(view.as_chunks().0[index]) as usize;
    match field(0) {
        length @ ..=INLINE_BYTES => Some(&view[4..4 + length]),
        length => buffers.get(field(2))?.get(field(3)..)?.get(..length),
    }
}

fn check_offsets<T: Copy + Ord + Into<i64>>(offsets: &[T], bytes: usize) -> Result<(), Error> {
    let (Some(&first), Some(&last)) = (offsets.first(), offsets.last()) else {
        return Ok(());
    };
    let pairs = || offsets.iter().zip(&offsets[1..]);
    // No early exit, so that the compiler vectorises the usual case.
    let problem = if pairs().fold(false, |found, (a, b)| found | (a > b)) {
        let index = pairs().take_while(|(a, b)| a <= b).count();
        format!("offset {} is below the one before it", index + 1)
    } else if first.into() < 0 {
        format!("the first offset is {}", first.into())
    } else if last.into() as u64 > bytes as u64 {
        format!("the last offset is {}, past {bytes} bytes", last.into())
    } else {
        return Ok(());
    };
    Err(Error::InvalidBatch(problem))
}
