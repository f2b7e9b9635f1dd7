package spec

// ObjectDetail says how an object of a release is added or changed. Its texts have their secrets hidden.
type ObjectDetail struct {
	ObjectName
	Added bool `json:"added,omitempty"`
	// VersionLabelsOnly is true if nothing changes but labels such as helm.sh/chart.
	VersionLabelsOnly bool `json:"versionLabelsOnly,omitempty"`
	// Restarts is true if its pod template changes, so that its pods are replaced.
	Restarts bool `json:"restarts,omitempty"`
	// Drifted is true if it was changed in the cluster, and the upgrade puts it back. Its fields are then not compared.
	Drifted bool `json:"drifted,omitempty"`
	// Highlights are the images, replica counts and resources that change. An added object's leave out resources.
	Highlights []FieldChange `json:"highlights,omitempty"`
	// Fields is filled in by refit plan --diff. MoreFields counts those that a huge object has beyond them.
	Fields     []FieldChange `json:"fields,omitempty"`
	MoreFields int           `json:"moreFields,omitempty"`
}

// FieldChange is one field that is added, changed or removed.
type FieldChange struct {
	// Path is such as spec.template.spec.containers[web].image. An item of a list has its name, or else its index.
	Path string `json:"path"`
	// Old and New are for reading, and may be shortened. Each is left out if the field is not set on that side.
	// They are equal if only a secret changes.
	Old string `json:"old,omitempty"`
	New string `json:"new,omitempty"`
	// Lines stands for both in a long list or a text of several lines. Each starts with -, + or a space.
	Lines []string `json:"lines,omitempty"`
	// Random is true for a value that the chart makes anew at each render. Neither side is shown.
	Random bool `json:"random,omitempty"`
}

// PlannedHook is a Helm hook that a step would run. Its fields are compared with the deployed revision's hook of that name.
type PlannedHook struct {
	ObjectDetail
	// Events are those of the step at which it runs, such as pre-upgrade.
	Events []string `json:"events"`
	Images []string `json:"images,omitempty"`
}
