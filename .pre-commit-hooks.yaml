- id: convpersist-lint
  name: lint staged conversations
  entry: convpersist lint --staged
  language: python
  files: (?i)\.(md|markdown)$
  pass_filenames: false
  stages: [pre-commit]
- id: convpersist-trailer
  name: link the commit to its conversations
  entry: convpersist hook git commit-msg
  language: python
  always_run: true
  stages: [commit-msg]
