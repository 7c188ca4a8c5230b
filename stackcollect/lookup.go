package stackcollect

// lookup finds a shard's records by hash. It is open-addressed, a power of two
// long and at most half full. A map would hash the hash a second time.
type lookup []slot

type slot struct {
	hash   uint64
	record *record // nil in a gap
}

// at skips the bits of the hash that chose the shard.
func (x lookup) at(hash, probe uint64) *slot {
	return &x[(hash/shardCount+probe)&uint64(len(x)-1)]
}

func (x lookup) find(site *Site, hash uint64) *record {
	for probe := range uint64(len(x)) {
		if s := x.at(hash, probe); s.record == nil || s.hash == hash && s.record.site.equal(site) {
			return s.record
		}
	}
	return nil
}

func (x lookup) put(s slot) {
	probe := uint64(0)
	for x.at(s.hash, probe).record != nil {
		probe++
	}
	*x.at(s.hash, probe) = s
}

func (x lookup) withRoomFor(records int) lookup {
	if 2*records <= len(x) {
		return x
	}
	larger := make(lookup, max(2*len(x), 4))
	for _, s := range x {
		if s.record != nil {
			larger.put(s)
		}
	}
	return larger
}
