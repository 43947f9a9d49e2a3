"""The C library outside the checkout: from its archive, and from `make install`."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest
from support.manual import ROOT, example
from support.user import User


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def needed_libraries(path):
    return re.findall(r"\(NEEDED\).*\[(.*)\]", run("readelf", "--dynamic", path))


@pytest.fixture(scope="module", params=["archive", "source"])
def user(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("user")
    user = User(folder, HOME=str(folder))
    if request.param == "archive":
        user.follow("install-c")
    else:
        user.follow("source-c", inside=ROOT)
        user.env["CMAKE_PREFIX_PATH"] = str(folder / ".local")
    return user


@pytest.fixture
def prefix(user):
    return Path(user.env["CMAKE_PREFIX_PATH"])


def build(user, package, *more):
    flags = shlex.split(user.run("pkg-config", "--cflags", "--libs", package))
    user.run(
        "cc",
        "-std=c99",
        "-Wall",
        "-Wextra",
        "-Wpedantic",
        "-Werror",
        "example.c",
        "-o",
        "example",
        *flags,
        *more,
    )


def test_the_manuals_command_links_the_shared_library(user):
    user.save("c-place")
    user.follow("c-compile")
    user.assert_prints_its_promise("c-place", "./example")
    assert "libkpart.so.0" in needed_libraries(user.folder / "example")


def test_the_static_library_is_linked_in(user):
    user.save("c-place")
    build(user, "kpart-static")
    user.assert_prints_its_promise("c-place", "./example")
    assert "libkpart.so.0" not in needed_libraries(user.folder / "example")


@pytest.mark.parametrize("target", ["kpart::kpart", "kpart::static"])
def test_cmake_builds_the_cpp_example(user, target):
    user.save("cpp-place")
    (user.folder / "CMakeLists.txt").write_text(example("cmake-project").replace("kpart::kpart", target))
    build = user.folder / target.replace("::", "-")
    user.run("cmake", "-B", build)
    user.run("cmake", "--build", build)
    user.assert_prints_its_promise("cpp-place", build / "example")
    assert ("libkpart.so.0" in needed_libraries(build / "example")) == (target == "kpart::kpart")


@pytest.mark.parametrize("package", ["kpart", "kpart-static"])
def test_it_places_the_vectors(user, package):
    (user.folder / "example.c").write_text(f'#include "{ROOT}/bindings/c/tests/vectors.c"\n')
    build(user, package)
    run(user.folder / "example", cwd=ROOT, env=user.env)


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


def test_the_static_library_links_beside_another_rust_library(user, tmp_path):
    (tmp_path / "other.rs").write_text(
        '#[no_mangle] pub extern "C" fn other() -> i32 {'
        " std::panic::catch_unwind(|| std::panic::resume_unwind(Box::new(()))).is_err() as i32 }"
    )
    run("rustc", "--crate-type=staticlib", "--out-dir", tmp_path, tmp_path / "other.rs", cwd=ROOT)
    both = """#include <kpart.h>
        int other(void);
        int main(void) { return kpart_murmur2_partition("42", 2, 12) + other(); }
    """
    (user.folder / "example.c").write_text(both)
    build(user, "kpart-static", tmp_path / "libother.a")
    assert user.attempt("./example").returncode == 4 + 1


def test_a_staged_install_names_its_final_place(tmp_path):
    run("make", "install", "PREFIX=/usr", "LIBDIR=/usr/lib64", f"DESTDIR={tmp_path}", cwd=ROOT)
    package = (tmp_path / "usr/lib64/pkgconfig/kpart.pc").read_text()
    assert "libdir=/usr/lib64\n" in package
    assert str(tmp_path) not in package
    assert "rpath" not in package
    assert (tmp_path / "usr/lib64/libkpart.so").resolve().is_relative_to(tmp_path)
