//go:build conformance

package state_test

import (
	"testing"

	"github.com/baton-agent/baton/pkg/internal/testing/moto"
)

func TestConformanceOnMoto(t *testing.T) { check(t, onAWS(moto.Start(t))) }
