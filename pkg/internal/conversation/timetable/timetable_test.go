package timetable

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

func TestNext(t *testing.T) {
	const ny = "America/New_York"
	for name, c := range map[string]struct {
		spec       Spec
		from, want string
	}{
		"once":            {Spec{At: "2027-01-02T09:00:00+01:00"}, "2027-01-01T00:00", "01-02T08:00 none"},
		"interval":        {Spec{Every: "90m"}, "2027-01-01T00:00", "01-01T01:30 01-01T03:00"},
		"weekdays":        {Spec{Cron: "0 9 * * MON-FRI", Zone: "Asia/Kolkata"}, "2027-01-01T00:00", "01-01T03:30 01-04T03:30"},
		"twice on a day":  {Spec{Cron: "30 1 * * *", Zone: ny}, "2027-11-07T00:00", "11-07T05:30 11-08T06:30"},
		"in the repeat":   {Spec{Cron: "30 1 * * *", Zone: ny}, "2027-11-07T06:10", "11-08T06:30"},
		"does not exist":  {Spec{Cron: "30 2 * * *", Zone: ny}, "2027-03-14T00:00", "03-14T07:00 03-15T06:30"},
		"several in gap":  {Spec{Cron: "*/20 * * * *", Zone: ny}, "2027-03-14T06:30", "03-14T06:40 03-14T07:00 03-14T07:20"},
		"half-hour shift": {Spec{Cron: "15 2 * * *", Zone: "Australia/Lord_Howe"}, "2027-10-02T00:00", "10-02T15:30 10-03T15:15"},
		"over midnight":   {Spec{Every: "4h", Hours: "22:00-06:00"}, "2027-01-01T00:00", "01-01T04:00 01-02T00:00"},
		"never active":    {Spec{Cron: "0 3 * * *", Hours: "09:00-24:00"}, "2027-01-01T00:00", "none"},
		"no such day":     {Spec{Cron: "0 0 30 2 *"}, "2027-01-01T00:00", "none"},
	} {
		at, _ := time.Parse("2006-01-02T15:04", c.from)
		table, err := Parse(c.spec, at)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		var got []string
		for range strings.Fields(c.want) {
			if at = table.Next(at); at.IsZero() {
				got = append(got, "none")
			} else {
				got = append(got, at.UTC().Format("01-02T15:04"))
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, want %s", name, got, c.want)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for spec, want := range map[Spec]string{
		{}: "exactly one", {Every: "1h", Cron: "* * * * *"}: "exactly one", {Every: "59s"}: "a minute or more", {Every: "1d"}: "24h",
		{At: "2027-01-01 09:00"}: "RFC 3339", {Cron: "* * * * * *"}: "five fields",
		{Cron: "TZ=UTC"}: "five fields", {Cron: "@every 1s"}: "five fields",
		{Every: "1h", Zone: "Mars"}: "IANA", {Every: "1h", Zone: "Local"}: "IANA", {Every: "1h", Hours: "9-5"}: "active_hours",
	} {
		if _, err := Parse(spec, time.Time{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", spec, err, want)
		}
	}
}
