"""What a caught mutant costs, against a full run of the 20 controls."""

import json
import subprocess
from pathlib import Path

from controls import make_project
from measure import MUSTFIRE, Contender, compare, write

WORDS = "alpha bravo charlie delta foxtrot golf hotel india juliet kilo".split()
GATE = """#!/usr/bin/env bash
command=$(jq -r '.tool_input.command')
""" + "".join(f'if [[ $command == *{word}* ]]; then echo "No." >&2; exit 2; fi\n' for word in WORDS)


def run(top: Path) -> None:
    project = top / "project"
    make_project(project, GATE, 0)
    for word in WORDS:
        for kind, command in (("must-fire", f"run {word}"), ("must-stay-quiet", f"run {word[:-1]}")):
            event = {"tool_name": "Bash", "tool_input": {"command": command}}
            write(project / f"fixtures/gate/{kind}/{word}/case.yaml", json.dumps({"event": event}))
    contenders = [Contender(f"`mustfire {name}`", f"{MUSTFIRE} {name}", project) for name in ("prove", "mutate")]
    proof, mutation = compare("20 controls", contenders, top / "home")
    env = {"HOME": str(top / "home"), "PATH": "/usr/bin:/bin"}
    report = json.loads(subprocess.check_output([MUSTFIRE, "mutate", "--format", "json"], cwd=project, env=env))
    caught = report["readings"][0]["corpus"]["caught"]
    each = (mutation - proof) / caught
    print(f"| Each of {caught} caught mutants | {each:.3f} | {each / proof:.2f} | |")
