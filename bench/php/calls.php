<?php

// Times the extension beside murmur2 in plain PHP. The rows are described in ../README.md.

declare(strict_types=1);

const PARTITIONS = 12;
const KEYS = 2000;
const ROUNDS = 300;

function plain_partition(string $key, int $n): int
{
    $length = strlen($key);
    $hash = 0x9747b28c ^ $length;
    $whole = $length & ~3;
    for ($i = 0; $i < $whole; $i += 4) {
        $block = ord($key[$i]) | ord($key[$i + 1]) << 8 | ord($key[$i + 2]) << 16 | ord($key[$i + 3]) << 24;
        $block = $block * 0x5bd1e995 & 0xffffffff;
        $hash = ($hash * 0x5bd1e995 ^ ($block ^ $block >> 24) * 0x5bd1e995) & 0xffffffff;
    }
    if ($whole < $length) {
        for ($shift = 0; $i < $length; $i++, $shift += 8) {
            $hash ^= ord($key[$i]) << $shift;
        }
        $hash = $hash * 0x5bd1e995 & 0xffffffff;
    }
    $hash = ($hash ^ $hash >> 13) * 0x5bd1e995 & 0xffffffff;
    return (($hash ^ $hash >> 15) & 0x7fffffff) % $n;
}

/**
 * Each contender's least time for a key, in ns, over alternating rounds.
 *
 * @param array<string, callable(): mixed> $contenders
 * @return array<string, float>
 */
function race(array $contenders): array
{
    $best = array_fill_keys(array_keys($contenders), INF);
    for ($round = 0; $round < ROUNDS; $round++) {
        foreach ($contenders as $name => $run) {
            $start = hrtime(true);
            $run();
            $best[$name] = min($best[$name], (hrtime(true) - $start) / KEYS);
        }
    }
    return $best;
}

foreach ([12, 36] as $size) {
    $keys = array_map(fn (int $i): string => substr(sha1("$i"), 0, $size), range(1, KEYS));
    $expected = array_map(fn (string $key): int => plain_partition($key, PARTITIONS), $keys);
    $singly = array_map(fn (string $key): int => Kpart\murmur2_partition($key, PARTITIONS), $keys);
    if ($singly !== $expected || Kpart\partition_many($keys, PARTITIONS) !== $expected) {
        throw new RuntimeException("kpart and plain PHP disagree on keys of $size bytes");
    }
    $times = race([
        'call' => function () use ($keys): void {
            foreach ($keys as $key) {
                Kpart\murmur2_partition($key, PARTITIONS);
            }
        },
        'batch' => fn (): array => Kpart\partition_many($keys, PARTITIONS),
        'plain' => function () use ($keys): void {
            foreach ($keys as $key) {
                plain_partition($key, PARTITIONS);
            }
        },
    ]);
    $peer = sprintf("plain PHP %s, no JIT\t%.1f\tns/key", PHP_VERSION, $times['plain']);
    printf("One call, %d-byte key\t%.1f\t%s\tspeedup>=8\n", $size, $times['call'], $peer);
    printf("partition_many, %d-byte keys\t%.1f\t%s\t\n", $size, $times['batch'], $peer);
}
