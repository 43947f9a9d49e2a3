<?php

// The PHP wrapper, as run.py describes, on the tests' stand-in for php-rdkafka.

declare(strict_types=1);

[, $brokers, $name, $scheme, $records] = $argv;
$keys = array_map(fn (int $number): string => sprintf('%036d', $number), range(0, (int) $records - 1));
$value = str_repeat("\0", 100);

$conf = new RdKafka\Conf();
$conf->set('bootstrap.servers', $brokers);
$producer = new RdKafka\Producer($conf);
$topic = new Kpart\RdKafka\Topic($producer, $producer->newTopic($name), $scheme);
while (fgets(STDIN) !== false) {
    $start = hrtime(true);
    foreach ($keys as $key) {
        $topic->produce(RD_KAFKA_PARTITION_UA, 0, $value, $key);
    }
    RdKafka\check($producer->flush(120_000));
    echo (hrtime(true) - $start) / 1e9, "\n";
}
