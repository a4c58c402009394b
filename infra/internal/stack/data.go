package stack

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/baton-agent/baton/infra/internal/emulator"
)

// folder holds a stack's data.
type folder string

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

// read returns nothing for a file that is not there yet.
func (f folder) read(name string) ([]byte, error) {
	data, err := os.ReadFile(f.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// write replaces a file in one step, so that a kill leaves it whole.
func (f folder) write(name string, data []byte) error {
	if err := os.WriteFile(f.path(name+".tmp"), data, 0o600); err != nil {
		return err
	}
	return os.Rename(f.path(name+".tmp"), f.path(name))
}

// key returns a secret key, and makes it the first time. It is kept because stored wakes and tokens depend on it.
func (f folder) key(file string) (string, error) {
	key, err := f.read(file)
	if err == nil && len(key) == 0 {
		key = []byte(rand.Text() + rand.Text())
		err = f.write(file, key)
	}
	return string(key), err
}

func (s *Stack) openData() (folder, error) {
	if s.opts.Data == "" {
		if err := emulator.UseFolder(""); err != nil {
			return "", err
		}
		dir, err := os.MkdirTemp("", "baton-")
		s.onClose(func() error { return os.RemoveAll(dir) })
		return folder(dir), err
	}
	dir, err := filepath.Abs(s.opts.Data)
	if err == nil {
		err = s.lock(folder(dir))
	}
	if err != nil {
		return "", fmt.Errorf("--data: %w", err)
	}
	awsData := folder(dir).path("aws")
	if err := emulator.UseFolder(awsData); err != nil {
		return "", err
	}
	return folder(dir), emulator.CheckFolder(awsData)
}

// lock keeps other stacks out of the folder until this one is closed, or its process ends.
func (s *Stack) lock(data folder) error {
	if err := os.MkdirAll(string(data), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(data.path("lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	s.onClose(file.Close)
	err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return fmt.Errorf("%s is in use by another `baton dev`; stop that one, or choose another folder", data)
	}
	return err
}
