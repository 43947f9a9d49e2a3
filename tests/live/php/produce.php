<?php

// The producer protocol of ../README.md, through the adapter and the stand-in for php-rdkafka.

declare(strict_types=1);

require __DIR__ . '/../../../bindings/php/tests/bootstrap.php';

[, $brokers, $name, $scheme] = $argv;

$error = RD_KAFKA_RESP_ERR_NO_ERROR;
$conf = new RdKafka\Conf();
$conf->set('bootstrap.servers', $brokers);
$conf->set('enable.idempotence', 'true');
$conf->setDrMsgCb(function ($producer, $message) use (&$error): void {
    $error = $error ?: $message->err;
});
$producer = new RdKafka\Producer($conf);
$topic = $producer->newTopic($name);
if ($scheme !== 'default') {
    $onResize = fn () => throw new RuntimeException('this callback fails');
    $topic = new Kpart\RdKafka\Topic($producer, $topic, $scheme, refreshInterval: 0.5, onResize: $onResize);
}

// As a worker does, it refreshes between jobs.
$nextLine = function () use ($topic): string|false {
    while ($topic instanceof Kpart\RdKafka\Topic) {
        [$input, $none] = [[STDIN], null];
        if (stream_select($input, $none, $none, 0, 100_000)) {
            break;
        }
        $topic->refresh();
    }
    return fgets(STDIN);
};

while (($line = $nextLine()) !== false) {
    [$word, $value] = explode(' ', rtrim($line, "\n")) + [1 => null];
    if ($word === 'flush') {
        RdKafka\check($producer->flush(120_000) ?: $error);
        echo "ok\n";
    } else {
        $key = match ($word) {
            'null' => null,
            'empty' => '',
            default => hex2bin($word),
        };
        $topic->produce(RD_KAFKA_PARTITION_UA, 0, $value, $key);
    }
}
