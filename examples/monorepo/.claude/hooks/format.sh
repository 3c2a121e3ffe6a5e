#!/usr/bin/env bash
# Formats each Python file that the model changes.
file=$(jq -r '.tool_input.file_path')
if [[ $file == *.py ]]; then
  ruff format --quiet "$file"
fi
