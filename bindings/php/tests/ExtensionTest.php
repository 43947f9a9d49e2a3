<?php

declare(strict_types=1);

namespace Kpart\Tests;

use Kpart;
use PHPUnit\Framework\TestCase;
use Random\Engine\Mt19937;
use Random\Randomizer;

final class ExtensionTest extends TestCase
{
    public function testAKeyTypeAndASchemaIdGiveJavasPartitions(): void
    {
        self::assertSame(0, \Kpart\partition(42, 12, keyType: 'int32'));
        self::assertSame(6, \Kpart\partition('54', 12, 'murmur2', 'hex', 1));
        self::assertSame(0, \Kpart\partition("\x54", 12, schemaId: 2));
        self::assertSame(['a' => 6, 6, null], \Kpart\partition_many(['a' => 42, '42', null], 12, keyType: 'int16'));
        $this->expectExceptionMessage('does not fit a 16-bit short');
        \Kpart\partition_many([1 << 20], 12, keyType: 'int16');
    }

    public function testABatchEqualsSingleCalls(): void
    {
        $random = new Randomizer(new Mt19937(1));
        $keys = [null, '', str_repeat('x', 1 << 20), str_repeat('y', 1 << 19)];
        while (count($keys) < 2500) {
            $keys[] = $random->getInt(0, 20) ? $random->getBytes($random->getInt(1, 80)) : $keys[$random->getInt(0, 1)];
        }
        $keys = $random->shuffleArray($keys);
        foreach ([...Kpart\schemes(), 'librdkafka', 'kafka-go', Kpart\client('murmur2')] as $scheme) {
            $count = $random->getInt(1, 2 ** $random->getInt(1, 31) - 1);
            $singly = array_map(fn ($key) => Kpart\partition($key, $count, $scheme), $keys);
            self::assertSame($singly, Kpart\partition_many($keys, $count, $scheme));
        }
    }

    public function testABatchKeepsIndexesAndLeavesItsArgumentAlone(): void
    {
        $shared = '42';
        $keys = ['gone' => 'x', 7 => &$shared, "\xff" => null, -3 => '', 'a' => '42'];
        unset($keys['gone']);
        self::assertSame([7 => 4, "\xff" => null, -3 => 9, 'a' => 4], Kpart\partition_many($keys, 12));
        self::assertSame('42', $shared);
        self::assertSame([], Kpart\partition_many([], 12));
    }

    public function testUnkeyedRecordsAreDealtOverTheAvailablePartitions(): void
    {
        $partitioner = new Kpart\Partitioner('librdkafka');
        self::assertSame([0, 1, 2, 0], array_map(fn ($key) => $partitioner->partition($key, 3), [null, '', null, '']));
        self::assertSame([5, 9, 5], array_map(fn () => $partitioner->partition(null, 12, [5, 9]), [1, 2, 3]));
        self::assertSame(4, (new Kpart\Partitioner())->partition('42', 12, [5, 9]));
    }

    public function testAClientDescribesItself(): void
    {
        $client = Kpart\client('php-rdkafka');
        self::assertSame(
            ['library', '6.0.4', 'ran', 'crc32', false, false],
            [$client->kind, $client->version, $client->evidence, $client->scheme, $client->hashesNull,
                $client->hashesEmpty],
        );
        self::assertStringContainsString('murmur2_random', $client->javaFix);
        self::assertStringContainsString('TopicConf', $client->traps[0]);
        self::assertNull(Kpart\client('java')->javaFix);
        self::assertContains('php-rdkafka', array_map(fn ($client) => $client->name, Kpart\clients()));
    }

    /** @dataProvider wrongValues */
    public function testAWrongValueHasACodeAndAPlace(callable $call, string $code, string $message): void
    {
        try {
            $call();
        } catch (Kpart\KpartError $error) {
            self::assertInstanceOf(\ValueError::class, $error);
            self::assertSame([$code, __FILE__], [$error->errorCode, $error->getFile()]);
            self::assertStringContainsString($message, $error->getMessage());
            return;
        }
        self::fail('it was accepted');
    }

