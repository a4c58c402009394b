package emulator

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	dbtypes "github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
)

const (
	// saveInterval is the time between kumo's snapshots.
	saveInterval = 200 * time.Millisecond
	// saveLimit bounds the wait for them.
	saveLimit = 20 * time.Second
	// markHolder names the resources whose tags carry the marks.
	markHolder = "save-marks"

	tableSnapshot  = "dynamodb.json"
	bucketSnapshot = "s3.json"
	queueSnapshot  = "sqs.json"
)

// CheckFolder refuses a data folder with a snapshot that cannot be read. kumo would start empty, and overwrite it.
func CheckFolder(dir string) error {
	for _, name := range []string{tableSnapshot, bucketSnapshot, queueSnapshot} {
		path := filepath.Join(dir, name)
		data, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return err
		}
		if !json.Valid(data) {
			return fmt.Errorf("%s is damaged; remove the data folder to start afresh", path)
		}
	}
	return nil
}

// snapshots are the files in which kumo saves its data, one for each service.
type snapshots struct {
	dir string
	aws aws.Config
	// mu keeps one wait from overwriting another's marks.
	mu sync.Mutex
}

// await returns once the snapshots have every write that was made before the call. kumo cannot be asked to save and
// does not say when it has, so this writes a random mark and looks for it in the files.
func (s *snapshots) await(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, saveLimit)
	defer cancel()
	mark := rand.Text()
	if err := errors.Join(s.markTables(ctx, mark), s.markBuckets(ctx, mark)); err != nil {
		return err
	}
	// kumo saves one service after another. One mark on disk shows that a round began after the last write, and a
	// second that the round has ended. The queues' file is the one to watch, since it is small.
	for range 2 {
		if err := s.awaitQueues(ctx); err != nil {
			return err
		}
	}
	// A round also ends if a file could not be written, as on a full disk.
	for _, name := range []string{tableSnapshot, bucketSnapshot} {
		if err := s.awaitMark(ctx, name, mark); err != nil {
			return err
		}
	}
	return nil
}

func (s *snapshots) markTables(ctx context.Context, mark string) error {
	_, err := dynamodb.NewFromConfig(s.aws).TagResource(ctx, &dynamodb.TagResourceInput{
		ResourceArn: new(markHolder), Tags: []dbtypes.Tag{{Key: new("mark"), Value: &mark}},
	})
	return err
}

func (s *snapshots) markBuckets(ctx context.Context, mark string) error {
	client := s3.NewFromConfig(s.aws, func(o *s3.Options) { o.UsePathStyle = true })
	// If it is missing, the next call fails.
	_, _ = client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: new(markHolder)})
	_, err := client.PutBucketTagging(ctx, &s3.PutBucketTaggingInput{
		Bucket: new(markHolder), Tagging: &s3types.Tagging{TagSet: []s3types.Tag{{Key: new("mark"), Value: &mark}}},
	})
	return err
}

func (s *snapshots) awaitQueues(ctx context.Context) error {
	client, mark := sqs.NewFromConfig(s.aws), rand.Text()
	queue, err := client.CreateQueue(ctx, &sqs.CreateQueueInput{QueueName: new(markHolder)})
	if err != nil {
		return err
	}
	_, err = client.TagQueue(ctx, &sqs.TagQueueInput{QueueUrl: queue.QueueUrl, Tags: map[string]string{"mark": mark}})
	if err != nil {
		return err
	}
	return s.awaitMark(ctx, queueSnapshot, mark)
}

func (s *snapshots) awaitTable(ctx context.Context, table string) error {
	ctx, cancel := context.WithTimeout(ctx, saveLimit)
	defer cancel()
	return s.awaitMark(ctx, tableSnapshot, `"`+table+`"`)
}

func (s *snapshots) awaitMark(ctx context.Context, name, mark string) error {
	for ctx.Err() == nil {
		if bytes.Contains(s.read(name), []byte(mark)) {
			return nil
		}
		time.Sleep(saveInterval / 10)
	}
	return fmt.Errorf("%s is not being saved; is the disk full? (%w)", filepath.Join(s.dir, name), ctx.Err())
}

// keyNames returns the attributes of each table's key. DescribeTable would say the same, but kumo's changes the table
// without its lock, and so races with the saving of snapshots.
func (s *snapshots) keyNames() (map[string][]string, error) {
	type table struct {
		KeySchema []struct{ AttributeName string }
	}
	var saved struct {
		Tables map[string]struct{ Table table }
	}
	if err := json.Unmarshal(s.read(tableSnapshot), &saved); err != nil {
		return nil, fmt.Errorf("reading %s: %w", tableSnapshot, err)
	}
	names := map[string][]string{}
	for name, entry := range saved.Tables {
		for _, part := range entry.Table.KeySchema {
			names[name] = append(names[name], part.AttributeName)
		}
	}
	return names, nil
}

// read returns nothing for a snapshot that is not there yet.
func (s *snapshots) read(name string) []byte {
	data, _ := os.ReadFile(filepath.Join(s.dir, name))
	return data
}
