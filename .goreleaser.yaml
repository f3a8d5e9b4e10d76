# RELEASE_KEY is the path of an Ed25519 private key in PEM form: see docs/gateway.md.
version: 2
project_name: chela
builds:
  - main: ./cmd/chela
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/chela/chela/internal/version.release={{.Version}}"]
    mod_timestamp: "{{.CommitTimestamp}}"
archives:
  - name_template: "chela_{{.Version}}_{{.Os}}_{{.Arch}}"
    formats: [tar.gz]
    files: [LICENSE, README.md]
nfpms:
  - formats: [deb]
    maintainer: The chela maintainers
    description: An agent's tools in one binary
    homepage: https://github.com/chela/chela
    license: MIT
    suggests: [chromium, espeak-ng, opus-tools]
checksum:
  name_template: checksums.txt
signs:
  - artifacts: checksum
    cmd: openssl
    args: [pkeyutl, -sign, -rawin, -inkey, "{{.Env.RELEASE_KEY}}", -in, "${artifact}", -out, "${signature}"]
changelog:
  disable: true
