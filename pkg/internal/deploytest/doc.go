// Package deploytest has only tests. They hold template.yaml against the code that it deploys: its policies against the
// calls that the functions make, and its alarms against the metrics that they emit.
package deploytest
