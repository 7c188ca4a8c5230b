package reasons

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/allocprof/allocprof/internal/index"
)

// Escape is the compiler's account of one value that it put on the heap.
type Escape struct {
	Value string // as in the source, such as "buf" or "&T{...}"
	// Cause is the last step of its way to the heap, and How the kind of that
	// step, such as "call parameter".
	Cause, How string
	Line       int    // of the cause
	File       string // of the cause, if that is not the file of the charged line
	IsBoxed    bool   // it is a copy, made for an interface
}

func (e *Escape) place() string {
	if e.File != "" {
		return fmt.Sprintf("%s:%d", e.File, e.Line)
	}
	return fmt.Sprintf("line %d", e.Line)
}

// escapesOf returns those of a line's escapes that can be the site's.
func (a *Analysis) escapesOf(s *site) (found []Escape) {
	if a.Escapes == nil {
		return nil
	}
	// An inlined line escapes for another cause in each caller.
	largest := slices.MaxFunc(s.charges, func(c, d Charge) int {
		return cmp.Compare(a.x.Stats(c.Entry).AllocBytes, a.x.Stats(d.Entry).AllocBytes)
	})
	for _, e := range a.Escapes(largest) {
		if e.canBe(s) && !slices.Contains(found, e) {
			found = append(found, e)
		}
	}
	return found
}

// canBe tells the values of one line apart, by how each would be allocated.
func (e *Escape) canBe(s *site) bool {
	starts := func(prefixes ...string) bool { return hasAnyPrefix(e.Value, prefixes...) }
	switch {
	case e.IsBoxed:
		return s.Op == index.OpBox
	case starts("make([]"):
		return s.Op == index.OpMake
	case starts("[]", "... argument"):
		return s.Op == index.OpNew && strings.HasPrefix(s.typeName, "[")
	case starts("func literal"):
		return s.typeName == "closure"
	case starts("make(", "map[", "append"):
		return false
	}
	return s.Op == index.OpNew
}

func (a *Analysis) escaped(s *site) *Reason {
	if s.asked() == 0 { // what has no constant size cannot be on the stack
		return nil
	}
	escapes := a.escapesOf(s)
	if len(escapes) == 0 {
		return nil
	}
	const mostNamed = 3
	r := &Reason{Kind: Escapes, Fixes: []Fix{{Change: escapes[0].advice(), Saves: s.allocated(), AtMost: true}}}
	var clauses []string
	for len(escapes) > 0 && len(clauses) < mostNamed {
		first := escapes[0]
		var places []string // of a value that escapes in several ways, all of which must go
		escapes = slices.DeleteFunc(escapes, func(e Escape) bool {
			if e.Value == first.Value && !slices.Contains(places, e.place()) {
				places = append(places, e.place())
			}
			return e.Value == first.Value
		})
		clause := fmt.Sprintf("%s goes to the heap because of %s: %s (%s)", first.Value, places[0], first.Cause, first.How)
		switch {
		case first.How == tooLarge:
			clause = first.Value + " is too large for the stack"
		case len(places) > mostNamed:
			clause += fmt.Sprintf(", and of %d more lines", len(places)-1)
		case len(places) > 1:
			clause += ", and of " + strings.Join(places[1:], " and ")
		}
		if clauses = append(clauses, clause); first.File == "" && r.CausedAt == 0 {
			r.CausedAt = first.Line
		}
	}
	r.Finding = strings.Join(clauses, "; ") + "."
	return r
}

const tooLarge = "too large for stack"

func (e *Escape) advice() string {
	switch e.How {
	case "return":
		return "Return it by value, or let the caller provide it"
	case "call parameter":
		return "Pass a copy there, or call something that does not keep it"
	case tooLarge:
		return "Make it smaller, or reuse one"
	}
	return "Keep it on the stack, or reuse one"
}
