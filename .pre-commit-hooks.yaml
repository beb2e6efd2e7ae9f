# `language: system` runs the installed sauqe, so that pre-commit does not install torch again.
- id: sauqe-check
  name: sauqe check
  description: Find broken placeholders, changed numbers and links, and other errors in translations.
  entry: sauqe check
  language: system
  files: '(?i)\.(po|xlf|xliff|sdlxliff|mqxliff|mxliff|tmx)$'
