// The heartbeat function.
package main

import "github.com/baton-agent/baton/pkg/heartbeat"

func main() { heartbeat.Main() }
