"""The Go manual's two ways to add kpart, in a module outside the checkout: a replace line, and `go get`."""

import os
import re
import shutil
import subprocess
import uuid
from pathlib import Path

import pytest
from support.manual import ROOT, example
from support.printed import promised

PLACE = example("go-place")
MODULE = (ROOT / "bindings/go/go.mod").read_text().split()[1]
PREFIX = ROOT / ".tools/prefix"
CLIENTS = {
    "kpartconfluent": "confluentinc/confluent-kafka-go",
    "kpartsarama": "IBM/sarama",
    "kpartkafkago": "segmentio/kafka-go",
    "kpartfranz": "twmb/franz-go",
}
INHERITED = {k: v for k, v in os.environ.items() if k not in ("LD_LIBRARY_PATH", "PKG_CONFIG_PATH", "MODULE")}
ENV = INHERITED | {"GOWORK": "off", "GOFLAGS": "-buildvcs=false"}


def shell(folder, env):
    """Gives a function that runs a script there, and returns its output, or its errors if it must fail."""

    def run(script, succeeds=True, **variables):
        command = [shutil.which("bash"), "-euc", script]
        done = subprocess.run(
            command, cwd=folder, env=env | variables, capture_output=True, text=True, check=False
        )
        assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
        return done.stdout if succeeds else done.stderr

    return run


def clients_in(text):
    return [adapter for adapter, client in CLIENTS.items() if client in text]


@pytest.fixture
def beside_checkout(tmp_path):
    (tmp_path / "main.go").write_text(PLACE)
    run = shell(tmp_path, ENV | {"KPART": str(ROOT)})
    run("go mod init app\n" + example("go-replace"))
    return run


def test_the_first_example_is_vendored_and_runs_without_cgo(beside_checkout):
    printed = beside_checkout("go mod vendor && go run -mod=vendor .", CGO_ENABLED="0")
    assert printed.splitlines() == promised(PLACE)


def test_the_root_module_has_no_cgo_even_where_cgo_is_on():
    run = shell(ROOT / "bindings/go", ENV | {"CGO_ENABLED": "1"})
    assert run("go list -deps -f '{{if .CgoFiles}}{{.ImportPath}}{{end}}' ./...").split() == []
    assert run("go list -m all").split() == [MODULE]


def test_only_the_metrics_module_brings_prometheus(beside_checkout, tmp_path):
    for adapter, is_brought in ("kpartconfluent", False), ("kpartprometheus", True):
        (tmp_path / "adapter.go").write_text(f'package main\n\nimport _ "{MODULE}/{adapter}"\n')
        beside_checkout(example("go-replace-adapter"), ADAPTER=adapter)
        assert ("prometheus/client_golang" in beside_checkout("go list -deps .")) == is_brought


@pytest.mark.parametrize("adapter", CLIENTS)
def test_an_adapter_brings_its_own_client_and_no_other(beside_checkout, tmp_path, adapter):
    (tmp_path / "adapter.go").write_text(f'package main\n\nimport _ "{MODULE}/{adapter}"\n')
    beside_checkout(example("go-replace-adapter") + "go mod vendor", ADAPTER=adapter)
    packages = beside_checkout("go list -mod=vendor -deps .")
    assert f"{MODULE}/{adapter}" in packages.split()
    assert clients_in(packages) == clients_in((tmp_path / "go.mod").read_text()) == [adapter]


class Host:
    """A clone whose owner has followed the manual, and the bare repository that it was pushed to."""

    def __init__(self, source, folder):
        # Go keeps a version for good, so only a new address is sure to miss the module cache, which is shared
        # so that the clients are not compiled again.
        self.name = f"git-{uuid.uuid4().hex}.invalid"
        self.address = f"{self.name}/team/kpart.git"
        self.clone, origin = folder / "clone", folder / "origin.git"
        (folder / "gitconfig").write_text(
            "[user]\nname = kpart\nemail = kpart@localhost\n"
            '[protocol]\nallow = never\n[protocol "file"]\nallow = always\n'
            f'[url "{origin.as_uri()}"]\ninsteadOf = https://{self.address.removesuffix(".git")}\n'
        )
        self.env = ENV | {"GIT_CONFIG_GLOBAL": str(folder / "gitconfig"), "MODULE": self.address}
        shell(folder, self.env)('git clone -q --bare "$FROM" origin.git', FROM=str(source))
        shell(folder, self.env)("git clone -q origin.git clone")
        self.run = shell(self.clone, self.env)
        self.run(example("go-host"), MODULE="example.com/an/earlier-address")
        self.printed = self.run(example("go-host"))
        self.run(example("go-publish"))

    def user(self, folder, adapter, program):
        """A module that has fetched the adapter, with a program from the host's copy of the manual."""
        pages = "".join(page.read_text() for page in (self.clone / "docs").glob("go*.md"))
        (folder / "main.go").write_text(re.findall(rf"```go {program}\n(.*?)```", pages, re.S)[0])
        # The clients come by the usual route now, since the user is given nothing but git and the cache.
        shell(ROOT / "bindings/go" / adapter, ENV)("go mod download")
        run = shell(folder, self.env | {"GOPRIVATE": self.address, "GOPROXY": "off", "GOSUMDB": "off"})
        run("go mod init app\n" + example("go-get"), ADAPTER=adapter)
        return run

    def leave_the_module_cache(self):
        cache = Path(self.run("go env GOMODCACHE").strip())
        notes = [note for note in cache.glob("cache/vcs/*.info") if self.name in note.read_text()]
        clones = [note.with_suffix(suffix) for note in notes for suffix in ("", ".info", ".lock")]
        for path in filter(Path.exists, [cache / self.name, cache / "cache/download" / self.name, *clones]):
            self.run('chmod -R u+w "$ITEM" && rm -r "$ITEM"', ITEM=str(path))


