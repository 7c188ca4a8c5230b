package hooked

// Table returns the handle by which package graphwriter knows the window's
// table. It is good until Close.
func (w *Window) Table() uintptr { return w.handle }
