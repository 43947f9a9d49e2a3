"""The PHP extension and its adapter, built and used outside the checkout."""

import json
import os
import re
import shutil
import subprocess

import pytest
from live.broker import shared_broker
from support.manual import ROOT, blocks

PLACING, PRODUCING = blocks("docs/php.md", "php")


@pytest.fixture(scope="module")
def php(source_copy, tmp_path_factory):
    """A command for PHP with the extension, installed by the steps that PIE takes."""
    folder = tmp_path_factory.mktemp("php")
    clone = shutil.copytree(source_copy, folder / "clone", symlinks=True)
    manifest = json.loads((clone / "composer.json").read_text())["php-ext"]
    # The compiled dependencies are kept between runs.
    env = os.environ | {"CARGO_TARGET_DIR": str(ROOT / "target")}
    for step in ["phpize"], ["./configure"], ["make"], ["make", "install", f"INSTALL_ROOT={folder}/root"]:
        subprocess.run(step, cwd=clone / manifest["build-path"], env=env, check=True)
    shutil.rmtree(clone)
    extensions = subprocess.check_output(["php-config", "--extension-dir"], text=True).strip()
    return ["php", "-d", f"extension={folder}/root{extensions}/{manifest['extension-name']}.so"]


@pytest.fixture
def composer(tmp_path):
    env = os.environ | {
        "COMPOSER_HOME": str(tmp_path / ".composer"),
        "COMPOSER_ALLOW_SUPERUSER": "1",
        "COMPOSER_DISABLE_NETWORK": "1",
    }

    def run(*arguments, php=("php",)):
        command = [*php, shutil.which("composer"), "--no-interaction", *arguments]
        subprocess.run(command, cwd=tmp_path, env=env, check=True)

    return run


def test_the_first_example_prints_what_its_comments_say(php, tmp_path):
    printed = subprocess.check_output(php, input=PLACING, cwd=tmp_path, text=True)
    assert printed.splitlines() == re.findall(r"// (.*)", PLACING) != []


@pytest.mark.parametrize("manifest", ["composer.json", "bindings/php/rdkafka/composer.json"])
def test_a_manifest_is_valid(composer, manifest):
    # The Composer of Debian 12 predates the key php-ext, which it counts only against publishing.
    composer("validate", "--no-check-publish", ROOT / manifest)


def test_the_adapter_example_sends_to_javas_partition(php, composer, source_copy, tmp_path):
    (tmp_path / "composer.json").write_text(json.dumps({"repositories": {"packagist.org": False}}))
    composer("config", "repositories.kpart", "path", source_copy / "bindings/php/rdkafka")
    composer("require", "--ignore-platform-req=ext-rdkafka", "kpart/rdkafka:*@dev", php=php)
    with shared_broker() as broker:
        topic = broker.create_topic(12)
        script = tmp_path / "example.php"
        script.write_text(PRODUCING.replace("localhost:9092", broker.address).replace("orders", topic))
        stand_in = f"auto_prepend_file={ROOT}/bindings/php/tests/stand_in.php"
        subprocess.run([*php, "-d", stand_in, script], cwd=tmp_path, check=True)
        assert [(message.key(), message.partition()) for message in broker.read(topic)] == [(b"42", 4)]
