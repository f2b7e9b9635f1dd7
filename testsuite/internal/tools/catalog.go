package tools

import (
	"fmt"
	"os"
	"runtime"

	"github.com/refit-project/refit/testsuite/internal/download"
)

// The Kubernetes versions of the lab, one for each minor. Most tests go from the old one to the new one.
const (
	OldestKubernetes = "1.31.4"
	OlderKubernetes  = "1.32.3"
	OldKubernetes    = "1.33.4"
	NewKubernetes    = "1.34.3"
)

// HelmProviderVersion is that of Terraform's Helm provider.
const HelmProviderVersion = "3.1.2"

// A Tool is a set of programs that are installed together.
type Tool struct {
	// Name identifies the tool on the command line and in the cache.
	Name string
	// program is the name of its one program, if that differs.
	program string

	// Built from the module in testsuite/tools/Name, whose go.mod pins it.
	goPackage string

	// Or the machine's own copy under one of these names, and failing that the distribution's packages.
	machineNames, debianPackages []string

	// Otherwise from conda-forge, or from the makers.
	version      string
	condaPackage string
	releases     map[string]download.Program // by program name
	linuxOnly    bool
}

// The tools that have one program, named like the tool.
var (
	Etcd          = Tool{Name: "etcd", goPackage: "go.etcd.io/etcd/server/v3"}
	Etcdctl       = Tool{Name: "etcdctl", goPackage: "go.etcd.io/etcd/etcdctl/v3"}
	Etcdutl       = Tool{Name: "etcdutl", goPackage: "go.etcd.io/etcd/etcdutl/v3"}
	Kwok          = Tool{Name: "kwok", goPackage: "sigs.k8s.io/kwok/cmd/kwok"}
	Workflowcheck = Tool{Name: "workflowcheck", goPackage: "go.temporal.io/sdk/contrib/tools/workflowcheck"}
	Govulncheck   = Tool{Name: "govulncheck", goPackage: "golang.org/x/vuln/cmd/govulncheck"}
	Temporal      = temporal("1.7.0")
	Kubectl       = single("kubectl", NewKubernetes, "kubernetes-client", kubernetesRelease("kubectl", NewKubernetes))
	Terraform     = terraform("1.15.5")
	Tofu          = tofu("1.11.5")
	Terragrunt    = terragrunt("1.0.6")
	HelmProvider  = helmProvider(HelmProviderVersion)
	Helm          = helm("3.19.0")
	DockerCompose = dockerCompose("5.5.1")
	Prometheus    = prometheus("2.34.0")
	Actionlint    = actionlint("1.7.12")
	GolangciLint  = golangciLint("2.12.2")
)

// Helm4 is linked as helm4, beside Helm.
var Helm4 = helm("4.2.0").named("helm4")

// The tools of which any version will do.
var (
	Curl      = Tool{Name: "curl", machineNames: []string{"curl"}, debianPackages: []string{"curl"}}
	SQLite    = Tool{Name: "sqlite3", machineNames: []string{"sqlite3"}, debianPackages: []string{"sqlite3"}}
	SSH       = Tool{Name: "ssh", machineNames: []string{"ssh"}, debianPackages: []string{"openssh-client"}}
	SSHKeygen = Tool{Name: "ssh-keygen", machineNames: []string{"ssh-keygen"}, debianPackages: []string{"openssh-client"}}
	SSHD      = Tool{Name: "sshd", machineNames: []string{"sshd", "/usr/sbin/sshd"}, debianPackages: []string{"openssh-server", "libnss-wrapper"}}
	Chromium  = Tool{
		Name:           "chromium",
		machineNames:   []string{os.Getenv("REFIT_CHROMIUM"), "chromium", "chromium-browser", "google-chrome"},
		debianPackages: []string{"chromium-headless-shell", "fonts-dejavu-core"},
	}
)

// All returns every tool that any machine needs.
func All() []Tool {
	return []Tool{
		Etcd, Kwok, ControlPlane(OldestKubernetes), ControlPlane(OlderKubernetes), ControlPlane(OldKubernetes), ControlPlane(NewKubernetes),
		Temporal, Kubectl, Terraform, Tofu, Terragrunt, HelmProvider, Helm, Helm4, Actionlint, GolangciLint, Workflowcheck,
		DockerCompose, Prometheus, Govulncheck, Curl, SSH, SSHKeygen, SSHD, Chromium,
		Etcdctl, Etcdutl, SQLite,
	}
}

// ControlPlane is kube-apiserver, kube-controller-manager and kube-scheduler at a version such as 1.34.3.
func ControlPlane(version string) Tool {
	releases := map[string]download.Program{}
	for _, program := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		releases[program] = kubernetesRelease(program, version)
	}
	return Tool{Name: "kubernetes-" + version, version: version, condaPackage: "kubernetes-server", releases: releases, linuxOnly: true}
}

