module github.com/allocprof/allocprof

go 1.26.0

require (
	github.com/cespare/xxhash/v2 v2.3.0
	github.com/fogleman/gg v1.3.0
	github.com/goccy/go-graphviz v0.2.10
	github.com/google/pprof v0.0.0-20261207092506-5fc685c84086
	github.com/grafana/pyroscope-go v1.5.0
	github.com/grafana/pyroscope-go/godeltaprof v0.1.12
	github.com/ianlancetaylor/demangle v0.0.0-20260724033716-83e58baca724
	golang.org/x/arch v0.34.0
	golang.org/x/image v0.21.0
	golang.org/x/sys v0.51.0
	golang.org/x/term v0.49.0
	golang.org/x/text v0.19.0
)

require (
	github.com/disintegration/imaging v1.6.2 // indirect
	github.com/flopp/go-findfont v0.1.0 // indirect
	github.com/golang/freetype v0.0.0-20170609003504-e2365dfdc4a0 // indirect
	github.com/klauspost/compress v1.20.2 // indirect
	github.com/tetratelabs/wazero v1.10.1 // indirect
)

tool github.com/allocprof/allocprof/cmd/allochook
