//! The schemes: each a hash and a reduction, under a name.

use std::fmt;
use std::str::FromStr;

use crate::error::{closest_name, excerpt};
use crate::hash::{Digest, HashFunction};
use crate::{Error, PartitionCount, Reduction};

macro_rules! schemes {
    ($($variant:ident = $id:literal, $name:literal, $hash:ident, $reduction:ident, $used_by:literal;)*) => {
        /// A hash and its reduction to a partition. A scheme places every non-null key, and its
        /// placement never changes between releases.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Scheme {
            $(#[doc = concat!("`", $name, "`: ", $used_by, ".")] $variant = $id,)*
        }

        impl Scheme {
            /// Every scheme, the most widely used first.
            pub const ALL: &'static [Scheme] = &[$(Self::$variant),*];

            /// The name that every language and the command line use.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// Who places keys this way, in a few words.
            pub const fn used_by(self) -> &'static str {
                match self { $(Self::$variant => $used_by,)* }
            }

            /// The scheme's hash.
            #[inline]
            pub const fn hash_function(self) -> HashFunction {
                match self { $(Self::$variant => HashFunction::$hash,)* }
            }

            /// The scheme's reduction.
            #[inline]
            pub const fn reduction(self) -> Reduction {
                match self { $(Self::$variant => Reduction::$reduction,)* }
            }

            #[inline]
            pub(crate) fn by_id(id: i32) -> Option<Self> {
                match id { $($id => Some(Self::$variant),)* _ => None }
            }

            #[inline]
            pub(crate) fn by_name(name: &str) -> Option<Self> {
                match name { $($name => Some(Self::$variant),)* _ => None }
            }
        }
    };
}

// The numbers are part of the C API.
schemes! {
    Murmur2 = 0, "murmur2", Murmur2, Mask, "Java, kafka-python, aiokafka, kafkajs 2, franz-go";
    Crc32 = 1, "crc32", Crc32, Unsigned, "librdkafka and its wrappers, ruby-kafka";
    Fnv1a = 2, "fnv1a", Fnv1a, Abs, "sarama, librdkafka's fnv1a modes, kafka-go's Hash";
    KafkajsLegacy = 3, "kafkajs-legacy", Murmur2Float, Mask, "kafkajs 1, and kafkajs 2's LegacyPartitioner";
    Murmur2Unsigned = 4, "murmur2-unsigned", Murmur2, Unsigned, "@platformatic/kafka, kafka_ex's legacy partitioner";
    Fnv1aMask = 5, "fnv1a-mask", Fnv1a, Mask, "sarama's and kafka-go's reference hashes, Beats";
    JavaHashcode = 6, "java-hashcode", JavaString, AbsOrZero, "Spring Cloud Stream's partition selector";
    Fnv1aUnsigned = 7, "fnv1a-unsigned", Fnv1a, Unsigned, "franz-go's SaramaHasher on 64-bit machines";
    Murmur2Abs = 8, "murmur2-abs", Murmur2, Abs, "sarama's custom hash partitioner with murmur2, home-made ports of Java's";
    Crc32Abs = 9, "crc32-abs", Crc32, Abs, "sarama's custom hash partitioner with CRC-32";
    Crc32Charlen = 10, "crc32-charlen", Crc32CharLength, Unsigned, "partition_key in rdkafka-ruby and Karafka";
    Murmur2Charlen = 11, "murmur2-charlen", Murmur2CharLength, Mask, "partition_key in rdkafka-ruby and Karafka, with murmur2_random";
    Murmur2SignedTail = 12, "murmur2-signed-tail", Murmur2SignedTail, Mask, "ruby-kafka's :murmur2 on x86";
    Phash2 = 13, "phash2", Phash2, Unsigned, "brod's hash partitioner, wolff's first_key_dispatch";
    KafkaNodeKeyed = 14, "kafka-node-keyed", JavaStringPositive, Unsigned, "kafka-node's keyed partitioner";
    Sha1 = 15, "sha1", Sha1, Unsigned, "pykafka's hashing partitioner";
    Xxh32 = 16, "xxh32", Xxh32, Unsigned, "kafka-rust";
    NoKafkaCrc32 = 17, "no-kafka-crc32", Crc32Utf16, Abs, "no-kafka's CRC partitioner";
    Murmur3 = 18, "murmur3", Murmur3, Unsigned, "sinek";
    EventHubs = 19, "event-hubs", EventHubs, Abs, "Azure Event Hubs' JavaScript SDK";
    EventHubsJava = 20, "event-hubs-java", EventHubsSignedTail, Abs, "Azure Event Hubs' Java SDK";
    EventHubsPython = 21, "event-hubs-python", EventHubsCharacters, Floor, "Azure Event Hubs' Python SDK";
}

impl Scheme {
    /// Where evidence is thin, only these are tried: each further candidate adds chance matches.
    pub(crate) const COMMON: [Self; 3] = [Self::Murmur2, Self::Crc32, Self::Fnv1a];

    /// The partition of a key. Nothing is allocated.
    #[inline]
    pub fn partition(self, key: &[u8], partitions: PartitionCount) -> i32 {
        self.reduction().apply(self.hash(key), partitions)
    }

    /// The key's hash, before the reduction.
    #[inline]
    pub fn hash(self, key: &[u8]) -> Digest {
        self.hash_function().digest(key)
    }

    /// The number whose remainder by any count is the partition, for clients that divide for
    /// themselves. `sha1` and `event-hubs-python` have none that fits 32 bits.
    #[inline]
    pub fn dividend(self, key: &[u8]) -> Option<u32> {
        match self.hash(key) {
            Digest::Word(hash) => self.reduction().dividend(hash),
            Digest::Wide(_) => None,
        }
    }

    pub(crate) fn names() -> impl Iterator<Item = &'static str> {
        Self::ALL.iter().map(|scheme| scheme.name())
    }
}

impl FromStr for Scheme {
    type Err = Error;

    /// Takes schemes' names only. [`Rule::from_name`](crate::Rule::from_name) takes clients' too.
    fn from_str(name: &str) -> Result<Self, Error> {
        Self::by_name(name).ok_or_else(|| Error::UnknownScheme {
            name: excerpt(name),
            suggestion: closest_name(name, Self::names()),
        })
    }
}

impl fmt::Display for Scheme {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
