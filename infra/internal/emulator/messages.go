package emulator

import (
	"bytes"
	"context"
	"encoding/json"
	"path"
	"time"
)

const (
	// maxDelaySeconds is SQS's limit on a message's delay.
	maxDelaySeconds = 900
	// leaseMargin holds a hidden message back a little longer after a restart. A worker hides its wake just before it
	// takes the lease, and the wake returns as a new message, which would be dropped if it met that lease.
	leaseMargin = 2 * time.Second
)

// content is what a sender says about a message, under the names of SQS's API.
type content struct {
	QueueURL          string `json:"QueueUrl"`
	MessageBody       string
	DelaySeconds      int             `json:",omitempty"`
	MessageAttributes json.RawMessage `json:",omitempty"`
	GroupID           string          `json:"MessageGroupId,omitempty"`
	DeduplicationID   string          `json:"MessageDeduplicationId,omitempty"`
}

// message is the record of a message.
type message struct {
	Content   content   `json:"content"`
	VisibleAt time.Time `json:"visibleAt"`
	// Hidden is set once a receiver has chosen when the message is to return.
	Hidden bool `json:"hidden,omitempty"`

	receipt string
}

// messages has a record of each message from its sending to its deletion. The journal's records would not do, since
// kumo leaves a message that has been received out of its snapshots.
type messages struct {
	files records
	byID  map[string]*message
	// idOf finds a message by its latest receipt.
	idOf map[string]string
}

// openMessages sends again each message that the snapshot lacks. As on SQS, one may then come twice.
func openMessages(ctx context.Context, dir string, kumo backend, snapshot []byte) (*messages, error) {
	m := &messages{files: records(dir), byID: map[string]*message{}, idOf: map[string]string{}}
	return m, restore(m.files, func(id string, old message) error {
		if !old.Hidden && bytes.Contains(snapshot, []byte(id)) {
			m.byID[id] = &old
			return nil
		}
		old.Content.DelaySeconds = min(max(int(time.Until(old.VisibleAt).Seconds()+1), 0), maxDelaySeconds)
		var sent sendResult
		if err := kumo.call(ctx, queues+"SendMessage", old.Content, &sent); err != nil {
			return err
		}
		if err := m.add(sent.MessageID, old.Content); err != nil {
			return err
		}
		return m.files.remove(id)
	})
}

// sendResult is the answer to SendMessage, or to one entry of a batch.
type sendResult struct {
	Entry     string `json:"Id"`
	MessageID string `json:"MessageId"`
}

func (m *messages) add(id string, c content) error {
	m.byID[id] = &message{Content: c, VisibleAt: time.Now().Add(time.Duration(c.DelaySeconds) * time.Second)}
	return m.files.put(id, m.byID[id])
}

func (m *messages) remove(id string) error {
	delete(m.idOf, m.byID[id].receipt)
	delete(m.byID, id)
	return m.files.remove(id)
}

func (m *messages) sent(_ context.Context, r request, resp response) error {
	var input struct {
		content
		Entries []struct {
			content
			ID string `json:"Id"`
		}
	}
	var output struct {
		sendResult
		Successful []sendResult
	}
	if err := json.Unmarshal(r.Body, &input); err != nil {
		return err
	}
	if err := json.Unmarshal(resp.body, &output); err != nil {
		return err
	}
	if output.MessageID != "" {
		return m.add(output.MessageID, input.content)
	}
	entries := map[string]content{}
	for _, entry := range input.Entries {
		entry.QueueURL = input.QueueURL
		entries[entry.ID] = entry.content
	}
	for _, result := range output.Successful {
		if err := m.add(result.MessageID, entries[result.Entry]); err != nil {
			return err
		}
	}
	return nil
}

// received writes nothing. After a restart the receiver is gone, so the message may as well return at once.
func (m *messages) received(resp response) error {
	var output struct {
		Messages []struct {
			ID            string `json:"MessageId"`
			ReceiptHandle string
		}
	}
	if err := json.Unmarshal(resp.body, &output); err != nil {
		return err
	}
	for _, got := range output.Messages {
		if known := m.byID[got.ID]; known != nil {
			delete(m.idOf, known.receipt)
			known.receipt = got.ReceiptHandle
			m.idOf[known.receipt] = got.ID
		}
	}
	return nil
}

func (m *messages) hidden(_ context.Context, r request, _ response) error {
	var input struct {
		ReceiptHandle     string
		VisibilityTimeout int
	}
	if err := json.Unmarshal(r.Body, &input); err != nil {
		return err
	}
	id, known := m.idOf[input.ReceiptHandle]
	if !known {
		return nil
	}
	m.byID[id].Hidden = true
	m.byID[id].VisibleAt = time.Now().Add(time.Duration(input.VisibilityTimeout)*time.Second + leaseMargin)
	return m.files.put(id, m.byID[id])
}

func (m *messages) deleted(_ context.Context, r request, _ response) error {
	type deletion struct{ ReceiptHandle string }
	var input struct {
		deletion
		Entries []deletion
	}
	if err := json.Unmarshal(r.Body, &input); err != nil {
		return err
	}
	for _, d := range append(input.Entries, input.deletion) {
		if id, known := m.idOf[d.ReceiptHandle]; known {
			if err := m.remove(id); err != nil {
				return err
			}
		}
	}
	return nil
}

// purged removes the records of a whole queue.
func (m *messages) purged(r request) error {
	var input content
	if err := json.Unmarshal(r.Body, &input); err != nil {
		return err
	}
	for id, known := range m.byID {
		// kumo takes any host in a queue's URL, so only the name counts.
		if path.Base(known.Content.QueueURL) != path.Base(input.QueueURL) {
			continue
		}
		if err := m.remove(id); err != nil {
			return err
		}
	}
	return nil
}
