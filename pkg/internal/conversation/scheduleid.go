package conversation

import "strings"

// ScheduleNamed returns the schedule that a printed id stands for. The tools print an id without its kind and in
// backticks, which a person may copy along with it. Listings and logs print all of it.
func ScheduleNamed(printed string) ID {
	const prefix = string(KindSchedule) + ":"
	return ID(prefix + strings.TrimPrefix(strings.Trim(printed, "` \n"), prefix))
}
