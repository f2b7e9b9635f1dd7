# Needs only Go, make and git. Other tools are installed on first use, at pinned
# versions, into $REFIT_TOOLS (default: refit/tools in the user's cache folder).

TOOLS := go run ./testsuite/cmd/tools
MODULES := . $(patsubst %/go.mod,%,$(wildcard testsuite/tools/*/go.mod))

.PHONY: build tools test lint demo demo-stop

build:
	go build -o bin/refit ./cmd/refit

tools:
	@$(TOOLS) lab >/dev/null

# The tests drive binaries that they build themselves, which go test's cache can't see.
test: tools
	go test -count=1 -timeout 20m $(TESTFLAGS) ./...

lint:
	@files=$$(gofmt -l .) && test -z "$$files" || { echo "Run gofmt -w on:" $$files; exit 1; }
	@for module in $(MODULES); do go -C $$module mod tidy -diff || { echo "Run go mod tidy in $$module"; exit 1; }; done
	go vet ./...
	bin=$$($(TOOLS) golangci-lint) && "$$bin/golangci-lint" run ./...
	bin=$$($(TOOLS) workflowcheck) && "$$bin/workflowcheck" $(addprefix -config ,$(wildcard workflows/workflowcheck.yaml)) ./workflows/...

# KEEP=1 leaves the lab running until demo-stop.
demo:
	@go run ./testsuite/cmd/demo $(if $(filter-out 0,$(KEEP)),-keep)

demo-stop:
	@go run ./testsuite/cmd/demo -stop
