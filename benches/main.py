"""Runs the benchmarks that are named on the command line, or all of them. Start it with `benches/run`."""

import sys
import tempfile
from pathlib import Path

import controls

BENCHMARKS = {"controls": controls.run}

for name in sys.argv[1:] or BENCHMARKS:
    with tempfile.TemporaryDirectory() as top:
        BENCHMARKS[name](Path(top))
