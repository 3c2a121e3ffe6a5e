"""Thirty gates, read against a linter and probed against a bare loop."""

import json
import subprocess
from pathlib import Path

from measure import CORES, MUSTFIRE, PEERS, Contender, compare, write

HOOKS = 30
GATE = """#!/usr/bin/env bash
command=$(jq -r '.tool_input.command // empty')
if [[ $command =~ deploy-NUMBER[[:space:]]+--production ]]; then
  echo "Blocked: deploys go through CI." >&2
  exit 2
fi
"""


def make_project(project: Path) -> None:
    for number in range(HOOKS):
        write(project / f".claude/hooks/gate-{number}.sh", GATE.replace("NUMBER", str(number)))
    handlers = [
        {"type": "command", "command": f'"$CLAUDE_PROJECT_DIR"/.claude/hooks/gate-{number}.sh'}
        for number in range(HOOKS)
    ]
    settings = {"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": handlers}]}}
    write(project / ".claude/settings.json", json.dumps(settings, indent=2))


def run(top: Path) -> None:
    project, home = top / "project", top / "home"
    make_project(project)
    readers = [
        Contender("agnix", f"{PEERS}/agnix .", project),
        Contender("`mustfire scan --no-run`", f"{MUSTFIRE} scan --no-run", project, exit_code=2),
    ]
    compare(f"Reading {HOOKS} hooks", readers, home, rounds=21)

    env = {"HOME": str(home), "PATH": "/usr/bin:/bin"}
    report = subprocess.check_output([MUSTFIRE, "scan", "--format", "json"], cwd=project, env=env)
    # A report has the number of runs and not their payloads, so the loop sends each hook one payload as often.
    runs = [
        f".claude/hooks/{Path(reading['check']).stem}.sh <../event.json"
        for reading in json.loads(report)["readings"]
        for _ in range(reading["corpus"].get("probes", 0) + reading["corpus"].get("traced_runs", 0))
    ]
    write(top / "event.json", json.dumps({"tool_name": "Bash", "tool_input": {"command": "ls"}}))
    write(top / "runs", "\n".join(runs))
    probers = [
        Contender("Bare parallel loop", f"xargs -P {CORES} -d '\\n' -n 1 sh -c <../runs", project),
        Contender("`mustfire scan`", f"{MUSTFIRE} scan", project),
    ]
    compare(f"Probing {HOOKS} hooks, {len(runs) / HOOKS:.0f} runs each", probers, home, rounds=3)
