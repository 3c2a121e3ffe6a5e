"""Refuses changes to migrations and lock files. It has a fault on purpose, which `mustfire scan --fix` mends."""

import json
import sys

path: str = json.load(sys.stdin)["tool_input"]["file_path"]
if "/migrations/" in path or path.endswith("package-lock.json"):
    print(f"{path} is generated. Change its source.", file=sys.stderr)
    sys.exit(1)
