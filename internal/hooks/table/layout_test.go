package table

import (
	"testing"
	"unsafe"
)

// laidOut returns a view of an empty table with the given header.
func laidOut(t testing.TB, h Header) *View {
	t.Helper()
	copy(h.Magic[:], Magic)
	h.Depth, h.Rate = 32, 1
	_, _, _, _, size := h.Offsets()
	memory := unsafe.Slice((*byte)(unsafe.Pointer(&make([]uint64, size/8+1)[0])), size)
	*(*Header)(unsafe.Pointer(&memory[0])) = h
	v, err := NewView(memory)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestSectionsOfUnknownKindsAreSkipped(t *testing.T) {
	const unknown SectionKind = 1000
	h := Header{Version: FileVersion, MaxSites: 1, Sites: 1}
	h.AddSection(unknown, SectionAlign+1)
	h.AddSection(SectionAccount, 24)
	v := laidOut(t, h)
	for i := range v.Section(unknown) {
		v.Section(unknown)[i] = 0xff
	}
	if got, want := h.Section(SectionAccount), (Section{SectionAccount, HeaderBytes + 2*SectionAlign, 24}); got != want {
		t.Errorf("the account is at %+v, want %+v", got, want)
	}
	if account := v.Section(SectionAccount); string(account) != string(make([]byte, 24)) || v.Sites()[0] != (Site{}) {
		t.Errorf("another section shows in the account %v, or in the site %+v", account, v.Sites()[0])
	}
	if got := v.Section(SectionGraph); got != nil {
		t.Errorf("a section that was not planned holds %v", got)
	}
}
