<?php

declare(strict_types=1);

namespace Kpart\Tests;

use Kpart;
use PHPUnit\Framework\TestCase;

/** Runs all of tests/vectors/. */
final class VectorsTest extends TestCase
{
    public function testSchemes(): void
    {
        $rows = self::rows('schemes.tsv');
        self::assertEqualsCanonicalizing(Kpart\schemes(), array_unique(array_column($rows, 'name')));
        foreach ($rows as $row) {
            self::assertPlacements($row, $row['name']);
        }
    }

    public function testClients(): void
    {
        foreach (self::rows('clients.tsv') as $row) {
            self::assertPlacements($row, Kpart\client($row['name']));
            if (!in_array($row['name'], Kpart\schemes(), true)) {
                self::assertPlacements($row, $row['name']);
            }
        }
    }

    public function testHashes(): void
    {
        foreach (self::rows('hashes.tsv') as $row) {
            $hash = Kpart\key_hash(self::bytes($row['key']), $row['hash']);
            self::assertSame(hexdec($row['value']), $hash, "{$row['hash']} of {$row['key']}");
        }
    }

    public function testEncoders(): void
    {
        foreach (self::rows('encoders.tsv') as ['encoder' => $encoder, 'input' => $input, 'bytes' => $expected]) {
            [$id, $payload] = explode(':', $input) + [1 => ''];
            $encoded = match ($encoder) {
                'text', 'uuid' => ("Kpart\\encode_$encoder")($input),
                'short', 'int', 'long' => ("Kpart\\encode_$encoder")((int) $input),
                'schema-registry' => Kpart\encode_schema_registry((int) $id, hex2bin($payload)),
            };
            self::assertSame($expected, bin2hex($encoded), "$encoder of $input");
        }
    }

    /** @dataProvider refusedCalls */
    public function testRefused(callable $function, array $arguments): void
    {
        try {
            // An internal caller is never strict, so this is where PHP would coerce.
            $result = (new \ReflectionFunction($function(...)))->invokeArgs($arguments);
        } catch (\TypeError | Kpart\KpartError $error) {
            self::assertNotInstanceOf(\ArgumentCountError::class, $error);
            return;
        }
        self::fail('it returned ' . var_export($result, true));
    }

    public static function refusedCalls(): iterable
    {
        foreach (self::rows('refused.tsv') as ['argument' => $argument, 'value' => $text]) {
            $value = json_decode($text) ?? $text;
            $calls = match ($argument) {
                'partitions' => [...self::everyPlacement('k', $value), ...self::everyPlacement(null, $value)],
                'key' => self::everyPlacement($value, 12),
                'scheme' => [
                    ['Kpart\partition', ['k', 12, $value]],
                    ['Kpart\partition_many', [[], 12, $value]],
                    ['Kpart\key_hash', ['k', $value]],
                    ['Kpart\client', [$value]],
                    [fn () => new Kpart\Partitioner($value), []],
                ],
                'short', 'int', 'long', 'uuid' => [["Kpart\\encode_$argument", [$value]]],
            };
            foreach ($calls as $number => $call) {
                yield "$argument $text, call $number" => $call;
            }
        }
    }

    private static function everyPlacement(mixed $key, mixed $count): array
    {
        return [
            ['Kpart\murmur2_partition', [$key, $count]],
            ['Kpart\crc32_partition', [$key, $count]],
            ['Kpart\fnv1a_partition', [$key, $count]],
            ['Kpart\partition', [$key, $count]],
            ['Kpart\partition_many', [[$key], $count]],
            [[new Kpart\Partitioner(), 'partition'], [$key, $count]],
        ];
    }

    private static function assertPlacements(array $row, string|Kpart\Client $scheme): void
    {
        $key = self::bytes($row['key']);
        $cells = array_filter($row, is_int(...), ARRAY_FILTER_USE_KEY);
        $cells = array_diff($cells, ['?']);
        self::assertNotEmpty($cells);
        foreach ($cells as $count => $cell) {
            $expected = $cell === '-' ? null : (int) $cell;
            $case = "{$row['name']}, key {$row['key']}, $count partitions";
            self::assertSame($expected, Kpart\partition($key, $count, $scheme), $case);
            self::assertSame([$expected], Kpart\partition_many([$key], $count, $scheme), $case);
            if ($expected !== null) {
                self::assertSame($expected, (new Kpart\Partitioner($scheme))->partition($key, $count), $case);
            }
            if (in_array($scheme, ['murmur2', 'crc32', 'fnv1a'], true)) {
                self::assertSame($expected, ("Kpart\\{$scheme}_partition")($key, $count), $case);
            }
        }
    }

    private static function rows(string $file): array
    {
        $lines = file(__DIR__ . "/../../../tests/vectors/$file", FILE_IGNORE_NEW_LINES);
        [$declared] = sscanf(implode(preg_grep('/^# count: /', $lines)), '# count: %d');
        $rows = array_map(fn ($line) => explode("\t", $line), preg_grep('/^#/', $lines, PREG_GREP_INVERT));
        $header = array_shift($rows);
        self::assertGreaterThan(0, $declared);
        self::assertCount($declared, $rows);
        return array_map(fn ($cells) => array_combine($header, $cells), $rows);
    }

    private static function bytes(string $text): ?string
    {
        [$unit, $repeats] = explode('*', $text) + [1 => '1'];
        return match ($text) {
            'null' => null,
            'empty' => '',
            default => str_repeat(hex2bin($unit), (int) $repeats),
        };
    }
}
