package snapshot

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/spec"
)

// restore words the way back. No command in it deletes anything: what is replaced is moved aside.
// A person may go through it twice, or paste a step after the one before has failed.
type restore struct {
	saved   spec.SavedSnapshot
	facts   facts
	servers []string
}

// bumpRevision keeps controllers from trusting what they have cached. Every member must get the same number.
var bumpRevision = []string{"--bump-revision", "1000000000", "--mark-compacted"}

// dropCaches is for a restore that can't bump the revision.
var dropCaches = do("Restart every kubelet or agent, and the pods of every controller. They still have objects from after the snapshot in their caches.")

func (r restore) steps(preset spec.Preset) []spec.RestoreStep {
	switch {
	case preset == spec.PresetKubeadm:
		return r.kubeadm()
	case preset != "" && r.saved.Format == "sqlite":
		return append(r.sqlite(preset), dropCaches)
	case preset != "":
		return append(r.clusterReset(preset), dropCaches)
	case r.saved.Format == "etcd":
		unpack := append([]string{"etcdutl", "snapshot", "restore", r.saved.Path, "--data-dir", r.folder() + "/restored"}, bumpRevision...)
		return []spec.RestoreStep{
			do("On "+r.saved.Place()+", check the file and unpack it. With several members, do that for each, and add its --name, --initial-cluster and --initial-advertise-peer-urls.",
				r.check(), words(unpack...)),
			do("Stop the API servers and etcd, and start etcd on that data, as your platform's manual says."),
		}
	}
	return []spec.RestoreStep{do("On "+r.saved.Place()+", check the file.", r.check()), do("Restore it with the tool that made it.")}
}

func (r restore) kubeadm() (steps []spec.RestoreStep) {
	data, manifests, members := r.facts.Get("data"), r.facts.Get("manifests"), r.facts["member"]
	// Both are inside the data folder, which is often a disk of its own.
	unpacking, unpacked := data+"/unpacking-"+r.id(), data+"/restored-"+r.id()
	stopped := path.Dir(manifests) + "/stopped-" + r.id()
	everywhere, withEtcd := "On "+r.saved.Place(), "On "+r.saved.Place()
	if len(members) > 1 || len(r.servers) > 1 {
		everywhere, withEtcd = "On every control-plane node", "When all have stopped, on every member of etcd"
		steps = append(steps, do("Copy "+r.folder()+" from "+r.saved.Place()+" to the same path on every member of etcd."))
	}

	etcdutl := "etcdutl"
	if r.facts.Has("etcdutl") {
		etcdutl = r.folder() + "/etcdutl"
	}
	for _, member := range members {
		name, peerURL, _ := strings.Cut(member, "=")
		unpack := []string{etcdutl, "snapshot", "restore", r.saved.Path, "--data-dir", unpacking, "--name", name,
			"--initial-advertise-peer-urls", peerURL, "--initial-cluster", strings.Join(members, ","), "--initial-cluster-token", r.id()}
		if r.facts.Has("bump") {
			unpack = append(unpack, bumpRevision...)
		}
		where := "On " + r.saved.Place()
		if len(members) > 1 {
			where = "On the member " + name
		}
		steps = append(steps, do(where+", as root, check the file and unpack it.", r.check(), words(unpack...), words("mv", "-T", unpacking, unpacked)))
	}

	var pods []string
	for _, pod := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "etcd"} {
		pods = append(pods, pod+".yaml")
	}
	steps = append(steps,
		do(everywhere+", stop the control plane. That needs a running kubelet.", words("mkdir", "-p", stopped), words("cd", manifests), words(slices.Concat([]string{"mv"}, pods, []string{stopped})...),
			awaitEnd("kube-apiserver"), awaitEnd("etcd")),
		do(withEtcd+", put the snapshot's data in place.", words("ls", "-d", unpacked+"/member", stopped+"/etcd.yaml"), awaitEnd("etcd"),
			setAside(data+"/member"), words("mv", unpacked+"/member", data+"/member")),
		do(everywhere+", start the control plane.", "mv "+text.Shell(stopped)+"/*.yaml "+text.Shell(manifests), "systemctl restart kubelet"),
	)
	if !r.facts.Has("bump") {
		steps = append(steps, dropCaches)
	}
	return steps
}

