package node

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/chela/chela/internal/version"
)

func info(context.Context, struct{}) (any, error) {
	var system unix.Utsname
	err := unix.Uname(&system)
	return map[string]any{
		"deviceName": unix.ByteSliceToString(system.Nodename[:]), "systemName": unix.ByteSliceToString(system.Sysname[:]),
		"systemVersion": unix.ByteSliceToString(system.Release[:]), "architecture": runtime.GOARCH, "cpus": runtime.NumCPU(), "appVersion": version.String(),
	}, err
}

// status leaves out what the system does not tell. Only Linux has these files.
func status(context.Context, struct{}) (any, error) {
	facts := map[string]any{}
	var disk unix.Statfs_t
	if home, err := os.UserHomeDir(); err == nil && unix.Statfs(home, &disk) == nil {
		facts["storage"] = map[string]uint64{"totalBytes": disk.Blocks * uint64(disk.Bsize), "freeBytes": disk.Bavail * uint64(disk.Bsize)}
	}
	var uptime, percent float64
	var load [3]float64
	var total, available int64
	if scan("/proc/uptime", "", &uptime) {
		facts["uptimeSeconds"] = int64(uptime)
	}
	if scan("/proc/loadavg", "", &load[0], &load[1], &load[2]) {
		facts["loadAverage"] = load
	}
	if scan("/proc/meminfo", "MemTotal:", &total) && scan("/proc/meminfo", "MemAvailable:", &available) {
		facts["memory"] = map[string]int64{"totalBytes": total << 10, "freeBytes": available << 10}
	}
	batteries, _ := filepath.Glob("/sys/class/power_supply/BAT*") // the pattern is well formed
	for _, battery := range batteries {
		var state string
		if scan(battery+"/capacity", "", &percent) && scan(battery+"/status", "", &state) {
			facts["battery"] = map[string]any{"level": percent / 100, "charging": state == "Charging"}
		}
	}
	return facts, nil
}

// scan reads the values that follow a label in a file.
func scan(path, label string, into ...any) bool {
	content, _ := os.ReadFile(path) // then there is nothing to scan
	_, rest, _ := strings.Cut(string(content), label)
	_, err := fmt.Sscan(rest, into...)
	return err == nil
}
