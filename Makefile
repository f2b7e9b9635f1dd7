# Needs only Go, make and git. Other tools are installed on first use, at pinned
# versions, into $REFIT_TOOLS (default: refit/tools in the user's cache folder).

# Go's race detector needs a C compiler, and Go turns cgo off where it finds none.
CGO := $(shell go env CGO_ENABLED)

# Everything else is compiled as a release is. So lint, test and dist share one build cache,
# whatever the checkout's folder, and Go links by itself, which is several times quicker.
export CGO_ENABLED := 0
export GOFLAGS := $(shell go env GOFLAGS) -trimpath

TOOLS := go run ./testsuite/cmd/tools
MODULES := . $(patsubst %/go.mod,%,$(wildcard testsuite/tools/*/go.mod))

.PHONY: build dist image tools unit test test-released lint vulncheck demo demo-stop

build:
	go build -o bin/refit ./cmd/refit

# For example: make dist VERSION=v1.0.0 PLATFORMS=linux/arm64. Needs GNU tar and sha256sum.
VERSION := $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
PLATFORMS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
DEPENDENCY := {{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}} {{.Dir}}{{end}}{{end}}

# Puts refit for the shell's $os and $arch in the folder $into, with the licences.
define release
GOOS=$$os GOARCH=$$arch go build -buildvcs=false \
	-ldflags '-s -w -X github.com/refit-project/refit/internal/cli.distVersion=$(VERSION)' -o $$into/refit ./cmd/refit; \
cp LICENSE $$into; \
folders=$$(GOOS=$$os GOARCH=$$arch go list -deps -f '$(DEPENDENCY)' ./cmd/refit); \
printf 'Go %s\n%s\n' "$$(go env GOROOT)" "$$folders" | LC_ALL=C sort -u | while read -r module folder; do \
	find "$$folder/" -maxdepth 1 -type f \( -iname '*licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) ! -name '*.go' | LC_ALL=C sort | \
	while read -r file; do printf '\n==> %s: %s\n\n' "$$module" "$${file##*/}"; cat "$$file"; done; \
done >$$into/THIRD_PARTY_LICENSES
endef

dist:
	rm -rf dist
	@set -e; for platform in $(PLATFORMS); do \
		os=$${platform%/*}; arch=$${platform#*/}; name=refit_$(VERSION)_$${os}_$$arch; into=dist/$$name; \
		echo $$into.tar.gz; \
		$(release); \
		tar -czf $$into.tar.gz -C dist --owner=0 --group=0 --mode=go=rX $$name; \
		rm -r $$into; \
	done
	cd dist && sha256sum *.tar.gz >SHA256SUMS

# The warden's image, in dist/image. To push it too: make image IMAGE=registry.example.com/refit:v1.0.0
# Only the command line can ask for a push, since a CI job's environment may have an IMAGE of its own.
IMAGE :=
ARCHITECTURES = $(patsubst linux/%,%,$(filter linux/%,$(PLATFORMS)))

image:
	rm -rf dist/image
	@set -e; builds=$$(mktemp -d); trap 'rm -rf "$$builds"' EXIT; os=linux; \
		for arch in $(ARCHITECTURES); do into=$$builds/$$arch; $(release); done; \
		go run ./testsuite/cmd/image -version '$(VERSION)' -out dist/image -push '$(IMAGE)' $(addprefix $$builds/,$(ARCHITECTURES))

tools:
	@$(TOOLS) lab >/dev/null

# The packages whose tests need tools or servers, longest first. All others that have tests are unit tests.
LAB := $(addprefix ./testsuite/,e2e component chaos differential internal/lab internal/localmode internal/sshd fleet bench kubeadm)
UNIT = $(filter-out $(shell go list $(LAB)),$(shell go list -f '{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}}{{end}}' ./...))

# go test repeats only the tests that a change can affect.
unit:
	@CGO_ENABLED=$(CGO) go test $(if $(filter 1,$(CGO)),-race) -vet=off $(TESTFLAGS) $(UNIT)

# The lab's tests drive a binary, which go test's cache can't see. It is linked once for all of them.
REFIT_UNDER_TEST ?= $(CURDIR)/bin/test/refit

test: tools
	go build -buildvcs=false -ldflags=-w -o bin/test/refit ./cmd/refit
	@REFIT_UNDER_TEST='$(REFIT_UNDER_TEST)' go test -count=1 -vet=off -timeout 75m $(TESTFLAGS) $(UNIT) $(LAB)

# Has today's refit take over from the one of format 1, which it builds from git's history.
RELEASED := 8474995

test-released: tools
	@set -e; old=$$(mktemp -d); trap 'rm -rf "$$old"' EXIT; \
		git archive $(RELEASED) | tar -x -C "$$old"; go -C "$$old" build -buildvcs=false -ldflags=-w -o refit ./cmd/refit; \
		REFIT_RELEASED="$$old/refit" go test -count=1 -vet=off -timeout 30m -tags released -run TestReleased $(TESTFLAGS) ./testsuite/e2e

# golangci-lint's cache holds absolute paths, so a cache that two checkouts share reports files of the other.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache
lint:
	@files=$$(gofmt -l .) && test -z "$$files" || { echo "Run gofmt -w on:" $$files; exit 1; }
	@for module in $(MODULES); do go -C $$module mod tidy -diff || { echo "Run go mod tidy in $$module"; exit 1; }; done
	go vet ./...
	bin=$$($(TOOLS) golangci-lint) && "$$bin/golangci-lint" run ./...
	bin=$$($(TOOLS) workflowcheck) && "$$bin/workflowcheck" -config workflows/workflowcheck.yaml ./workflows/... ./internal/service/webhook/...

# Not part of lint: it needs Go's vulnerability database, and its verdict changes with no commit.
vulncheck:
	bin=$$($(TOOLS) govulncheck) && "$$bin/govulncheck" ./cmd/refit

# KEEP=1 leaves the lab running until demo-stop.
demo:
	@go run ./testsuite/cmd/demo $(if $(filter-out 0,$(KEEP)),-keep)

demo-stop:
	@go run ./testsuite/cmd/demo -stop

.PHONY: e2e-kubeadm

# Needs root. See docs/kubeadm-lab.md.
e2e-kubeadm:
	go test -count=1 -vet=off -timeout 90m -v ./testsuite/kubeadm -kubeadm

.PHONY: chaos chaos-broken bench bench-fleet bench-recovery bench-guard

# For example: make chaos SEED=7 LABS=12 SHARD=1/2 FILTER='^kill/' RESUME=1
# The others are REFIT, OUT, EVERY_WRITE=1, TOFU=1 and SCRIPT=1. See: go run ./testsuite/cmd/chaos -h
chaos: tools
	@go run ./testsuite/cmd/chaos $(addprefix -seed ,$(SEED)) $(addprefix -labs ,$(LABS)) $(addprefix -shard ,$(SHARD)) \
		$(addprefix -refit ,$(REFIT)) $(addprefix -out ,$(OUT)) -filter '$(value FILTER)' \
		$(addprefix -resume=,$(RESUME)) $(addprefix -every-write=,$(EVERY_WRITE)) $(addprefix -script=,$(SCRIPT)) $(addprefix -tofu=,$(TOFU))

# Builds refit broken in seven ways, one for each promise, and wants the checker to catch each. PROMISE=3 picks one.
chaos-broken: tools
	@go run ./testsuite/cmd/chaos -broken $(addprefix -promise ,$(PROMISE))

# For example: make bench BENCH=Small RUNS=5. See docs/performance.md.
bench: tools
	go test -v -run '^$$' -bench '$(or $(BENCH),.)' -benchtime 1x -timeout 2h ./testsuite/bench -runs $(or $(RUNS),3)

# With AT_ONCE=10, both sizes have as many clusters at work.
bench-fleet: tools
	go test -v -run '^$$' -bench . -benchtime 1x -timeout 30m ./testsuite/fleet -at-once $(or $(AT_ONCE),100)

bench-recovery: tools
	go test -run '^$$' -bench . -benchtime $(or $(RUNS),5)x -timeout 30m ./testsuite/chaos
	go test -run '^$$' -bench 'Finisher|Warden' -benchtime 1x -count $(or $(RUNS),5) -timeout 60m ./testsuite/e2e

bench-guard: tools
	go test -run '^$$' -bench GuardMemory -benchtime $(or $(RUNS),3)x ./testsuite/e2e

.PHONY: differential

# For example: make differential CLUSTERS=200 SEED=1. With VARIANTS='^NodePorts/', each variant that matches runs once.
differential: tools
	go test -count=1 -vet=off -v -timeout 2h ./testsuite/differential -clusters $(or $(CLUSTERS),200) -seed $(or $(SEED),1) -variants '$(value VARIANTS)'

.PHONY: simulate

# For example: make simulate RUNS=10000 SEED=1. With RUNS=1 it prints that seed's trace.
simulate:
	go test -count=1 -vet=off -v -timeout 2h -run TestSimulatedRuns ./testsuite/simulation -runs $(or $(RUNS),10000) -seed $(or $(SEED),1)

.PHONY: fuzz

# go test fuzzes one target at a time. An input that fails is saved under testdata/fuzz: commit it with the fix.
fuzz:
	@grep -rHo --include='*_test.go' '^func Fuzz[A-Za-z0-9]*' spec internal | while IFS=': ' read -r file _ name; do \
		echo "$$name in $$file"; \
		go test -run '^$$' -fuzz "^$$name\$$" -fuzztime $(or $(FUZZTIME),30s) $(TESTFLAGS) "./$${file%/*}" || exit 1; \
	done
