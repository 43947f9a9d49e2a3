"""The Go example that needs no broker. tests/install/test_go.py runs the manual's first Go program."""

import os
import subprocess

from support.manual import ROOT


def moved_keys(keys, *arguments):
    command = ["go", "run", "-buildvcs=false", "./movedkeys", *arguments]
    env = os.environ | {"GOWORK": "off", "CGO_ENABLED": "0"}
    folder = ROOT / "examples/go"
    return subprocess.run(command, cwd=folder, env=env, input=keys, capture_output=True, text=True)


def test_movedkeys_lists_a_key_that_librdkafka_and_java_place_differently():
    assert moved_keys("42\n", "-from", "librdkafka", "-to", "murmur2", "-n", "12").stdout == "42\t8\t4\n"


def test_movedkeys_lists_nothing_for_clients_that_agree():
    done = moved_keys("42\n", "-from", "franz-go", "-to", "murmur2", "-n", "12")
    assert (done.returncode, done.stdout) == (0, "")


def test_movedkeys_refuses_an_unknown_client():
    done = moved_keys("42\n", "-from", "saramma", "-n", "12")
    assert done.returncode != 0
    assert 'did you mean "sarama"?' in done.stderr
