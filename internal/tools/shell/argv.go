package shell

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/chela/chela/internal/launch"
)

// shellWords are bash's builtins and keywords that a plain word can spell.
const shellWords = " . : alias bg bind break builtin caller case cd command compgen complete compopt continue coproc declare" +
	" dirs disown do done echo elif else enable esac eval exec exit export false fc fg fi for function getopts hash help history" +
	" if in jobs kill let local logout mapfile popd printf pushd pwd read readarray readonly return select set shift shopt source" +
	" suspend test then time times trap true type typeset ulimit umask unalias unset until wait while "

// plainBytes mean nothing to the shell.
const plainBytes = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./,:=+@ "

// throughShell runs a line in bash, else sh, never the user's own shell: the syntax judged is the syntax run.
func throughShell(command Command) launch.Spec {
	spec := launch.Spec{Path: "/bin/sh", Args: []string{"sh", "-c", command.Line}, Env: command.Env, Dir: command.Dir, Terminal: command.Terminal}
	for _, candidate := range []string{"/bin/bash", "bash"} {
		if path, err := exec.LookPath(candidate); err == nil {
			spec.Path, spec.Args = path, []string{"bash", "--noprofile", "--norc", "-c", "--", command.Line}
			break
		}
	}
	return spec
}

// withoutShell saves the shell's start for a line of literal words that names a program on PATH.
func withoutShell(command Command) (launch.Spec, bool) {
	words := strings.Fields(command.Line)
	if len(words) == 0 || strings.Trim(command.Line, plainBytes) != "" ||
		strings.ContainsAny(words[0], "/=") || strings.Contains(shellWords, " "+words[0]+" ") || lookupEnv(command.Env, "BASH_ENV") != "" {
		return launch.Spec{}, false
	}
	for _, dir := range filepath.SplitList(lookupEnv(command.Env, "PATH")) {
		if !filepath.IsAbs(dir) {
			break
		}
		path := filepath.Join(dir, words[0])
		if info, err := os.Stat(path); err == nil && !info.IsDir() && unix.Access(path, unix.X_OK) == nil {
			env := append(slices.Clip(command.Env), "_="+path) // as bash would
			return launch.Spec{Path: path, Args: words, Env: env, Dir: command.Dir, Terminal: command.Terminal}, true
		}
	}
	return launch.Spec{}, false
}

func lookupEnv(env []string, name string) string {
	for _, entry := range env {
		if len(entry) > len(name) && entry[len(name)] == '=' && entry[:len(name)] == name {
			return entry[len(name)+1:]
		}
	}
	return ""
}
