//go:build ignore

package runtime

import "internal/strconv"

// A recording takes about 64 MiB of disk.
const (
	allocprofRecordingSites  = 120 << 10
	allocprofRecordingFrames = 41
	allocprofRecordingChunks = 2048
)

// allocprofStartRecording runs at start-up, as soon as there is an environment.
// Whatever goes wrong, the program runs on.
func allocprofStartRecording() {
	pattern := gogetenv("ALLOCPROF_RECORD")
	if pattern == "" || isSecureMode() {
		return
	}
	config := allocprofConfig{Rate: 4096, Depth: 32, MaxSites: allocprofRecordingSites}
	if text := gogetenv("ALLOCPROF_RATE"); text != "" {
		rate, err := strconv.Atoi(text)
		if err != nil || rate < 1 || rate > 1<<30 {
			print("allocprof: not recording: ALLOCPROF_RATE=", allocprofPrintable(text), " is not a number of bytes from 1 to ", 1<<30, "\n")
			return
		}
		config.Rate = rate
	}
	header := allocprofPlan(&config, allocprofRecordingFrames, allocprofRecordingChunks)
	header.AddSection(allocprofSectionGraph, allocprofSectionAlign)
	t, path, problem := allocprofCreateRecording(pattern, config, header)
	if t == nil {
		print("allocprof: not recording to ", allocprofPrintable(path), ": ", problem, "\n")
		return
	}
	allocprofRecordings++
	t.attach()
}

// allocprofPrintable keeps a message on one line.
func allocprofPrintable(s string) string {
	text := []byte(s)
	for i, c := range text {
		if c < ' ' || c == 0x7f {
			text[i] = '?'
		}
	}
	return string(text)
}
