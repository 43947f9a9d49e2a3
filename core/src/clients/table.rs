//! The client table. `kpart clients` and docs/compatibility.md are both made from it.

use super::JavaFix::{Hook, Impossible, NotNeeded, Setting};
use super::{Client, ClientKind, Evidence, JavaFix};
use crate::rule::Blanks::{BothHashed, BothUnkeyed, NullUnkeyed};
use crate::{Rule, Scheme};

const JAVA: Rule = Rule::new(Scheme::Murmur2, NullUnkeyed);
const LIBRDKAFKA: Rule = Rule::new(Scheme::Crc32, BothUnkeyed);
const PLAIN_CRC32: Rule = Rule::new(Scheme::Crc32, NullUnkeyed);
const UNSIGNED_MURMUR2: Rule = Rule::new(Scheme::Murmur2Unsigned, NullUnkeyed);
const SARAMA: Rule = Rule::new(Scheme::Fnv1a, NullUnkeyed);

const MURMUR2_RANDOM: JavaFix = Setting("partitioner=murmur2_random");

const EMPTY_KEYS_PILE_UP: &str =
    "Empty keys are spread by default, but murmur2_random hashes them all to one partition.";
const CUT_AT_NUL: &str = "A string key is cut at its first NUL. Pass a Buffer.";
const EMPTY_STAYS_UNKEYED: &str =
    "An empty key stays unkeyed even with murmur2_random, whereas Java hashes it.";
const CHARACTER_LENGTH: &str = "partition_key: hashes only as many bytes as the key has characters \
    (the schemes crc32-charlen and murmur2-charlen), so pass key.b or, in a release that has it, set \
    Rdkafka::Config.partitioner_key_uses_bytesize = true. It never hashes an empty key.";
const SIGNED_TAIL: &str = "Its murmur2 is the scheme murmur2-signed-tail on x86: it differs from \
    Java's when a byte over 0x7f follows the key's last whole four bytes, as in café.";
const NULLS_PILE_UP: &str = "Null keys are hashed as empty, so they all go to one partition.";
const EVENT_HUBS: JavaFix = Setting("give each event a partition id, from murmur2");
const PARTITION_KEY: &str = "This is its buffered producer, which hashes the event's partition key. \
    A Kafka client that writes to Event Hubs keeps its own scheme.";
const EMPTY_BECOMES_NULL: &str = "An empty key is sent as null.";

