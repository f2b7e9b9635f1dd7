package spec

// Webhook is the configuration of refit webhook.
type Webhook struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	// URL is where CI reaches the receiver. Without it, status URLs follow the request's Host.
	URL    string  `json:"url,omitempty"`
	Routes []Route `json:"routes"`
}

// Route lets one sender start one upgrade file, at /hooks/NAME.
type Route struct {
	Name string `json:"name"`
	// Provider is github, gitlab or bearer.
	Provider string `json:"provider"`
	// Exactly one of SecretEnv and SecretFile says where the secret is.
	SecretEnv  string `json:"secretEnv,omitempty"`
	SecretFile string `json:"secretFile,omitempty"`
	// Upgrade is the path of an upgrade's or a fleet's file. It and SecretFile start at the configuration's folder.
	Upgrade string `json:"upgrade"`
	// Events are those that may start it. A bearer route has none.
	Events []EventFilter `json:"events,omitempty"`
	// Params has the source of each param that a request sets: branch, tag, commit or payload.PATH.
	Params map[string]string `json:"params,omitempty"`
}

// EventFilter matches an event that agrees with all of its fields.
type EventFilter struct {
	// Type is push, release, workflow_run (GitHub) or pipeline (GitLab).
	Type       string `json:"type"`
	Repository string `json:"repository"`
	// Exactly one of Branch and Tag is set. In both, * stands for any text.
	Branch string `json:"branch,omitempty"`
	Tag    string `json:"tag,omitempty"`
	// Workflow is the name or path of the workflow of a workflow_run.
	Workflow string `json:"workflow,omitempty"`
	// Conclusion is how a workflow_run or pipeline ended.
	Conclusion string `json:"conclusion,omitempty"`
	// AcceptBranchOrTag agrees that a branch and a tag of one name both match. A workflow_run needs it.
	AcceptBranchOrTag bool `json:"acceptBranchOrTag,omitempty"`
	// AcceptTests agrees that GitLab's Test button starts the upgrade. Its release and pipeline need it.
	AcceptTests bool `json:"acceptTests,omitempty"`
}
