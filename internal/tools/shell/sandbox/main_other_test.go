//go:build !linux

package sandbox_test

import (
	"testing"

	. "github.com/chela/chela/internal/apptest"
)

func TestMain(m *testing.M) { Main(m) }
