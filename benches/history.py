"""A ledger against `jq`, and a replay against a bare loop over the same hook runs."""

import json
import time
from pathlib import Path

from controls import HOOKS, bare_loop, make_project
from measure import MUSTFIRE, Contender, compare, write

LEDGER = """ledgers:
  gate:
    path: gate.jsonl
    time: ts
    where: {hook: verify}
    window: {mode: autonomous}
    evidence: {details.marker: true}
    fired: {verdict: [DENY, BLOCK]}
    acted: {acknowledged: true}
"""


def fill(path: Path, text: str, megabytes: int) -> None:
    with path.open("w") as file:
        for _ in range(megabytes * 1_000_000 // len(text) + 1):
            file.write(text)


def make_ledger(project: Path, megabytes: int) -> None:
    def row(number: int) -> str:
        fields = {
            "ts": time.strftime("%Y-%m-%dT%H:%M:%S.591603+00:00", time.gmtime(time.time() - (5000 - number) * 60)),
            "hook": "verify" if number % 4 else "other",
            "session_id": f"{number // 50:08x}-1126-46e0-b87e-efdbb32db999",
            "mode": "autonomous" if number % 3 else "plan",
            "verdict": "ALLOW" if number % 41 else "DENY",
            "acknowledged": number % 82 == 0,
            "details": {"marker": number % 2 == 0, "duration_ms": number % 300},
        }
        return json.dumps(fields) + "\n"

    write(project / "mustfire.yaml", LEDGER)
    fill(project / "gate.jsonl", "".join(map(row, range(5000))), megabytes)


def ledger(top: Path) -> None:
    make_ledger(top / "project", 1000)
    contenders = [
        Contender("`mustfire check`", f"{MUSTFIRE} check", top / "project"),
        Contender("`jq empty`", "jq empty gate.jsonl", top / "project"),
        Contender("`wc -l`", "wc -l gate.jsonl", top / "project"),
    ]
    compare("A 1 GB ledger", contenders, top / "home", rounds=2)


def session(calls: int, repeats: int = 1) -> str:
    """Half of the different commands are forbidden, as in `make_project`."""
    lines = []
    for number in range(calls * repeats):
        command = f"echo {'fine' if number % 2 else 'forbidden'} {number % calls}"
        call = {"type": "tool_use", "id": f"toolu_{number}", "name": "Bash", "input": {"command": command}}
        output = "a line of what the command printed\n" * 40
        result = {"type": "tool_result", "tool_use_id": f"toolu_{number}", "content": output}
        shared = {"cwd": "/project", "gitBranch": "main", "timestamp": "2027-01-02T06:54:08.814Z"}
        lines.append({"type": "assistant", "message": {"content": [call], "stop_reason": "tool_use"}, **shared})
        lines.append({"type": "user", "message": {"content": [result]}, "toolUseResult": {"stdout": output}, **shared})
        lines.append({"type": "last-prompt", "lastPrompt": "Do the task."})
    return "".join(json.dumps(line) + "\n" for line in lines)


def replay(top: Path) -> None:
    def replaying(name: str, project: Path, transcript: Path) -> Contender:
        return Contender(name, f"{MUSTFIRE} replay --transcripts {transcript}", project)

    write(top / "thrice.jsonl", session(600, repeats=3))
    for number, (name, hook) in enumerate(HOOKS.items()):
        project = top / f"project{number}"
        inputs = make_project(top / f"loop{number}", hook, 600)
        make_project(project, hook, 2)
        contenders = [bare_loop(project, inputs), replaying("`mustfire replay`", project, top / "thrice.jsonl")]
        compare(f"600 different events, each three times, {name} hook", contenders, top / "home", rounds=3)
