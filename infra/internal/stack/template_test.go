package stack

import (
	"os"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"
)

func TestTimeoutsAndSizesAreTheTemplates(t *testing.T) {
	var template struct {
		Parameters map[string]map[string]any `yaml:"Parameters"`
		Resources  map[string]struct {
			Properties map[string]any `yaml:"Properties"`
		} `yaml:"Resources"`
	}
	text, err := os.ReadFile("../../../template.yaml")
	if err == nil {
		err = yaml.Unmarshal(text, &template)
	}
	if err != nil {
		t.Fatal(err)
	}
	for function, local := range MemoryMiB {
		deployed := template.Resources[function].Properties["MemorySize"]
		if choice, isIf := deployed.([]any); isIf {
			deployed = choice[len(choice)-1]
		}
		if deployed != local {
			t.Errorf("%s has %d MiB here, and %v in the template", function, local, deployed)
		}
	}
	for name, pair := range map[string]struct {
		local    time.Duration
		deployed any
	}{
		"ingress":        {ingressTimeout, template.Resources[Ingress].Properties["Timeout"]},
		"heartbeat":      {heartbeatTimeout, template.Resources[Heartbeat].Properties["Timeout"]},
		"api":            {apiTimeout, template.Parameters["ApiTimeout"]["Default"]},
		"worker":         {Defaults().WorkerTimeout, template.Parameters["WorkerTimeout"]["Default"]},
		"longest worker": {maxWorkerTimeout, template.Parameters["WorkerTimeout"]["MaxValue"]},
	} {
		if pair.deployed != int(pair.local.Seconds()) {
			t.Errorf("the %s timeout is %s here, and %v s in the template", name, pair.local, pair.deployed)
		}
	}
}
