<?php

declare(strict_types=1);

require __DIR__ . '/stand_in.php';
require __DIR__ . '/../rdkafka/src/Routing.php';
require __DIR__ . '/../rdkafka/src/Topic.php';
