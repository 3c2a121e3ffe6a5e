"""200 controls, against a bare parallel loop over the same hook and inputs, and against two peers."""

import json
import shlex
import subprocess
from pathlib import Path

from measure import CORES, MUSTFIRE, PEERS, Contender, compare, write

HOOKS = {
    "bash and jq": """#!/usr/bin/env bash
command=$(jq -r '.tool_input.command')
if [[ $command == *forbidden* ]]; then echo "That is forbidden." >&2; exit 2; fi
""",
    "Python": """#!/usr/bin/env python3
import json, sys
if "forbidden" in json.load(sys.stdin)["tool_input"]["command"]:
    print("That is forbidden.", file=sys.stderr)
    sys.exit(2)
""",
}
COMMAND = '"$CLAUDE_PROJECT_DIR"/.claude/hooks/gate'
PYTEST = f"""import pathlib, subprocess, pytest
@pytest.mark.parametrize("path", sorted(pathlib.Path(__file__).parent.glob("*.json")))
def test_gate(path):
    ran = subprocess.run({COMMAND!r}, shell=True, input=path.read_bytes(), capture_output=True)
    assert (ran.returncode == 2) == (b"forbidden" in path.read_bytes())
"""


def make_project(project: Path, hook: str, controls: int, files: int = 50) -> Path:
    """Writes the controls as fixtures, and returns a folder that has them as the peers want them."""
    inputs = project.with_name(f"{project.name}-inputs")
    group = {"matcher": "Bash", "hooks": [{"type": "command", "command": COMMAND}]}
    write(project / ".claude/settings.json", json.dumps({"hooks": {"PreToolUse": [group]}}))
    write(project / ".claude/hooks/gate", hook)
    write(project / ".gitignore", "*.log\nnode_modules/\n")
    write(project / "fixtures/gate/instrument.yaml", "hook: .claude/hooks/gate\n")
    for number in range(files):
        write(project / f"src/{number // 1000}/{number // 25 % 40}/{number}.txt", f"{number}\n")
    cases = []
    for number in range(controls):
        fires = number % 2 == 0
        command = f"echo {'forbidden' if fires else 'fine'} {number}"
        event = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command}}
        kind = "must-fire" if fires else "must-stay-quiet"
        write(project / f"fixtures/gate/{kind}/{number}/case.yaml", json.dumps({"event": event}))
        write(inputs / f"{number}.json", json.dumps(event))
        expect = "blocked" if fires else "allowed"
        cases.append(
            {"name": command, "hook_event": "PreToolUse", "hook_matcher": "Bash", "event_json": event, "expect": expect}
        )
    write(inputs / "gym/cases.yaml", json.dumps({"cases": cases}))
    write(inputs / "test_gate.py", PYTEST)
    subprocess.run("git init -q && git add .", shell=True, cwd=project, env={"PATH": "/usr/bin:/bin"}, check=True)
    return inputs


def bare_loop(project: Path, inputs: Path) -> Contender:
    # xargs exits 123 when any of its commands fails, as half of these must.
    script = f"ls {inputs}/*.json | xargs -P{CORES} -n1 sh -c {shlex.quote(COMMAND + ' < $0')}"
    return Contender("`xargs -P -n1 sh -c`", script, project, 123)


def run(top: Path) -> None:
    for number, (name, hook) in enumerate(HOOKS.items()):
        small, large = top / f"small{number}", top / f"large{number}"
        inputs = make_project(small, hook, 200)
        make_project(large, hook, 200, files=50_000)
        contenders = [
            bare_loop(small, inputs),
            Contender("`mustfire prove`, 50 files", f"{MUSTFIRE} prove", small),
            Contender("`mustfire prove`, 50,000 files", f"{MUSTFIRE} prove", large),
            Contender("hook-gym", f"{PEERS}/hook-gym --hooks .claude/settings.json --cases {inputs}/gym run", small),
            Contender("pytest", f"{PEERS}/pytest -q -p no:cacheprovider {inputs}", small),
        ]
        compare(f"200 controls, {name} hook", contenders, top / "home", rounds=5)
