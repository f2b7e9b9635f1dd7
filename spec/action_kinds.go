package spec

import (
	"bytes"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Job is a privileged pod on the node, with the node's files at /host.
type Job struct {
	Image   string   `json:"image"`
	Command []string `json:"command,omitempty"`
	Args    []string `json:"args,omitempty"`
	// Namespace must admit privileged pods. It is kube-system if empty.
	Namespace string `json:"namespace,omitempty"`
	// PassEnv is as for SSH.
	PassEnv []string `json:"passEnv,omitempty"`
}

func (j Job) passEnv() []string { return j.PassEnv }

// SystemUpgrade has Rancher's system-upgrade-controller upgrade the node. It has exactly one field.
type SystemUpgrade struct {
	// Plan is the path of a file of Plans. The one that selects a node is the template for that node's.
	Plan string `json:"plan,omitempty"`
	// Image is that of the upgrade container. Without a tag, it gets the version's.
	Image string `json:"image,omitempty"`
}

// TakesVersionAsTag is true for an Image that has no tag and no digest.
func (u SystemUpgrade) TakesVersionAsTag() bool {
	return u.Image != "" && !strings.ContainsAny(path.Base(u.Image), ":@")
}

func (u SystemUpgrade) files() []string {
	if u.Plan == "" {
		return nil
	}
	return []string{u.Plan}
}

// SSH runs a script or a preset on the node, through the worker's ssh.
type SSH struct {
	Script Script `json:"script,omitempty"`
	Preset Preset `json:"preset,omitempty"`
	// Config is a file on the worker that ssh reads in place of its usual ones.
	Config string `json:"config,omitempty"`
	User   string `json:"user,omitempty"`
	Sudo   bool   `json:"sudo,omitempty"`
	// PassEnv names variables of the worker's environment to hand on. Their values stay out of the history.
	PassEnv []string `json:"passEnv,omitempty"`
}

func (s SSH) passEnv() []string { return s.PassEnv }

// Script is text that is kept as written: no expression expands in it.
type Script string

// MarshalJSON spells the start of an expression in a way that Encode leaves alone.
func (s Script) MarshalJSON() ([]byte, error) {
	data, err := json.Marshal(string(s))
	return bytes.ReplaceAll(data, []byte("${{"), []byte(`\u0024{{`)), err
}

// Preset is a script that comes with refit.
type Preset string

// The values of Preset.
const (
	PresetKubeadm Preset = "kubeadm"
	PresetK3s     Preset = "k3s"
	PresetRKE2    Preset = "rke2"
	PresetReboot  Preset = "reboot"
)

var releaseForms = map[Preset]*regexp.Regexp{PresetK3s: regexp.MustCompile(`\+k3s[0-9]+$`), PresetRKE2: regexp.MustCompile(`\+rke2r[0-9]+$`)}

// CanInstall is false if the preset needs the whole name of a release, and the version is none.
func (p Preset) CanInstall(version string) bool {
	return releaseForms[p] == nil || releaseForms[p].MatchString(version)
}

// MaySkipMinors is false for a node's upgrade by kubeadm, k3s or RKE2, whose makers allow one minor version at a time.
func (a Action) MaySkipMinors() bool {
	return a.SystemUpgrade == nil && !slices.Contains([]Preset{PresetKubeadm, PresetK3s, PresetRKE2}, a.Preset())
}

// Preset is empty unless the action is an ssh one that names a preset.
func (a Action) Preset() Preset {
	if a.SSH == nil {
		return ""
	}
	return a.SSH.Preset
}
