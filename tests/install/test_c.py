"""Installs the C library outside the checkout, and builds the manual's examples against it."""

import os
import re
import shlex
import subprocess

import pytest
from support.manual import ROOT, blocks

PAGE = "docs/c.md"
# tests/live runs the producer.
WITHOUT_A_BROKER = [block for block in blocks(PAGE, "c") if "rdkafka.h" not in block]
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def install(*variables):
    run("make", "install", *variables, cwd=ROOT)


def promised(example):
    """The output that an example states, in a comment after each line that prints."""
    return "".join(f"{line}\n" for line in re.findall(r"(?:printf\(\"|cout).*// (.*)", example))


def needed_libraries(path):
    return re.findall(r"\(NEEDED\).*\[(.*)\]", run("readelf", "--dynamic", path))


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    install(f"PREFIX={folder}")
    return folder


@pytest.fixture(scope="module")
def env(prefix):
    clean = {name: value for name, value in os.environ.items() if name != "LD_LIBRARY_PATH"}
    return clean | {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"}


@pytest.fixture
def build(env, tmp_path):
    def build(example, packages, *more):
        (tmp_path / "example.c").write_text(example)
        flags = shlex.split(run("pkg-config", "--cflags", "--libs", *packages, env=env))
        run("cc", "-std=c99", *WARNINGS, "example.c", "-o", "example", *flags, *more, cwd=tmp_path)
        return tmp_path / "example"

    return build


def test_the_manuals_own_command_builds_its_first_example(env, tmp_path):
    example = blocks(PAGE, "c")[0]
    (tmp_path / "example.c").write_text(example)
    run("sh", "-c", blocks(PAGE, "sh")[1], cwd=tmp_path, env=env)
    assert run(tmp_path / "example", env=env) == promised(example) != ""


@pytest.mark.parametrize("package", ["kpart", "kpart-static"])
@pytest.mark.parametrize("index", range(len(WITHOUT_A_BROKER)))
def test_each_c_example_prints_what_it_says(build, env, index, package):
    example = WITHOUT_A_BROKER[index]
    program = build(example, [package])
    assert run(program, env=env) == promised(example)
    assert ("libkpart.so.0" in needed_libraries(program)) == (package == "kpart")


@pytest.mark.parametrize("target", ["kpart::kpart", "kpart::static"])
def test_cmake_builds_the_cpp_example(prefix, env, tmp_path, target):
    example = blocks(PAGE, "cpp")[0]
    (tmp_path / "example.cpp").write_text(example)
    (tmp_path / "CMakeLists.txt").write_text(blocks(PAGE, "cmake")[0].replace("kpart::kpart", target))
    run("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    run("cmake", "--build", "build", cwd=tmp_path)
    assert run(tmp_path / "build/example", env=env) == promised(example) != ""
    assert ("libkpart.so.0" in needed_libraries(tmp_path / "build/example")) == (target == "kpart::kpart")


@pytest.mark.parametrize(
    ("library", "table"), [("libkpart.so", "--dynamic"), ("libkpart.a", "--extern-only")]
)
def test_a_library_exports_what_the_header_declares_and_no_more(prefix, library, table):
    declared = re.findall(r"^\w.*\b(kpart_\w+)\(", (prefix / "include/kpart.h").read_text(), re.MULTILINE)
    exported = run("nm", table, "--defined-only", "--just-symbols", prefix / "lib" / library).split()
    assert "kpart_murmur2_partition" in declared
    assert sorted(exported) == sorted(declared)


def test_the_shared_library_has_its_soname_and_needs_no_kafka_client(prefix):
    assert "Library soname: [libkpart.so.0]" in run("readelf", "--dynamic", prefix / "lib/libkpart.so")
    assert not [name for name in needed_libraries(prefix / "lib/libkpart.so") if "kafka" in name]


def test_the_static_library_links_beside_another_rust_library(build, env, tmp_path):
    (tmp_path / "other.rs").write_text(
        '#[no_mangle] pub extern "C" fn other() -> i32 {'
        " std::panic::catch_unwind(|| std::panic::resume_unwind(Box::new(()))).is_err() as i32 }"
    )
    run("rustc", "--crate-type=staticlib", "--out-dir", tmp_path, tmp_path / "other.rs", cwd=ROOT)
    both = """#include <kpart.h>
        int other(void);
        int main(void) { return kpart_murmur2_partition("42", 2, 12) + other(); }
    """
    program = build(both, ["kpart-static"], "libother.a")
    assert subprocess.run([program], env=env).returncode == 4 + 1


def test_a_staged_install_names_its_final_place(tmp_path):
    install("PREFIX=/usr", "LIBDIR=/usr/lib64", f"DESTDIR={tmp_path}")
    package = (tmp_path / "usr/lib64/pkgconfig/kpart.pc").read_text()
    assert "libdir=/usr/lib64\n" in package
    assert str(tmp_path) not in package
    assert "rpath" not in package
    assert (tmp_path / "usr/lib64/libkpart.so").resolve().is_relative_to(tmp_path)
