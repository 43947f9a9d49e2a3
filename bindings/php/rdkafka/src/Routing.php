<?php

declare(strict_types=1);

namespace Kpart\RdKafka;

use Closure;
use Kpart\Internal\Router;
use RdKafka\Exception;
use RdKafka\Producer;
use RdKafka\ProducerTopic;
use Throwable;

/**
 * Takes the steps that core's router asks for. PHP has no background thread, so the caller waits for them.
 *
 * @internal
 */
final class Routing
{
    /** A refresh between jobs has a count to fall back on, so in an outage it gives up early. */
    private const REFRESH_TIMEOUT_MS = 1000;
    /** Before 2.4, librdkafka creates a deleted topic again when it misses it in a list of every topic. */
    private const LISTS_SAFELY_SINCE = 0x02040000;

    private readonly ?int $flushMs;

    public function __construct(
        private readonly Router $router,
        private readonly Producer $producer,
        private readonly ProducerTopic $topic,
        private readonly ?Closure $onResize,
    ) {
        $this->flushMs = $this->call('setup')->flush_ms;
    }

    /** The partition for a record that the router did not place at once. */
    public function admit(?string $key, int $partition): int
    {
        $this->flushBeforeAsking();
        $admission = json_decode($this->router->admit($this->topic->getName(), $key, $partition));
        if ($admission->kind === 'send') {
            return $admission->partition;
        }
        return $this->stepUntil('send')->partition;
    }

    public function count(): int
    {
        if ($known = $this->call('count', topic: $this->topic->getName())) {
            return $known;
        }
        $this->flushBeforeAsking();
        $this->call('request', topic: $this->topic->getName(), ticket: 0);
        return $this->stepUntil('count')->count;
    }

    public function refresh(): void
    {
        if (RD_KAFKA_VERSION >= self::LISTS_SAFELY_SINCE && $this->stepUntil('wait', 'ask')->kind === 'ask') {
            $this->flushBeforeAsking();
            $this->stepUntil('wait');
        }
    }

    /** It runs delivery callbacks, which may send. So the router must hold nothing at the time. */
    private function flushBeforeAsking(): void
    {
        if ($this->flushMs !== null) {
            $this->producer->flush($this->flushMs);
        }
    }

    private function stepUntil(string ...$kinds): object
    {
        $resizes = [];
        try {
            while (!in_array(($step = $this->call('next'))->kind, $kinds, true)) {
                match ($step->kind) {
                    'wait' => usleep(1000 * $step->ms),
                    'ask' => $this->call('answer', ...$this->ask($step->lookup, $step->timeout_ms)),
                    'fail', 'no_count' => throw new Exception($step->text, $step->code),
                    'refresh_failed' => error_log("kpart: $step->text"),
                    'resized' => $resizes[] = $step,
                    'count' => null, // For a call that an exception ended.
                };
            }
            return $step;
        } finally {
            // Otherwise the next send, which may be onResize's own, would get this record's partition.
            $this->call('purge');
            array_map($this->announce(...), $resizes);
        }
    }

    private function announce(object $resize): void
    {
        error_log("kpart: $resize->text");
        try {
            $this->onResize?->__invoke($resize->topic, $resize->before, $resize->after);
        } catch (Throwable $failure) {
            error_log("kpart: onResize failed: $failure");
        }
    }

    /**
     * The producer's settings cannot be read, so there is no lookup client. A list of every topic stands in
     * for it, which names no topic and so creates none.
     *
     * @return array<string, int|string>
     */
    private function ask(bool $lookup, int $timeoutMs): array
    {
        try {
            $metadata = $lookup
                ? $this->producer->getMetadata(true, null, min($timeoutMs, self::REFRESH_TIMEOUT_MS))
                : $this->producer->getMetadata(false, $this->topic, $timeoutMs);
        } catch (Exception $failure) {
            return ['code' => $failure->getCode(), 'text' => $failure->getMessage()];
        }
        foreach ($metadata->getTopics() as $found) {
            if (!$lookup || $found->getTopic() === $this->topic->getName()) {
                [$count, $code] = [count($found->getPartitions()), $found->getErr()];
                return ['partitions' => $count, 'code' => $code, 'text' => rd_kafka_err2str($code)];
            }
        }
        return ['partitions' => 0];
    }

    private function call(string $call, int|string ...$arguments): mixed
    {
        return json_decode($this->router->call(json_encode(['call' => $call] + $arguments, JSON_THROW_ON_ERROR)));
    }
}
