package lambda

import "bytes"

// maxLine is where a line is broken, as CloudWatch Logs breaks one.
const maxLine = 256 << 10

// lineWriter cuts a process's output into lines.
type lineWriter struct {
	emit    func(line []byte)
	partial []byte
	// last is the start of the latest line, which is usually why a process could not start.
	last string
}

func (w *lineWriter) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		text, whole := bytes.CutSuffix(piece, []byte("\n"))
		w.partial = append(w.partial, text...)
		if whole || len(w.partial) >= maxLine {
			w.flush()
		}
	}
	return len(p), nil
}

func (w *lineWriter) flush() {
	if len(w.partial) > 0 {
		w.last = string(w.partial[:min(len(w.partial), 500)])
		w.emit(w.partial)
		w.partial = w.partial[:0]
	}
}
