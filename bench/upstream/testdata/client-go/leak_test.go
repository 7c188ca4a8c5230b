package scratch

import (
	"strconv"
	"testing"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/allocprof/allocprof/sampler/alloctest"
)

// An index kept an empty set for every namespace that it had ever seen.
//
// Report: https://github.com/kubernetes/kubernetes/issues/84959
// Fix:    https://github.com/kubernetes/kubernetes/pull/84970, brought to
// v0.16.8 by https://github.com/kubernetes/kubernetes/pull/88007
func TestShortLivedNamespaces(t *testing.T) {
	store := cache.NewIndexer(cache.MetaNamespaceKeyFunc, cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc})
	builds := 0
	alloctest.NoLeak(t, func() {
		builds++
		pod := &meta.ObjectMeta{Namespace: "build-" + strconv.Itoa(builds), Name: "runner"}
		if err := store.Add(pod); err != nil {
			t.Fatal(err)
		}
		if err := store.Delete(pod); err != nil {
			t.Fatal(err)
		}
	})
}
