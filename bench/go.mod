module github.com/allocprof/allocprof/bench

go 1.26.0

require (
	github.com/google/pprof v0.0.0-20250403155104-27863c87afa6
	github.com/grafana/pyroscope-go v1.5.0
	github.com/grafana/pyroscope-go/godeltaprof v0.1.12
	github.com/allocprof/allocprof v0.0.0
	golang.org/x/arch v0.34.0
)

require (
	github.com/cespare/xxhash/v2 v2.1.2 // indirect
	github.com/ianlancetaylor/demangle v0.0.0-20240312041847-bd984b5ce465 // indirect
	github.com/klauspost/compress v1.20.2 // indirect
	golang.org/x/sys v0.6.0 // indirect
)

replace github.com/allocprof/allocprof => ../
