//go:build !race && !msan && !asan

package account

const sanitized = false
