"""Tests that need other projects' tools: validators, a browser and installers. `.ci/run` installs those."""

import json
import subprocess
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
GATE = "#!/bin/sh\ncase $(cat) in *'git push --force'*) echo 'Do not force it.' >&2; exit 2;; esac\n"


class Lab:
    """A project and an empty HOME."""

    def __init__(self, top):
        self.top, self.project = top, top / "project"
        self.program = REPOSITORY / "target/debug/mustfire"
        self.env = {"HOME": str(top / "home"), "PATH": "/usr/bin:/bin"}
        (top / "home").mkdir()
        self.project.mkdir()

    def write(self, path, text):
        path = self.project / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text if isinstance(text, str) else json.dumps(text, indent=1))
        path.chmod(0o755 if str(text).startswith("#!") else 0o644)

    def hooks(self, scripts):
        """Takes each hook's name, and its event, matcher and script."""
        settings = {}
        for name, (event, matcher, script) in scripts.items():
            self.write(f".claude/hooks/{name}.sh", script)
            handler = {"type": "command", "command": f'"$CLAUDE_PROJECT_DIR"/.claude/hooks/{name}.sh'}
            settings.setdefault(event, []).append({"matcher": matcher, "hooks": [handler]})
        self.write(".claude/settings.json", {"hooks": settings})

    def start(self, *words, code=0, **env):
        ran = subprocess.run(words, cwd=self.project, env=self.env | env, capture_output=True, text=True, check=False)
        assert ran.returncode == code, ran.stdout[-3000:] + ran.stderr[-3000:]
        return ran.stdout

    def run(self, *words, **options):
        return self.start(self.program, *words, **options)


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)
