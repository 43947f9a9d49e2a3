<?php

declare(strict_types=1);

namespace Kpart\Tests;

use Closure;
use Kpart\KpartError;
use Kpart\RdKafka\Topic;
use PHPUnit\Framework\TestCase;
use RdKafka\Exception;
use RdKafka\Metadata;
use RdKafka\Producer;
use RdKafka\ProducerTopic;

/** The adapter on a scripted client. Java puts the key "abc" in partition 3 of 12, and 0 of 3. */
final class AdapterTest extends TestCase
{
    private const UA = RD_KAFKA_PARTITION_UA;
    private const TIMED_OUT = -185;
    private const MESSAGE_TIMED_OUT = -192;
    private const ALWAYS_DUE = 1e-9;

    /** What metadata requests get, in turn: a count, a topic's error or an exception. */
    private array $answers = [];
    private array $sent = [];
    private ?Closure $onFlush = null;

    public function testOneFetchServesManySends(): void
    {
        $topic = $this->topic([12]);
        $topic->produce(self::UA, 0, 'value', 'abc');
        $topic->refresh();
        $topic->producev(self::UA, 0, key: 'abc', headers: ['a' => 'b']);
        self::assertSame([[3, 0, 'value', 'abc'], [3, 0, null, 'abc', ['a' => 'b']]], $this->sent);
    }

    public function testAChosenPartitionIsRespectedWithoutMetadata(): void
    {
        $this->topic([])->produce(0, 0, 'value', 'abc');
        self::assertSame([0], array_column($this->sent, 0));
    }

    public function testUnkeyedRecordsAreLeftToTheClientWithoutMetadata(): void
    {
        $this->topic([])->produce(self::UA, 0, 'value', null);
        $this->topic([], scheme: 'librdkafka')->produce(self::UA, 0, 'value', '');
        $this->topic([12])->produce(self::UA, 0, 'value', '');
        $this->topic([12], scheme: 'quixstreams')->produce(self::UA, 0, 'value', null);
        self::assertSame([self::UA, self::UA, 9, 9], array_column($this->sent, 0));
    }

    public function testAKeyThatTheSchemeIgnoresIsSpread(): void
    {
        $topic = $this->topic([3], scheme: 'random');
        array_map(fn ($key) => $topic->produce(self::UA, 0, 'value', $key), ['abc', 'abc', 'abc']);
        self::assertEqualsCanonicalizing([0, 1, 2], array_column($this->sent, 0));
    }

    public function testAPinnedCountIsNeverFetched(): void
    {
        $topic = $this->topic([], partitions: 12, refreshInterval: self::ALWAYS_DUE);
        $topic->refresh();
        $topic->produce(self::UA, 0, 'value', 'abc');
        self::assertSame([3], array_column($this->sent, 0));
    }

    public function testAResizeIsReportedOnceAndNeitherAnOutageNorALaggingBrokerChangesTheCount(): void
    {
        $resizes = [];
        $topic = $this->topic(
            [3, new Exception('Timed out', self::TIMED_OUT), 12, 3, 12],
            refreshInterval: 0.1,
            onResize: function (...$resize) use (&$resizes): void {
                $resizes[] = $resize;
                throw new \RuntimeException('this must not fail the send');
            },
        );
        $this->iniSet('error_log', $log = tempnam(sys_get_temp_dir(), 'kpart'));
        for ($sends = 0; $sends < 4; $sends++) {
            $topic->produce(self::UA, 0, 'value', 'abc');
            usleep(210_000);
        }
        self::assertSame([0, 0, 3, 3], array_column($this->sent, 0));
        self::assertSame([['orders', 3, 12]], $resizes);
        self::assertMatchesRegularExpression('/keeping 3.*from 3 to 12.*must not fail/s', file_get_contents($log));
        unlink($log);
    }

    public function testASendFromOnResizeGetsItsOwnPartition(): void
    {
        $onResize = function () use (&$topic): void {
            $topic->produce(self::UA, 0, 'value', '');
        };
        $topic = $this->topic([3, 12, 12], refreshInterval: 0.1, onResize: $onResize);
        $this->iniSet('error_log', '/dev/null');
        $topic->partitionCount();
        usleep(210_000);
        $topic->produce(self::UA, 0, 'value', 'abc');
        self::assertSame(['' => 9, 'abc' => 3], array_column($this->sent, 0, 3));
    }

