"""Installs mustfire as a new user would: outside the checkout, and with an empty HOME.

The builds are unoptimised and share one folder, to save time. RELEASE=1 makes them the real ones.
"""

import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
import yaml

from conftest import GATE, REPOSITORY

IS_RELEASE = "RELEASE" in os.environ
QUICK = [] if IS_RELEASE else ["--debug"]
TOOLS = Path(sys.executable).parent
README = (REPOSITORY / "README.md").read_text()
# A toolchain and its package cache are the machine's. Nothing else of this user's is passed on.
RUST = {
    "PATH": os.environ["PATH"],
    "CARGO_HOME": os.environ.get("CARGO_HOME", str(Path.home() / ".cargo")),
    "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")),
    "CARGO_TARGET_DIR": str(REPOSITORY / "target/packages"),
} | {name: value for name, value in os.environ.items() if re.match("CARGO_(HTTP|REGISTR)|SSL_|(?i:https?_proxy)", name)}


@pytest.fixture
def source(lab):
    """A repository of its own beside the project, with the files as they are now."""
    listed = subprocess.check_output(["git", "ls-files", "-zco", "--exclude-standard"], cwd=REPOSITORY, text=True)
    for name in filter(lambda name: (REPOSITORY / name).is_file(), listed.split("\0")):
        (lab.top / "mustfire" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(REPOSITORY / name, lab.top / "mustfire" / name)
    lab.start(
        "sh", "-c", "cd ../mustfire; git init -q; git add .; git -c user.name=T -c user.email=t@invalid commit -qm all"
    )
    return lab.top / "mustfire"


def use(lab, program):
    log = 'echo "{\\"ts\\": $(date +%s)}" >> "$HOME/gate.jsonl"\ncase'
    lab.hooks({"no-force-push": ("PreToolUse", "Bash", GATE.replace("case", log))})
    assert re.match("works +no-force-push ", lab.start(*program, "scan"))
    assert "wrote fixtures/no-force-push" in lab.start(*program, "init")
    assert re.match("proven +no-force-push ", lab.start(*program, "prove"))
    assert "producer-never-ran" in lab.start(*program, "check", code=2)
    lab.start("sh", "-c", "echo | .claude/hooks/no-force-push.sh")
    assert "no-force-push: CLEAN" in lab.start(*program, "check")


def test_the_packaged_crate(lab, source):
    lab.start("cargo", "package", "--locked", "--no-verify", "--manifest-path", source / "Cargo.toml", **RUST)
    (crate,) = (REPOSITORY / "target/packages/package").glob("*.crate")
    with tarfile.open(crate) as archive:
        archive.extractall(lab.top / "crate")
    crate.unlink()
    # Cargo dates every file in the past, and would take the last build for this one's.
    lab.start("find", lab.top / "crate", "-exec", "touch", "{}", "+")
    lab.start(
        "cargo", "install", "--locked", *QUICK, "--path", *(lab.top / "crate").iterdir(), "--root", lab.top, **RUST
    )
    use(lab, [lab.top / "bin/mustfire"])


def test_a_git_url_and_the_action(lab, source):
    root = lab.top / "runner/mustfire"
    lab.start("cargo", "install", "--locked", *QUICK, "--git", source.as_uri(), "--root", root, **RUST)
    use(lab, [root / "bin/mustfire"])

    steps = {
        step.get("name"): step.get("run")
        for step in yaml.safe_load((source / "action.yml").read_text())["runs"]["steps"]
    }
    runner = {name: str(lab.top / name) for name in ("GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STEP_SUMMARY")}
    runner |= {
        "GITHUB_ACTION_PATH": str(source),
        "RUNNER_TEMP": str(root.parent),
        "RUNNER_OS": "Linux",
        "RUNNER_ARCH": "X64",
    }
    lab.start("bash", "-eo", "pipefail", "-c", steps["Name the build"], **runner)
    assert re.fullmatch(r"key=mustfire-Linux-X64-[0-9a-f]{40}\n", (lab.top / "GITHUB_OUTPUT").read_text())
    lab.write(".claude/hooks/no-force-push.sh", "#!/bin/sh\n")
    printed = lab.start(
        "bash", "-eo", "pipefail", "-c", steps["Run mustfire"], code=3, ARGS="prove -o 'a $b.xml'", **runner
    )
    assert printed.startswith("::error file=") and (lab.project / "a $b.xml").exists()
    assert "no-force-push: NEEDS_FIX" in (lab.top / "GITHUB_STEP_SUMMARY").read_text()


def test_the_wheel_with_pip_and_uvx(lab, source):
    profile = "release" if IS_RELEASE else "dev"
    lab.start(
        TOOLS / "maturin", "build", "--profile", profile, "-m", source / "Cargo.toml", "--out", lab.top / "dist", **RUST
    )
    (wheel,) = (lab.top / "dist").iterdir()
    lab.start(sys.executable, "-m", "venv", lab.top / "venv")
    lab.start(lab.top / "venv/bin/pip", "install", "--no-index", wheel)
    use(lab, [lab.top / "venv/bin/mustfire"])
    assert "SHIPPING_READY" in lab.start(TOOLS / "uvx", "--offline", "--from", wheel, "mustfire", "prove")


def test_a_new_cargo_project_gets_tests_from_the_readme_alone(lab, source):
    lab.start("cargo", "init", "--name", "newcomer", "--vcs", "none", **RUST)
    lab.hooks({"no-force-push": ("PreToolUse", "Bash", GATE)})
    for path, text in re.findall(r"```\w+\n(?:#|//) (\S+)\n(.*?)```", README, re.DOTALL):
        before = (lab.project / path).read_text() + "\n" if path == "Cargo.toml" else ""
        lab.write(path, before + text)
    printed = lab.start("cargo", "test", **RUST)
    for test in ("must-fire::git push --force", "must-stay-quiet::git push", "control-rule"):
        assert re.search(rf"test no-force-push::{test} +\.\.\. ok", printed)
    lab.write(".claude/hooks/no-force-push.sh", "#!/bin/sh\n")
    assert "FAILED" in lab.start("cargo", "test", code=101, **RUST)
