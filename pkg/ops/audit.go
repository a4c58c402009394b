package ops

import (
	"context"
	"time"

	"github.com/baton-agent/baton/pkg/internal/state/ledger"
)

const (
	day          = 24 * time.Hour
	maxAuditDays = 400
)

// AuditRecord is a tool call, or the end of a wait. It outlives its conversation.
type AuditRecord struct {
	At           time.Time `json:"at"`
	Conversation string    `json:"conversation"`
	Agent        string    `json:"agent"`
	Turn         int       `json:"turn,omitempty"`
	// Kind is "call", or the kind of a wait.
	Kind      string `json:"kind"`
	Requester string `json:"requester"`
	Channel   string `json:"channel,omitempty"`
	Tool      string `json:"tool"`
	// Input is the first 4,000 bytes of the arguments, and Detail the first 500 of the result.
	Input string `json:"input,omitempty"`
	// By approved or decided it: a Slack user, or an operator's AWS principal.
	By      string `json:"by,omitempty"`
	Outcome string `json:"outcome"`
	Detail  string `json:"detail,omitempty"`
}

// AuditFilter selects audit records. Its period is at most 400 days.
type AuditFilter struct {
	Period
	// Person is the id of the requester, or of whoever decided.
	Person string
	Tool   string
}

// Audit returns audit records, oldest first. It reads all those of each day in the period. A worker writes a turn's
// records when the turn rests or ends, or once there are 50.
func (c *Client) Audit(ctx context.Context, f AuditFilter) ([]AuditRecord, error) {
	p, err := f.checked(c.now())
	if err != nil {
		return nil, err
	}
	if p.Until.Sub(p.Since) > maxAuditDays*day+time.Hour {
		return nil, errorf(ErrInvalid, "the period is longer than %d days; read it in parts", maxAuditDays)
	}
	first := p.Since.Truncate(day)
	days := int(p.Until.Sub(first)/day) + 1
	found := []AuditRecord{}
	for i := range days {
		records, err := ledger.ReadAudit(ctx, c.store, first.Add(time.Duration(i)*day))
		if err != nil {
			return nil, err
		}
		for _, r := range records {
			byPerson := f.Person == "" || r.Requester == f.Person || r.By == f.Person
			ofTool := f.Tool == "" || r.Tool == f.Tool
			if p.has(r.At) && byPerson && ofTool {
				found = append(found, AuditRecord{
					At: r.At.UTC(), Conversation: string(r.Conversation), Agent: r.Agent, Turn: r.Turn, Kind: r.Kind,
					Requester: r.Requester, Channel: r.Channel, Tool: r.Tool, Input: r.Input,
					By: r.By, Outcome: r.Outcome, Detail: r.Detail,
				})
			}
		}
		p.Progress(i+1, days)
	}
	return found, nil
}
