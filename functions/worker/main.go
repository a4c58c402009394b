// The worker function.
package main

import "github.com/baton-agent/baton/pkg/worker"

func main() {
	// Add each Go tool with a line here: worker.Tool(restart),
	worker.Main()
}
