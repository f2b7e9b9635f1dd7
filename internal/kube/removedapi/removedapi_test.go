package removedapi

import (
	"testing"

	"k8s.io/apimachinery/pkg/version"
)

func TestRemovalByVersion(t *testing.T) {
	for _, c := range []struct {
		apiVersion, kind, kubernetes string
		gone                         bool
		successor                    string
	}{
		{"policy/v1beta1", "PodSecurityPolicy", "v1.24.17", false, ""},
		{"policy/v1beta1", "PodSecurityPolicy", "1.25", true, ""},
		{"batch/v1beta1", "CronJob", "v1.25.0-rc.1", true, "batch/v1"},
		{"autoscaling/v2beta2", "HorizontalPodAutoscaler", "v1.30.4-eks-a737599", true, "autoscaling/v2"},
		{"extensions/v1beta1", "Ingress", "v1.21.3", false, "networking.k8s.io/v1"},
		{"networking.k8s.io/v1beta1", "ServiceCIDR", "v1.36.1", false, "networking.k8s.io/v1"},
		{"networking.k8s.io/v1beta1", "ServiceCIDR", "v1.37.0+k3s1", true, "networking.k8s.io/v1"},
		{"resource.k8s.io/v1alpha3", "ResourceClaim", "v1.34.0", true, "resource.k8s.io/v1"},
		{"resource.k8s.io/v1beta1", "ResourceClaim", "v1.37.0", false, "resource.k8s.io/v1"},
		{"batch/v1beta1", "CronJob", "", false, "batch/v1"},
		{"apps/v1", "Deployment", "1.99", false, ""},
		{"example.com/v1beta1", "Ingress", "1.99", false, ""},
	} {
		r, found := Find(c.apiVersion, c.kind)
		if gone := found && r.By(c.kubernetes); gone != c.gone || r.Successor != c.successor {
			t.Errorf("%+v: got %+v, gone %t", c, r, gone)
		}
	}
}

func TestAnAPIIsDeprecatedForItsLastThreeMinors(t *testing.T) {
	for kubernetes, want := range map[string]bool{"v1.28.9": false, "v1.29.0": true, "1.31": true, "": false} {
		if got := (Removal{In: "1.32"}).DeprecatedIn(kubernetes); got != want {
			t.Errorf("%q: got %t", kubernetes, got)
		}
	}
}

func TestAServerHasTheAPIsOfTheVersionThatItEmulates(t *testing.T) {
	for server, want := range map[version.Info]string{
		{GitVersion: "v1.34.3", Minor: "34", EmulationMinor: "33"}: "1.33",
		{GitVersion: "v1.34.3", Minor: "34", EmulationMinor: "34"}: "v1.34.3",
		{GitVersion: "v1.32.1", Minor: "31"}:                       "1.31",
		{GitVersion: "v1.30.4-eks-a737599", Minor: "30+"}:          "v1.30.4-eks-a737599",
		{GitVersion: "v1.30.4"}:                                    "v1.30.4",
	} {
		if got := ServedBy(server); got != want {
			t.Errorf("%#v: got %s, want %s", server, got, want)
		}
	}
}
