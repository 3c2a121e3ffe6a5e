"""`mustfire check` on generated estates, against merely reading the same data. It needs ../shared."""

import shutil
import subprocess
import sys
from pathlib import Path

from measure import MUSTFIRE, REPOSITORY, Contender, compare

FLOOR = """
find .git/mail -type f -print0 | xargs -0 cat > /dev/null
git for-each-ref --format='%(refname):docs/adr' | git cat-file --batch > /dev/null
find .. -name .git -prune -o -type f -printf '%T@\\n' > /dev/null
"""


def run(top: Path) -> None:
    for size in ("medium", "large"):
        sessions = [subprocess.Popen(["cat"], stdin=subprocess.PIPE) for _ in range(6)]
        pids = ",".join(str(session.pid) for session in sessions)
        generator = REPOSITORY.parent / "shared/estate/make-estate.py"
        subprocess.run([sys.executable, generator, top / size, "--size", size, "--pids", pids], check=True)
        repo = top / size / "repo"
        checks = "message-delivery message-expiry claim-holders allocation-collisions session-reaping"
        contenders = [
            Contender("Reading the data", FLOOR, repo),
            Contender("`mustfire check`", f"{MUSTFIRE} check", repo, 1),
            Contender("Its self-test, in five runs", f"for c in {checks}; do {MUSTFIRE} prove $c; done", repo),
        ]
        compare(f"The {size} estate", contenders, top / size / "home")
        for session in sessions:
            session.communicate()
        shutil.rmtree(top / size)
