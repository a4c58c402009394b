package provider_test

import (
	"bytes"
	"runtime"
	"testing"

	"github.com/baton-agent/baton/pkg/model"
)

func TestEachFileArrivesInItsOwnPlace(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		server := answering(text("Seen"))
		want := [][]byte{pngOf(1), aPDF, pngOf(2), pngOf(3)}
		generate(t, connect(t, api, server), ask(
			user(file("image/png", want[0]), file("application/pdf", want[1]), text("These")),
			model.Message{Role: model.Assistant, Parts: []model.Part{text("More?")}},
			user(file("image/png", want[2]), file("image/png", want[3])),
		))
		var got [][]byte
		for _, m := range server.Requests()[0].Messages {
			for _, p := range m.Parts {
				if p.File != nil {
					got = append(got, p.File.Data)
				}
			}
		}
		same(t, "files", got, want)
	})
}

// This counts bytes allocated, which is the same on any machine. `make bench` has the worker's peak.
func TestAnImageIsNotCopiedAtEachLevelOfTheRequest(t *testing.T) {
	const size, mostCopies = 3_000_000, 20
	image := append(pngOf(1), bytes.Repeat([]byte{7}, size)...)
	eachAPI(t, func(t *testing.T, api string) {
		server := &canned{status: 503}
		m := connect(t, api, server)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, _ = m.Generate(t.Context(), ask(user(file("image/png", image))), func(string) {})
		runtime.ReadMemStats(&after)
		copies := (after.TotalAlloc - before.TotalAlloc) / size
		if t.Log(copies); len(server.gotBody) < size || copies > mostCopies {
			t.Errorf("a request of %d bytes allocated %d times the image's size", len(server.gotBody), copies)
		}
	})
}
