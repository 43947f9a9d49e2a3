//! Made-up keys of common shapes, the same on every run.

use xxhash_rust::xxh3::xxh3_128;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Shape {
    /// 0, 1, 2 and so on
    Sequential,
    /// Version 4 UUIDs
    Uuid,
    /// user-0, user-1, user-2 and so on
    Prefixed,
}

impl Shape {
    pub fn key(self, index: u64, prefix: Option<&str>) -> String {
        let default_prefix = match self {
            Self::Prefixed => "user-",
            Self::Sequential | Self::Uuid => "",
        };
        let prefix = prefix.unwrap_or(default_prefix);
        match self {
            Self::Sequential | Self::Prefixed => format!("{prefix}{index}"),
            Self::Uuid => {
                let bits = xxh3_128(&index.to_le_bytes()).to_le_bytes();
                let uuid = uuid::Builder::from_random_bytes(bits).into_uuid();
                format!("{prefix}{uuid}")
            }
        }
    }
}
