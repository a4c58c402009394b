// Package deploy has only tests. They hold template.yaml against the code that it deploys: its policies against the
// calls that the functions make, and its alarms against the metrics that they emit.
//
// A new permission or alarm needs a row in scenario_test.go, and a new check of `baton doctor` one in ops_test.go.
package deploy
