package first

import (
	"runtime"
	"testing"
)

func BenchmarkReset(b *testing.B) {
	SetUp(64 << 20)
	b.ResetTimer()
	for i := 0; i < b.N; i++ {
		Operation()
	}
}

func BenchmarkPaused(b *testing.B) {
	for i := 0; i < b.N; i++ {
		b.StopTimer()
		SetUp(4096)
		b.StartTimer()
		Operation()
	}
}

func BenchmarkParent(b *testing.B) {
	SetUp(4096)
	b.Run("a child", BenchmarkReset)
	SetUp(4096)
	b.Run("nothing", func(b *testing.B) {
		for i := 0; i < b.N; i++ {
			runtime.KeepAlive(i)
		}
	})
	b.Run("skipped", func(b *testing.B) { b.SkipNow() })
}

func BenchmarkParallel(b *testing.B) {
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			Operation()
		}
	})
}

// The go directive decides both of these.
func TestOldLanguageAndDefaults(t *testing.T) {
	var last *int
	for i := 0; i < 2; i++ {
		if last != nil && last != &i {
			t.Error("each iteration has its own variable")
		}
		last = &i
	}
	defer func() {
		if cause := recover(); cause != nil {
			t.Error("panic(nil) gave", cause)
		}
	}()
	Operation()
	panic(nil)
}
