package emulator

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path/filepath"
	"sync"
	"time"

	"github.com/baton-agent/baton/infra/internal/loopback"
)

const (
	// trimInterval is the pause between two trims of the journal.
	trimInterval = 2 * time.Second
	// maxRequest bounds a request, which is held in memory.
	maxRequest = 256 << 20
)

// front is a proxy in front of kumo. It acknowledges a write only once it is in the data folder.
type front struct {
	url       string
	kumo      backend
	snapshots *snapshots
	notice    func(string)
	stop      func()

	// mu is held from a write until its record is in its file, so that no read sees what a kill would undo.
	mu       sync.RWMutex
	journal  *journal
	messages *messages
	// keyNames has the attributes of each table's key. It is nil until it is needed, and after a table may have changed.
	keyNames map[string][]string
	// unsaved is set while kumo may have a write that no file has. Every request fails until a snapshot has it.
	unsaved error
}

// recorder keeps the effect of a write that kumo has accepted.
type recorder func(context.Context, request, response) error

func startFront(ctx context.Context, kumoURL, dir string, notice func(string)) (_ *front, err error) {
	f := &front{
		kumo:      backend{kumoURL, &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true}},
		snapshots: &snapshots{dir: dir, aws: Config(kumoURL)},
		notice:    notice,
	}
	f.journal, err = openJournal(ctx, filepath.Join(dir, "journal"), f.kumo)
	if err != nil {
		return nil, err
	}
	f.messages, err = openMessages(ctx, filepath.Join(dir, "messages"), f.kumo, f.snapshots.read(queueSnapshot))
	if err != nil {
		return nil, err
	}
	listener, err := loopback.Listen(ctx, loopback.AnyPort)
	if err != nil {
		return nil, err
	}
	f.url = "http://" + listener.Addr().String()
	server := loopback.Serve(listener, f)
	life, end := context.WithCancel(context.Background())
	var trimmer sync.WaitGroup
	trimmer.Go(func() { f.keepTrimming(life) })
	f.stop = func() {
		_ = server.Close() // What it cuts short was not acknowledged.
		end()
		trimmer.Wait()
	}
	return f, nil
}

// close leaves everything in the snapshots, which are all that a release without a journal reads.
func (f *front) close() error {
	f.stop()
	defer f.kumo.transport.CloseIdleConnections()
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.saveAll(context.Background())
}

func (f *front) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// No lock is held while the request is read or answered, since its sender may be frozen.
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
	if err != nil {
		http.Error(w,
			fmt.Sprintf("send a whole request of up to %d MiB: %v", maxRequest>>20, err), http.StatusBadRequest)
		return
	}
	r.Header.Del("Expect")
	resp, err := f.answer(r.Context(), request{Method: r.Method, URI: r.URL.RequestURI(), Header: r.Header, Body: body})
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	maps.Copy(w.Header(), resp.header)
	w.WriteHeader(resp.status)
	_, _ = w.Write(resp.body) // It fails only if the client has left.
}

func (f *front) answer(ctx context.Context, r request) (response, error) {
	if r.target() == queues+"ReceiveMessage" {
		return f.receive(ctx, r)
	}
	if r.onlyReads() {
		return f.read(ctx, r)
	}
	// A write whose sender dies must still be recorded, since others can read it.
	return f.write(context.WithoutCancel(ctx), r)
}

func (f *front) read(ctx context.Context, r request) (response, error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if f.unsaved != nil {
		return response{}, f.unsaved
	}
	return f.kumo.send(ctx, r)
}

// receive takes the lock only afterwards, since a long poll waits for a write.
func (f *front) receive(ctx context.Context, r request) (response, error) {
	f.mu.RLock()
	unsaved := f.unsaved
	f.mu.RUnlock()
	if unsaved != nil {
		return response{}, unsaved
	}
	resp, err := f.kumo.send(ctx, r)
	if err != nil || !resp.ok() {
		return resp, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return resp, f.messages.received(resp)
}

func (f *front) write(ctx context.Context, r request) (response, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.unsaved != nil {
		return response{}, f.unsaved
	}
	record := f.recorderOf(r)
	if record == nil {
		// Baton makes no such write, so it simply waits for a snapshot. The journal is emptied first, or an older
		// record could undo the write at the next start.
		if err := f.saveAll(ctx); err != nil {
			return response{}, err
		}
		record = f.recordOther
	}
	resp, err := f.kumo.send(ctx, r)
	if err == nil && resp.ok() {
		err = record(ctx, r, resp)
	}
	if err != nil {
		f.unsaved = fmt.Errorf("the emulator cannot save its data, and refuses requests until it can: %w", err)
		f.notice(f.unsaved.Error())
		return response{}, f.unsaved
	}
	return resp, nil
}

// recorderOf returns nil for a write that the journal cannot hold.
func (f *front) recorderOf(r request) recorder {
	switch r.target() {
	case dynamoDB + "PutItem", dynamoDB + "UpdateItem", dynamoDB + "DeleteItem", dynamoDB + "BatchWriteItem":
		return f.recordItems
	case queues + "SendMessage", queues + "SendMessageBatch":
		return f.messages.sent
	case queues + "ChangeMessageVisibility":
		return f.messages.hidden
	case queues + "DeleteMessage", queues + "DeleteMessageBatch":
		return f.messages.deleted
	case "":
		return f.objectRecorder(r)
	}
	return nil
}

func (f *front) recordOther(ctx context.Context, r request, _ response) error {
	f.keyNames = nil
	var err error
	if r.target() == queues+"PurgeQueue" || r.target() == queues+"DeleteQueue" {
		err = f.messages.purged(r)
	}
	return errors.Join(err, f.snapshots.await(ctx))
}

// saveAll waits for the snapshots, and empties the journal. The caller holds the lock.
func (f *front) saveAll(ctx context.Context) error {
	if err := f.snapshots.await(ctx); err != nil {
		return err
	}
	return f.journal.trim(f.journal.writes)
}

func (f *front) keepTrimming(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(trimInterval):
		}
		if err := f.trim(ctx); err != nil && ctx.Err() == nil {
			f.notice(err.Error())
		}
	}
}

// trim removes the records that the snapshots have caught up with. Requests go on while it waits.
func (f *front) trim(ctx context.Context) error {
	f.mu.RLock()
	writes := f.journal.writes
	empty := len(f.journal.latest) == 0
	wasUnsaved := f.unsaved != nil
	f.mu.RUnlock()
	if empty && !wasUnsaved {
		return nil
	}
	if err := f.snapshots.await(ctx); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.journal.trim(writes); err != nil {
		return err
	}
	if wasUnsaved {
		f.unsaved = nil
		f.notice("the emulator's data is saved again")
	}
	return nil
}
