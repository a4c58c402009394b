package emulator

import (
	"context"
	"encoding/json"
	"fmt"
)

// item is a DynamoDB item or its key, as on the wire.
type item map[string]json.RawMessage

// itemWrite is what PutItem, UpdateItem and DeleteItem, and each write of a batch, say about which item they change.
type itemWrite struct{ Item, Key item }

// recordItems keeps each item as the write has left it. The write itself would not do: an addition that is applied to
// a snapshot that already has it counts twice.
func (f *front) recordItems(ctx context.Context, r request, _ response) error {
	var input struct {
		itemWrite
		TableName    string
		RequestItems map[string][]struct{ PutRequest, DeleteRequest itemWrite }
	}
	if err := json.Unmarshal(r.Body, &input); err != nil {
		return err
	}
	if input.TableName != "" {
		return f.recordItem(ctx, input.TableName, input.itemWrite)
	}
	for table, writes := range input.RequestItems {
		for _, w := range writes {
			if err := f.recordItem(ctx, table, itemWrite{Item: w.PutRequest.Item, Key: w.DeleteRequest.Key}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *front) recordItem(ctx context.Context, table string, w itemWrite) (err error) {
	key := w.Key
	if key == nil {
		if key, err = f.keyOf(ctx, table, w.Item); err != nil {
			return err
		}
	}
	address := map[string]any{"TableName": table, "Key": key}
	var now struct{ Item item }
	if err := f.kumo.call(ctx, dynamoDB+"GetItem", address, &now); err != nil {
		return err
	}
	record := jsonRequest(dynamoDB+"DeleteItem", address)
	if len(now.Item) > 0 {
		record = jsonRequest(dynamoDB+"PutItem", map[string]any{"TableName": table, "Item": now.Item})
	}
	name, err := itemName(table, key)
	if err != nil {
		return err
	}
	return f.journal.keep(name, record)
}

func (f *front) keyOf(ctx context.Context, table string, whole item) (_ item, err error) {
	if f.keyNames[table] == nil {
		// A table that was made a moment ago is in no snapshot yet.
		if err := f.snapshots.awaitTable(ctx, table); err != nil {
			return nil, err
		}
		f.keyNames, err = f.snapshots.keyNames()
		if err != nil {
			return nil, err
		}
	}
	key := item{}
	for _, name := range f.keyNames[table] {
		key[name] = whole[name]
	}
	if len(key) == 0 {
		return nil, fmt.Errorf("%s has no key for the table %s", tableSnapshot, table)
	}
	return key, nil
}

// itemName is the same for an item however a client has spelt its key in JSON.
func itemName(table string, key item) (string, error) {
	decoded := map[string]any{}
	for name, raw := range key {
		var value any
		if err := json.Unmarshal(raw, &value); err != nil {
			return "", err
		}
		decoded[name] = value
	}
	return fmt.Sprintf("item %s %q", table, decoded), nil
}
