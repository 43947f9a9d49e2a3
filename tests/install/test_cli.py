"""The command line, installed from git and run away from the checkout."""

import json
import shutil
import subprocess

import pytest
from support.manual import ROOT, blocks


@pytest.fixture(scope="module")
def kpart(git_url, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    # The dev profile and the checkout's target folder, so that librdkafka is not compiled again.
    reuse = ["--debug", "--target-dir", ROOT / "target"]
    install = ["cargo", "install", "--git", git_url, "kpart-cli", "--locked", "--root", prefix, *reuse]
    subprocess.run(install, cwd=prefix, check=True)
    return lambda *arguments, cwd=prefix: subprocess.run(
        [prefix / "bin/kpart", *arguments], cwd=cwd, capture_output=True, text=True
    )


def test_it_places_a_key_as_java_does(kpart):
    assert kpart("partition", "42", "-n", "12").stdout == "4\n"


def test_it_audits_the_demo_as_the_manual_shows(kpart, tmp_path):
    shutil.copytree(ROOT / "demo", tmp_path / "demo")
    command, _, output = blocks("README.md", "console")[-1].partition("\n")
    done = kpart(*command.removeprefix("$ kpart ").split(), cwd=tmp_path)
    assert (done.returncode, done.stderr) == (1, "")
    assert done.stdout.startswith(output.partition("...\n")[0])
    report = json.loads(kpart("audit", ROOT / "demo/orders.jsonl.gz", "--json").stdout)
    assert [writer["schemes"][0] for writer in report["writers"]] == ["murmur2", "crc32"]


def test_it_has_librdkafka_with_tls_scram_and_every_codec(kpart):
    # librdkafka refuses a feature that it lacks before the lack of brokers is noticed.
    features = "builtin.features=ssl,sasl_scram,gzip,snappy,lz4,zstd"
    assert "give the brokers" in kpart("audit", "-t", "orders", "-X", features).stderr
    assert "give the brokers" not in kpart("audit", "-t", "orders", "-X", "builtin.features=no").stderr
