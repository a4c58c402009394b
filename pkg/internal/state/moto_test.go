//go:build conformance

package state_test

import (
	"testing"

	"github.com/baton-agent/baton/pkg/internal/motoserver"
)

func TestConformanceOnMoto(t *testing.T) { check(t, onAWS(motoserver.Start(t))) }
