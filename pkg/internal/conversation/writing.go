package conversation

// Writing reports that a model call has produced text and is still going. Text is set if the call was asked for it.
type Writing struct {
	Start Key
	Text  string
}

// OutputBegan marks a turn's first output. A quick call does not log it, since its end says the same.
type OutputBegan struct {
	Turn int `json:"turn"`
}

func (ev *OutputBegan) apply(s *State, _ *Entry) error {
	return s.change(ev.Turn, func(t *Turn) { t.HadOutput = true })
}

// Wrote is the next batch of the text that a model call is writing.
type Wrote struct {
	Turn int    `json:"turn"`
	Text string `json:"text"`
}

func (ev *Wrote) apply(s *State, _ *Entry) error {
	return s.change(ev.Turn, func(t *Turn) { t.HadOutput, t.Attempt.Wrote = true, true })
}

func (o Writing) settle(d *decision) {
	switch t, _ := d.s.step(o.Start); {
	case t == nil:
	case o.Text != "":
		d.emit(&Wrote{Turn: t.ID, Text: o.Text})
	case !t.HadOutput:
		d.emit(&OutputBegan{Turn: t.ID})
	}
}

// Discarded takes back the text of a model call that will never end.
type Discarded struct {
	Turn int `json:"turn"`
}

func (ev *Discarded) apply(s *State, _ *Entry) error {
	return s.change(ev.Turn, func(t *Turn) { t.Attempt.Wrote = false })
}

func (d *decision) discard(t *Turn) {
	if t.Attempt.Wrote {
		d.emit(&Discarded{Turn: t.ID})
	}
}
