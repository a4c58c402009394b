package state

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/baton-agent/baton/pkg/internal/conversation"
)

// The log sorts before the mail, so one query reads them in the order that the protocol needs.
const (
	logPrefix  = "log#"
	logEnd     = "log$"
	mailPrefix = "mail#"
	mailEnd    = "mail$"
)

// batchLimit is the most that one BatchWriteItem takes.
const batchLimit = 25

func logKey(seq int64) string { return fmt.Sprintf("%s%012d", logPrefix, seq) }

func (p Payload) into(it item) item {
	if p.Blob != "" {
		it["blob"] = str(p.Blob)
	} else {
		it["body"] = str(string(p.Body))
	}
	return it
}

func payloadOf(it item) Payload {
	p := Payload{Blob: getStr(it, "blob")}
	if body := getStr(it, "body"); body != "" {
		p.Body = []byte(body)
	}
	return p
}

func (s *AWS) putIfAbsent(ctx context.Context, it item) error {
	_, err := s.db.PutItem(ctx, &dynamodb.PutItemInput{
		TableName: &s.table, Item: it, ConditionExpression: aws.String("attribute_not_exists(pk)"),
	})
	return err
}

// PutMail implements [Items].
func (s *AWS) PutMail(ctx context.Context, id conversation.ID, m MailItem) error {
	err := failed("store mail", s.putIfAbsent(ctx, m.into(key(id, mailPrefix+m.ID))))
	if errors.Is(err, ErrConflict) {
		return nil
	}
	return err
}

// Append implements [Items].
func (s *AWS) Append(ctx context.Context, id conversation.ID, r Record) error {
	it := r.into(key(id, logKey(r.Seq)))
	it["epoch"] = num(r.Epoch)
	it["write"] = str(r.WriteID)
	it["at"] = num(int64(r.At))
	if r.Checkpoint {
		it["checkpoint"] = num(1)
	}
	return failed("append", s.putIfAbsent(ctx, it))
}

func between(id conversation.ID, first, last string) *dynamodb.QueryInput {
	return &dynamodb.QueryInput{
		ConsistentRead:            aws.Bool(true),
		KeyConditionExpression:    aws.String("pk = :pk AND sk BETWEEN :first AND :last"),
		ExpressionAttributeValues: item{":pk": str(partitionPrefix + id), ":first": str(first), ":last": str(last)},
	}
}

func (s *AWS) read(ctx context.Context, id conversation.ID, first, last string) (log []Record, mail []MailItem, err error) {
	err = s.query(ctx, between(id, first, last), func(it item) bool {
		sk := getStr(it, "sk")
		if mailID, ok := strings.CutPrefix(sk, mailPrefix); ok {
			mail = append(mail, MailItem{ID: mailID, Payload: payloadOf(it)})
		} else if seq, err := strconv.ParseInt(strings.TrimPrefix(sk, logPrefix), 10, 64); err == nil {
			log = append(log, decodeRecord(seq, it))
		}
		return true
	})
	return log, mail, failed("read the conversation", err)
}

// decodeRecord keeps any damage in the record, so that the entries around it can still be read and repaired.
func decodeRecord(seq int64, it item) Record {
	n := numbers{it: it}
	r := Record{
		Seq:        seq,
		Epoch:      n.get("epoch"),
		WriteID:    getStr(it, "write"),
		Checkpoint: n.get("checkpoint") == 1,
		At:         conversation.Time(n.get("at")),
		Payload:    payloadOf(it),
	}
	r.damage = n.err
	return r
}

// Log implements [Items].
func (s *AWS) Log(ctx context.Context, id conversation.ID, from int64) ([]Record, error) {
	log, _, err := s.read(ctx, id, logKey(from), logEnd)
	return log, err
}

// Mailbox implements [Items].
func (s *AWS) Mailbox(ctx context.Context, id conversation.ID) ([]MailItem, error) {
	_, mail, err := s.read(ctx, id, mailPrefix, mailEnd)
	return mail, err
}

// LogAndMail implements [Items].
func (s *AWS) LogAndMail(ctx context.Context, id conversation.ID, from int64) ([]Record, []MailItem, error) {
	return s.read(ctx, id, logKey(from), mailEnd)
}

// DeleteMail implements [Items].
func (s *AWS) DeleteMail(ctx context.Context, id conversation.ID, mailIDs []string) error {
	writes := make([]types.WriteRequest, len(mailIDs))
	for i, mailID := range mailIDs {
		writes[i].DeleteRequest = &types.DeleteRequest{Key: key(id, mailPrefix+mailID)}
	}
	return failed("delete mail", s.writeAll(ctx, writes))
}

// Blank implements [Items]. It writes as it reads and skips what is blank, so one that was cut short goes on later.
func (s *AWS) Blank(ctx context.Context, id conversation.ID, before int64, expires time.Time) error {
	if before <= 1 {
		return nil
	}
	var writes []types.WriteRequest
	var writeErr error
	err := s.query(ctx, between(id, logKey(1), logKey(before-1)), func(it item) bool {
		if it["ttl"] == nil {
			blank := item{"pk": it["pk"], "sk": it["sk"], "ttl": num(expires.Unix())}
			writes = append(writes, types.WriteRequest{PutRequest: &types.PutRequest{Item: blank}})
		}
		if len(writes) == batchLimit {
			writeErr = s.writeAll(ctx, writes)
			writes = nil
		}
		return writeErr == nil
	})
	err = errors.Join(err, writeErr)
	if err == nil {
		err = s.writeAll(ctx, writes)
	}
	return failed("blank the log", err)
}

// writeAll sends again what a batch left unprocessed. Each try makes at least one write, since DynamoDB fails a
// batch of which it can process nothing.
func (s *AWS) writeAll(ctx context.Context, writes []types.WriteRequest) error {
	for batch := range slices.Chunk(writes, batchLimit) {
		for tries := 0; len(batch) > 0; tries++ {
			if tries == batchLimit {
				return fmt.Errorf("%d writes were left unprocessed", len(batch))
			}
			out, err := s.db.BatchWriteItem(ctx, &dynamodb.BatchWriteItemInput{
				RequestItems: map[string][]types.WriteRequest{s.table: batch},
			})
			if err != nil {
				return err
			}
			batch = out.UnprocessedItems[s.table]
		}
	}
	return nil
}
