package shell

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/secret"
	"github.com/chela/chela/tool"
)

const usualPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// environment builds a command's variables: chela's own less its secrets, then the call's.
func environment(cfg *config.Config, settings config.Exec, args execArgs, dir string, fromSkills map[string]config.Secret) ([]string, error) {
	vars := make(map[string]string, len(cfg.Environ)+16)
	for _, entry := range cfg.Environ {
		name, value, _ := strings.Cut(entry, "=")
		if !changesShell(name) && !secret.IsName(name) && cfg.Known.Find(value) == "" {
			vars[name] = value
		}
	}
	for _, name := range settings.PassEnv {
		if value := cfg.Getenv(name); value != "" {
			vars[name] = value
		}
	}
	for _, configured := range []map[string]config.Secret{fromSkills, settings.Env} {
		for name, value := range configured {
			vars[name] = string(value)
		}
	}
	vars["PATH"] = searchPath(cfg, settings)
	vars["PWD"], vars["SHLVL"], vars["CHELA_SHELL"] = dir, "1", "exec"
	if args.PTY {
		vars["TERM"] = "xterm-256color" // what the emulator is, whatever chela itself runs in
	} else {
		// Nobody is there to quit a pager, use an editor or type a password.
		maps.Copy(vars, map[string]string{
			"TERM": "dumb", "PAGER": "cat", "GIT_PAGER": "cat", "GIT_TERMINAL_PROMPT": "0",
			"EDITOR": "false", "VISUAL": "false", "GIT_EDITOR": "false",
		})
	}
	for name, value := range args.Env {
		if !isVarName(name) || strings.ContainsRune(value, 0) {
			return nil, tool.Errorf(tool.Invalid, "env: %q needs a name of letters, digits and _, and a value without NUL", name)
		}
		vars[name] = value
	}
	env := make([]string, 0, len(vars))
	for name, value := range vars {
		env = append(env, name+"="+value)
	}
	slices.Sort(env)
	return env, nil
}

// searchPath is the PATH of a command that sets none itself.
func searchPath(cfg *config.Config, settings config.Exec) string {
	var path []string
	for _, prepended := range settings.PathPrepend {
		path = append(path, cfg.Abs(prepended))
	}
	return strings.Join(append(path, cmp.Or(string(settings.Env["PATH"]), lookupEnv(cfg.Environ, "PATH"), usualPath)), ":")
}

// changesShell reports whether inheriting a variable would make a line mean something other than it says.
func changesShell(name string) bool {
	switch name {
	case "BASH_ENV", "ENV", "SHELLOPTS", "BASHOPTS", "CDPATH", "GLOBIGNORE", "IFS", "OLDPWD", "_", "LINES", "COLUMNS":
		return true
	}
	return strings.HasPrefix(name, "BASH_FUNC_")
}

func isVarName(name string) bool {
	return name != "" && name[0] > '9' && strings.Trim(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789") == ""
}
