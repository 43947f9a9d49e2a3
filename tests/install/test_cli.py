"""The command, from its archive and from git, and the crate from git."""

import shutil

from support.main_jobs import assert_audits_a_live_topic


def test_the_archive(without_compiler, broker):
    user = without_compiler()
    user.follow("install-command")
    assert user.run("./kpart", "partition", "42", "-n", "12") == "4\n"
    assert_audits_a_live_topic(user, broker, "./kpart")


def test_from_git(with_toolchain, broker, tmp_path):
    user = with_toolchain(CARGO_INSTALL_ROOT=str(tmp_path))
    # In the dev profile, librdkafka is compiled already.
    user.follow("source-command", "--debug")
    # cargo moved the binary out of the shared folder, where other tests look for it.
    shutil.copy(tmp_path / "bin/kpart", f"{user.env['CARGO_TARGET_DIR']}/debug")
    assert user.run(tmp_path / "bin/kpart", "partition", "42", "-n", "12") == "4\n"
    assert_audits_a_live_topic(user, broker, tmp_path / "bin/kpart")


def test_the_crate_from_git(with_toolchain):
    user = with_toolchain()
    user.run("cargo", "init", "--name", "app", "--vcs", "none")
    user.follow("install-rust")
    (user.folder / "src/main.rs").write_text(
        'fn main() { print!("{}", kpart::Scheme::Murmur2.partition(b"42", "12".parse().unwrap())) }'
    )
    assert user.run("cargo", "run", "--config", "profile.dev.debug=false") == "4"
