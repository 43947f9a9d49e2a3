"""The Go manual's commands and first example, in a module outside the checkout."""

import os
import re
import shutil
import subprocess

import pytest
from support.manual import ROOT, blocks, first_block

PAGE = "docs/go.md"
EXAMPLE = first_block(PAGE, "go")
PRINTED = re.findall(r"fmt\.Println\(.*\) // (.*)", EXAMPLE)
INSTALL, ADD_ADAPTER = blocks(PAGE, "sh")


@pytest.fixture
def shell(tmp_path):
    """Runs a script in a new module that has followed the manual's steps, and gives its output."""
    module = tmp_path / "app"
    module.mkdir()
    (module / "main.go").write_text(EXAMPLE)
    inherited = {k: v for k, v in os.environ.items() if k not in ("LD_LIBRARY_PATH", "PKG_CONFIG_PATH")}
    env = {**inherited, "KPART": str(ROOT), "PREFIX": str(tmp_path / "prefix"), "GOWORK": "off"}

    def run(script, succeeds=True):
        command = ["bash", "-euc", script]
        done = subprocess.run(command, cwd=module, env=env, capture_output=True, text=True, check=False)
        assert (done.returncode == 0) == succeeds, done.stderr
        return done.stdout if succeeds else done.stderr

    exported = run(f"go mod init app\n{INSTALL}\necho $PKG_CONFIG_PATH")
    env["PKG_CONFIG_PATH"] = exported.splitlines()[-1]
    return run


def test_vendored_example_runs_without_the_library(shell, tmp_path):
    shell("go mod vendor && go build -mod=vendor -o app .")
    shutil.rmtree(tmp_path / "prefix")
    assert shell("./app").splitlines() == PRINTED != []


def test_shared_library(shell):
    shell("go mod vendor && go build -tags kpart_dynamic -o app .")
    assert "libkpart.so" in shell("ldd app")
    assert shell("./app").splitlines() == PRINTED


def test_without_cgo_the_one_error_says_so(shell):
    [_package, error] = shell("CGO_ENABLED=0 go build .", succeeds=False).splitlines()
    assert "kpart needs cgo" in error


def test_only_the_metrics_module_brings_prometheus(shell, tmp_path):
    for adapter, is_brought in ("kpartconfluent", False), ("kpartprometheus", True):
        (tmp_path / "app" / "adapter.go").write_text(f'package main\n\nimport _ "kpart/{adapter}"\n')
        shell(f"ADAPTER={adapter}\n{ADD_ADAPTER}")
        assert ("prometheus/client_golang" in shell("go list -deps .")) == is_brought


@pytest.mark.parametrize("adapter", ["kpartconfluent", "kpartsarama", "kpartkafkago", "kpartfranz"])
def test_an_adapter_brings_its_own_client_and_no_other(shell, tmp_path, adapter):
    (tmp_path / "app" / "adapter.go").write_text(f'package main\n\nimport _ "kpart/{adapter}"\n')
    shell(f"ADAPTER={adapter}\n{ADD_ADAPTER}\ngo mod vendor")
    packages = shell("go list -mod=vendor -deps .").split()
    assert f"kpart/{adapter}" in packages
    clients = ["confluentinc/confluent-kafka-go", "IBM/sarama", "segmentio/kafka-go", "twmb/franz-go"]
    assert sum(client in (tmp_path / "app" / "go.mod").read_text() for client in clients) == 1
