package roll

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	kubernetes "k8s.io/apimachinery/pkg/version"

	"github.com/refit-project/refit/internal/base/version"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/kube/health"
)

// Server is an API server, at the version that it behaves as.
type Server struct {
	// Node is empty for the one that answered refit, wherever that runs.
	Node    string
	Version string
	// Binary is set if Version is only emulated.
	Binary string
	// trust is how much of Version is the server's own.
	trust precision
}

type precision int

const (
	_ precision = iota // the zero value is exact
	// upToPatch is for an image's tag, which lacks the vendor's suffix or spells it differently.
	upToPatch
	// upToMinor is for an emulated version, and for a kubelet that is upgraded apart from its server.
	upToMinor
)

// String words the version, and where it comes from.
func (s Server) String() string {
	words := s.Version
	if s.Binary != "" {
		words += " (emulated by " + s.Binary + ")"
	}
	if s.Node != "" {
		words += " on " + s.Node
	}
	return words
}

// Minor is 34 for v1.34.3, and 0 for what can't be read.
func (s Server) Minor() int {
	v, _ := version.Parse(s.Version)
	return v.MinorNumber()
}

// Behind reports whether the server has yet to reach the target. So has the answering one if its version can't be read.
func (s Server) Behind(target string) bool {
	wanted, err := version.Parse(target)
	switch {
	case err != nil || (s.Node != "" && s.Minor() == 0):
		return false
	case s.trust == upToMinor:
		return s.Minor() < wanted.MinorNumber()
	case s.trust == upToPatch:
		target = wanted.Bare()
	}
	relation, _ := version.Compare(s.Version, target)
	return relation == version.Behind
}

// IsGuessed is true if only a kubelet, which is upgraded apart from the server, tells its version.
func (s Server) IsGuessed() bool { return s.trust == upToMinor && s.Binary == "" }

func (s Server) emulating(minor string) Server {
	if emulated := (Server{s.Node, minor, s.Version, upToMinor}); emulated.Minor() > 0 && emulated.Minor() < s.Minor() {
		return emulated
	}
	return s
}

// Answering is the server that gave this answer. Before the answer had fields for it, an emulated version stood in Minor.
func Answering(info kubernetes.Info) Server {
	return Server{Version: info.GitVersion}.emulating("1." + strings.TrimSuffix(cmp.Or(info.EmulationMinor, info.Minor), "+"))
}

var (
	imageTag     = regexp.MustCompile(`:(v?1\.[0-9]+\.[0-9]+)[^/]*$`)
	emulatedFlag = regexp.MustCompile(`--emulated-version[= ](?:kube=)?(1\.[0-9]+)`)
)

// ServerOn is the server of a node that has one. Its static pod among the node's pods tells the
// version. Without that the kubelet does, as where both are one program.
func ServerOn(node *corev1.Node, pods []corev1.Pod) Server {
	s := Server{Node: node.Name, Version: node.Status.NodeInfo.KubeletVersion}
	if !strings.Contains(s.Version, "+k3s") {
		s.trust = upToMinor
	}
	for i := range pods {
		if pod := &pods[i]; pod.Spec.NodeName != node.Name || !health.IsStatic(pod) || !strings.HasPrefix(pod.Name, "kube-apiserver") {
			continue
		}
		for _, container := range pods[i].Spec.Containers {
			if container.Name != "kube-apiserver" {
				continue
			}
			if tag := imageTag.FindStringSubmatch(container.Image); tag != nil {
				s.Version, s.trust = tag[1], upToPatch
			}
			if flag := emulatedFlag.FindStringSubmatch(strings.Join(slices.Concat(container.Command, container.Args), " ")); flag != nil {
				s = s.emulating(flag[1])
			}
		}
	}
	return s
}

// Oldest returns the first server, unless another is at an earlier minor version.
func Oldest(servers []Server) Server {
	oldest := servers[0]
	for _, s := range servers[1:] {
		if s.Minor() > 0 && s.Minor() < oldest.Minor() {
			oldest = s
		}
	}
	return oldest
}

// MayLag reports whether a kubelet is new enough for an API server. Both are minor versions.
func MayLag(kubelet, server int) bool { return server-kubelet <= AllowedLag(kubelet) }

// AllowedLag is how many minor versions a kubelet may be behind an API server.
func AllowedLag(kubelet int) int {
	if kubelet < 25 {
		return 2
	}
	return 3
}

// Skew is a rule of Kubernetes' skew policy that an upgrade would break.
type Skew int

// The values of Skew.
const (
	NoSkew Skew = iota
	// KubeletTooNew is a worker at a later minor version than a server.
	KubeletTooNew
	// ServersApart is two servers more than one minor version apart.
	ServersApart
)

// SkewOf says what taking the nodes to a minor version would break, and against which server. The first
// server is the answering one. Those on the nodes themselves are taken to go before the workers among them.
func SkewOf(nodes []contract.Node, minor int, servers []Server) (Skew, Server) {
	moves := func(n contract.Node) bool { return n.Behind && n.ControlPlane && !n.EtcdOnly }
	staying := slices.DeleteFunc(slices.Clone(servers), func(s Server) bool {
		return slices.ContainsFunc(nodes, func(n contract.Node) bool { return moves(n) && n.Name == s.Node })
	})
	if slices.ContainsFunc(nodes, moves) {
		if oldest := Oldest(staying); oldest.Minor() > 0 && oldest.Minor() < minor-1 {
			return ServersApart, oldest
		}
		staying = staying[1:] // the answering one may be on any of them
	}
	staying = slices.DeleteFunc(staying, func(s Server) bool { return s.Minor() == 0 || s.Minor() >= minor })
	if len(staying) > 0 && slices.ContainsFunc(nodes, func(n contract.Node) bool { return n.Behind && !n.ControlPlane }) {
		return KubeletTooNew, Oldest(staying)
	}
	return NoSkew, Server{}
}
