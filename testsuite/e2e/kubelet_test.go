package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"syscall"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/refit-project/refit/testsuite/internal/lab"
)

// A kubelet runs the chart's pod as a process, from the pod's own spec. It runs
// one at a time, as the pod's ReadWriteOnce volume would make it.
type kubelet struct {
	*scene
	pod     corev1.Pod
	process *process
	// nodes has the node of each pod so far.
	nodes []string
	// anchor is the Secret with which the current token ends.
	anchor string
}

func (s *scene) startKubelet() *kubelet {
	s.t.Helper()
	k := &kubelet{scene: s}
	k.startPod()
	return k
}

// playUntil stops each pod that is evicted, and starts its successor.
func (k *kubelet) playUntil(run *process, done func() bool) {
	k.t.Helper()
	for {
		evicted := false
		run.await("an eviction of the worker, or the goal", func() error {
			evicted = slices.ContainsFunc(k.workerPods(), func(pod corev1.Pod) bool { return pod.UID == k.pod.UID && pod.DeletionTimestamp != nil })
			return unless(evicted || done(), "only %v started", k.started())
		})
		if !evicted {
			return
		}
		k.process.signal(syscall.SIGTERM)
		k.process.wantExit(0)
		if slices.Contains(k.started(), k.pod.Spec.NodeName) {
			k.t.Errorf("the command on %s started while the worker was there", k.pod.Spec.NodeName)
		}
		k.must(k.Client.CoreV1().Pods(chartNamespace).Delete(k.ctx, k.pod.Name, *metav1.NewDeleteOptions(0)))
		k.startPod()
	}
}

func (k *kubelet) startPod() {
	k.t.Helper()
	k.await("the worker's pod to get a node", func() error {
		for _, k.pod = range k.workerPods() {
			if k.pod.DeletionTimestamp == nil {
				return nil
			}
		}
		return fmt.Errorf("none in namespace %s has one", chartNamespace)
	})
	k.nodes = append(k.nodes, k.pod.Spec.NodeName)
	container, address := k.pod.Spec.Containers[0], lab.FreeAddress(k.t)
	here := map[string]string{
		"/var/run/secrets/kubernetes.io/serviceaccount": k.path("account"), "/srv/refit": k.dir,
		fmt.Sprint(":", container.Ports[0].ContainerPort): address,
	}
	for _, mount := range container.VolumeMounts {
		volume := k.pod.Spec.Volumes[slices.IndexFunc(k.pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })]
		if volume.PersistentVolumeClaim != nil {
			here[mount.MountPath] = k.path(volume.PersistentVolumeClaim.ClaimName)
			continue
		}
		files, err := k.Client.CoreV1().ConfigMaps(chartNamespace).Get(k.ctx, volume.ConfigMap.Name, metav1.GetOptions{})
		k.must(err)
		for name, content := range files.Data {
			k.write(mount.MountPath[len("/srv/refit/"):]+"/"+name, content)
		}
	}
	k.write("account/ca.crt", string(k.Config.CAData))
	k.issueToken()
	k.process = k.startContainer(container.Args, k.environment(container), here)
	for _, probe := range []*corev1.Probe{container.LivenessProbe, container.ReadinessProbe} {
		wantEqual(k.t, "the port of a probe", probe.HTTPGet.Port.String(), container.Ports[0].Name)
		k.process.awaitPage("http://"+address+probe.HTTPGet.Path, http.StatusOK)
	}
}

func (k *kubelet) environment(container corev1.Container) []string {
	k.t.Helper()
	server, err := url.Parse(k.Config.Host)
	k.must(err)
	env := []string{"KUBERNETES_SERVICE_HOST=" + server.Hostname(), "KUBERNETES_SERVICE_PORT=" + server.Port()}
	fields := map[string]string{"metadata.namespace": k.pod.Namespace, "metadata.name": k.pod.Name, "spec.nodeName": k.pod.Spec.NodeName}
	for _, v := range container.Env {
		switch from := v.ValueFrom; {
		case from == nil:
		case from.FieldRef != nil:
			v.Value = fields[from.FieldRef.FieldPath]
		default:
			secret, err := k.Client.CoreV1().Secrets(chartNamespace).Get(k.ctx, from.SecretKeyRef.Name, metav1.GetOptions{})
			k.must(err)
			v.Value = string(secret.Data[from.SecretKeyRef.Key])
		}
		env = append(env, v.Name+"="+v.Value)
	}
	return env
}

// issueToken writes a token that lasts as long as a Secret of its own,
// since the API server issues none that expires within a test.
func (k *kubelet) issueToken() {
	k.t.Helper()
	core := k.Client.CoreV1()
	anchor, err := core.Secrets(chartNamespace).Create(k.ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{GenerateName: "token-"}}, metav1.CreateOptions{})
	k.must(err)
	issued, err := core.ServiceAccounts(chartNamespace).CreateToken(k.ctx, k.pod.Spec.ServiceAccountName, &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{BoundObjectRef: &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Secret", Name: anchor.Name}},
	}, metav1.CreateOptions{})
	k.must(err)
	k.must(os.Rename(k.write("account/next", issued.Status.Token), k.path("account/token")))
	k.anchor = anchor.Name
}

// rotateToken returns once the API server refuses the old one.
func (k *kubelet) rotateToken() {
	k.t.Helper()
	config, anchor := rest.AnonymousClientConfig(k.Config), k.anchor
	config.BearerToken = k.read("account/token")
	old, err := kubernetes.NewForConfig(config)
	k.must(err)
	k.issueToken()
	k.must(k.Client.CoreV1().Secrets(chartNamespace).Delete(k.ctx, anchor, metav1.DeleteOptions{}))
	k.await("the end of the old token", func() error {
		_, err := old.CoreV1().Nodes().List(k.ctx, metav1.ListOptions{Limit: 1})
		return unless(apierrors.IsUnauthorized(err), "a request with it got: %v", err)
	})
}
