module worker

go 1.26.0

require github.com/allocprof/allocprof v0.0.0

require (
	github.com/cespare/xxhash/v2 v2.1.2 // indirect
	github.com/ianlancetaylor/demangle v0.0.0-20240312041847-bd984b5ce465 // indirect
	github.com/mattn/go-sqlite3 v1.14.55
)

replace github.com/allocprof/allocprof => ../../../..
