package main

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

const unpricedConfig = "agents: {default: {models: [anthropic/unheard-of], limits: {dollars: 5}}}"

func TestDevWarnsOfAnAssumedPriceBeforeItIsReady(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "unpriced.yaml"), []byte(unpricedConfig), 0o600); err != nil {
		t.Fatal(err)
	}
	d := watch(t, batonProcess(t, dir, nil, "dev", "--addr", "127.0.0.1:0", "--workers", "1", "--config", "unpriced.yaml"))
	d.await(`unpriced.yaml:1: .*unheard-of, which has no known price`)
	d.await(`ready at`)
	if err := d.end(syscall.SIGINT); err != nil {
		t.Error(err)
	}
}
