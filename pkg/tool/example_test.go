package tool_test

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/baton-agent/baton/pkg/tool"
)

type restartArgs struct {
	Service string `json:"service" jsonschema:"The service's name, such as checkout."`
	Env     string `json:"env,omitempty" jsonschema:"staging (the default) or production."`
}

// restarts stands for your deploy system, which keeps each job under a key that the caller chooses.
var restarts sync.Map

var restart = tool.Func[restartArgs]{
	Name:          "restart_service",
	Description:   "Restarts a service, one instance at a time.",
	NeedsApproval: func(a restartArgs) bool { return a.Env != "" && a.Env != "staging" },
	Timeout:       2 * time.Minute,
	Run: func(_ context.Context, call tool.Call, a restartArgs) (tool.Result, error) {
		restarts.Store(call.IdempotencyKey, a.Service)
		return tool.Text(fmt.Sprintf("Restarted %s for %s.", a.Service, call.Requester)), nil
	},
	// If the worker dies during Run, the next one asks this, and does not restart the service again.
	Check: func(_ context.Context, call tool.Call, a restartArgs) (tool.Result, bool, error) {
		_, done := restarts.Load(call.IdempotencyKey)
		return tool.Text("Restarted " + a.Service + "."), done, nil
	},
}

func ExampleFunc() {
	def, err := restart.Define()
	if err != nil {
		panic(err)
	}
	ctx, call := context.Background(), tool.Call{IdempotencyKey: "key-1", Requester: "U123"}
	args := []byte(`{"service": "checkout"}`)

	fmt.Println(def.NeedsApproval(args), def.NeedsApproval([]byte(`{"service": "checkout", "env": "production"}`)))
	result, err := def.Run(ctx, call, args)
	fmt.Println(result.Text, err)
	result, done, err := def.Check(ctx, call, args)
	fmt.Println(result.Text, done, err)
	// Output:
	// false true
	// Restarted checkout for U123. <nil>
	// Restarted checkout. true <nil>
}
