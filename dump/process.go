package dump

import (
	"strings"

	"github.com/allocprof/allocprof/internal/index"
)

// processLine returns the account as a line of "name: size (change)" fields, or
// "" if there is none.
func (c *config) processLine(p *index.Process, separator string) string {
	if !p.Known() {
		return ""
	}
	field := func(name string, start, end int64) string {
		text := name + ": " + c.size(end)
		switch change := end - start; {
		case p.Start == index.Account{} || index.Magnitude(change) <= p.End.Size()/100:
			return text
		case change > 0:
			return text + " (+" + c.size(change) + ")"
		default:
			return text + " (" + c.size(change) + ")"
		}
	}
	fields := []string{field(sizeName(p), p.Start.Size(), p.End.Size())}
	if limit, name := p.Limit(); limit > 0 {
		fields = append(fields, name+": "+c.size(limit))
	}
	start, end := p.Start.Parts(), p.End.Parts()
	for _, part := range p.ShownParts() {
		fields = append(fields, field(part.String(), start[part], end[part]))
	}
	if p.End.NotResident > p.End.Size()/100 {
		fields = append(fields, field("less not resident", p.Start.NotResident, p.End.NotResident))
	}
	return strings.Join(fields, separator) + "\n"
}

func sizeName(p *index.Process) string {
	if p.End.RSS == 0 {
		return "Process (Go's parts only)"
	}
	return "Process RSS"
}
