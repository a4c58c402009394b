// Package conversation is Baton's pure core: it has no I/O, clock or randomness.
//
// [State.Fold] builds a state from log entries. [Next] takes that state, the mail, the outcomes of effects and the
// time, and returns a [Plan]: events to log, effects to perform once they are logged, and when to look again.
//
// Each file holds one subject: its events, how they change the state, and the decisions that emit them.
package conversation