// setAside moves a folder, if it is there, into a new one beside it.
func setAside(folder string) string {
	return "if " + words("test", "-e", folder) + "; then " + words("mv", folder) + " " + newFolderIn(path.Dir(folder)) + "; fi"
}

func newFolderIn(parent string) string {
	return `"$(` + words("mktemp", "-d", parent+"/before-restore-XXXXXX") + `)"`
}

// awaitEnd looks only on the host's network, since pods may run the same program. It takes no failure of pgrep for an answer.
func awaitEnd(program string) string {
	return "until pgrep -x --ns 1 --nslist net " + program + " >/dev/null; [ $? = 1 ]; do sleep 1; done"
}

// clusterReset is for the etcd of k3s and RKE2.
func (r restore) clusterReset(preset spec.Preset) (steps []spec.RestoreStep) {
	service, data := r.service(preset), r.facts.Get("data")
	stop, start := words("systemctl", "stop", service), words("systemctl", "start", service)
	others := slices.DeleteFunc(slices.Clone(r.servers), func(name string) bool { return name == r.saved.Node })
	steps = append(steps, do("On "+r.saved.Place()+", as root, check the file.", r.check()))
	if len(others) > 0 {
		steps = append(steps, do("On each other server ("+text.List(others, 9)+"), stop the service.", stop))
	}
	// A server that has joined another refuses a reset while it has that one's address.
	steps = append(steps,
		do("On "+r.saved.Place()+", restore it. Add any flags that the service gives the server, except --server.", stop,
			words(r.facts.Get("program"), "server", "--cluster-reset", "--cluster-reset-restore-path", r.saved.Path, "--data-dir", data)+" --etcd-s3=false --server="),
		do("When that says to restart without --cluster-reset, start the service.", start))
	if len(others) > 0 {
		steps = append(steps,
			do("On each other server, see that the setting server, in /etc/rancher/"+string(preset)+"/config.yaml or the service's flags, leads to "+r.saved.Place()+
				". The cluster's first server has no such setting, and would start an empty cluster of its own."),
			do("On one of them at a time, set the old data aside, and join again.", setAside(data+"/server/db"), start))
	}
	return steps
}

func (r restore) sqlite(preset spec.Preset) []spec.RestoreStep {
	service, db := r.service(preset), r.facts.Get("data")+"/server/db"
	return []spec.RestoreStep{do("On "+r.saved.Place()+", as root, check the file and put it in place.",
		r.check(), words("systemctl", "stop", service), "mv "+text.Shell(db)+"/state.db* "+newFolderIn(db),
		words("cp", r.saved.Path, db+"/state.db"), words("systemctl", "start", service))}
}

func (r restore) service(preset spec.Preset) string {
	return cmp.Or(r.facts.Get("service"), map[spec.Preset]string{spec.PresetK3s: "k3s", spec.PresetRKE2: "rke2-server"}[preset])
}

func (r restore) check() string {
	return words("echo", r.saved.SHA256+"  "+r.saved.Path) + " | sha256sum -c"
}

func (r restore) folder() string { return path.Dir(r.saved.Path) }

// id keeps the folders of one snapshot's restore apart from another's.
func (r restore) id() string { return r.saved.SHA256[:8] }

func do(what string, commands ...string) spec.RestoreStep {
	return spec.RestoreStep{Text: what, Commands: commands}
}

func words(all ...string) string {
	quoted := make([]string, len(all))
	for i, word := range all {
		quoted[i] = text.Shell(word)
	}
	return strings.Join(quoted, " ")
}
