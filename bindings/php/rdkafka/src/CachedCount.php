<?php

declare(strict_types=1);

namespace Kpart\RdKafka;

use Closure;
use RdKafka\Exception;
use RdKafka\Producer;
use RdKafka\ProducerTopic;
use ValueError;

/**
 * A topic's partition count, leaderless partitions included.
 *
 * PHP has no background thread, so the program refreshes the count when it suits it. A send does so
 * only if that was neglected for a whole further interval, which bounds how stale a count can be.
 *
 * @internal
 */
final class CachedCount
{
    /** A refresh has a count to fall back on, so in an outage it gives up early. */
    private const REFRESH_TIMEOUT_S = 1.0;
    /** A topic that was just created takes a moment to reach every broker's metadata. */
    private const UNKNOWN_TOPIC_GRACE_S = 2.0;
    private const RETRY_INTERVAL_S = 0.1;
    /** librdkafka takes a timeout as 32 bits of milliseconds. */
    private const LONGEST_S = 2_000_000;

    private ?int $count = null;
    private float $lastAttempt = 0.0;

    public function __construct(
        private readonly Producer $producer,
        private readonly ProducerTopic $topic,
        private readonly float $refreshInterval,
        private readonly float $metadataTimeout,
        private readonly ?Closure $onResize,
    ) {
        foreach (compact('refreshInterval', 'metadataTimeout') as $name => $seconds) {
            if (!($seconds > 0 && $seconds <= self::LONGEST_S)) {
                throw new ValueError("\$$name must be above 0 and at most " . self::LONGEST_S . ' seconds');
            }
        }
    }

    public function get(): int
    {
        if ($this->count === null) {
            $this->count = $this->fetchPatiently();
            $this->lastAttempt = self::now();
        } elseif (self::now() - $this->lastAttempt >= 2 * $this->refreshInterval) {
            $this->refresh();
        }
        return $this->count;
    }

    public function refresh(): void
    {
        $old = $this->count;
        if ($old === null || self::now() - $this->lastAttempt < $this->refreshInterval) {
            return;
        }
        try {
            $this->count = $this->fetch(min($this->metadataTimeout, self::REFRESH_TIMEOUT_S));
        } catch (Exception) {
            // The last count stands: another one would move keys. The client reports the outage itself.
        }
        $this->lastAttempt = self::now();
        if ($this->count !== $old && $this->onResize !== null) {
            ($this->onResize)($this->topic->getName(), $old, $this->count);
        }
    }

    private function fetchPatiently(): int
    {
        $start = self::now();
        $waited = 0.0;
        while (true) {
            try {
                return $this->fetch($this->metadataTimeout - $waited);
            } catch (Exception $cause) {
                $patience = match ($cause->getCode()) {
                    RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE => $this->metadataTimeout,
                    RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART => min($this->metadataTimeout, self::UNKNOWN_TOPIC_GRACE_S),
                    default => 0.0,
                };
                $waited = self::now() - $start + self::RETRY_INTERVAL_S;
                if ($waited + self::RETRY_INTERVAL_S > $patience) {
                    $message = "no partition count for the topic {$this->topic->getName()}: {$cause->getMessage()}";
                    throw new Exception($message, $cause->getCode(), $cause);
                }
                usleep((int) (self::RETRY_INTERVAL_S * 1e6));
            }
        }
    }

    private function fetch(float $timeout): int
    {
        $metadata = $this->producer->getMetadata(false, $this->topic, (int) ceil($timeout * 1000));
        $error = RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
        foreach ($metadata->getTopics() as $found) {
            $count = count($found->getPartitions());
            if ($found->getErr() !== RD_KAFKA_RESP_ERR_NO_ERROR) {
                $error = $found->getErr();
            } elseif ($count > 0) {
                return $count;
            }
        }
        throw new Exception(rd_kafka_err2str($error), $error);
    }

    private static function now(): float
    {
        return hrtime(true) / 1e9;
    }
}
