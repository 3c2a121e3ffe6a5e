#!/usr/bin/env bash
# Keeps the model working while the tests fail.
[[ $(jq -r '.stop_hook_active') == true ]] && exit 0
if ! make -C "$CLAUDE_PROJECT_DIR" test >&2; then
  echo "The tests fail." >&2
  exit 2
fi
