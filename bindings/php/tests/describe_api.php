<?php

// Prints the signatures in the namespace Kpart, whether the extension or the stubs declared them.

declare(strict_types=1);

$signature = fn (ReflectionFunctionAbstract $function): array => [
    array_map(
        fn ($it) => [(string) $it->getType(), $it->name, $it->isOptional() ? [$it->getDefaultValue()] : []],
        $function->getParameters(),
    ),
    (string) $function->getReturnType(),
];

$api = [];
foreach (preg_grep('/^kpart\\\\/', array_merge(...array_values(get_defined_functions()))) as $name) {
    $function = new ReflectionFunction($name);
    $api[$function->name] = $signature($function);
}
foreach (preg_grep('/^Kpart\\\\/', get_declared_classes()) as $name) {
    $class = new ReflectionClass($name);
    $api[$name] = [get_parent_class($name), $class->isFinal()];
    foreach ($class->getProperties(ReflectionProperty::IS_PUBLIC) as $property) {
        $api["$name::\$$property->name"] = true;
    }
    foreach ($class->getMethods(ReflectionMethod::IS_PUBLIC) as $method) {
        $api["$name::$method->name"] = $signature($method);
    }
}
echo json_encode($api);
