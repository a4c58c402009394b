package conversation

import (
	"cmp"
	"fmt"
)

// signInStatus says that the call has not run, since the model hears nothing else of one that had been approved.
var signInStatus = map[WaitEnding]string{
	Done:    "signed in: the server's tools are offered now. None has run yet, so make the calls that the request needs",
	Denied:  "the person declined to sign in, and nothing was run",
	Broken:  "the sign-in failed, and nothing was run",
	Expired: "expired: the person did not sign in, and nothing was run",
}

// awaitSignIn parks a turn until its person has signed in. Calls that need the same server share one wait, and one link.
func (d *decision) awaitSignIn(t *Turn, c Call, w Wait, detail string) {
	detail = cmp.Or(detail, "The call did not run. Make it again once they have signed in.")
	same := d.s.openWait(func(o *Wait) bool { return o.Kind == WaitSignIn && o.Turn == t.ID && o.own() && o.Server == w.Server })
	if same == nil {
		d.await(t, c, w, detail)
		return
	}
	d.endCall(t, c.ID, Result{Wait: same.ID, Text: fmt.Sprintf("Pending, as wait %d: %s\n\n%s", same.ID, pendingWords[WaitSignIn], detail)})
}
