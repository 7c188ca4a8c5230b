package table

// Like layout.go, this file is also compiled into the hooked runtime.

// The size of a timeline.
const (
	TimelineMoments = 128
	MomentSites     = 1024
)

// Thinning chooses which moment a new one replaces. The first and the last stay,
// and the gaps between the others grow as age to the power of 3/4. After a month,
// the last two hours have about 30 moments, and the older half about 20. Gaps in
// proportion to age would leave that half too few to tell a trend from a cycle.
type Thinning struct {
	used  int
	times [TimelineMoments]int64 // oldest first
	slots [TimelineMoments]uint8
}

// Slot returns the place for a moment that is later than all before it.
func (t *Thinning) Slot(now int64) int {
	slot := t.used
	if t.used == TimelineMoments {
		victim, least := 0, 0.0
		for i := 1; i < t.used-1; i++ {
			gap, age := float64(t.times[i+1]-t.times[i-1]), float64(now-t.times[i]+1)
			if loss := gap * (gap / age) * (gap / age) * (gap / age); victim == 0 || loss < least {
				victim, least = i, loss
			}
		}
		slot = int(t.slots[victim])
		copy(t.times[victim:], t.times[victim+1:])
		copy(t.slots[victim:], t.slots[victim+1:])
		t.used--
	}
	t.times[t.used], t.slots[t.used] = now, uint8(slot)
	t.used++
	return slot
}

// Largest picks about the MomentSites largest of many sizes, with no sort and no
// memory of its own: Count each, call Cut, and ask Admits of each.
type Largest struct {
	counts      [256]uint32 // four classes for each doubling
	class, room int         // the class that fits only in part, and how many of it do
}

func sizeClass(bytes int64) (class int) {
	for shift := 32; shift > 0; shift /= 2 {
		if bytes>>shift >= 4 {
			bytes, class = bytes>>shift, class+4*shift
		}
	}
	return class + int(bytes)
}

// Count takes a size above 0.
func (l *Largest) Count(bytes int64) { l.counts[sizeClass(bytes)]++ }

// Cut ends the counting.
func (l *Largest) Cut() {
	l.class, l.room = len(l.counts)-1, MomentSites
	for l.class > 0 && int(l.counts[l.class]) <= l.room {
		l.room -= int(l.counts[l.class])
		l.class--
	}
}

// Admits prefers the earlier among sizes that are alike, so the choice is steady.
func (l *Largest) Admits(bytes int64) bool {
	class := sizeClass(bytes)
	if class == l.class && l.room > 0 {
		l.room--
		return true
	}
	return class > l.class
}
