"""Which client run stands for which scheme, client, hash and encoder. The first of a list is cited."""

# The oracle that has each client.
ORACLES = {
    "java": "java",
    "spring-cloud-stream": "java",
    "azure-event-hubs-java": "java",
    "azure-event-hubs-python": "python",
    "librdkafka": "python",
    "confluent-kafka-python": "python",
    "kafka-python": "python",
    "aiokafka": "python",
    "sarama": "go",
    "kafka-go": "go",
    "franz-go": "go",
    "kafkajs": "node",
    "platformatic-kafka": "node",
    "azure-event-hubs-js": "node",
    "sinek": "node",
}

# Runs that leave a null key unkeyed and hash every other. Any other scheme comes from its recording.
SCHEMES = {
    "murmur2": [
        "java/default",
        "librdkafka/murmur2_random",
        "kafka-python/default",
        "aiokafka/default",
        "sarama/murmur2",
        "kafka-go/murmur2",
        "franz-go/default",
        "kafkajs/default",
    ],
    "crc32": ["sarama/crc", "franz-go/saramahasher-crc32"],
    "fnv1a": ["sarama/default", "librdkafka/fnv1a_random", "kafka-go/hash", "franz-go/saramacompat-fnv1a"],
    "murmur2-unsigned": ["platformatic-kafka/default"],
    "murmur2-abs": ["sarama/customhash-murmur2"],
    "crc32-abs": ["sarama/customhash-crc32"],
    "fnv1a-mask": ["sarama/reference", "kafka-go/referencehash", "franz-go/kafkahasher-fnv1a"],
    "fnv1a-unsigned": ["franz-go/saramahasher-fnv1a"],
    "kafkajs-legacy": ["kafkajs/legacy"],
    "java-hashcode": ["spring-cloud-stream/default"],
    "murmur3": ["sinek/partitioner"],
    "event-hubs": ["azure-event-hubs-js/default"],
    "event-hubs-java": ["azure-event-hubs-java/default"],
    "event-hubs-python": ["azure-event-hubs-python/default"],
}

# Runs of a scheme that have their own rule for null or empty keys, and must agree on the rest.
SCHEMES_FOR_OTHER_KEYS = {
    "murmur2": ["librdkafka/murmur2", "platformatic-kafka/compatibility"],
    "crc32": [
        "librdkafka/default",
        "librdkafka/consistent",
        "librdkafka/consistent_random",
        "kafka-go/crc32",
    ],
    "fnv1a": ["librdkafka/fnv1a"],
    "murmur3": ["sinek/default"],
}

LIBRDKAFKA_MODES = [
    "random",
    "consistent",
    "consistent_random",
    "murmur2",
    "murmur2_random",
    "fnv1a",
    "fnv1a_random",
]
CLIENTS = {
    **{client: f"{client}/default" for client in ORACLES if client != "confluent-kafka-python"},
    "kafkajs-legacy": "kafkajs/legacy",
    **{mode: f"librdkafka/{mode}" for mode in LIBRDKAFKA_MODES},
}

# Rows of recorded/runs.tsv.
RECORDED_CLIENTS = {
    "kcat": "kcat-1.7.1-default",
    "confluent-kafka-python": "confluent-kafka-python-2.16.2-default",
    "confluent-kafka-javascript": "confluent-kafka-javascript-1.11.1-callback-default",
    "node-rdkafka": "node-rdkafka-3.6.1-default",
    "php-rdkafka": "php-rdkafka-6.0.4-default",
    "rust-rdkafka": "rust-rdkafka-0.40.0-default",
    "rdkafka-ruby": "rdkafka-ruby-0.29.0-default-key",
    "karafka": "karafka-rdkafka-0.28.0-default-key",
    "quixstreams": "quixstreams-3.28.1",
    "ruby-kafka": "ruby-kafka-1.5.0-default",
    "phpkafka": "longlang-phpkafka-1.2.5",
    "lua-resty-kafka": "lua-resty-kafka-0.23",
    "kafka-rust": "kafka-rust-0.10.0",
    "kafka_ex": "kafka_ex-1.1.0-default",
    "kafka_ex-legacy": "kafka_ex-1.1.0-legacy",
}

# Null, empty, and keys on which the schemes and their reductions all differ.
CLIENT_KEYS = ["null", "empty", "3432", "666f6f626172", "c3a9", "61ff", "61f09f9880"]

HASHES = {
    "murmur2": ["java/murmur2", "sarama/murmur2", "kafka-python/murmur2"],
    "crc32": ["sarama/crc32"],
    "fnv1a": ["sarama/fnv1a"],
}

ENCODERS = {
    "java/text": ["42", "order 7", "café", "用户-1", "a😀"],
    "java/short": ["0", "42", "-1", "-32768", "32767"],
    "java/int": ["0", "42", "-1", "-2147483648", "2147483647"],
    "java/long": ["0", "42", "-1", "9007199254740993", "-9223372036854775808", "9223372036854775807"],
    "java/uuid": [
        "ee7c5aad-3eb8-4707-be04-ef823ea95d34",
        "EE7C5AAD-3EB8-4707-BE04-EF823EA95D34",
        "00000000-0000-0000-0000-000000000001",
    ],
    "confluent-kafka-python/schema-registry": ["1:54", "2:54", "128:00ff", "100001:223422", "2147483647:"],
}