func single(name, version, condaPackage string, release download.Program) Tool {
	return Tool{Name: name, version: version, condaPackage: condaPackage, releases: map[string]download.Program{name: release}}
}

// named lets a second version of a tool be installed and linked.
func (t Tool) named(name string) Tool {
	t.program, t.Name = t.Name, name
	return t
}

func kubernetesRelease(program, version string) download.Program {
	url := fmt.Sprintf("https://dl.k8s.io/release/v%s/bin/%s/%s/%s", version, runtime.GOOS, runtime.GOARCH, program)
	return download.Program{URL: url, ChecksumURL: url + ".sha256"}
}

func terraform(version string) Tool {
	base := fmt.Sprintf("https://releases.hashicorp.com/terraform/%[1]s/terraform_%[1]s_", version)
	return single("terraform", version, "terraform", download.Program{
		URL: base + runtime.GOOS + "_" + runtime.GOARCH + ".zip", ChecksumURL: base + "SHA256SUMS", Member: "terraform",
	})
}

func tofu(version string) Tool {
	base := fmt.Sprintf("https://github.com/opentofu/opentofu/releases/download/v%[1]s/tofu_%[1]s_", version)
	return single("tofu", version, "opentofu", download.Program{
		URL: base + runtime.GOOS + "_" + runtime.GOARCH + ".zip", ChecksumURL: base + "SHA256SUMS", Member: "tofu",
	})
}

func terragrunt(version string) Tool {
	base := "https://github.com/gruntwork-io/terragrunt/releases/download/v" + version + "/"
	return single("terragrunt", version, "terragrunt", download.Program{
		URL: base + "terragrunt_" + runtime.GOOS + "_" + runtime.GOARCH, ChecksumURL: base + "SHA256SUMS",
	})
}

func helmProvider(version string) Tool {
	const name = "terraform-provider-helm"
	base := fmt.Sprintf("https://releases.hashicorp.com/%[1]s/%[2]s/%[1]s_%[2]s_", name, version)
	return single(name, version, name, download.Program{
		URL: base + runtime.GOOS + "_" + runtime.GOARCH + ".zip", ChecksumURL: base + "SHA256SUMS", Member: name + "_v" + version + "_x5",
	})
}

func helm(version string) Tool {
	platform := runtime.GOOS + "-" + runtime.GOARCH
	url := fmt.Sprintf("https://get.helm.sh/helm-v%s-%s.tar.gz", version, platform)
	return single("helm", version, "kubernetes-helm", download.Program{
		URL: url, ChecksumURL: url + ".sha256sum", Member: platform + "/helm",
	})
}

func dockerCompose(version string) Tool {
	machine := map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH]
	url := fmt.Sprintf("https://github.com/docker/compose/releases/download/v%s/docker-compose-%s-%s", version, runtime.GOOS, machine)
	return single("docker-compose", version, "docker-compose", download.Program{URL: url, ChecksumURL: url + ".sha256"})
}

func temporal(version string) Tool {
	base := "https://github.com/temporalio/cli/releases/download/v" + version
	return single("temporal", version, "temporalio-cli", download.Program{
		URL:         fmt.Sprintf("%s/temporal_cli_%s_%s_%s.tar.gz", base, version, runtime.GOOS, runtime.GOARCH),
		ChecksumURL: base + "/checksums.txt",
		Member:      "temporal",
	})
}

func prometheus(version string) Tool {
	base := "https://github.com/prometheus/prometheus/releases/download/v" + version + "/"
	name := fmt.Sprintf("prometheus-%s.%s-%s", version, runtime.GOOS, runtime.GOARCH)
	return single("prometheus", version, "prometheus", download.Program{
		URL: base + name + ".tar.gz", ChecksumURL: base + "sha256sums.txt", Member: name + "/prometheus",
	})
}

func actionlint(version string) Tool {
	base := fmt.Sprintf("https://github.com/rhysd/actionlint/releases/download/v%[1]s/actionlint_%[1]s_", version)
	return single("actionlint", version, "actionlint", download.Program{
		URL: base + runtime.GOOS + "_" + runtime.GOARCH + ".tar.gz", ChecksumURL: base + "checksums.txt", Member: "actionlint",
	})
}

func golangciLint(version string) Tool {
	base := "https://github.com/golangci/golangci-lint/releases/download/v" + version + "/"
	name := fmt.Sprintf("golangci-lint-%s-%s-%s", version, runtime.GOOS, runtime.GOARCH)
	return single("golangci-lint", version, "golangci-lint", download.Program{
		URL: base + name + ".tar.gz", ChecksumURL: base + "golangci-lint-" + version + "-checksums.txt", Member: name + "/golangci-lint",
	})
}
