package api

import (
	"slices"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/google/go-cmp/cmp"
)

// The tests in pkg/internal/testing/e2e hold each answer that they get against the same document.
func TestTheDocumentHasEveryRoute(t *testing.T) {
	doc, err := openapi3.NewLoader().LoadFromFile("../../specs/openapi.yaml")
	if err == nil {
		err = doc.Validate(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	var served, documented []string
	for _, r := range routes {
		served = append(served, r.method+" "+r.path)
	}
	for path, item := range doc.Paths.Map() {
		for method := range item.Operations() {
			documented = append(documented, method+" "+path)
		}
	}
	slices.Sort(served)
	slices.Sort(documented)
	if diff := cmp.Diff(served, documented); diff != "" {
		t.Errorf("-handlers +specs/openapi.yaml:\n%s", diff)
	}
}
