package conversation

// stop ends every turn that was asked for before the stop was sent, so a repeat cannot end a later one.
// A turn that has its answer is left to deliver it.
func (d *decision) stop(m Mail) {
	reason := "stopped"
	if m.Operator {
		reason = "operator"
	}
	for i := range d.s.Turns {
		if t := &d.s.Turns[i]; t.steerable() && t.AskedAt <= m.SentAt {
			d.stopTurn(t, reason)
		}
	}
}

func (d *decision) stopTurn(t *Turn, reason string) {
	d.end(t, &TurnEnded{Ending: Stopped, AbortReason: reason})
	d.say(Post{Kind: PostNotice, Turn: t.ID, Text: "Stopped.", Buttons: []Button{resumeButton("Run again", t)}})
}
