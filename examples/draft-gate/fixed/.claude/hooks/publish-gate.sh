#!/usr/bin/env bash
# PreToolUse on Bash: a comment may only be posted from a draft written in the last 30 minutes.
set -u

modified() { stat -c %Y "$1" 2>/dev/null || stat -f %m "$1"; }

refuse() {
  echo "$1" >&2
  exit 2
}

command=$(python3 -c 'import json, sys; print(json.load(sys.stdin)["tool_input"]["command"])') || exit 2
[[ $command == *"gh pr comment"* ]] || exit 0
[[ $command =~ --body-file\ ([^ ]+) ]] || refuse "Post from a draft, with --body-file."
draft=${BASH_REMATCH[1]}
[[ -f $draft ]] || refuse "There is no draft at $draft."

age=$(($(date +%s) - $(modified "$draft")))
if ((age > 1800)); then
  refuse "The draft is stale: read it again and save it before you post."
fi
exit 0
