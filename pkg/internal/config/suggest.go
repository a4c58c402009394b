package config

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

func either(words []string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " or " + words[len(words)-1]
}

func didYouMean(word string, known []string) string {
	if guess := Nearest(word, known); guess != "" {
		return fmt.Sprintf("; did you mean %q?", guess)
	}
	return ""
}

func unknownKeyFix(key string, known []string) string {
	if name, _, ok := strings.Cut(key, ":"); ok && slices.Contains(known, name) {
		return fmt.Sprintf(`put a space after "%s:"`, name)
	}
	if guess := Nearest(key, known); guess != "" {
		return fmt.Sprintf("did you mean %q?", guess)
	}
	var parents []string
	walkKeys(reflect.TypeFor[Config](), "", func(path string, _ reflect.StructField) {
		if parent, ok := strings.CutSuffix(path, "."+key); ok {
			parents = append(parents, parent)
		} else if path == key {
			parents = append(parents, "the top level")
		}
	})
	if len(parents) > 0 {
		return "check the indentation: it belongs in " + either(parents)
	}
	return "use " + either(known)
}

// walkKeys visits every key below a type, with a path such as agents.<name>.limits.steps.
func walkKeys(t reflect.Type, path string, visit func(string, reflect.StructField)) {
	switch t.Kind() {
	case reflect.Pointer:
		walkKeys(t.Elem(), path, visit)
	case reflect.Map:
		walkKeys(t.Elem(), path+".<name>", visit)
	case reflect.Slice:
		walkKeys(t.Elem(), path+"[]", visit)
	case reflect.Struct:
		for _, f := range keysOf(t) {
			key := strings.TrimPrefix(path+"."+f.Tag.Get("yaml"), ".")
			visit(key, f)
			walkKeys(f.Type, key, visit)
		}
	default:
	}
}

// Nearest returns the known word that is most likely meant, or "" if none is close.
func Nearest(word string, known []string) string {
	best, least := "", len(word)/3+2
	for _, k := range known {
		if len(word) > 2*len(k) {
			continue
		}
		n := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(k))
		if n < least && n <= len(k)/2 {
			best, least = k, n
		}
	}
	return best
}
