package index

// Excerpt is the source of one function, for a report to embed. Its text is safe
// to print. No format but HTML keeps it.
type Excerpt struct {
	Function, File string // as in the function's frames
	Problem        string // says that the source is missing or has changed
	Moved          int    // is to be added to the lines' numbers
	Lines          []ExcerptLine
}

// ExcerptLine is a line by its number in the profile, with each reason's sentences.
type ExcerptLine struct {
	Number  int
	Text    string
	Reasons [][]string
}
