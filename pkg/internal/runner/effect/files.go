package effect

import (
	"context"
	"sync"
	"time"

	"github.com/baton-agent/baton/pkg/internal/runner"
	"github.com/baton-agent/baton/pkg/internal/state"
	"github.com/baton-agent/baton/pkg/model"
)

const (
	// maxRequestFiles is the most file content in one model request, in bytes. Providers take about 30 MB, encoded.
	maxRequestFiles = 15 << 20
	blobLimit       = 20 * time.Second
)

// fileCache holds the files of the slice's last request, so that each step need not fetch them again.
type fileCache struct {
	mu   sync.Mutex
	data map[string][]byte
}

// storeFile writes a file's content to the bucket, which must happen before an entry names it.
func (a *agent) storeFile(ctx context.Context, f model.File, at runner.Place) (model.File, error) {
	ctx, cancel := context.WithTimeout(ctx, blobLimit)
	defer cancel()
	data := f.Data
	f.Data = nil
	f.Key = state.BlobKey(a.id, at.Seq, a.Platform.NewID())
	err := a.Platform.Store.PutBlob(ctx, f.Key, data)
	if err != nil {
		at.Log.Warn("could not store a file", "error", err)
	}
	return f, err
}

// loadFiles returns what it can of the files, in the keys' order, up to the limit. The model is told of the rest.
func (a *agent) loadFiles(ctx context.Context, keys []string, at runner.Place) map[string][]byte {
	ctx, cancel := context.WithTimeout(ctx, blobLimit)
	defer cancel()
	a.files.mu.Lock()
	cached := a.files.data
	a.files.mu.Unlock()

	files := map[string][]byte{}
	size := 0
	for _, key := range keys {
		data, ok := cached[key]
		if !ok {
			var err error
			data, err = a.Platform.Store.GetBlob(ctx, key)
			if err != nil {
				at.Log.Warn("could not load a file", "error", err)
			}
		}
		size += len(data)
		if size > maxRequestFiles {
			break
		}
		if len(data) > 0 {
			files[key] = data
		}
	}
	a.files.mu.Lock()
	defer a.files.mu.Unlock()
	a.files.data = files
	return files
}