#[rustfmt::skip]
pub(super) const CLIENTS: &[Client] = &[
    library("java", "4.3.0", JAVA, NotNeeded)
        .aka(&["kafka-clients"])
        .traps(&["partitioner.ignore.keys=true and RoundRobinPartitioner both ignore the key."]),
    library("librdkafka", "2.16.0", LIBRDKAFKA, MURMUR2_RANDOM).traps(&[
        "partitioner is a topic-level property: a topic created with a configuration object of its \
         own does not inherit it.",
        "partitioner=murmur2, without _random, sends every null key to one partition.",
        EMPTY_KEYS_PILE_UP,
    ]),
    library("confluent-kafka-python", "2.16.2", LIBRDKAFKA, Setting("\"partitioner\": \"murmur2_random\""))
        .aka(&["confluent-kafka"])
        .traps(&["There is no partitioner callback.", EMPTY_KEYS_PILE_UP]),
    library("confluent-kafka-go", "2.14.1", LIBRDKAFKA, Setting("\"partitioner\": \"murmur2_random\"")).traps(&[
        "TopicPartition.Partition is 0 unless set, which bypasses the partitioner. Use kafka.PartitionAny.",
        "Beside a default.topic.config the setting is lost at random, so put it inside that map.",
        "There is no partitioner callback.",
        EMPTY_KEYS_PILE_UP,
    ]),
    library("node-rdkafka", "3.6.1", LIBRDKAFKA, Setting("new Producer(config, { partitioner: 'murmur2_random' })"))
        .traps(&[
            "The setting is ignored in the constructor's first argument.",
            CUT_AT_NUL,
            "With murmur2_random it hashes the empty string as Java does, but leaves an empty Buffer unkeyed.",
        ]),
    library("confluent-kafka-javascript", "1.11.1", LIBRDKAFKA, Setting("partitioner: 'murmur2_random'"))
        .aka(&["@confluentinc/kafka-javascript"])
        .traps(&[
            "A non-empty kafkaJS block in the configuration changes the default to murmur2.",
            CUT_AT_NUL,
            EMPTY_STAYS_UNKEYED,
        ]),
    library("php-rdkafka", "6.0.4", LIBRDKAFKA, Setting("$conf->set('partitioner', 'murmur2_random')"))
        .traps(&["The setting is lost if newTopic() is given a TopicConf. Set it there too.", EMPTY_KEYS_PILE_UP]),
    library("rust-rdkafka", "0.40.0", LIBRDKAFKA, Setting(".set(\"partitioner\", \"murmur2_random\")")).traps(&[
        "A custom Partitioner crashes unless a topic-level property is set, and FutureProducer never calls it.",
        EMPTY_KEYS_PILE_UP,
    ]),
    library("rdkafka-ruby", "0.29.0", LIBRDKAFKA, MURMUR2_RANDOM).traps(&[CHARACTER_LENGTH, EMPTY_KEYS_PILE_UP]),
    library("karafka", "karafka-rdkafka 0.28.0", LIBRDKAFKA, MURMUR2_RANDOM)
        .traps(&[CHARACTER_LENGTH, EMPTY_KEYS_PILE_UP]),
    library("confluent-kafka-dotnet", "2.15", LIBRDKAFKA, Setting("Partitioner = Partitioner.Murmur2Random"))
        .aka(&["Confluent.Kafka"])
        .only_read()
        .traps(&[EMPTY_KEYS_PILE_UP]),
    library("kafka-python", "2.0.2, 3.0.13", JAVA, NotNeeded),
    library("aiokafka", "0.15.0", JAVA, NotNeeded),
    library("quixstreams", "3.28.1", Rule::new(Scheme::Murmur2, BothHashed), NotNeeded).traps(&[NULLS_PILE_UP]),
    library("kafkajs", "2.2.4", JAVA, NotNeeded).traps(&[
        "Version 1, and LegacyPartitioner in version 2, use another scheme: see kafkajs-legacy.",
        "A key that is not a Buffer goes through String(), so the Uint8Array [1, 2] is hashed as \"1,2\".",
    ]),
    library("kafkajs-legacy", "2.2.4", Rule::new(Scheme::KafkajsLegacy, NullUnkeyed),
            Setting("createPartitioner: Partitioners.JavaCompatiblePartitioner"))
        .traps(&["This is kafkajs 1's default, and kafkajs 2 with LegacyPartitioner."]),
    library("platformatic-kafka", "1.35.0, 2.15.0", UNSIGNED_MURMUR2,
            Setting("partitioner: compatibilityPartitioner"))
        .aka(&["@platformatic/kafka"])
        .traps(&[
            "The default agrees with Java while the count is a power of two, so the fault shows after a resize.",
            "compatibilityPartitioner sends every null key to partition 0.",
        ]),
    library("sarama", "1.60.1", SARAMA, Setting("config.Producer.Partitioner = sarama.NewMurmur2Partitioner")).traps(&[
        "NewMurmur2Partitioner needs 1.50 or later.",
        "NewCustomHashPartitioner with a murmur2 hasher gives murmur2-abs, which is not Java's placement.",
        "NewReferenceHashPartitioner gives fnv1a-mask, which is not Java's placement either.",
    ]),
    library("kafka-go", "0.4.50", Rule::IGNORES_KEY, Setting("Balancer: kafka.Murmur2Balancer{}"))
        .traps(&["The default balancer is round-robin, so each key is spread over every partition."]),
    library("franz-go", "1.21.5", JAVA, NotNeeded)
        .traps(&["SaramaHasher gives fnv1a-unsigned, which is not sarama's placement. SaramaCompatHasher is."]),
    library("ruby-kafka", "1.5.0", PLAIN_CRC32, Setting("partitioner: Kafka::Partitioner.new(hash_function: :murmur2)"))
        .traps(&[SIGNED_TAIL]),
    library("phpkafka", "1.2.5", PLAIN_CRC32, Hook("its partitioner class")).aka(&["longlang/phpkafka"]),
    library("lua-resty-kafka", "0.23", PLAIN_CRC32, Hook("its partitioner option")),
    library("kafka-rust", "0.10.0", Rule::new(Scheme::Xxh32, BothUnkeyed), Hook("its Partitioner trait")),
    library("kafka_ex", "1.1.0", JAVA, NotNeeded).traps(&["Its legacy partitioner uses another scheme: see kafka_ex-legacy."]),
    library("kafka_ex-legacy", "1.1.0", UNSIGNED_MURMUR2, Setting("use its default partitioner"))
        .traps(&["This is its legacy partitioner, which was the default until 2020."]),
    library("dekaf-legacy", "before July 2026", Rule::new(Scheme::Murmur2Unsigned, BothUnkeyed), Setting("upgrade Dekaf"))
        .only_read()
        .traps(&["Later releases mask the hash's sign bit as Java does, so an upgrade moves keys."]),
    library("sinek", "9.1.0", Rule::new(Scheme::Murmur3, BothUnkeyed), Setting("options: { murmurHashVersion: '2' }"))
        .traps(&[
            "It sends everything to partition 0 unless its producer is given a partition count, or \"auto\".",
            "A null or empty key is replaced by a random UUID.",
        ]),
    library("azure-event-hubs-java", "5.21.5", Rule::new(Scheme::EventHubsJava, NullUnkeyed), EVENT_HUBS)
        .aka(&["azure-messaging-eventhubs"])
        .traps(&[PARTITION_KEY, "It differs from event-hubs when a byte over 0x7f follows the key's last whole four bytes."]),
    library("azure-event-hubs-js", "6.0.4", Rule::new(Scheme::EventHubs, NullUnkeyed), EVENT_HUBS)
        .aka(&["@azure/event-hubs"])
        .traps(&[PARTITION_KEY]),
    library("azure-event-hubs-python", "5.15.1", Rule::new(Scheme::EventHubsPython, NullUnkeyed), EVENT_HUBS)
        .aka(&["azure-eventhub"])
        .traps(&[PARTITION_KEY, "It differs from event-hubs for most negative hashes, and for keys that are not ASCII."]),
    library("pykafka", "2.8.0", Rule::IGNORES_KEY, Hook("its partitioner argument"))
        .traps(&["Its hashing partitioner gives sha1."]),
    library("kafka-node", "5.0.0", Rule::IGNORES_KEY, Hook("its custom partitioner"))
        .traps(&["Its keyed partitioner gives kafka-node-keyed."]),
    library("wolff", "4.2.1", Rule::IGNORES_KEY, Hook("its partitioner function"))
        .traps(&["first_key_dispatch gives phash2."]),
    library("spring-cloud-stream", "5.0.0", Rule::new(Scheme::JavaHashcode, NullUnkeyed),
            Setting("remove partition-key-expression and set the record's key"))
        .traps(&[
            "This holds with partition-key-expression and a String key. Without it, Java's partitioner decides.",
            "What it hashes is the expression's value, which need not be the record's key.",
            "A null value is not spread: the send fails with \"Partition key cannot be null\".",
            "It takes the partition count at start-up, and misses a resize unless \
             dynamic-partition-updates-enabled is set.",
        ]),

    tool("kcat", LIBRDKAFKA, Setting("-X partitioner=murmur2_random")).ran("1.7.1").traps(&[EMPTY_KEYS_PILE_UP]),
    tool("kafka-streams", JAVA, NotNeeded).traps(&["Of a windowed key, only the inner key is hashed."]),
    tool("ksqldb", JAVA, NotNeeded),
    tool("kafka-connect", JAVA, NotNeeded),
    tool("flink", JAVA, NotNeeded),
    tool("spark", JAVA, NotNeeded),
    tool("rest-proxy", JAVA, NotNeeded),
    tool("logstash", JAVA, NotNeeded),
    tool("rpk", JAVA, NotNeeded),
    tool("fluent-bit", LIBRDKAFKA, Setting("rdkafka.partitioner murmur2_random")),
    tool("vector", LIBRDKAFKA, Setting("librdkafka_options.partitioner = \"murmur2_random\"")),
    tool("fluentd", PLAIN_CRC32, Setting("partitioner_hash_function murmur2")).traps(&[SIGNED_TAIL]),
    tool("redpanda-connect", Rule::new(Scheme::Fnv1a, BothUnkeyed), Setting("partitioner: murmur2_hash"))
        .traps(&["This is the output named kafka.", EMPTY_BECOMES_NULL]),
    tool("opentelemetry-collector", SARAMA, Setting("record_partitioner: {sticky_key: {hasher: murmur2}}")),
    tool("telegraf", Rule::new(Scheme::Fnv1a, BothUnkeyed), Impossible).traps(&[EMPTY_BECOMES_NULL]),
    tool("beats", Rule::new(Scheme::Fnv1aMask, NullUnkeyed), Impossible)
        .traps(&["Releases before April 2021 give fnv1a, so an upgrade moves keys."]),
    tool("redpanda-client", Rule::new(Scheme::Murmur2Unsigned, BothUnkeyed), Setting("give each record its partition"))
        .traps(&["This is the client inside the Redpanda broker, and not rpk."]),
    tool("kt", Rule::new(Scheme::JavaHashcode, NullUnkeyed), Setting("give each record its partition"))
        .traps(&["This holds with -partitioner hashCode. Without it, and for a null key, it sends to partition 0."]),
    tool("mirrormaker2", Rule::IGNORES_KEY, Setting("fix the source topic's producers"))
        .traps(&["It copies each record to the partition that it had in the source topic."]),

    mode("random", Rule::IGNORES_KEY, MURMUR2_RANDOM),
    mode("consistent", Rule::new(Scheme::Crc32, BothHashed), MURMUR2_RANDOM).traps(&[NULLS_PILE_UP]),
    mode("consistent_random", LIBRDKAFKA, MURMUR2_RANDOM).traps(&[EMPTY_KEYS_PILE_UP]),
    mode("murmur2", Rule::new(Scheme::Murmur2, BothHashed), NotNeeded).traps(&[NULLS_PILE_UP]),
    mode("murmur2_random", JAVA, NotNeeded),
    mode("fnv1a", Rule::new(Scheme::Fnv1a, BothHashed), MURMUR2_RANDOM).traps(&[NULLS_PILE_UP]),
    mode("fnv1a_random", SARAMA, MURMUR2_RANDOM),
];

const fn tool(name: &'static str, rule: Rule, fix: JavaFix) -> Client {
    Client {
        name,
        kind: ClientKind::Tool,
        version: None,
        evidence: Evidence::Read,
        rule,
        fix,
        traps: &[],
        aliases: &[],
    }
}

const fn library(name: &'static str, version: &'static str, rule: Rule, fix: JavaFix) -> Client {
    Client {
        kind: ClientKind::Library,
        ..tool(name, rule, fix).ran(version)
    }
}

const fn mode(name: &'static str, rule: Rule, fix: JavaFix) -> Client {
    Client {
        kind: ClientKind::Mode,
        ..tool(name, rule, fix).ran("librdkafka 2.16.0")
    }
}

impl Client {
    const fn ran(mut self, version: &'static str) -> Self {
        self.version = Some(version);
        self.evidence = Evidence::Ran;
        self
    }

    const fn only_read(mut self) -> Self {
        self.evidence = Evidence::Read;
        self
    }

    const fn aka(mut self, aliases: &'static [&'static str]) -> Self {
        self.aliases = aliases;
        self
    }

    const fn traps(mut self, traps: &'static [&'static str]) -> Self {
        self.traps = traps;
        self
    }
}
