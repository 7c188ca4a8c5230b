package compare

import (
	"errors"
	"fmt"
	"slices"

	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/index"
)

var sideNames = [2]string{"old", "new"}

// checkPair refuses profiles whose difference would mean nothing.
func checkPair(before, after *index.Index, perOperation bool) error {
	sides := [2]*index.Index{before, after}
	for side, x := range sides {
		name, other := sideNames[side], sides[1-side]
		switch {
		case x.IsDiff:
			return fmt.Errorf("the %s one is a difference already", name)
		case len(x.Benchmarks) > 0 && len(other.Benchmarks) == 0:
			return fmt.Errorf("only the %s one is of benchmarks: make both with 'allochook test -bench . -allocprofile FILE'", name)
		case x.HasHolders() && !other.HasHolders():
			return fmt.Errorf("only the %s one is of holders, which covers the whole heap", name)
		case perOperation && len(x.Benchmarks) > 0 && (x.IsCut() || x.Len() > 0 && x.ListedBenchmarks() == nil):
			return fmt.Errorf("the %s one has figures of no known benchmark: compare the files as allochook wrote them", name)
		}
	}
	if a, b := before.Program.Module, after.Program.Module; a != b && a != "" && b != "" {
		return fmt.Errorf("they are of different programs, %s and %s ('allocprof top -base' subtracts any two)", display.Safe(a), display.Safe(b))
	}
	if !perOperation && before.Len() > 0 && after.Len() > 0 && !shareCode(before, after) {
		return errors.New("they have no function in common, so they are of different programs or lack names ('allocprof top -base' subtracts any two)")
	}
	return nil
}

func shareCode(a, b *index.Index) bool {
	names := map[string]bool{}
	for i := range a.Frames {
		names[a.Frames[i].Name()] = true
	}
	// Every index starts with the same stand-ins.
	return slices.ContainsFunc(b.Frames[index.CutFrame+1:], func(f index.Frame) bool { return names[f.Name()] })
}

// noteDifferences says what, besides the code, may have changed the figures.
func (r *Report) noteDifferences(before, after *index.Index) {
	noteIf := func(holds bool, note string) {
		if holds {
			r.Notes = append(r.Notes, note)
		}
	}
	noteIf(!r.PerOperation && r.Value == index.AllocSpace,
		"These are totals, so both runs must have done the same work. Benchmarks are compared per operation.")
	noteIf(before.Rate == 0 || after.Rate == 0, "The sampling rate of a profile is not known, so noise may pass for a change.")
	noteIf(before.Engine != after.Engine, "The profiles were recorded in different ways, which may count small objects differently.")
	noteIf(before.Engine == index.EngineHooked && after.Engine == index.EngineHooked && (before.Rate == 1) != (after.Rate == 1),
		"Only one profile has every allocation, and it counts an object under 16 bytes as 16.")
	a, b := before.Program.GoVersion, after.Program.GoVersion
	noteIf(a != b && a != "" && b != "", "The programs were built by different versions of Go.")
	noteIf(before.IsCut() || after.IsCut(), "A profile has only its top stacks, so lines may be missing or too low: compare whole profiles.")
	sides := [2]*index.Index{before, after}
	for side, x := range sides {
		if r.Value == index.InuseSpace && x.Total.MuchIsRecent() {
			r.Notes = append(r.Notes, fmt.Sprintf("In the %s profile, %s is recent, and not in live.", sideNames[side], display.Bytes(x.Total.RecentBytes)))
		}
		for _, note := range x.Notes {
			switch {
			case !slices.Contains(sides[1-side].Notes, note):
				r.Quotes = append(r.Quotes, sideNames[side]+": "+note)
			case side == newSide:
				r.Quotes = append(r.Quotes, note)
			}
		}
	}
}

// name has the package only where that is needed.
func (r *Report) name(id index.BenchmarkID) string {
	switch {
	case !r.PerOperation:
		return "total"
	case r.severalPackages:
		return id.Package + "." + id.Name
	}
	return id.Name
}

func (r *Report) few(ids []index.BenchmarkID) string {
	switch len(ids) {
	case 0:
		return "none"
	case 1:
		return display.Safe(r.name(ids[0]))
	}
	return fmt.Sprintf("%s and %d more", display.Safe(r.name(ids[0])), len(ids)-1)
}
