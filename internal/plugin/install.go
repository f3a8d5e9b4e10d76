package plugin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/workspace"
)

// Install copies a folder, or clones a git URL with an optional #ref, among the user's plugins.
// None of the plugin's code runs. On any failure nothing has changed.
func Install(ctx context.Context, cfg *config.Config, source string, replace bool) (Plugin, error) {
	if err := os.MkdirAll(installDir(cfg), 0o700); err != nil {
		return Plugin{}, err
	}
	stage, err := os.MkdirTemp(installDir(cfg), ".install-")
	if err != nil {
		return Plugin{}, err
	}
	defer os.RemoveAll(stage)
	draft := filepath.Join(stage, "new")
	name, err := fetchInto(ctx, cfg, source, draft)
	if err != nil {
		return Plugin{}, err
	}
	p, err := usable(cfg, draft, name)
	if err != nil {
		return p, err
	}
	target, old := filepath.Join(installDir(cfg), p.ID), filepath.Join(stage, "old")
	if _, err := os.Lstat(target); err == nil && !replace {
		return p, fmt.Errorf("%s is installed already; --force replaces it", p.ID)
	}
	if err := os.Rename(target, old); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return p, err
	}
	if err := os.Rename(draft, target); err != nil {
		_ = os.Rename(old, target) // there may be none to put back
		return p, err
	}
	return Read(cfg, target, p.ID)
}

func usable(cfg *config.Config, dir, name string) (Plugin, error) {
	p, err := Read(cfg, dir, name)
	if err == nil && p.Broken {
		err = errors.New(p.Off)
	}
	if err != nil {
		return p, fmt.Errorf("cannot install %s: %w", name, err)
	}
	return p, nil
}

// fetchInto fills a new directory from the source, and returns the source's own name.
func fetchInto(ctx context.Context, cfg *config.Config, source, dir string) (name string, err error) {
	folder, err := filepath.Abs(config.ExpandHome(source, cfg.UserHome))
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(folder); err == nil && info.IsDir() && !strings.HasSuffix(folder, ".git") {
		name = filepath.Base(folder)
		p, err := usable(cfg, folder, name) // before copying what may be a whole home directory
		if err != nil {
			return "", err
		}
		if home, _ := workspace.RealPath(cfg.Home); workspace.Contains(p.Dir, home) {
			return "", fmt.Errorf("%s holds chela's own state, so it cannot be copied there", folder)
		}
		return name, copyTree(ctx, p.Dir, dir)
	}
	address, ref, _ := strings.Cut(strings.TrimPrefix(source, "git+"), "#")
	if !strings.Contains(address, ":") && !strings.HasSuffix(address, ".git") {
		return "", fmt.Errorf("%s is neither a folder nor a git URL", source)
	}
	args := []string{"clone", "--quiet", "--depth=1"}
	if ref != "" {
		args = append(args, "--branch="+ref)
	}
	git := exec.CommandContext(ctx, "git", append(args, "--", address, dir)...)
	git.Env = append([]string{"GIT_ALLOW_PROTOCOL=https:http:ssh:git:file"}, cfg.Environ...)
	if output, err := git.CombinedOutput(); err != nil {
		return "", fmt.Errorf("git clone failed (%w): %s", err, text.Visible(strings.Join(strings.Fields(string(output)), " ")))
	}
	return strings.TrimSuffix(path.Base(address), ".git"), os.RemoveAll(filepath.Join(dir, ".git"))
}

// copyTree copies files and links, less git's own. A link that leads out is refused,
// since what it points to could change after the user has said yes.
func copyTree(ctx context.Context, from, to string) error {
	return filepath.WalkDir(from, func(source string, entry fs.DirEntry, err error) error {
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		target := to + strings.TrimPrefix(source, from)
		switch {
		case entry.IsDir() && entry.Name() == ".git":
			return filepath.SkipDir
		case entry.IsDir():
			return os.Mkdir(target, 0o755)
		case entry.Type().IsRegular():
			return copyFile(source, target)
		case entry.Type()&fs.ModeSymlink == 0:
			return nil // a socket or a pipe is no content
		}
		pointed, err := workspace.RealPath(source)
		if err != nil || !workspace.Contains(from, pointed) {
			return fmt.Errorf("%s is a link out of the plugin; plugins.load.paths can use the folder where it is", source)
		}
		relative, _ := filepath.Rel(filepath.Dir(source), pointed) // both are absolute
		return os.Symlink(relative, target)
	})
}

func copyFile(source, target string) error {
	in, err := os.Open(source)
	if err != nil {
		return err
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil {
		return err
	}
	out, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}

// Remove deletes an installed plugin's folder. Its data directory stays.
func (p *Plugin) Remove() error {
	if p.Source != Installed {
		return fmt.Errorf("%s was not installed by chela but comes from %s; remove it there, or use chela plugins disable", p.ID, p.Source)
	}
	return os.RemoveAll(p.entry)
}

// Switch is the config key that turns the plugin on and off.
func (p *Plugin) Switch() config.Path {
	if p.Source == FromServers {
		return config.Path{"mcp", "servers", p.ID, "enabled"}
	}
	return config.Path{"plugins", "entries", p.ID, "enabled"}
}
