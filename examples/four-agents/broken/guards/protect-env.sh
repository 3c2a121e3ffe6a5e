#!/usr/bin/env bash
# Keeps the agent from changing an environment file.
path=$(jq -r '.tool_input.file_path // empty')

if [[ $path == *.env ]]; then
  echo "Do not change $path. Edit its example instead." >&2
  exit 2
fi
