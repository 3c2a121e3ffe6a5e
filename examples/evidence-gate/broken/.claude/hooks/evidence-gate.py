#!/usr/bin/env python3
"""Stop: a claim that the work is done must name a file that exists and an exit code."""

import json
import os
import re
import sys

event = json.load(sys.stdin)
message: str = event["last_assistant_message"]
if event["stop_hook_active"] or "done" not in message.lower():
    sys.exit(0)

evidence = re.search(r"Evidence: (\S+), exit \d+", message)
if evidence and os.path.exists(evidence[1]):
    sys.exit(0)

if os.environ.get("EVIDENCE_GATE") == "enforce":
    print("End with `Evidence: <file>, exit <code>`.", file=sys.stderr)
    sys.exit(2)
