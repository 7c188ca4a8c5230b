package dump

import (
	"bufio"
	"io"

	"github.com/allocprof/allocprof/internal/format/jsonprofile"
	"github.com/allocprof/allocprof/internal/index"
)

// JSON writes allocprof's own versioned format, the only one that keeps all of a
// profile. The allocprof command reads it back.
func JSON(w io.Writer, opts ...Option) Dumper { return newFormat("json", writeJSON, w, opts) }

func writeJSON(w *bufio.Writer, x *index.Index, _ *config) error {
	return jsonprofile.Encode(w, x)
}
