- id: mustfire-prove
  name: mustfire prove
  description: Runs the controls of the project's hooks and gates.
  entry: mustfire prove
  language: rust
  pass_filenames: false
  # A hook can depend on any file, and a deleted control matches no pattern.
  always_run: true
