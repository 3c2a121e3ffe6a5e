"""Every command on inputs of several sizes. Ten times the input may cost about ten times the time."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

from controls import make_project
from history import fill, make_ledger, session
from measure import MUSTFIRE, REPOSITORY, Contender, compare, write

GATE = "#!/bin/sh\nread -r event\ncase $event in *forbidden*) echo No. >&2; exit 2;; esac\n"
ENVIRONMENT = {"PATH": "/usr/bin:/bin"}
MANIFEST = f"""[package]
name = "user"
edition = "2024"
[dev-dependencies]
mustfire = {{ path = "{REPOSITORY}", default-features = false }}
[[test]]
name = "controls"
harness = false
"""


def scale(top: Path, title: str, projects: dict[str, Path], script: str, code: int = 0, rounds: int = 1) -> None:
    contenders = [Contender(size, script, project, code) for size, project in projects.items()]
    compare(title, contenders, top / "home", rounds)


def many_hooks(project: Path, hooks: int, controls_each: int = 2) -> Path:
    commands = [f'"$CLAUDE_PROJECT_DIR"/.claude/hooks/gate-{number}.sh' for number in range(hooks)]
    group = {"matcher": "Bash", "hooks": [{"type": "command", "command": command} for command in commands]}
    write(project / ".claude/settings.json", json.dumps({"hooks": {"PreToolUse": [group]}}, indent=2))
    for number in range(hooks):
        write(project / f".claude/hooks/gate-{number}.sh", GATE)
        write(project / f"fixtures/gate-{number}/instrument.yaml", f"hook: gate-{number}.sh\n")
        for case in range(controls_each):
            kind, word = ("must-stay-quiet", "fine") if case % 2 else ("must-fire", "forbidden")
            event = {"tool_name": "Bash", "tool_input": {"command": f"echo {word} {case}"}}
            write(project / f"fixtures/gate-{number}/{kind}/{case}/case.yaml", json.dumps({"event": event}))
    return project


def hooks(top: Path) -> None:
    projects = {f"{size} hooks": many_hooks(top / str(size), size) for size in (1, 20, 200)}
    write(top / "session.jsonl", session(10))
    answer = {"expect": "must-fire", "event": {"tool_name": "Bash", "tool_input": {"command": "forbidden"}}}
    write(top / "answer", json.dumps(answer))
    commands = ["scan", "try Bash ls", "prove", "prove --format html", "mutate"]
    commands += ["replay --transcripts ../session.jsonl", "challenge --reviewer 'cat ../answer'"]
    scale(top, "`scan --no-run`", projects, f"{MUSTFIRE} scan --no-run", code=2, rounds=5)
    for command in commands:
        scale(top, f"`{command}`", projects, f"{MUSTFIRE} {command}", rounds=3)
    scale(top, "`init`", projects, f"rm -rf fixtures mustfire.yaml; {MUSTFIRE} init")


def controls(top: Path) -> None:
    shapes = {"10 controls": (1, 10), "1,000 controls": (20, 50), "10,000 controls of 200 hooks": (200, 50)}
    projects = {name: many_hooks(top / name, *shape) for name, shape in shapes.items()}
    scale(top, "`prove`", projects, f"{MUSTFIRE} prove")

    # A user's crate, built once. Its test binary takes the fixtures of the folder that it runs in.
    crate = many_hooks(top / "crate", 20, 50)
    write(crate / "Cargo.toml", MANIFEST)
    write(
        crate / "tests/controls.rs", 'fn main() -> std::process::ExitCode { mustfire::Harness::new("fixtures").run() }'
    )
    shutil.copy(REPOSITORY / "Cargo.lock", crate)
    folders = {name: os.environ.get(f"{name}_HOME", f"{Path.home()}/.{name.lower()}") for name in ("CARGO", "RUSTUP")}
    cargo = "".join(f"{name}_HOME={folder} " for name, folder in folders.items())
    cargo += f"PATH={os.environ['PATH']} CARGO_TARGET_DIR={REPOSITORY}/target/user cargo"
    built = subprocess.check_output(f"{cargo} test -q -r --no-run --message-format json", shell=True, cwd=crate)
    binary = next(filter(None, (json.loads(line).get("executable") for line in built.splitlines())))
    scale(top, "The test binary", projects, binary)
    alone = {"1 hook": many_hooks(top / "one", 1, 50), "200 hooks": projects["10,000 controls of 200 hooks"]}
    for test in ("must-fire::0", "control-rule"):
        script = f"{binary} --exact gate-0::{test} --nocapture"
        scale(top, f"`{test}` alone, as nextest runs it; 50 controls a hook", alone, script, rounds=5)
    runners = [Contender(f"`cargo {name}`", f"{cargo} {name} -r", crate) for name in ("test", "nextest run")]
    compare("1,000 controls of 20 hooks", runners, top / "home", rounds=1)


def files(top: Path) -> None:
    projects = {}
    for size in (200, 20_000, 200_000):
        project = projects[f"{size:,} files"] = top / str(size)
        make_project(project, GATE, 10, files=size // 4)
        for number in range(size - size // 4):
            write(project / f"node_modules/p{number // 100}/{number}.js", "")
    for command in ("prove", "scan", "mutate"):
        scale(top, f"`{command}`", projects, f"{MUSTFIRE} {command}", rounds=3)


def refs(top: Path) -> None:
    projects = {}
    for size in (500, 5_000, 50_000):
        project = projects[f"{size:,} refs"] = top / str(size)
        sequence = {"dir": "docs/adr", "filePattern": r"^docs/adr/(\d{4})-.*\.md$", "pad": 4}
        write(project / "ccx.config.json", json.dumps({"prefix": "ccx", "sequences": {"adr": sequence}}))
        head = "committer T <t@invalid> 1700000000 +0000\ndata 0\n"
        stream = f"commit refs/heads/main\nmark :1\n{head}"
        stream += "".join(f"M 644 inline docs/adr/{number:04}-a.md\ndata 0\n" for number in range(300))
        stream += "".join(
            f"commit refs/heads/b{number}\n{head}from :1\nM 644 inline src/{number}.txt\ndata 0\n"
            for number in range(size)
        )
        script = "git init -q -b main && git fast-import --quiet && git pack-refs --all"
        subprocess.run(script, shell=True, cwd=project, env=ENVIRONMENT, input=stream.encode(), check=True)
    scale(top, "`check`", projects, f"{MUSTFIRE} check allocation-collisions", rounds=3)
    scale(top, "`status`", projects, f"{MUSTFIRE} status", code=2, rounds=3)


def messages(top: Path) -> None:
    projects, now = {}, time.time()
    for size in (10_000, 100_000, 1_000_000):
        project = projects[f"{size:,} messages"] = top / str(size)
        write(project / "mustfire.yaml", "mail_root: mail\nchecks: [message-delivery, message-expiry]\n")
        for box in range(10):
            for folder, fields in (
                ("seen", f'"sentAt": {now}, "ttlMinutes": 30'),
                ("receipts", f'"renderedAt": {now}'),
            ):
                (project / f"mail/{box}/{folder}").mkdir(parents=True)
                for number in range(box, size, 10):
                    name = f"20270102T065408-{number:012x}"
                    (project / f"mail/{box}/{folder}/{name}.json").write_text(f'{{"id": "{name}", {fields}}}')
    scale(top, "`check`", projects, f"{MUSTFIRE} check")


def gigabytes(top: Path) -> None:
    projects = {f"{size / 1000} GB": top / str(size) for size in (100, 1000, 10_000)}
    for project in projects.values():
        make_ledger(project, int(project.name))
    scale(top, "`check`", projects, f"{MUSTFIRE} check")
    for project in projects.values():
        (project / "gate.jsonl").unlink()
        make_project(project, GATE, 2, files=0)
        fill(project.with_suffix(".jsonl"), session(10, repeats=100), int(project.name))
    scale(top, "`replay`", projects, f'{MUSTFIRE} replay --transcripts "$PWD.jsonl"')
