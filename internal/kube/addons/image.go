package addons

import (
	"regexp"
	"slices"
	"strings"
)

// tagForm allows a vendor's suffix, as in v1.19.1-eksbuild.1.
var tagForm = regexp.MustCompile(`^v?(\d{1,6})\.(\d{1,6})(?:\.(\d{1,6}))?(?:$|[-_])`)

// Image is an add-on at the version that a container's image shows.
type Image struct {
	addon addon
	// tag is the zero number unless versioned is true.
	tag       number
	versioned bool
}

// Find returns the add-on, if any, that a workload of that name runs with an image.
func (t Table) Find(workload, image string) (Image, bool) {
	repository, tag := splitImage(image)
	matches := func(end string) bool { return endsWith(repository, end) }
	for _, a := range t {
		if (a.workload == "" || a.workload == workload) && slices.ContainsFunc(a.images, matches) && !slices.ContainsFunc(a.except, matches) {
			found := Image{addon: a}
			found.tag, found.versioned = parseNumber(tagForm, tag)
			return found, true
		}
	}
	return Image{}, false
}

// Name is the add-on's.
func (i Image) Name() string { return i.addon.name }

// String has the add-on's own version, which may not be its image's.
func (i Image) String() string {
	r, known := i.row()
	switch {
	case !i.versioned:
		return i.Name()
	case known && r.tag != r.version:
		return i.Name() + " " + r.version.String()
	case !known && slices.ContainsFunc(i.addon.rows, func(r row) bool { return r.tag != r.version }):
		return i.Name() + " with images of " + i.tag.String()
	}
	return i.Name() + " " + i.tag.String()
}

// row takes a tag with no patch for the newest one, to which registries point it.
func (i Image) row() (row, bool) {
	if !i.versioned {
		return row{}, false
	}
	for _, r := range slices.Backward(i.addon.rows) {
		if r.tag.sameMinor(i.tag) && (i.tag.patch == noPatch || r.tag.compare(i.tag) <= 0) {
			return r, true
		}
	}
	if i.addon.sameMinor && i.tag.major == 1 {
		return row{version: i.tag, tag: i.tag, testedMin: i.tag.minor, testedMax: i.tag.minor, source: i.addon.source}, true
	}
	return row{}, false
}

func splitImage(image string) (repository, tag string) {
	image, _, _ = strings.Cut(image, "@")
	if colon := strings.LastIndex(image, ":"); colon > strings.LastIndex(image, "/") {
		return image[:colon], image[colon+1:]
	}
	return image, ""
}

var flatten = strings.NewReplacer("/", "-", "_", "-", ".", "-")

// endsWith lets a mirror join the parts of a name, as in rancher/mirrored-calico-node.
// A name of one part must be whole, or it would match someone's own my-metrics-server.
func endsWith(repository, end string) bool {
	if !strings.Contains(end, "/") {
		return strings.HasSuffix("/"+repository, "/"+end)
	}
	return strings.HasSuffix("-"+flatten.Replace(repository), "-"+flatten.Replace(end))
}

// OfProvider reports whether labels mark a workload as the platform's own, which it upgrades with the control plane.
// EKS' add-ons are not: they stay as they are until their user upgrades them.
func OfProvider(labels map[string]string) bool {
	return labels["addonmanager.kubernetes.io/mode"] == "Reconcile" ||
		labels["kubernetes.azure.com/managedby"] == "aks" ||
		labels["app.kubernetes.io/managed-by"] == "kops"
}

// IsBundled reports whether a Helm release comes with RKE2, which upgrades it with its servers.
func IsBundled(namespace, release string) bool {
	return namespace == "kube-system" && strings.HasPrefix(release, "rke2-")
}
