"""Runs the benchmarks that are named on the command line, or all of them. Start it with `benches/run`."""

import sys
import tempfile
from pathlib import Path

import client
import controls
import estate
import everyday
import history
import mutation
import scale
import scan

BENCHMARKS = {
    "controls": controls.run,
    "client": client.run,
    "everyday": everyday.run,
    "estate": estate.run,
    "scan": scan.run,
    "ledger": history.ledger,
    "replay": history.replay,
    "mutation": mutation.run,
    "many-hooks": scale.hooks,
    "many-controls": scale.controls,
    "many-files": scale.files,
    "many-refs": scale.refs,
    "many-messages": scale.messages,
    "gigabytes": scale.gigabytes,
}

for name in sys.argv[1:] or BENCHMARKS:
    with tempfile.TemporaryDirectory() as top:
        BENCHMARKS[name](Path(top))
