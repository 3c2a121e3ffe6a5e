#!/usr/bin/env bash
if [[ -n $(git status --porcelain) ]]; then
  echo "Commit your work before a release." >&2
  exit 2
fi
