<?php

declare(strict_types=1);

namespace Kpart\RdKafka;

use Kpart\Client;
use Kpart\Internal\Router;
use RdKafka\Exception;
use RdKafka\Producer;
use RdKafka\ProducerTopic;
use ValueError;

use function Kpart\partition;

/**
 * A php-rdkafka topic that places keys by any kpart scheme.
 *
 * php-rdkafka has no partitioner hook, so this sets each record's partition. One that the caller
 * gives is respected, and unkeyed records are left to the client.
 */
final class Topic
{
    /** librdkafka takes a timeout as 32 bits of milliseconds. */
    private const LONGEST_S = 2_000_000;
    /** Before 2.10, an answer with too few partitions makes librdkafka fail the records queued for the others. */
    private const KEEPS_ITS_QUEUE_SINCE = 0x020a0000;

    private readonly string $name;
    private readonly Router $router;
    private readonly Routing $routing;

    /**
     * @param string|Client $scheme A scheme's or a client's name, or a client.
     * @param ?int $partitions A count to pin, which is then never fetched. Declared mixed so that PHP
     *     does not coerce it.
     * @param float $refreshInterval Seconds after which the count is due for a refresh.
     * @param float $metadataTimeout Seconds that a keyed send may wait for the count.
     * @param ?callable(string, int, int): mixed $onResize Gets the topic, the old count and the new.
     */
    public function __construct(
        Producer $producer,
        private readonly ProducerTopic $topic,
        string|Client $scheme = 'murmur2',
        mixed $partitions = null,
        float $refreshInterval = 30.0,
        float $metadataTimeout = 60.0,
        ?callable $onResize = null,
    ) {
        // Refuses what JSON would coerce.
        partition(null, $partitions ?? 1);
        $this->name = $topic->getName();
        $timeoutMs = self::milliseconds('metadataTimeout', $metadataTimeout);
        $options = [
            'settings' => ['message.timeout.ms' => (string) $timeoutMs],
            'builds' => false,
            'pinned' => $partitions === null ? [] : [$this->name => $partitions],
            'refresh_ms' => self::milliseconds('refreshInterval', $refreshInterval),
            'timeout_ms' => $timeoutMs,
            'flushes_before_asking' => RD_KAFKA_VERSION < self::KEEPS_ITS_QUEUE_SINCE,
        ];
        $this->router = new Router($scheme, json_encode($options, JSON_FORCE_OBJECT | JSON_THROW_ON_ERROR));
        $this->routing = new Routing($this->router, $producer, $topic, $onResize === null ? null : $onResize(...));
    }

    /** As ProducerTopic::produce(), whose argument names it keeps. */
    public function produce(
        int $partition,
        int $msgflags,
        ?string $payload = null,
        ?string $key = null,
        mixed ...$rest,
    ): void {
        $placed = $this->router->route($this->name, $key, $partition) ?? $this->routing->admit($key, $partition);
        try {
            $this->topic->produce($placed, $msgflags, $payload, $key, ...$rest);
        } catch (Exception $refusal) {
            $this->router->refused($this->name, $key, $partition, $refusal->getCode()) || throw $refusal;
            $this->produce($partition, $msgflags, $payload, $key, ...$rest);
        }
    }

    /** As ProducerTopic::producev(). */
    public function producev(
        int $partition,
        int $msgflags,
        ?string $payload = null,
        ?string $key = null,
        mixed ...$rest,
    ): void {
        $placed = $this->router->route($this->name, $key, $partition) ?? $this->routing->admit($key, $partition);
        try {
            $this->topic->producev($placed, $msgflags, $payload, $key, ...$rest);
        } catch (Exception $refusal) {
            $this->router->refused($this->name, $key, $partition, $refusal->getCode()) || throw $refusal;
            $this->producev($partition, $msgflags, $payload, $key, ...$rest);
        }
    }

    public function getName(): string
    {
        return $this->name;
    }

    /**
     * The count that keys are placed by.
     *
     * @throws Exception If there is none yet, and the cluster gives none.
     */
    public function partitionCount(): int
    {
        return $this->routing->count();
    }

    /** Refreshes the count if that is due. Call it between jobs, so that no send has to. */
    public function refresh(): void
    {
        $this->routing->refresh();
    }

    private static function milliseconds(string $name, float $seconds): int
    {
        if (!($seconds > 0 && $seconds <= self::LONGEST_S)) {
            throw new ValueError("\$$name must be above 0 and at most " . self::LONGEST_S . ' seconds');
        }
        return (int) ceil($seconds * 1000);
    }
}
