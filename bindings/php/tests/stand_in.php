<?php

/**
 * A stand-in for the part of php-rdkafka's API that the adapter uses, since Debian has
 * no package of it. It calls the real librdkafka through FFI, and holds no placement logic.
 */

declare(strict_types=1);

namespace {
    const RD_KAFKA_PARTITION_UA = -1;
    const RD_KAFKA_RESP_ERR_NO_ERROR = 0;
    const RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART = 3;
    const RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE = 5;

    function librdkafka(): FFI
    {
        static $library;
        // PHP unloads its libraries as it exits, while this one's threads still run. These flags pin it.
        [$rtldNow, $rtldNoDelete] = [0x2, 0x1000];
        $library ?? FFI::cdef('void *dlopen(const char *, int);')->dlopen('librdkafka.so.1', $rtldNow | $rtldNoDelete);
        return $library ??= FFI::cdef(<<<'C'
            typedef struct { char *name; int partition_count; void *partitions; int error; } topic_metadata;
            typedef struct { int broker_count; void *brokers; int topic_count; topic_metadata *topics; } metadata;
            typedef struct { int error; } message;
            void *rd_kafka_conf_new(void);
            int rd_kafka_conf_set(void *conf, const char *name, const char *value, char *error, size_t size);
            void rd_kafka_conf_set_dr_msg_cb(void *conf, void (*report)(void *, const message *, void *));
            void *rd_kafka_new(int type, void *conf, char *error, size_t size);
            void *rd_kafka_topic_new(void *client, const char *name, void *conf);
            int rd_kafka_metadata(void *client, int all_topics, void *topic, metadata **found, int timeout_ms);
            void rd_kafka_metadata_destroy(metadata *found);
            int rd_kafka_produce(void *topic, int32_t partition, int flags, const char *value, size_t value_size,
                                 const char *key, size_t key_size, void *opaque);
            int rd_kafka_flush(void *client, int timeout_ms);
            int rd_kafka_version(void);
            int rd_kafka_last_error(void);
            const char *rd_kafka_err2str(int error);
            C, 'librdkafka.so.1');
    }

    define('RD_KAFKA_VERSION', librdkafka()->rd_kafka_version());

    function rd_kafka_err2str(int $err): string
    {
        return librdkafka()->rd_kafka_err2str($err);
    }
}

namespace RdKafka {
    use FFI;
    use FFI\CData;

    class Exception extends \Exception
    {
    }

    function check(int $error): void
    {
        if ($error !== RD_KAFKA_RESP_ERR_NO_ERROR) {
            throw new Exception(rd_kafka_err2str($error), $error);
        }
    }

    class Conf
    {
        public readonly CData $handle;

        public function __construct()
        {
            $this->handle = librdkafka()->rd_kafka_conf_new();
        }

        public function set(string $name, string $value): void
        {
            if (librdkafka()->rd_kafka_conf_set($this->handle, $name, $value, null, 0) !== 0) {
                throw new Exception("librdkafka refused $name=$value");
            }
        }

        public function setDrMsgCb(callable $callback): void
        {
            $report = fn ($client, $message) => $callback(null, (object) ['err' => $message->error]);
            librdkafka()->rd_kafka_conf_set_dr_msg_cb($this->handle, $report);
        }
    }

    class Producer
    {
        private const TYPE = 0;

        private readonly CData $handle;

        public function __construct(Conf $conf)
        {
            $this->handle = librdkafka()->rd_kafka_new(self::TYPE, $conf->handle, null, 0)
                ?? throw new Exception('librdkafka refused the configuration');
        }

        public function newTopic(string $name): ProducerTopic
        {
            return new ProducerTopic(librdkafka()->rd_kafka_topic_new($this->handle, $name, null), $name);
        }

        public function getMetadata(bool $allTopics, ?ProducerTopic $topic, int $timeoutMs): Metadata
        {
            $library = librdkafka();
            $found = $library->new('metadata *');
            $address = FFI::addr($found);
            check($library->rd_kafka_metadata($this->handle, (int) $allTopics, $topic?->handle, $address, $timeoutMs));
            $topics = [];
            for ($i = 0; $i < $found->topic_count; $i++) {
                $topic = $found->topics[$i];
                $topics[] = new Metadata\Topic(FFI::string($topic->name), $topic->error, $topic->partition_count);
            }
            $library->rd_kafka_metadata_destroy($found);
            return new Metadata($topics);
        }

        public function flush(int $timeoutMs): int
        {
            return librdkafka()->rd_kafka_flush($this->handle, $timeoutMs);
        }
    }

    class ProducerTopic
    {
        private const COPY = 2;

        public function __construct(public readonly ?CData $handle, private readonly string $name)
        {
        }

        public function getName(): string
        {
            return $this->name;
        }

        public function produce(int $partition, int $msgflags, ?string $payload = null, ?string $key = null): void
        {
            $record = [$payload, strlen($payload ?? ''), $key, strlen($key ?? ''), null];
            if (librdkafka()->rd_kafka_produce($this->handle, $partition, $msgflags | self::COPY, ...$record) !== 0) {
                check(librdkafka()->rd_kafka_last_error());
            }
        }
    }

    class Metadata
    {
        public function __construct(private readonly array $topics)
        {
        }

        public function getTopics(): \ArrayIterator
        {
            return new \ArrayIterator($this->topics);
        }
    }
}

namespace RdKafka\Metadata {
    class Topic
    {
        public function __construct(
            private readonly string $name,
            private readonly int $error,
            private readonly int $partitions,
        ) {
        }

        public function getTopic(): string
        {
            return $this->name;
        }

        public function getErr(): int
        {
            return $this->error;
        }

        public function getPartitions(): \Countable
        {
            return new \SplFixedArray($this->partitions);
        }
    }
}
