version: "2"
run:
  tests: true
  build-tags: [peers]
  allow-parallel-runners: true
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, gocritic, misspell, nilerr, unconvert, usestdlibvars]
  settings:
    staticcheck:
      # Errors are whole sentences, because a model reads them.
      checks: [all, -ST1005]
      dot-import-whitelist: [github.com/chela/chela/internal/apptest]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
