package config

import (
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// setScalar stores a single value, or says what is wrong with it.
func setScalar(n *yaml.Node, v reflect.Value, tag reflect.StructTag) (problem string) {
	if n.Kind != yaml.ScalarNode {
		return "must be a single value, not " + kindOf(n) + `; if it is text that starts with [ or {, put it in quotes`
	}
	text := n.Value
	if isNull(n) {
		text = ""
	}
	switch v.Kind() {
	case reflect.String:
		// A real comment has a space after its #. Without one, it is likely to be "#channel" in unquoted text.
		cutByHash := n.Style == 0 && len(n.LineComment) > 1 && n.LineComment[1] != ' '
		if tag.Get("prose") != "" && cutByHash {
			return "is cut short by a #, which starts a comment; " +
				"put the text in quotes, or a space after the # of a real comment"
		}
		return setString(text, v, tag)
	case reflect.Bool:
		word := strings.ToLower(strings.TrimSpace(text))
		v.SetBool(slices.Contains([]string{"true", "yes", "on"}, word))
		if !v.Bool() && !slices.Contains([]string{"false", "no", "off"}, word) {
			return "must be true or false"
		}
		return ""
	default:
		return setNumber(text, v, tag)
	}
}

func setString(text string, v reflect.Value, tag reflect.StructTag) (problem string) {
	if words := strings.Fields(tag.Get("oneof")); len(words) > 0 {
		text = strings.ToLower(strings.TrimSpace(text))
		if !slices.Contains(words, text) {
			return "must be " + either(words) + didYouMean(text, words)
		}
	}
	if tag.Get("required") != "" && strings.TrimSpace(text) == "" {
		return "is empty; give it a value"
	}
	v.SetString(text)
	return ownProblem(v)
}

// ownProblem asks a string type with rules of its own, such as [Template], whether it keeps them.
func ownProblem(v reflect.Value) string {
	if c, ok := v.Interface().(interface{ problem() string }); ok {
		return c.problem()
	}
	return ""
}

func setNumber(text string, v reflect.Value, tag reflect.StructTag) (problem string) {
	parse, want := parseFloat, "a number such as 2.5, with no comma or currency sign"
	switch {
	case v.Type() == reflect.TypeFor[time.Duration]():
		parse, want = parseDuration, "a duration with a unit (s, m or h), such as 30s or 1h30m"
	case v.CanInt():
		parse, want = parseInt, "a whole number such as 5000, with no comma or unit"
	}
	number, ok := parse(strings.TrimSpace(text))
	if !ok {
		return "must be " + want
	}
	if least, ok := parse(tag.Get("min")); ok && number < least {
		return "must be at least " + tag.Get("min")
	}
	if most, ok := parse(tag.Get("max")); ok && number > most {
		return "must be at most " + tag.Get("max")
	}
	if v.CanInt() {
		v.SetInt(int64(number))
	} else {
		v.SetFloat(number)
	}
	return ""
}

func parseFloat(text string) (float64, bool) {
	f, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	return f, err == nil && math.Abs(f) < 1e15 // This also refuses NaN.
}

// parseInt takes no decimal point, since 5.000 is five thousand in much of the world.
func parseInt(text string) (float64, bool) {
	f, ok := parseFloat(text)
	return f, ok && f == math.Trunc(f) && !strings.Contains(text, ".")
}

func parseDuration(text string) (float64, bool) {
	d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(text, " ", "")))
	return float64(d), err == nil && d < 100*365*24*time.Hour
}
