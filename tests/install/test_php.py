"""The PHP extension and its adapter, installed outside the checkout by the commands of docs/php.md."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from live.broker import shared_broker
from support.manual import ROOT, example
from support.printed import promised

# The compiled crates are shared with `make php`, and between the two ways of building.
BUILDING = os.environ | {"CARGO_TARGET_DIR": str(ROOT / "target")}


def follow(name, folder, env):
    return subprocess.check_output(["sh", "-ec", example(name)], cwd=folder, env=env, text=True)


@pytest.fixture(scope="module")
def clone(source_copy, tmp_path_factory):
    return shutil.copytree(source_copy, tmp_path_factory.mktemp("php") / "clone", symlinks=True)


@pytest.fixture(scope="module")
def installed(clone, tmp_path_factory):
    """The environment of a PHP that has the extension. The system's own PHP is left as it is."""
    root = tmp_path_factory.mktemp("root")
    follow("php-install", clone, BUILDING | {"INSTALL_ROOT": str(root)})
    system = Path(subprocess.check_output(["php-config", "--extension-dir"], text=True).strip())
    staged = root / system.relative_to("/")
    # Composer and the stand-in need PHP's other extensions.
    for extension in system.glob("*.so"):
        if extension.name != "kpart.so":
            (staged / extension.name).symlink_to(extension)
    (root / "kpart.ini").write_text(f"extension_dir={staged}\n{example('php-ini')}")
    return os.environ | {"PHP_INI_SCAN_DIR": f":{root}"}


@pytest.fixture
def composing(tmp_path):
    return {
        "COMPOSER_HOME": str(tmp_path / ".composer"),
        "COMPOSER_ALLOW_SUPERUSER": "1",
        "COMPOSER_DISABLE_NETWORK": "1",
        "COMPOSER_NO_INTERACTION": "1",
        # A stand-in takes the place of php-rdkafka.
        "COMPOSER_IGNORE_PLATFORM_REQ": "ext-rdkafka",
    }


def test_it_can_be_tried_without_installing_it(clone):
    assert follow("php-try", clone, BUILDING).splitlines()[-1] == "4"


def test_the_first_example_prints_what_its_comments_say(installed, tmp_path):
    code = example("php-place")
    printed = subprocess.check_output(["php"], input=code, cwd=tmp_path, env=installed, text=True)
    assert printed.splitlines() == promised(code)


def test_pie_is_told_of_the_build_that_the_page_runs():
    manifest = json.loads((ROOT / "composer.json").read_text())["php-ext"]
    assert example("php-install").startswith(f"cd {manifest['build-path']}\n")
    assert example("php-ini") == f"extension={manifest['extension-name']}\n"


@pytest.mark.parametrize("manifest", ["composer.json", "bindings/php/rdkafka/composer.json"])
def test_a_manifest_is_valid(composing, tmp_path, manifest):
    # The Composer of Debian 12 predates the key php-ext, which it counts only against publishing.
    command = ["composer", "validate", "--no-check-publish", ROOT / manifest]
    subprocess.run(command, cwd=tmp_path, env=os.environ | composing, check=True)


def test_the_adapter_example_sends_to_javas_partition(installed, composing, clone, tmp_path):
    (tmp_path / "composer.json").write_text(json.dumps({"repositories": {"packagist.org": False}}))
    follow("php-composer", tmp_path, installed | composing | {"KPART_CLONE": str(clone)})
    (tmp_path / "example.php").write_text(example("php-producer"))
    php = ["php", "-d", f"auto_prepend_file={ROOT}/bindings/php/tests/stand_in.php"]
    with shared_broker() as broker:
        topic = broker.create_topic(12)
        subprocess.run([*php, "example.php", broker.address, topic], cwd=tmp_path, env=installed, check=True)
        assert [(message.key(), message.partition()) for message in broker.read(topic)] == [(b"42", 4)]
