package stackcollect

import "slices"

// frameCache names each address once, and numbers the frames.
type frameCache struct {
	symbolize func(pc uintptr) Frame
	frames    []Frame
	numbers   map[uintptr]uint32
}

func (c *frameCache) number(stack []uintptr) []uint32 {
	if c.numbers == nil {
		c.numbers = map[uintptr]uint32{}
	}
	numbers := make([]uint32, len(stack))
	for i, pc := range stack {
		n, known := c.numbers[pc]
		if !known {
			n = uint32(len(c.frames))
			c.frames, c.numbers[pc] = append(c.frames, c.symbolize(pc)), n
		}
		numbers[i] = n
	}
	return numbers
}

func (c *frameCache) stack(numbers []uint32) []Frame {
	if len(numbers) == 0 {
		return nil
	}
	stack := make([]Frame, len(numbers))
	for i, n := range numbers {
		stack[i] = c.frames[n]
	}
	return stack
}

// ranks returns, by number, values that compare as compareStacks has the frames.
func (c *frameCache) ranks() []uint32 {
	compare := func(a, b int) int { return compareStacks(c.frames[a:a+1], c.frames[b:b+1]) }
	order := make([]int, len(c.frames))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, compare)
	ranks := make([]uint32, len(order))
	for i := 1; i < len(order); i++ {
		if ranks[order[i]] = ranks[order[i-1]]; compare(order[i-1], order[i]) != 0 {
			ranks[order[i]]++
		}
	}
	return ranks
}
