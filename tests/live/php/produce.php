<?php

// The producer protocol of ../README.md, through the adapter and the stand-in for php-rdkafka.

declare(strict_types=1);

require __DIR__ . '/../../../bindings/php/tests/bootstrap.php';

[, $brokers, $name, $scheme] = $argv;

$error = RD_KAFKA_RESP_ERR_NO_ERROR;
$conf = new RdKafka\Conf();
$conf->set('bootstrap.servers', $brokers);
$conf->setDrMsgCb(function ($producer, $message) use (&$error): void {
    $error = $error ?: $message->err;
});
$producer = new RdKafka\Producer($conf);
$topic = $producer->newTopic($name);
if ($scheme !== 'default') {
    $topic = new Kpart\RdKafka\Topic($producer, $topic, $scheme, refreshInterval: 0.5, metadataTimeout: 60);
}

while (($line = fgets(STDIN)) !== false) {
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
