// Package version says which chela this is.
package version

import "runtime/debug"

// release is set by the linker in a release build.
var release string

// String returns the release's version, else the module's, else "devel".
func String() string {
	if release != "" {
		return release
	}
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" && build.Main.Version != "(devel)" {
		return build.Main.Version
	}
	return "devel"
}
