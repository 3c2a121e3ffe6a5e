"""What a mutant costs, against a full run of the 40 controls of a gate with 32 rules."""

import json
import subprocess
from pathlib import Path

from controls import make_project
from measure import MUSTFIRE, Contender, compare, write

PROGRAMS = "git npm docker kubectl helm terraform cargo gcloud".split()
# Each with a command that it refuses. Only one of its alternatives has a control.
ACTIONS = {
    "(push|upload) .*--force": "push now --force",
    "(delete|destroy|purge) ": "delete it",
    "publish": "publish",
    "login .*--password": "login me --password x",
}
RULES = {f"{program} +{action}": f"{program} {command}" for program in PROGRAMS for action, command in ACTIONS.items()}
# The other rules have no control, so about half of the mutants survive.
TESTED = 24

READ = "#!/usr/bin/env bash\ncommand=$(jq -r '.tool_input.command')\n"
REFUSE = 'echo "No." >&2; exit 2'
GATES = {
    "a test for each rule in bash": READ
    + "".join(f"if grep -qE '{rule}' <<<\"$command\"; then {REFUSE}; fi\n" for rule in RULES),
    "a list in Python": "#!/usr/bin/env python3\nimport json, re, sys\nRULES = [\n"
    + "".join(f"    r'{rule}',\n" for rule in RULES)
    + "]\ncommand = json.load(sys.stdin)['tool_input']['command']\nfor rule in RULES:\n"
    + "    if re.search(rule, command):\n        print('No.', file=sys.stderr)\n        sys.exit(2)\n",
}


def make_gate(project: Path, gate: str) -> Path:
    make_project(project, gate, 0)
    quiet = [f"{program} {action}" for program in PROGRAMS for action in ("version", "list all")]
    for kind, commands in (("must-fire", list(RULES.values())[:TESTED]), ("must-stay-quiet", quiet)):
        for number, command in enumerate(commands):
            event = {"tool_name": "Bash", "tool_input": {"command": command}}
            write(project / f"fixtures/gate/{kind}/{number}/case.yaml", json.dumps({"event": event}))
    return project


def run(top: Path) -> None:
    for number, (title, gate) in enumerate(GATES.items()):
        project = make_gate(top / str(number), gate)
        contenders = [
            Contender("`mustfire prove`", f"{MUSTFIRE} prove", project),
            Contender("`mustfire mutate`", f"{MUSTFIRE} mutate", project, exit_code=1),
        ]
        proof, mutation = compare(f"40 controls, {title}", contenders, top / "home", rounds=3)
        env = {"HOME": str(top / "home"), "PATH": "/usr/bin:/bin"}
        command = [str(MUSTFIRE), "mutate", "--format", "json"]
        report = json.loads(subprocess.run(command, cwd=project, env=env, capture_output=True, check=False).stdout)
        caught, missed = (report["readings"][0]["corpus"][name] for name in ("caught", "missed"))
        each = (mutation - proof) / (caught + missed)
        print(f"| Each of {caught} caught and {missed} missed mutants | {each:.3f} | {each / proof:.2f} | |")
