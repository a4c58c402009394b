// The ingress function.
package main

import "github.com/baton-agent/baton/pkg/ingress"

func main() { ingress.Main() }
