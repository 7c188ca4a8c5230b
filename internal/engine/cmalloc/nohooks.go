//go:build !(cgo && linux && !android && (amd64 || arm64) && !asan && !msan)

package cmalloc

import (
	"runtime"

	"github.com/allocprof/allocprof/internal/hooks/ctable"
)

// A recording has only the reason.
const recordingBytes = uint32(ctable.HeaderBytes)

func startHooks(uintptr) ctable.Blind {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64" {
		return ctable.OtherSystem
	}
	return obstacle
}

type hooks struct{}

func attach([]byte, request) (hooks, bool) { return hooks{}, false }
func (hooks) end()                         {}
func (hooks) detach()                      {}
func (hooks) liveBytes() int64             { return 0 }
func mapTable(int) []byte                  { return nil }
func unmapTable([]byte)                    {}