    public static function wrongValues(): array
    {
        return [
            [fn () => Kpart\partition('k', 0), 'invalid_partition_count', 'not 0'],
            [fn () => Kpart\partition('k', 1, 'murmer2'), 'unknown_scheme', 'did you mean "murmur2"'],
            [fn () => Kpart\partition('k', 1, "murmur2\0\xff"), 'unknown_scheme', 'murmur2\0'],
            [fn () => Kpart\client('crc32'), 'unknown_client', 'crc32'],
            [fn () => Kpart\key_hash('k', 'sha1'), 'invalid_key', 'hash()'],
            [fn () => Kpart\encode_text("caf\xe9"), 'invalid_key', 'not UTF-8'],
            [fn () => Kpart\encode_schema_registry(-1, ''), 'invalid_key', 'schema id'],
            [fn () => (new Kpart\Partitioner())->partition(null, 3, [3]), 'invalid_partition', 'partition 3'],
        ];
    }

    /** @dataProvider wrongTypes */
    public function testAWrongTypeIsNamed(callable $call, string $message): void
    {
        $this->expectException(\TypeError::class);
        $this->expectExceptionMessage($message);
        $call();
    }

    public static function wrongTypes(): array
    {
        return [
            [fn () => Kpart\partition(42, 12), 'Kpart\encode_long()'],
            [fn () => Kpart\partition(false, 12), 'a key must be a string or null, not bool'],
            [fn () => Kpart\partition('k', '12'), 'count must be an int, not string'],
            [fn () => Kpart\partition('k', 12.0), 'count must be an int, not float'],
            [fn () => Kpart\partition('k', null), 'count must be an int, not null'],
            [fn () => Kpart\partition('k', 12, new Kpart\Partitioner()), 'a name or a Kpart\Client, not object'],
            [fn () => Kpart\partition_many(['k', 42], 12), '$keys[1] must be a string or null, not int'],
            [fn () => Kpart\partition_many(['a' => []], 12), '$keys["a"] must be a string or null, not array'],
            [fn () => Kpart\encode_long('42'), '$value must be an int, not string'],
        ];
    }

    /** @dataProvider objectsMadeBehindTheExtensionsBack */
    public function testAnObjectWithNoDataThrows(callable $use): void
    {
        $this->expectException(\Throwable::class);
        $use();
    }

    public static function objectsMadeBehindTheExtensionsBack(): array
    {
        $bare = fn ($class) => (new \ReflectionClass($class))->newInstanceWithoutConstructor();
        return [
            [fn () => Kpart\partition('k', 12, new Kpart\Client())],
            [fn () => Kpart\partition('k', 12, $bare(Kpart\Client::class))],
            [fn () => Kpart\partition('k', 12, unserialize('O:12:"Kpart\Client":0:{}'))],
            [fn () => Kpart\partition('k', 12, clone Kpart\client('java'))],
            [fn () => $bare(Kpart\Partitioner::class)->partition('k', 12)],
            [fn () => (clone new Kpart\Partitioner())->partition('k', 12)],
        ];
    }

    public function testArgumentsCanBeNamed(): void
    {
        self::assertSame(4, Kpart\partition(n: 12, key: '42'));
        self::assertSame([4], Kpart\partition_many(scheme: 'java', n: 12, keys: ['42']));
    }

    public function testCallsLeakNothing(): void
    {
        $round = function (): int {
            for ($i = 0; $i < 1000; $i++) {
                Kpart\partition_many(["index $i" => "key $i", null], 12, Kpart\client('java'));
                Kpart\encode_long($i);
                Kpart\client('librdkafka')->traps;
                foreach ([fn () => Kpart\partition('k', 0), fn () => Kpart\partition_many(["a$i", 1], 1)] as $call) {
                    try {
                        $call();
                    } catch (Kpart\KpartError | \TypeError) {
                        continue;
                    }
                }
            }
            return memory_get_usage();
        };
        self::assertLessThan(1000, -$round() + $round());
    }

    public function testTheStubsMatchTheExtension(): void
    {
        $describe = fn (string $options) => json_decode(
            shell_exec(escapeshellarg(PHP_BINARY) . " -n $options " . escapeshellarg(__DIR__ . '/describe_api.php')),
            associative: true,
            flags: JSON_THROW_ON_ERROR,
        );
        $stubs = $describe('-d auto_prepend_file=' . escapeshellarg(__DIR__ . '/../kpart.stub.php'));
        self::assertArrayHasKey('Kpart\partition', $stubs);
        self::assertEquals($stubs, $describe('-d extension=' . escapeshellarg(getenv('KPART_EXTENSION'))));
    }
}
