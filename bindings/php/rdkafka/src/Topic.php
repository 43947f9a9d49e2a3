<?php

declare(strict_types=1);

namespace Kpart\RdKafka;

use Kpart\Client;
use RdKafka\Producer;
use RdKafka\ProducerTopic;

use function Kpart\partition;

/**
 * A php-rdkafka topic that places keys by any kpart scheme.
 *
 * php-rdkafka has no partitioner hook, so this sets each record's partition. One that the caller
 * gives is respected, and unkeyed records are left to the client.
 */
final class Topic
{
    private readonly int|CachedCount $partitions;

    /**
     * @param string|Client $scheme A scheme's or a client's name, or a client.
     * @param ?int $partitions A count to pin, which is then never fetched. Declared mixed so that PHP
     *     does not coerce it.
     * @param float $refreshInterval Seconds after which the count is due for a refresh.
     * @param float $metadataTimeout Seconds that the first fetch may take.
     * @param ?callable(string, int, int): mixed $onResize Gets the topic, the old count and the new.
     */
    public function __construct(
        Producer $producer,
        private readonly ProducerTopic $topic,
        private readonly string|Client $scheme = 'murmur2',
        mixed $partitions = null,
        float $refreshInterval = 30.0,
        float $metadataTimeout = 10.0,
        ?callable $onResize = null,
    ) {
        // Refuses a bad scheme or count now, and not at the first send.
        partition(null, $partitions ?? 1, $scheme);
        $this->partitions = $partitions ?? new CachedCount(
            $producer,
            $topic,
            $refreshInterval,
            $metadataTimeout,
            $onResize === null ? null : $onResize(...),
        );
    }

    /** As ProducerTopic::produce(), whose argument names it keeps. */
    public function produce(
        int $partition,
        int $msgflags,
        ?string $payload = null,
        ?string $key = null,
        mixed ...$rest,
    ): void {
        $this->topic->produce($this->choose($partition, $key), $msgflags, $payload, $key, ...$rest);
    }

    /** As ProducerTopic::producev(). */
    public function producev(
        int $partition,
        int $msgflags,
        ?string $payload = null,
        ?string $key = null,
        mixed ...$rest,
    ): void {
        $this->topic->producev($this->choose($partition, $key), $msgflags, $payload, $key, ...$rest);
    }

    public function getName(): string
    {
        return $this->topic->getName();
    }

    /**
     * The count that keys are placed by.
     *
     * @throws \RdKafka\Exception If there is none yet, and the cluster gives none.
     */
    public function partitionCount(): int
    {
        return is_int($this->partitions) ? $this->partitions : $this->partitions->get();
    }

    /** Refreshes the count if that is due. Call it between jobs, so that no send has to. */
    public function refresh(): void
    {
        if ($this->partitions instanceof CachedCount) {
            $this->partitions->refresh();
        }
    }

    private function choose(int $partition, ?string $key): int
    {
        if ($partition !== RD_KAFKA_PARTITION_UA) {
            return $partition;
        }
        return partition($key, $this->partitionCount(), $this->scheme) ?? RD_KAFKA_PARTITION_UA;
    }
}
