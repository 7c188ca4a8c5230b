//go:build cgo && unix

package stress

/*
void callFromThreads(int threads);
*/
import "C"

var callback func()

//export goCallback
func goCallback() { callback() }

// fromThreads has new C threads call f a few times each, and waits for them.
func fromThreads(threads int, f func()) {
	callback = f
	C.callFromThreads(C.int(threads))
}

func init() { callFromThreads = fromThreads }