    /** This test and the next need a librdkafka before 2.10, as Debian's is. */
    public function testTheClientIsFlushedOnlyBeforeItIsAsked(): void
    {
        $this->onFlush = function () use (&$answersLeft): void {
            $answersLeft[] = count($this->answers);
        };
        $topic = $this->topic([12]);
        $topic->partitionCount();
        $topic->partitionCount();
        $topic->produce(self::UA, 0, 'value', 'abc');
        $topic->refresh();
        self::assertSame([1], $answersLeft);
    }

    public function testASendFromADeliveryCallbackGetsItsOwnPartition(): void
    {
        $topic = $this->topic([12]);
        $this->onFlush = function () use ($topic): void {
            $this->onFlush = null;
            $topic->produce(self::UA, 0, 'value', '');
        };
        $topic->produce(self::UA, 0, 'value', 'abc');
        self::assertSame(['' => 9, 'abc' => 3], array_column($this->sent, 0, 3));
    }

    public function testANewTopicIsWaitedFor(): void
    {
        $leaderless = new Metadata\Topic('orders', RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE, 0);
        self::assertSame(12, $this->topic([$leaderless, 12], metadataTimeout: 600)->partitionCount());
    }

    /** @dataProvider answersWithNoCount */
    public function testNoCountIsAnErrorAndIsNotRemembered(mixed $answer, int $code): void
    {
        $topic = $this->topic([$answer, 12], metadataTimeout: 0.09);
        try {
            $topic->produce(self::UA, 0, 'value', 'abc');
            self::fail('it was sent');
        } catch (Exception $error) {
            self::assertSame($code, $error->getCode());
            self::assertStringContainsString('the topic "orders"', $error->getMessage());
        }
        self::assertSame([], $this->sent);
        usleep(100_000);
        self::assertSame(12, $topic->partitionCount());
    }

    public static function answersWithNoCount(): array
    {
        return [
            [self::unknownTopic(), RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART],
            [0, RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART],
            [new Exception('Timed out', self::TIMED_OUT), self::MESSAGE_TIMED_OUT],
        ];
    }

    /** @dataProvider badOptions */
    public function testABadOptionIsRefusedAtOnce(array $options, string $error): void
    {
        $this->expectException($error);
        $this->topic([], ...$options);
    }

    public static function badOptions(): array
    {
        return [
            [['scheme' => 'murmur4'], KpartError::class],
            [['partitions' => 0], KpartError::class],
            [['partitions' => true], \TypeError::class],
            [['refreshInterval' => 0], \ValueError::class],
            [['metadataTimeout' => NAN], \ValueError::class],
        ];
    }

    private static function unknownTopic(): Metadata\Topic
    {
        return new Metadata\Topic('orders', RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART, 0);
    }

    private function topic(array $answers, mixed ...$options): Topic
    {
        $this->answers = $answers;
        $producer = $this->createStub(Producer::class);
        $producer->method('getMetadata')->willReturnCallback(function (): Metadata {
            $answer = array_shift($this->answers) ?? self::fail('one metadata request too many');
            if ($answer instanceof Exception) {
                throw $answer;
            }
            return new Metadata([is_int($answer) ? new Metadata\Topic('orders', 0, $answer) : $answer]);
        });
        $producer->method('flush')->willReturnCallback(function (): int {
            $this->onFlush?->__invoke();
            return RD_KAFKA_RESP_ERR_NO_ERROR;
        });
        $topic = new class ($this->sent) extends ProducerTopic {
            public function __construct(private array &$sent)
            {
                parent::__construct(null, 'orders');
            }

            public function produce(int $partition, int $msgflags, ?string $payload = null, ?string $key = null): void
            {
                $this->sent[] = func_get_args();
            }

            public function producev(int $partition, int $flags, ?string $payload, ?string $key, array $headers): void
            {
                $this->sent[] = func_get_args();
            }
        };
        return new Topic($producer, $topic, ...$options);
    }
}
