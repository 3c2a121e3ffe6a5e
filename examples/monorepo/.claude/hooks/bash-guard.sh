#!/usr/bin/env bash
# Refuses the commands that this team cannot undo.
command -v jq >/dev/null || { echo "This guard needs jq." >&2; exit 2; }
command=$(jq -r '.tool_input.command')

refuse() {
  echo "$1" >&2
  exit 2
}

if grep -qE 'git .*push.* (--force|-f)( |$)' <<<"$command"; then
  refuse "Do not force a push. Use --force-with-lease."
fi
if grep -qE 'git .*reset --hard' <<<"$command"; then
  refuse "A hard reset loses work. Stash it first."
fi
if grep -qE 'kubectl .*delete' <<<"$command"; then
  refuse "Deleting from a cluster is for a person to do."
fi
