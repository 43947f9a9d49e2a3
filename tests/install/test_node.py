"""Installs the Node package outside the checkout, from a tarball and from git, and runs the manual."""

import os
import re
import shutil
import subprocess

import pytest
from support.manual import ROOT, first_block

DEVELOPMENT = ROOT / "bindings" / "node" / "node_modules"
# Sharing the checkout's target/ saves compiling napi again for each install.
ENV = os.environ | {"CARGO_TARGET_DIR": os.environ.get("CARGO_TARGET_DIR", str(ROOT / "target"))}


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, env=ENV, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def application(folder, package):
    (folder / "package.json").write_text('{"private": true}')
    run("npm", "install", "--no-audit", package, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def from_tarball(source_copy, tmp_path_factory):
    clone = shutil.copytree(source_copy, tmp_path_factory.mktemp("pack") / "kpart")
    run("npm", "ci", "--ignore-scripts", "--no-audit", cwd=clone)
    run("npm", "pack", cwd=clone)
    [tarball] = clone.glob("kpart-*.tgz")
    return application(tmp_path_factory.mktemp("tarball"), str(tarball))


@pytest.fixture(scope="module")
def from_git(git_url, tmp_path_factory):
    return application(tmp_path_factory.mktemp("git"), f"git+{git_url}")


@pytest.fixture(params=["from_tarball", "from_git"])
def installed(request):
    return request.getfixturevalue(request.param)


def test_the_manuals_example_prints_what_it_says(installed):
    example = first_block("docs/node.md", "js")
    promised = re.findall(r"^console\.log\(.*\); // (.*?)(?::.*)?$", example, re.MULTILINE)
    (installed / "example.mjs").write_text(example)
    assert promised
    assert run("node", "example.mjs", cwd=installed).splitlines() == promised


def test_commonjs_needs_no_client(installed):
    assert [path.name for path in (installed / "node_modules").glob("[!.]*")] == ["kpart"]
    script = """
        require("kpart/platformatic");
        require("kpart/rdkafka");
        console.log(require("kpart").murmur2Partition("42", 12));
    """
    assert run("node", "-e", script, cwd=installed) == "4\n"


def test_types_serve_both_module_systems_and_fit_the_clients(from_tarball, tmp_path):
    shutil.copytree(from_tarball / "node_modules", tmp_path / "node_modules")
    for package in ["kafkajs", "@platformatic", "@types"]:
        (tmp_path / "node_modules" / package).symlink_to(DEVELOPMENT / package)
    shared = """
        import { Kafka } from "kafkajs";
        import { partition } from "kpart";
        import { createPartitioner, finishWhen, OrderedConsumer } from "kpart/kafkajs";
        new Kafka({ brokers: [] }).producer({ createPartitioner: createPartitioner("crc32") });
        const config = { brokers: [], groupId: "g" };
        new OrderedConsumer(config, [], ({ message }, { signal }) => [message.key, signal.aborted]);
        new OrderedConsumer(config, [], ({ attempt }) => attempt, { workers: 2, hotKeys: "park" });
        new OrderedConsumer(config, [], (all) => finishWhen(all.map(async () => {})), { batch: 5 });
        // @ts-expect-error an option has its type
        new OrderedConsumer(config, [], () => {}, { workers: "2" });
        export const placed: number | null = partition(new Uint8Array(1), 12);
        // @ts-expect-error a number is not a key
        partition(42, 12);
    """
    platformatic = """
        import { Producer } from "@platformatic/kafka";
        import * as adapter from "kpart/platformatic";
        new Producer({ clientId: "a", bootstrapBrokers: [], partitioner: adapter.createPartitioner() });
    """
    (tmp_path / "common.cts").write_text(shared)
    (tmp_path / "module.mts").write_text(shared + platformatic)
    flags = ["--noEmit", "--strict", "--skipLibCheck", "--module", "node16", "--types", "node"]
    run(DEVELOPMENT / ".bin" / "tsc", *flags, "common.cts", "module.mts", cwd=tmp_path)


def test_the_package_has_the_workspaces_version():
    version = run("npm", "pkg", "get", "version", cwd=ROOT).strip()
    assert f"\nversion = {version}\n" in (ROOT / "Cargo.toml").read_text()
