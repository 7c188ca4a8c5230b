// Package table is the layout of what the hooked runtime records, and a
// checked view of it for readers in the same process or another.
package table

import _ "embed"

// LayoutSource is the text of layout.go, for the runtime patch.
//
//go:embed layout.go
var LayoutSource string
