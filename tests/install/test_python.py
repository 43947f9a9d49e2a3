"""The Python package, installed in a new environment outside the checkout."""

import json
import os
import platform
import shutil
import signal
import subprocess
import sys
import tarfile
import zipfile
from importlib.metadata import version

import pytest
from live.auditing import KEYS, write
from live.waiting import DEADLINE_S
from support.main_jobs import assert_audits_a_live_topic, assert_consumes_in_order, flags
from support.manual import ROOT


def installed(user, block):
    user.run(sys.executable, "-m", "venv", "env")
    user.env["PATH"] = f"{user.folder}/env/bin{os.pathsep}{user.env['PATH']}"
    user.env["PIP_NO_CACHE_DIR"] = "1"
    user.follow(block)
    assert [line.split()[0].partition("==")[0] for line in user.run("pip", "freeze").splitlines()] == [
        "kpart"
    ]
    return user


@pytest.fixture(scope="module")
def user(without_compiler):
    return installed(without_compiler(), "install-python")


def test_the_wheel_serves_later_pythons_and_old_systems():
    [wheel] = (ROOT / "dist").glob(f"kpart-*-cp311-abi3-*manylinux_2_17_{platform.machine()}*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert {"kpart/py.typed", "kpart/_native.pyi"} <= set(archive.namelist())
        licenses = archive.read("kpart/LICENSES.txt").decode()
    assert all(name in licenses for name in ["openssl-src", "librdkafka", "Zstandard", "pyo3"])


def test_the_source_distribution_has_both_licences():
    [sdist] = (ROOT / "dist").glob("kpart-[0-9]*.tar.gz")
    with tarfile.open(sdist) as archive:
        [name] = [name for name in archive.getnames() if name.endswith("/LICENSES.txt")]
        text = archive.extractfile(name).read().decode()
    assert all((ROOT / name).read_text() in text for name in ["LICENSE-MIT", "LICENSE-APACHE"])


def test_it_places_a_key(user):
    user.assert_prints_its_promise("python-place", "python", user.save("python-place"))
    assert user.run("kpart", "partition", "42", "-n", "12") == "4\n"
    assert user.run("python", "-m", "kpart", "--help") == user.run("kpart", "--help")


def test_it_audits_a_live_topic(user, broker):
    assert_audits_a_live_topic(user, broker, "kpart")


def test_it_consumes_in_order(user, broker):
    user.run("pip", "install", "--only-binary=:all:", f"confluent-kafka=={version('confluent-kafka')}")
    assert_consumes_in_order(user, broker, "python", "-u", user.save("python-consume"))


def test_it_trusts_the_systems_authorities_or_those_that_are_named_and_no_others(user, broker):
    topic = broker.create_topic(5)
    write(broker, topic, KEYS)
    settings = broker.secure_config
    authority = settings.pop("ssl.ca.location")
    audit = ["kpart", "audit", "-t", topic, *flags(settings)]
    # Only this one process sees the broker's authority in place of the system's.
    script = 'mount --bind "$0" /etc/ssl/certs/ca-certificates.crt && exec "$@"'
    on_such_a_system = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, authority, *audit]
    others = shutil.copy("/etc/ssl/certs/ca-certificates.crt", user.folder)
    path = user.env["PATH"] + os.pathsep + os.defpath
    user.env = {name: value for name, value in user.env.items() if not name.startswith("SSL_CERT_")}

    user.run(*on_such_a_system, PATH=path)
    user.run(*audit, SSL_CERT_FILE=authority)
    for refused in user.attempt(*audit), user.attempt(*on_such_a_system, PATH=path, SSL_CERT_FILE=others):
        assert refused.returncode == 2
        assert "certificate verify failed" in refused.stderr


def test_the_command_gets_arguments_as_bytes_and_exits_as_the_binary_does(user):
    user.follow("install-command")
    for arguments in (
        ["partition", b"\xff\xfe", "-n", "12"],
        ["partition", "42", "-n", "0"],
        ["--version"],
        [],
    ):
        ours, binary = (user.attempt(kpart, *arguments) for kpart in ["kpart", "./kpart"])
        assert (ours.returncode, ours.stdout, ours.stderr) == (
            binary.returncode,
            binary.stdout,
            binary.stderr,
        )
    assert (
        json.loads(user.attempt("kpart", "audit", "demo/orders.jsonl.gz", "--json").stdout)["verdict"]
        == "mixed"
    )


def test_ctrl_c_ends_the_command_while_it_waits_for_input(user):
    command = ["kpart", "partition", "--keys", "-", "-n", "12"]
    with subprocess.Popen(command, env=user.env, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        # More than a pipe holds, so that the command is known to be reading.
        process.stdin.write(b"key\n" * 100_000)
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert process.wait(DEADLINE_S) == -signal.SIGINT


def test_its_librdkafka_and_openssl_are_hidden_from_other_modules(user):
    [module] = user.folder.glob("env/lib/*/site-packages/kpart/_native*.so")
    exported = subprocess.check_output(
        ["nm", "--dynamic", "--defined-only", "--just-symbols", module], text=True
    )
    assert exported.split() == ["PyInit__native"]


@pytest.mark.parametrize("block", ["source-python", "source-sdist"])
def test_from_source(with_toolchain, broker, block):
    # In the dev profile, librdkafka is compiled already.
    user = installed(with_toolchain(MATURIN_PEP517_ARGS="--profile dev"), block)
    user.assert_prints_its_promise("python-place", "python", user.save("python-place"))
    assert_audits_a_live_topic(user, broker, "kpart")
