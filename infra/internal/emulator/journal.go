package emulator

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// records is a folder of JSON files. A kill leaves each one whole, either as it was or as it was meant to be.
type records string

const unfinished = ".tmp"

func (r records) path(name string) string { return filepath.Join(string(r), name) }

func (r records) put(name string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := os.WriteFile(r.path(name+unfinished), data, 0o600); err != nil {
		return errors.Join(err, r.remove(name+unfinished))
	}
	return os.Rename(r.path(name+unfinished), r.path(name))
}

func (r records) remove(name string) error {
	if err := os.Remove(r.path(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// restore makes the folder if need be, and gives each record that is in it now to apply.
func restore[T any](r records, apply func(name string, record T) error) error {
	if err := os.MkdirAll(string(r), 0o700); err != nil {
		return err
	}
	files, err := os.ReadDir(string(r))
	if err != nil {
		return err
	}
	for _, file := range files {
		if err := restoreOne(r, file.Name(), apply); err != nil {
			return fmt.Errorf("%s cannot be restored; remove that file to go on without its write: %w",
				r.path(file.Name()), err)
		}
	}
	return nil
}

func restoreOne[T any](r records, name string, apply func(string, T) error) error {
	if strings.HasPrefix(name, ".") { // A file browser may have left it.
		return nil
	}
	if strings.HasSuffix(name, unfinished) { // Its write was never acknowledged.
		return r.remove(name)
	}
	data, err := os.ReadFile(r.path(name))
	if err != nil {
		return err
	}
	var record T
	if err := json.Unmarshal(data, &record); err != nil {
		return err
	}
	return apply(name, record)
}

// journal has a record for each item or object that has changed since the last snapshot: a request that puts it in
// its latest state. So the records can be applied in any order, any number of times, and to a snapshot of any later
// age.
type journal struct {
	files records
	// writes counts the records that were written, and latest has that count for each file.
	writes int
	latest map[string]int
}

func openJournal(ctx context.Context, dir string, kumo backend) (*journal, error) {
	j := &journal{files: records(dir), latest: map[string]int{}}
	return j, restore(j.files, func(name string, r request) error {
		j.latest[name] = j.writes
		_, err := kumo.sendOK(ctx, r)
		return err
	})
}

// keep replaces the record of the item or object that the key names.
func (j *journal) keep(key string, r request) error {
	name := fmt.Sprintf("%x", sha256.Sum256([]byte(key)))
	j.writes++
	j.latest[name] = j.writes
	return j.files.put(name, r)
}

// trim removes the records that have not changed since the count of writes was saved.
func (j *journal) trim(saved int) error {
	for name, write := range j.latest {
		if write > saved {
			continue
		}
		if err := j.files.remove(name); err != nil {
			return err
		}
		delete(j.latest, name)
	}
	return nil
}
