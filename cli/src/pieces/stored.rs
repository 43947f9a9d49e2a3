//! A stored audit: a name, a version, a checksum, and then its fields in postcard's encoding.

use xxhash_rust::xxh3::xxh3_64;

use super::{Error, PiecewiseAudit};

const NAME: &[u8] = b"kpart-audit";
/// bindings/python/tests/stored/ has audits of each released version.
const VERSION: u8 = 1;
const CHECKSUM_BYTES: usize = 8;

impl PiecewiseAudit {
    pub fn to_bytes(&self) -> Vec<u8> {
        let head = [NAME, &[VERSION], &[0; CHECKSUM_BYTES]].concat();
        let start = head.len();
        let mut bytes = postcard::to_extend(self, head).expect("every list has a known length");
        let checksum = xxh3_64(&bytes[start..]).to_be_bytes();
        bytes[start - CHECKSUM_BYTES..start].copy_from_slice(&checksum);
        bytes
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let damaged = || Error::Stored("is damaged");
        let rest = match bytes.strip_prefix(NAME) {
            Some([VERSION, rest @ ..]) => rest,
            Some([version, ..]) if *version > VERSION => {
                return Err(Error::Stored("is from a later release of kpart"));
            }
            _ => return Err(damaged()),
        };
        let (checksum, fields) = rest.split_first_chunk().ok_or_else(damaged)?;
        if u64::from_be_bytes(*checksum) != xxh3_64(fields) {
            return Err(damaged());
        }
        postcard::from_bytes(fields).map_err(|_| damaged())
    }
}
