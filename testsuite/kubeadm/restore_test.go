package kubeadm

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"path"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/testsuite/internal/checker"
	"github.com/refit-project/refit/testsuite/internal/lab"
)

// saveAndRestoreEtcd takes one snapshot over ssh and one through a Job, and restores the second. The programs are those in the image of etcd, which has that minor.
func (s *scene) saveAndRestoreEtcd(before checker.Snapshot, minor string) {
	s.kubectl("create", "configmap", "earlier")
	s.run(0, "run", s.path("snapshots.yaml"))
	s.wantNothingHeld(before)
	s.wantOutput(s.run(0, "report", "kubeadm"), "on node cp1", "integrity hash matches, and it has", "On the member cp3")
	s.on("cp1", `set -e -- /var/backups/refit/*; [ $# = 2 ]; for saved; do cd "$saved"; sha256sum -c SHA256SUMS; ./etcdutl snapshot status snapshot.db; done
		./etcdutl version | grep -F 'etcdutl version: `+minor+`.'`)
	var report spec.Report
	lab.Must(s.t, json.Unmarshal([]byte(s.run(0, "report", "kubeadm", "--output", "json")), &report))
	s.kubectl("delete", "configmap", "earlier")
	s.kubectl("create", "configmap", "later")

	s.restore(report.Snapshots[1])

	s.await("the objects from before", func(ctx context.Context) error {
		maps := s.client.CoreV1().ConfigMaps(metav1.NamespaceDefault)
		if _, err := maps.Get(ctx, "later", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			return errors.Join(errors.New("the later one is not gone"), err)
		}
		_, err := maps.Get(ctx, "earlier", metav1.GetOptions{})
		return err
	})
	for _, member := range controlPlanes {
		s.await("etcd on "+member, func(ctx context.Context) error { return askMember(ctx, member) })
	}
	s.kubectl("rollout", "restart", "deployment/web")
	s.kubectl("rollout", "status", "--timeout=5m", "deployment/web")
	// The snapshot has the lock and the Job of the run that took it.
	s.run(0, "repair", "kubeadm")
	s.wantNothingHeld(before)
	s.kubectl("delete", "configmap", "earlier")
	s.on("cp1", "rm -r /var/backups/refit/*")
}

// restore does what the report tells a person to do.
func (s *scene) restore(saved spec.SavedSnapshot) {
	for _, step := range saved.Restore {
		s.t.Log(step.Text)
		where := controlPlanes
		if member, named := strings.CutPrefix(step.Text, "On the member "); named {
			member, _, _ = strings.Cut(member, ",")
			where = []string{member}
		}
		for _, node := range where {
			switch {
			case len(step.Commands) > 0:
				s.on(node, "set -e\n"+strings.Join(step.Commands, "\n"))
			case !strings.HasPrefix(step.Text, "Copy "):
				s.t.Fatalf("the test can't do this: %s", step.Text)
			case node != saved.Node:
				s.copyFolder(path.Dir(saved.Path), saved.Node, node)
			}
		}
	}
}

func (s *scene) copyFolder(folder, from, to string) {
	s.t.Helper()
	archive, err := s.ssh(from, "tar -cP "+folder).Output()
	lab.Must(s.t, err)
	unpack := s.ssh(to, "tar -xP")
	unpack.Stdin = bytes.NewReader(archive)
	lab.Must(s.t, unpack.Run())
}