@pytest.fixture(scope="module")
def host(source_copy, tmp_path_factory):
    hosted = Host(source_copy, tmp_path_factory.mktemp("host"))
    yield hosted
    hosted.leave_the_module_cache()


def test_the_target_prints_the_manuals_remaining_steps(host):
    assert re.findall(r"^  (git .*)", host.printed, re.M) == example("go-publish").splitlines()


def test_the_earlier_address_is_gone_and_a_second_run_changes_nothing(host):
    assert host.run("git grep -l an/earlier-address").split() == ["tests/install/test_go.py"]
    host.run(example("go-host"))
    assert host.run("git status --porcelain") == ""


@pytest.mark.parametrize(
    ("address", "reason"),
    [
        ("", "is missing"),
        ("https://example.com/team/kpart", "no scheme"),
        ("git@example.com:team/kpart", "no scheme"),
        ("team/kpart", "host name"),
        ("example.com/team/", "single slashes"),
        ("example.com/my team/kpart", "single slashes"),
        ("example.com/../kpart", "inner dots"),
        ("example.com/kpart/bindings/go", "leave out"),
        ("github.com/team/kpart.git", "no .git"),
    ],
)
def test_a_bad_address_is_refused_and_changes_nothing(host, address, reason):
    assert reason in host.run(example("go-host"), succeeds=False, MODULE=address)
    assert host.run("git status --porcelain") == ""


def test_the_renamed_tree_still_builds_its_tests(host):
    # With the race detector, as make builds, so that Go's cache has the clients.
    host.run(
        'go vet -race "$MODULE/..." && go test -race -run "Hashes|Names" "$MODULE/bindings/go"',
        GOWORK=str(host.clone / "make/go.work"),
        PKG_CONFIG_PATH=f"{PREFIX}/lib/pkgconfig",
    )
    assert f"go vet {host.address}/bindings/go/..." in host.run("make --dry-run -o c-prefix test-go")


def test_a_renamed_checkout_still_works_through_replace_lines(host, tmp_path):
    page = (host.clone / "docs/go.md").read_text()
    steps = "".join(re.findall(r"```sh go-replace\S*\n(.*?)```", page, re.S))
    (tmp_path / "main.go").write_text(re.findall(r"```go go-sarama\n(.*?)```", page, re.S)[0])
    run = shell(tmp_path, host.env | {"KPART": str(host.clone), "ADAPTER": "kpartsarama"})
    packages = run(f"go mod init app\n{steps}go list -deps .", GOPRIVATE=host.address)
    assert f"{host.address}/bindings/go/kpartsarama" in packages.split()


def test_the_sarama_program_builds_from_go_get_with_no_c_compiler(host, tmp_path):
    run = host.user(tmp_path, "kpartsarama", "go-sarama")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/go").symlink_to(shutil.which("go"))
    run("go build -o app .", PATH=str(tmp_path / "bin"), CGO_ENABLED="0")
    built = run("go version -m app")
    assert "CGO_ENABLED=0" in built
    assert f"{host.address}/bindings/go/kpartsarama\tv0.1.0" in built
    assert clients_in(built) == clients_in(run("cat go.mod go.sum")) == ["kpartsarama"]
    for folder in run(
        'go list -f "{{.Dir}}" "$MODULE/bindings/go" "$MODULE/bindings/go/kpartsarama"'
    ).split():
        assert (Path(folder) / "LICENSE-MIT").is_file()


def test_the_consumer_builds_from_go_get_with_either_library(host, tmp_path):
    run = host.user(tmp_path, "kpartconfluent", "go-consume")
    assert clients_in(run("cat go.mod")) == ["kpartconfluent"]
    for tags, libraries in ("", ""), ("kpart_dynamic", f"{PREFIX}/lib"):
        flags = f"-buildvcs=false -race -tags={tags}"
        run(example("go-build-consumer"), PREFIX=str(PREFIX), GOFLAGS=flags)
        assert ("libkpart.so" in run("ldd app")) == bool(libraries)
        # With no topic, the program ends before it looks for a broker.
        assert "kpart: a consumer needs" in run("./app unused", succeeds=False, LD_LIBRARY_PATH=libraries)
