// Bench counts the requests of the real functions, times them against a floor from the same run, and prints the
// tables of specs/performance.md. `make bench` runs it, and its tests hold the counts to their targets.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/baton-agent/baton/infra/internal/emulator"
)

// bench says what is measured, and at what size.
type bench struct {
	emulator string
	// binary returns the program of a function.
	binary func(function string) string
	// traces, if set, gets the requests of some turns.
	traces io.Writer

	// clocked adds the times to a measurement that also has counts.
	clocked bool

	// idle is the large number of idle conversations.
	idle int
	// young and old are the ages of two conversations, in turns of messageBytes, and span how many turns are compared.
	young, old, span, messageBytes int
	// swing is how far a mean of bytes read may be off, since a span need not hold whole cycles between checkpoints.
	swing float64
}

// row is a line of a table. One without a target is only reported.
type row struct {
	what, target, measured string
	met                    bool
}

func (r row) String() string {
	if !r.met {
		r.measured += " **(missed)**"
	}
	return fmt.Sprintf("| %s | %s | %s |", r.what, cmp.Or(r.target, "none"), r.measured)
}

type measurement struct {
	name string
	run  func(bench, context.Context) []row
}

// The measurements, by their table. Those in counted give the same on any machine.
var (
	counted = []measurement{
		{"ack", bench.acknowledgement}, {"turn", bench.plainTurns}, {"steps", bench.longTurn}, {"age", bench.age},
		{"heartbeat", bench.idleHeartbeat}, {"wait", bench.waiting},
	}
	apart = []measurement{{"seconds", bench.byTheSecond}, {"besides", bench.besides}, {"mention", bench.mentionCalls}}
	long  = []measurement{{"growth", bench.growth}}
	timed = []measurement{
		{"reply", bench.reply}, {"start", bench.startUp}, {"memory", bench.memory}, {"burst", bench.bursts},
	}
	heavy = []measurement{{"images", bench.heavyImages}, {"results", bench.heavyResults}}
)

func main() {
	if slices.Equal(os.Args[1:], []string{emulatorCommand}) {
		serveEmulator()
		return
	}
	functions := flag.String("functions", "", "the `folder` with the binaries ingress, worker, heartbeat and bare")
	only := flag.String("only", "",
		"the `names` of the measurements to take, with commas between: "+strings.Join(names(), ", "))
	trace := flag.Bool("trace", false, "list the requests of some turns")
	flag.Parse()
	b := bench{
		binary:  func(function string) string { return filepath.Join(*functions, strings.ToLower(function)) },
		clocked: true, idle: 100_000, young: 100, old: 1000, span: 100, messageBytes: 200, swing: 0.1,
	}
	if *trace {
		b.traces = os.Stderr
	}
	chosen := strings.Split(cmp.Or(*only, strings.Join(names(), ",")), ",")
	err := errors.New("give -functions, and with -only the names of measurements; see -help")
	unknown := func(name string) bool { return !slices.Contains(names(), name) }
	if *functions != "" && flag.NArg() == 0 && !slices.ContainsFunc(chosen, unknown) {
		err = b.report(chosen)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func names() (all []string) {
	for _, m := range slices.Concat(counted, apart, long, timed, heavy) {
		all = append(all, m.name)
	}
	return all
}

// report prints the tables, and fails if a target is missed.
func (b bench) report(chosen []string) error {
	if err := emulator.UseFolder(""); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	aws := emulator.Start()
	defer aws.Close()
	b.emulator = aws.URL

	fmt.Printf("Measured on %s, %d cores, %s/%s, %s.\n",
		processor(), runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, runtime.Version())
	var errs []error
	for _, table := range [][]measurement{slices.Concat(counted, apart), long, timed, heavy} {
		header := "\n| What | Target | Measured |\n| --- | --- | --- |\n"
		for _, m := range table {
			if !slices.Contains(chosen, m.name) || ctx.Err() != nil {
				continue
			}
			rows, err := b.run(ctx, m)
			errs = append(errs, err)
			for _, r := range rows {
				fmt.Print(header, r, "\n")
				header = ""
				if !r.met {
					errs = append(errs, errors.New("missed a target: "+r.what))
				}
			}
		}
	}
	return errors.Join(append(errs, ctx.Err())...)
}

func (b bench) run(ctx context.Context, m measurement) (rows []row, err error) {
	defer func() {
		value := recover()
		if f, ok := value.(failure); ok {
			err = fmt.Errorf("%s: %w", m.name, f.error)
		} else if value != nil {
			panic(value)
		}
	}()
	return m.run(b, ctx), nil
}

func (b bench) trace(title string, requests []request) {
	if b.traces == nil {
		return
	}
	fmt.Fprintf(b.traces, "\nRequests of %s:\n", title)
	for _, r := range requests {
		fmt.Fprintf(b.traces, "%-24s %2d write units %6d bytes  %.2000s\n",
			r.op, r.writeUnits, r.bytesWritten+r.bytesRead, r.body)
	}
}

func processor() string {
	info, _ := os.ReadFile("/proc/cpuinfo") // Only Linux has it.
	for line := range strings.Lines(string(info)) {
		if name, value, _ := strings.Cut(line, ":"); strings.TrimSpace(name) == "model name" {
			return strings.TrimSpace(value)
		}
	}
	return "an unnamed processor"
}

func commas(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", commas(n/1000), n%1000)
}
