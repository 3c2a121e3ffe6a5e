"""A trivial hook's controls, through the real client and through the model of it."""

from pathlib import Path

from controls import make_project
from measure import MUSTFIRE, REPOSITORY, Contender, compare

HOOK = """#!/bin/sh
if grep -q forbidden; then echo "That is forbidden." >&2; exit 2; fi
"""


def run(top: Path) -> None:
    make_project(top / "project", HOOK, 20)
    claude = next(REPOSITORY.glob("target/tools/claude/node_modules/@anthropic-ai/*/claude"))
    contenders = [
        Contender("`mustfire prove`", f"{MUSTFIRE} prove", top / "project"),
        Contender("`mustfire prove --client real`", f"{MUSTFIRE} prove --claude {claude}", top / "project"),
    ]
    compare("20 controls, trivial hook", contenders, top / "home", rounds=3)
