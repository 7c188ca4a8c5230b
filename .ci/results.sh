# shellcheck shell=bash
# Counts the results of tests, for .ci/run and .ci/test, which source it.

# Whichever script comes first owns the results, and sums them up as it exits.
if [ -z "${ALLOCPROF_CI_WORK:-}" ]; then
	ALLOCPROF_CI_WORK=$(mktemp -d)
	export ALLOCPROF_CI_WORK
	touch "$ALLOCPROF_CI_WORK/results"
	trap 'sum_up $?' EXIT
fi

# record pass|fail|skip NAME
record() { printf '%s\t%s\n' "$1" "$2" >>"$ALLOCPROF_CI_WORK/results"; }

count() { grep -c "^$1" "$ALLOCPROF_CI_WORK/results" || true; }

# tool PACKAGE prints the path of one of our commands, built for this machine.
tool() {
	local path=$ALLOCPROF_CI_WORK/${1##*/}
	[ -x "$path" ] || env -u GOOS -u GOARCH go build -o "$path" "./$1" >&2 || return
	echo "$path"
}

# run_tests LABEL plain|hooked [arguments of go test]
run_tests() {
	local go=go tally
	tally=$(tool internal/testkit/tally) || return
	[ "$2" = plain ] || go=$(tool cmd/allochook) || return
	"$go" test -json -timeout 30m "${@:3}" | "$tally" "$1${1:+, }$2" "$ALLOCPROF_CI_WORK/results"
}

sum_up() {
	local status=$1 result
	[ "$status" = 0 ] || [ "$(count fail)" != 0 ] || record fail "the script ended with status $status"
	for result in skip:Skipped fail:Failed; do
		[ "$(count "${result%:*}")" != 0 ] || continue
		printf '\n%s:\n' "${result#*:}"
		sed -n "s/^${result%:*}./  /p" "$ALLOCPROF_CI_WORK/results"
	done
	[ "$(count fail)" = 0 ] || status=1
	printf '\n%d passed, %d failed, %d skipped\n' "$(count pass)" "$(count fail)" "$(count skip)"
	rm -rf "$ALLOCPROF_CI_WORK"
	exit "$status"
}
