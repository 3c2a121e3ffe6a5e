#!/usr/bin/env bash
# Keeps the agent from changing an environment file.

# Each agent names the file in its own way: in a field, or in the headings of a patch.
paths=$(jq -r '.tool_input | (objects | .file_path // .path // .command) // .' |
  sed -E 's/^\*\*\* ((Add|Update|Delete) File|Move to): //; /^[-+ @*]/d')

while read -r path; do
  if [[ $path == *.env ]]; then
    reason="Do not change $path. Edit its example instead."
    # Copilot CLI takes the reason from stdout, and the others from stderr.
    if [[ -n ${COPILOT_CLI:-} ]]; then
      jq -n --arg reason "$reason" '{permissionDecision: "deny", permissionDecisionReason: $reason}'
    fi
    echo "$reason" >&2
    exit 2
  fi
done <<<"$paths"
