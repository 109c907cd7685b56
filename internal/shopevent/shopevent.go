// Package shopevent names the task that delivers the server's events, for the
// command line and the console, which say when a shop has not heard.
package shopevent

// TaskType is stored with each event, so it never changes.
const TaskType = "payonce:event"
