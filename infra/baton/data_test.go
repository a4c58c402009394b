package main

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
)

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestDevOpensADataFolderOfTheFirstRelease(t *testing.T) {
	t.Parallel()
	const thread = "1798284581.811561"
	dir := t.TempDir()
	noError(t, os.CopyFS(filepath.Join(dir, ".baton"), os.DirFS("testdata/first-release")))
	d := startDev(t, dir, []string{"BATON_RETENTION_DAYS=0"})

	if object, messages := d.object("kept"), d.receiveAll(); string(object) != "an object" || !slices.Contains(messages, "a message") {
		t.Errorf("the object is %q, and the messages are %q", object, messages)
	}
	got := fmt.Sprint(d.thread(http.MethodPost, "/standin/say", url.Values{"text": {"second"}, "thread": {thread}, "wait": {"2m"}}))
	if strings.Count(got, "You said: “first”") != 1 || !strings.Contains(got, "1 earlier question") {
		t.Errorf("want the old answer, and a new one that remembers it, in %s", got)
	}
}

func TestTheJournalEmptiesItselfAndLosesNothingByIt(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	d := startDev(t, dir, nil)
	rows, objects := rowWriter(t.Context()), objectWriter(t.Context())
	noError(t, errors.Join(rows.write(d, 1), objects.write(d, 1)))
	d.thread(http.MethodPost, "/standin/say", url.Values{"text": {"hello"}, "wait": {"2m"}})

	limit := time.After(2 * time.Minute)
	for range time.Tick(50 * time.Millisecond) {
		records, err := os.ReadDir(filepath.Join(dir, ".baton/aws/journal"))
		noError(t, err)
		// The thread's timer may leave one delayed wake.
		messages, err := os.ReadDir(filepath.Join(dir, ".baton/aws/messages"))
		noError(t, err)
		if len(records) == 0 && len(messages) <= 1 {
			break
		}
		select {
		case <-limit:
			t.Fatalf("%d records and %d messages are left", len(records), len(messages))
		default:
		}
	}
	_ = d.end(syscall.SIGKILL)
	if d = startDev(t, dir, nil); !rows.has(d, 1) || !objects.has(d, 1) {
		t.Error("a write is lost")
	}
}

func TestWritesThatBatonNeverMakesSurviveAKillToo(t *testing.T) {
	t.Parallel()
	dir, ctx := t.TempDir(), t.Context()
	d := startDev(t, dir, nil)
	noError(t, errors.Join(messageWriter(ctx).write(d, 1), rowWriter(ctx).write(d, 1)))
	_, purge := sqs.NewFromConfig(d.emulator()).PurgeQueue(ctx, &sqs.PurgeQueueInput{QueueUrl: new(idleQueue)})
	_, drop := dynamodb.NewFromConfig(d.emulator()).DeleteTable(ctx, &dynamodb.DeleteTableInput{TableName: new(localName)})
	_ = d.end(syscall.SIGKILL)
	noError(t, errors.Join(purge, drop))

	d = startDev(t, dir, nil)
	if messages := d.receiveAll(); len(messages) > 0 || rowWriter(ctx).has(d, 1) {
		t.Errorf("the row or the messages %q are back", messages)
	}
}

func TestDevAcknowledgesNothingThatItCannotSave(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	d := startDev(t, dir, nil)
	// A file in a folder's place, and a folder in a file's, fail writes as a full disk would.
	journal, workspace := filepath.Join(dir, ".baton/aws/journal"), filepath.Join(dir, ".baton/slack.json.tmp")
	noError(t, errors.Join(os.RemoveAll(journal), os.WriteFile(journal, nil, 0o600), os.Mkdir(workspace, 0o700)))
	objects, say := objectWriter(t.Context()), url.Values{"text": {"hello"}, "mention": {"false"}}
	if objects.write(d, 1) == nil || d.post("/standin/say", say) == nil {
		t.Error("a write was acknowledged")
	}
	if objects.has(d, 1) {
		t.Error("a write that a kill could undo was shown")
	}

	noError(t, errors.Join(os.Remove(journal), os.Mkdir(journal, 0o700), os.Remove(workspace)))
	d.await("data is saved again")
	noError(t, errors.Join(objects.write(d, 2), d.post("/standin/say", say)))
}

func TestDevRefusesADamagedSnapshot(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	snapshot := filepath.Join(dir, ".baton/aws/dynamodb.json")
	noError(t, errors.Join(os.MkdirAll(filepath.Dir(snapshot), 0o700), os.WriteFile(snapshot, []byte(`{"tables":`), 0o600)))
	watch(t, batonProcess(t, dir, nil, "dev", "--addr", "127.0.0.1:0")).await(`dynamodb\.json is damaged`)
}
