"""The Node package, installed outside the checkout: from its tarballs, and from git."""

import json
import shutil
import subprocess

import pytest
from support.main_jobs import assert_consumes_in_order
from support.manual import ROOT

DEVELOPMENT = ROOT / "bindings" / "node" / "node_modules"


def application(user, block):
    (user.folder / "package.json").write_text('{"private": true}')
    user.env["npm_config_audit"] = "false"
    user.follow(block)
    return user


@pytest.fixture(scope="module")
def from_tarballs(without_compiler):
    return application(without_compiler(), "install-node")


@pytest.fixture(scope="module")
def from_git(with_toolchain):
    return application(with_toolchain(), "source-node")


@pytest.fixture(params=["from_tarballs", "from_git"])
def user(request):
    return request.getfixturevalue(request.param)


def test_it_places_a_key(user):
    user.assert_prints_its_promise("node-place", "node", user.save("node-place"))


def test_it_consumes_in_order(without_compiler, broker):
    user = application(without_compiler(), "install-node")
    user.run("npm", "install", "kafkajs@2.2.4")
    assert_consumes_in_order(user, broker, "node", user.save("node-consume"))


def test_a_missing_or_mismatched_native_part_is_named(without_compiler):
    user = application(without_compiler(), "install-node")
    [manifest] = user.folder.glob("node_modules/kpart-*/package.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": "0.0.1"}))
    script = 'try { require("kpart") } catch (error) { console.log(error.code, error.message) }'
    assert f"{manifest.parent.name} is at 0.0.1" in user.run("node", "-e", script)
    shutil.rmtree(manifest.parent)
    said = user.run("node", "-e", script)
    assert said.startswith("addon_missing") and f"Install the same version of {manifest.parent.name}" in said


def test_commonjs_needs_no_client(user):
    assert {path.name.partition("-")[0] for path in user.folder.glob("node_modules/[!.]*")} == {"kpart"}
    script = """
        require("kpart/platformatic");
        require("kpart/rdkafka");
        console.log(require("kpart").murmur2Partition("42", 12));
    """
    assert user.run("node", "-e", script) == "4\n"


def test_types_serve_both_module_systems_and_fit_the_clients(from_tarballs, tmp_path):
    shutil.copytree(from_tarballs.folder / "node_modules", tmp_path / "node_modules")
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
    subprocess.run([DEVELOPMENT / ".bin/tsc", *flags, "common.cts", "module.mts"], cwd=tmp_path, check=True)


def test_the_package_has_the_workspaces_version():
    version = json.loads((ROOT / "package.json").read_text())["version"]
    assert f'\nversion = "{version}"\n' in (ROOT / "Cargo.toml").read_text()
