// Package batontest has stand-ins for the services that Baton talks to. They serve Baton's own tests, your tests
// and the local stack.
//
// [Slack] is a workspace in memory. People act through its methods, which return the events that Slack would send;
// the bot acts through its Web API, which refuses what Slack refuses.
package batontest
