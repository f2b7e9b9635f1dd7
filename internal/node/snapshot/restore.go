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
type restore struct {
	saved   spec.SavedSnapshot
	facts   facts
	servers []string
}

func (r restore) steps(preset spec.Preset) []spec.RestoreStep {
	switch {
	case preset == spec.PresetKubeadm:
		return r.kubeadm()
	case preset != "" && r.saved.Format == "sqlite":
		return r.sqlite(preset)
	case preset != "":
		return r.clusterReset(preset)
	case r.saved.Format == "etcd":
		return []spec.RestoreStep{
			do("On "+r.saved.Place()+", check the file and unpack it.", r.check(), words("etcdutl", "snapshot", "restore", r.saved.Path, "--data-dir", r.folder()+"/restored")),
			do("Stop the API servers and etcd, and start etcd on that data, as your platform's manual says."),
		}
	}
	return []spec.RestoreStep{do("On "+r.saved.Place()+", check the file.", r.check()), do("Restore it with the tool that made it.")}
}

func (r restore) kubeadm() (steps []spec.RestoreStep) {
	data, manifests, members := r.facts.Get("data"), r.facts.Get("manifests"), r.facts["member"]
	// Both are inside the data folder, which is often a disk of its own.
	unpacked, replaced := data+"/restored-"+r.id(), data+"/member-before-"+r.id()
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
		unpack := []string{etcdutl, "snapshot", "restore", r.saved.Path, "--data-dir", unpacked, "--name", name,
			"--initial-advertise-peer-urls", peerURL, "--initial-cluster", strings.Join(members, ","), "--initial-cluster-token", r.id()}
		if r.facts.Has("bump") { // or controllers would keep what they have cached
			unpack = append(unpack, "--bump-revision", "1000000000", "--mark-compacted")
		}
		where := "On " + r.saved.Place()
		if len(members) > 1 {
			where = "On the member " + name
		}
		steps = append(steps, do(where+", as root, check the file and unpack it.", r.check(), words(unpack...)))
	}

	var pods []string
	for _, pod := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "etcd"} {
		pods = append(pods, pod+".yaml")
	}
	return append(steps,
		do(everywhere+", stop the control plane.", words("mkdir", stopped), words("cd", manifests), words(slices.Concat([]string{"mv"}, pods, []string{stopped})...),
			awaitEnd("kube-apiserver"), awaitEnd("etcd")),
		do(withEtcd+", put the snapshot's data in place.", words("test", "-d", unpacked+"/member"), words("mv", data+"/member", replaced), words("mv", unpacked+"/member", data+"/member")),
		do(everywhere+", start the control plane.", "mv "+text.Shell(stopped)+"/*.yaml "+text.Shell(manifests), "systemctl restart kubelet"),
	)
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
	steps = append(steps,
		do("On "+r.saved.Place()+", restore it. Add any flags that the service gives the server.", stop,
			words(r.facts.Get("program"), "server", "--cluster-reset", "--cluster-reset-restore-path", r.saved.Path, "--data-dir", data)+" --etcd-s3=false"),
		do("When that says to restart without --cluster-reset, start the service.", start))
	if len(others) > 0 {
		steps = append(steps, do("On each other server, set the old data aside, and join again.", words("mv", data+"/server/db", data+"/server/db-before-"+r.id()), start))
	}
	return steps
}

func (r restore) sqlite(preset spec.Preset) []spec.RestoreStep {
	service, db := r.service(preset), r.facts.Get("data")+"/server/db"
	replaced := db + "/before-" + r.id()
	return []spec.RestoreStep{do("On "+r.saved.Place()+", as root, check the file and put it in place.",
		r.check(), words("systemctl", "stop", service), words("mkdir", replaced), "mv "+text.Shell(db)+"/state.db* "+text.Shell(replaced),
		words("cp", r.saved.Path, db+"/state.db"), words("systemctl", "start", service))}
}

func (r restore) service(preset spec.Preset) string {
	return cmp.Or(r.facts.Get("service"), map[spec.Preset]string{spec.PresetK3s: "k3s", spec.PresetRKE2: "rke2-server"}[preset])
}

func (r restore) check() string {
	return words("echo", r.saved.SHA256+"  "+r.saved.Path) + " | sha256sum -c"
}

func (r restore) folder() string { return path.Dir(r.saved.Path) }

// id keeps what one snapshot's restore moves aside from another's.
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
