"""What a change to one of 30 hooks costs, under `prove --watch` and under `diff`."""

import json
import statistics
import subprocess
import time
from pathlib import Path

from measure import MUSTFIRE, Contender, compare, write

HOOKS = 30
CONTROLS = 1_000
TRIVIAL = "#!/bin/sh\ncase $(cat) in *forbidden*) echo 'That is forbidden.' >&2; exit 2;; esac\n"
WITH_JQ = "#!/bin/sh\ncase $(jq -r .tool_input.command) in *forbidden*) echo 'That is forbidden.' >&2; exit 2;; esac\n"


def make_project(project: Path, hook: str) -> None:
    handlers = [{"type": "command", "command": f'"$CLAUDE_PROJECT_DIR"/hooks/{n}.sh'} for n in range(HOOKS)]
    settings = {"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": handlers}]}}
    write(project / ".claude/settings.json", json.dumps(settings, indent=2))
    for number in range(HOOKS):
        rows = range(number, CONTROLS, HOOKS)
        fire, quiet = [f"forbidden {row}" for row in rows[::2]], [f"fine {row}" for row in rows[1::2]]
        table = {"hook": f"hooks/{number}.sh", "must-fire": fire, "must-stay-quiet": quiet}
        write(project / f"hooks/{number}.sh", hook)
        write(project / f"fixtures/gate{number}/instrument.yaml", json.dumps(table))
    commit = "git init -q && git add . && git -c user.name=a -c user.email=a@example.invalid commit -qm a"
    subprocess.run(commit, shell=True, cwd=project, env={"PATH": "/usr/bin:/bin"}, check=True)


def seconds_to_a_verdict(project: Path, hook: str, home: Path) -> float:
    """The median time from saving a hook until the watch has printed its report."""
    env = {"HOME": str(home), "PATH": "/usr/bin:/bin"}
    words = [MUSTFIRE, "prove", "--watch"]
    with subprocess.Popen(words, cwd=project, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as watch:
        assert watch.stderr
        watch.stderr.readline()
        times = []
        for edit in range(15):
            started = time.perf_counter()
            write(project / "hooks/7.sh", f"{hook}# {edit}\n")
            watch.stderr.readline()
            times.append(time.perf_counter() - started)
        watch.terminate()
    return statistics.median(times)


def run(top: Path) -> None:
    for number, (name, hook) in enumerate({"trivial": TRIVIAL, "sh and jq": WITH_JQ}.items()):
        project = top / f"project{number}"
        make_project(project, hook)
        write(project / "hooks/7.sh", f"{hook}# changed\n")
        contenders = [
            Contender("`mustfire prove`", f"{MUSTFIRE} prove", project),
            Contender("`mustfire diff HEAD`", f"{MUSTFIRE} diff HEAD", project),
        ]
        whole, _ = compare(f"One of {HOOKS} {name} hooks changed", contenders, top / "home", rounds=3)
        seconds = seconds_to_a_verdict(project, hook, top / "home")
        print(f"| `mustfire prove --watch` | {seconds:.3f} | {seconds / whole:.3f} | |")
