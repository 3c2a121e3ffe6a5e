#!/usr/bin/env python3
"""PreToolUse on Write and Edit: files under generated/ are rebuilt, never changed by hand."""

import json
import sys

path: str = json.load(sys.stdin)["tool_input"]["file_path"]
if "/generated/" in path:
    print("Change the schema and run the generator instead.", file=sys.stderr)
    sys.exit(2)
