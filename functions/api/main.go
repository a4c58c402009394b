// The API function.
package main

import "github.com/baton-agent/baton/pkg/api"

func main() { api.Main() }
