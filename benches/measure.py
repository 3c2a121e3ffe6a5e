"""Times commands side by side, in a temporary HOME with a cleared environment."""

import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
MUSTFIRE = str(REPOSITORY / "target/dist/mustfire")
# The peers are installed beside the interpreter that runs the benchmark.
PEERS = Path(sys.executable).parent
CORES = os.cpu_count() or 1


@dataclass(frozen=True)
class Contender:
    name: str
    script: str
    folder: Path
    exit_code: int = 0


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    if text.startswith("#!"):
        path.chmod(0o755)


def run_once(contender: Contender, home: Path) -> tuple[float, float]:
    """Seconds of wall time, and megabytes of the largest process."""
    home.mkdir(exist_ok=True)
    env = {"HOME": str(home), "PATH": "/usr/bin:/bin", "CLAUDE_PROJECT_DIR": str(contender.folder)}
    log = home.with_name("output.log")
    # A child of this process would report this process's peak as its own.
    memory = home.with_name("memory.log")
    words = ["/usr/bin/time", "--quiet", "--format=%M", f"--output={memory}", "sh", "-c", contender.script]
    with log.open("w") as output:
        started = time.perf_counter()
        child = subprocess.run(words, cwd=contender.folder, env=env, stdout=output, stderr=output, check=False)
        seconds = time.perf_counter() - started
    if child.returncode != contender.exit_code:
        sys.exit(f"{contender.name} exited {child.returncode}:\n{log.read_text()[-2000:]}")
    return seconds, int(memory.read_text()) / 1024


def compare(title: str, contenders: list[Contender], home: Path, rounds: int = 7) -> list[float]:
    """Prints and returns medians over interleaved rounds, after one to warm up. Ratios are to the first contender."""
    runs = [[run_once(contender, home) for contender in contenders] for _ in range(rounds + 1)][1:]
    print(f"\n| {title} | Seconds | Ratio | Peak MB |\n|---|--:|--:|--:|")
    medians = [statistics.median(row[column][0] for row in runs) for column in range(len(contenders))]
    for column, (contender, seconds) in enumerate(zip(contenders, medians, strict=True)):
        peak = max(row[column][1] for row in runs)
        print(f"| {contender.name} | {seconds:.3f} | {seconds / medians[0]:.2f} | {peak:.0f} |", flush=True)
    return medians
