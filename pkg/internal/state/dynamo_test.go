package state

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
)

func TestABadNumberIsNotReadAsZero(t *testing.T) {
	for name, bad := range map[string]types.AttributeValue{
		"a fraction": &types.AttributeValueMemberN{Value: "1.5"},
		"too large":  &types.AttributeValueMemberN{Value: "99999999999999999999"},
		"a string":   str("7"),
	} {
		if _, err := decodeHead(item{"mail": num(1), "epoch": bad}); !Unreadable(err) {
			t.Errorf("%s in a head gave %v", name, err)
		}
		if _, err := decodeRow("s", item{"sk": str("r#a"), "ttl": bad}); !Unreadable(err) {
			t.Errorf("%s in a row gave %v", name, err)
		}
		// The payload is in a blob, and there is no bucket: the damage must be found first.
		record := decodeRecord(1, item{"epoch": bad, "blob": str("key")})
		if _, _, err := record.Entry(t.Context(), nil); !Unreadable(err) {
			t.Errorf("%s in a record gave %v", name, err)
		}
	}
	if head, err := decodeHead(item{"mail": num(1)}); err != nil || head != (Head{Mail: 1}) {
		t.Errorf("absent numbers gave %+v, %v", head, err)
	}
}
