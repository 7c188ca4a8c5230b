//go:build ignore

package runtime

// On darwin, only GOMEMLIMIT bounds the heap during a walk.
func allocprofSystemMemory(string) allocprofWalkMemory {
	return allocprofWalkMemory{Limit: allocprofWalkUnlimited, Room: allocprofWalkUnlimited}
}

func allocprofIsInMemory(uintptr) bool { return false }

// allocprofPid says that it is unknown: only a recording's graph needs it.
func allocprofPid() uint64 { return 0 }
