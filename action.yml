name: mustfire
description: Proves that the hooks and gates around an AI coding agent can fire
branding: {icon: shield, color: red}
inputs:
  args:
    description: The command and its options, as shell words
    default: prove
  working-directory:
    description: A folder of the project
    default: .
runs:
  using: composite
  steps:
    - name: Allow user namespaces, which Ubuntu 24.04 restricts
      shell: bash
      run: |
        setting=kernel.apparmor_restrict_unprivileged_userns
        if [[ $(sysctl -n "$setting" 2>/dev/null) == 1 ]]; then
          sudo -n sysctl "$setting=0" || echo "::warning::No user namespaces here, so confinement will be weaker."
        fi
    - name: Name the build
      id: build
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        sources=$(find Cargo.* src fixtures docs/controls.md -type f -print0 | sort -z | xargs -0 cat | git hash-object --stdin)
        echo "key=mustfire-${ImageOS:-$RUNNER_OS}-$RUNNER_ARCH-$sources" >>"$GITHUB_OUTPUT"
    - uses: actions/cache/restore@v4
      id: cache
      with: {path: "${{ runner.temp }}/mustfire", key: "${{ steps.build.outputs.key }}"}
    - name: Build mustfire
      if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: |
        rustup toolchain install 1.100 --profile minimal --no-self-update
        cargo +1.100 install --locked --force --path "$GITHUB_ACTION_PATH" --root "$RUNNER_TEMP/mustfire"
    # Saved before the run, so that a failing gate does not cost the build.
    - uses: actions/cache/save@v4
      if: steps.cache.outputs.cache-hit != 'true'
      with: {path: "${{ runner.temp }}/mustfire", key: "${{ steps.build.outputs.key }}"}
    - name: Run mustfire
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ARGS: ${{ inputs.args }}
      # xargs splits the words and expands nothing.
      run: |
        echo "$RUNNER_TEMP/mustfire/bin" >>"$GITHUB_PATH"
        words=()
        while IFS= read -r -d '' word; do words+=("$word"); done < <(xargs printf '%s\0' <<<"$ARGS")
        "$RUNNER_TEMP/mustfire/bin/mustfire" --format github "${words[@]}"
