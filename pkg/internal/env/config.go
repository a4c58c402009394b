package env

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/baton-agent/baton/pkg/internal/config"
)

// configAt loads the file at path or, with none, the agent.yaml beside the binary.
func configAt(path string) func() (*config.Config, error) {
	if path == "" {
		return configBesideBinary
	}
	return func() (*config.Config, error) { return config.Load(path) }
}

func configBesideBinary() (*config.Config, error) {
	binary, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("find agent.yaml; set BATON_CONFIG: %w", err)
	}
	return config.Load(filepath.Join(filepath.Dir(binary), "agent.yaml"))
}
