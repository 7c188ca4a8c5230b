package main

import "testing"

func TestOneRound(t *testing.T) {
	if testing.Short() {
		t.Skip("waits out the grace period of every leak")
	}
	for _, name := range []string{"TMPDIR", "TMP"} {
		t.Setenv(name, t.TempDir())
	}
	defer occupyCore()()
	rows, err := selectRows("")
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range rows {
		t.Run(r.name, func(t *testing.T) {
			if o := r.run(r.leaky); o.wrong != "" {
				t.Errorf("%s\n%s", o.wrong, o.failure)
			}
		})
	}
}
