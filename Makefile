VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
CONFORMANCE ?= testdata/conformance
PKGS ?= ./...
RUN ?=
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

# The programs that targets need. scripts/tools has their versions.
CLUSTER_TOOLS := kube-apiserver etcd
TEST_TOOLS := $(CLUSTER_TOOLS) moto_server vault kubectl helm helm3 prometheus chromium

# What make test-quick runs: the packages whose rules need no server, and the pins that need none.
QUICK_PKGS := ./internal/base/... ./internal/core/... ./internal/engine/... ./internal/plan ./internal/compat/... \
	./internal/kube/manifest ./internal/kube/merge ./integrations/all ./internal/bundle/check/... ./internal/bundle/validator ./internal/bundle/bundler

# The end-to-end tests that make race runs. Between them they use every integration, a resync, a fleet and a failing cluster.
RACE_E2E := TestAnUpgradeFromEachReleaseWritesNothing|TestThreeWorkersConvergeTwoClustersFromAWebhook|TestAHangingClusterDelaysOnlyItself
RACE_E2E := $(RACE_E2E)|TestAResyncBySurveyFindsEveryHandEdit|TestATemplateRunsAgainWhenABundleChangesItsAnswer

export RUN

.PHONY: help build dist test-quick test race cover chaos fuzz lint generate check-generated conformance demo playground bench clean

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/qfleet
	go build -ldflags "-X main.version=$(VERSION)" -o bin/qfleet ./cmd/qfleet

dist: ## Put release archives, the chart and checksums in dist/ (PLATFORMS=linux/amd64 for one)
	@scripts/dist "$(VERSION)" $(PLATFORMS)

demo: build ## Watch qfleet reconcile examples/app-interface on a local API server
	@scripts/tools install $(CLUSTER_TOOLS)
	@go build -o bin/demo ./examples/demo
	@bin/demo

playground: build ## The demo, but it stays up and suggests commands to try
	@scripts/tools install $(CLUSTER_TOOLS)
	@scripts/tools install --optional kubectl
	@go build -o bin/demo ./examples/demo
	@bin/demo -stay

bench: build ## Measure speed and memory beside a bare client (BENCH=-help for the flags)
	@scripts/tools install $(CLUSTER_TOOLS)
	@go build -o bin/bench ./bench
	@bin/bench $(BENCH)

test-quick: ## Run the tests that need no server, in seconds (RUN=regexp for fewer)
	@QFLEET_TEST_QUICK=1 scripts/test $(QUICK_PKGS)

test: ## Run all tests, end-to-end ones included (PKGS=./dir/... or RUN=regexp for fewer)
	@scripts/tools install --optional $(TEST_TOOLS)
	@scripts/test $(PKGS)

race: ## Run the tests with the race detector; of e2e only a few, on a binary that has it too
	@scripts/tools install --optional $(TEST_TOOLS)
	@RUN_E2E='^($(RACE_E2E))$$' scripts/test --race $(PKGS)

cover: ## Run all tests, and report what they and the binary ran (writes bin/cover.html)
	@scripts/tools install --optional $(TEST_TOOLS)
	@scripts/cover $(PKGS)

chaos: ## Run a fleet under faults (CHAOS=-short, or CHAOS="-seeds 7,8 -faults 100")
	@scripts/tools install $(CLUSTER_TOOLS) vault
	AWS_EC2_METADATA_DISABLED=true go test -tags chaos -count=1 -timeout=60m -parallel=2 -v -run '^TestChaos' ./e2e $(CHAOS)

fuzz: ## Fuzz each parser in turn (FUZZTIME=2m each; PKGS=./dir/... for fewer)
	@set -e; for dir in $$(go list -f '{{.Dir}}' $(PKGS)); do \
		for target in $$(grep -hso '^func Fuzz[A-Za-z0-9]*' "$$dir"/*_test.go | cut -c6-); do \
			echo "$$target"; go test "$$dir" -run '^$$' -fuzz "^$$target\$$" -fuzztime $(or $(FUZZTIME),2m) -fuzzminimizetime 100x; \
		done; \
	done

conformance: ## Run the conformance tests on the cases in CONFORMANCE=DIR
	@scripts/conformance "$(CONFORMANCE)"

lint: ## Run gofmt, go vet and golangci-lint, and check that go.mod is tidy
	@scripts/check-format
	go mod tidy -diff
	go vet -tags chaos,record $(PKGS)
	scripts/tools run golangci-lint run $(PKGS)

generate: ## Regenerate generated code
	go generate ./...

check-generated: ## Fail if generated code is out of date
	@scripts/check-generated

clean: ## Remove what was built; the programs in .tools stay
	rm -rf bin dist
