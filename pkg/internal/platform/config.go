package platform

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/baton-agent/baton/pkg/internal/config"
)

// Config loads the file that BATON_CONFIG names, or else the agent.yaml beside the binary.
func (p *Platform) Config() (*config.Config, error) {
	if path := p.Getenv("BATON_CONFIG"); path != "" {
		return config.Load(path)
	}
	binary, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("find agent.yaml; set BATON_CONFIG: %w", err)
	}
	return config.Load(filepath.Join(filepath.Dir(binary), "agent.yaml"))
}
