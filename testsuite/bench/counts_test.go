package bench_test

import (
	"strconv"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

const account = "contender"

// addAccount gives the contenders an account and a flow schema of their own, so that the API server counts their requests.
func (f *fleet) addAccount() {
	name, create := metav1.ObjectMeta{Name: account}, metav1.CreateOptions{}
	accounts := f.Client.CoreV1().ServiceAccounts(metav1.NamespaceSystem)
	_, err := accounts.Create(f.ctx, &corev1.ServiceAccount{ObjectMeta: name}, create)
	f.must(err)
	_, err = f.Client.RbacV1().ClusterRoleBindings().Create(f.ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: name, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: metav1.NamespaceSystem, Name: account}},
	}, create)
	f.must(err)
	all := []string{"*"}
	_, err = f.Client.FlowcontrolV1().FlowSchemas().Create(f.ctx, &flowcontrolv1.FlowSchema{ObjectMeta: name, Spec: flowcontrolv1.FlowSchemaSpec{
		PriorityLevelConfiguration: flowcontrolv1.PriorityLevelConfigurationReference{Name: "workload-low"}, MatchingPrecedence: 500,
		Rules: []flowcontrolv1.PolicyRulesWithSubjects{{
			Subjects: []flowcontrolv1.Subject{{
				Kind: flowcontrolv1.SubjectKindServiceAccount, ServiceAccount: &flowcontrolv1.ServiceAccountSubject{Namespace: metav1.NamespaceSystem, Name: account},
			}},
			ResourceRules:    []flowcontrolv1.ResourcePolicyRule{{Verbs: all, APIGroups: all, Resources: all, Namespaces: all, ClusterScope: true}},
			NonResourceRules: []flowcontrolv1.NonResourcePolicyRule{{Verbs: all, NonResourceURLs: all}},
		}},
	}}, create)
	f.must(err)
	token, err := accounts.CreateToken(f.ctx, account, &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(24 * 3600))}}, create)
	f.must(err)
	kubeconfig, err := clientcmd.LoadFromFile(f.Kubeconfig)
	f.must(err)
	kubeconfig.AuthInfos[kubeconfig.Contexts[kubeconfig.CurrentContext].AuthInfo] = &api.AuthInfo{Token: token.Status.Token}
	f.must(clientcmd.WriteToFile(*kubeconfig, f.path("kubeconfig")))
}

// counts are the API server's own, with the CPU seconds of the cluster's servers and of all else on the machine.
type counts struct{ requests, evictions, clusterCPU, otherCPU float64 }

func (f *fleet) counts() (c counts) {
	metrics, err := f.Client.RESTClient().Get().AbsPath("/metrics").DoRaw(f.ctx)
	f.must(err)
	c.clusterCPU = f.serversCPU(f.Dir, "etcd", "kube-*", "kwok")
	c.otherCPU = f.machineCPU() - c.clusterCPU
	for line := range strings.Lines(string(metrics)) {
		series, text, _ := strings.Cut(line, "} ")
		value, _ := strconv.ParseFloat(strings.TrimSpace(text), 64) // comments have none
		switch {
		case strings.HasPrefix(series, `apiserver_flowcontrol_dispatched_requests_total{flow_schema="`+account+`"`):
			c.requests += value
		case strings.HasPrefix(series, `apiserver_request_total{code="201"`) && strings.Contains(series, `subresource="eviction"`):
			c.evictions += value
		}
	}
	return c
}

// spentOnRoll fails if a pod was not evicted, or a counter has not moved: either would flatter the figures.
func (f *fleet) spentOnRoll(before counts) counts {
	f.b.Helper()
	c := f.counts()
	c = counts{c.requests - before.requests, c.evictions - before.evictions, c.clusterCPU - before.clusterCPU, c.otherCPU - before.otherCPU}
	if pods := f.deployments * f.replicas; c.evictions < float64(pods) || c.requests < c.evictions || c.clusterCPU <= 0 {
		f.b.Fatalf("a roll with %d pods can't have cost %+v", pods, c)
	}
	return c
}
