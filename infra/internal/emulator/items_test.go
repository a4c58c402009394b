package emulator

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
)

func TestAWriteWaitsForItsTablesFirstSnapshot(t *testing.T) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		f := &front{snapshots: &snapshots{dir: dir}}
		done := make(chan struct{})
		go func() {
			defer close(done)
			key, err := f.keyOf(t.Context(), "baton", item{"pk": nil, "text": nil})
			if _, ok := key["pk"]; !ok || len(key) != 1 || err != nil {
				t.Errorf("got the key %v and the error %v, want pk alone", key, err)
			}
		}()
		synctest.Wait()
		saved := `{"tables": {"baton": {"table": {"KeySchema": [{"AttributeName": "pk"}]}}}}`
		if err := os.WriteFile(filepath.Join(dir, tableSnapshot), []byte(saved), 0o600); err != nil {
			t.Error(err)
		}
		<-done
	})
}
