CONFIG ?= infra/agent.yaml
WORKER ?= functions/worker
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
PLATFORMS ?= $(shell go env GOHOSTOS)/$(shell go env GOHOSTARCH)
DIST ?= .build/dist
SEEDS ?= 100000

CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/baton
GOLANGCI_LINT_VERSION := 2.15.0
GOVULNCHECK_VERSION := 1.10.0
FUNCTIONS := Ingress Worker Heartbeat Api

# SAM sets GOOS and GOARCH for Lambda, but tools must run on this machine.
HOST_GO := GOOS= GOARCH= go
RACE = $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)

.DEFAULT_GOAL := help
.PHONY: help demo dev test lint check build $(FUNCTIONS:%=build-%) deploy install dist sim mutants chaos bench eval conformance vuln

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-12s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

demo: ## Kill a worker in the middle of a turn, and watch the one reply arrive
	go run ./infra/baton demo

dev: ## Run the local stack on the binaries built from functions/ (ARGS adds flags)
	go build -o .build/local/ ./infra/baton ./functions/ingress ./functions/heartbeat ./functions/api
	go -C "$(WORKER)" build -o "$(CURDIR)/.build/local/worker"
	exec .build/local/baton dev --functions .build/local --config "$(CONFIG)" $(ARGS)

# The race detector would otherwise sleep for a second at the exit of each package's tests.
test: export GORACE ?= atexit_sleep_ms=0
test: ## Run the tests, with the race detector where cgo is available
	go test $(RACE) -timeout 20m ./...

lint: ## Run gofmt, go vet and golangci-lint
	@files=$$(gofmt -l functions infra pkg) && test -z "$$files" || { echo "gofmt would change:" $$files; exit 1; }
	go vet ./...
	go vet -tags conformance,eval ./...
	@"$(CACHE)/bin/golangci-lint" version 2>/dev/null | grep -qF "$(GOLANGCI_LINT_VERSION) " || { \
		echo "Installing golangci-lint $(GOLANGCI_LINT_VERSION) in $(CACHE)/bin"; \
		GOBIN="$(CACHE)/bin" $(HOST_GO) install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_LINT_VERSION); }
	"$(CACHE)/bin/golangci-lint" run ./...

check: ## Check the config, and its tools' names against the worker (CONFIG and WORKER name others)
	$(HOST_GO) run ./infra/baton check --worker "$(WORKER)" "$(CONFIG)"

build: $(FUNCTIONS:%=build-%) ## Check the config, then build each function for Lambda in .build/

# SAM's makefile builder runs build-<logical id> and sets ARTIFACTS_DIR.
build-%: ARTIFACTS_DIR ?= .build/$*
$(FUNCTIONS:%=build-%): build-%: check
	@mkdir -p "$(ARTIFACTS_DIR)"
	CGO_ENABLED=0 GOOS=linux GOARCH=arm64 go -C "$(if $(filter Worker,$*),$(WORKER),functions/$(shell echo $* | tr A-Z a-z))" \
		build -tags lambda.norpc -trimpath -buildvcs=false -o "$$(realpath "$(ARTIFACTS_DIR)")/bootstrap" \
		-ldflags '-s -w -X github.com/baton-agent/baton/pkg/internal/diagnose/inspect.commit=$(VERSION)'
	cp "$(CONFIG)" "$(ARTIFACTS_DIR)/agent.yaml"
	@rm -rf "$(ARTIFACTS_DIR)/skills"
	@skills="$$(dirname "$(CONFIG)")/skills"; test ! -d "$$skills" || cp -RL "$$skills" "$(ARTIFACTS_DIR)/skills"

# SAM runs make in a copy of this folder, so the paths are absolute, and MAKEFLAGS must not bring the relative ones back.
deploy: check ## Check the config, then build and deploy with SAM (ARGS adds flags to `sam deploy`)
	MAKEFLAGS= CONFIG="$$(realpath "$(CONFIG)")" WORKER="$$(realpath "$(WORKER)")" VERSION="$(VERSION)" sam build
	sam deploy $(if $(ARGS)$(wildcard samconfig.toml),$(ARGS),--guided)

install: ## Install the baton command in GOBIN
	go install ./infra/baton

dist: ## Pack the baton command in .build/dist, or DIST (PLATFORMS lists targets, such as "linux/amd64 darwin/arm64")
	@rm -f "$(DIST)"/baton-*.tar.gz
	@set -e; for platform in $(PLATFORMS); do \
		name="baton-$(or $(VERSION),devel)-$${platform%/*}-$${platform#*/}"; dir="$(DIST)/$$name"; \
		echo "$$dir.tar.gz"; \
		CGO_ENABLED=0 GOOS=$${platform%/*} GOARCH=$${platform#*/} go build -ldflags '-s -w -X main.packed=$(VERSION)' -trimpath -o "$$dir/baton" ./infra/baton; \
		cp -R $(wildcard README.md) specs infra/agent.yaml "$$dir"; \
		tar -czf "$$dir.tar.gz" -C "$(DIST)" "$$name"; \
		rm -r "$$dir"; \
	done
	cd "$(DIST)" && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) *.tar.gz > SHA256SUMS

sim: ## Run the simulator on SEEDS seeds
	go test ./pkg/internal/testing/sim -run 'TestSeeds' -timeout 0 -seeds $(SEEDS)

mutants: ## Take controls out of the product, one at a time, and require that the simulator notices
	go test ./pkg/internal/testing/sim -run '^TestMutants$$' -v -timeout 0 -mutants

chaos: ## Kill and freeze real function processes under load, and count the damage (ARGS adds flags)
	go build -o .build/chaos/ ./functions/...
	go run ./infra/internal/chaos -functions .build/chaos $(ARGS)

eval: ## Put four scenarios to a real model, if there is a key (MODEL names one, as in openai/gpt-6.1-sol)
	@if test -z "$$ANTHROPIC_API_KEY$$OPENAI_API_KEY"; then echo "The evaluation did not run: set ANTHROPIC_API_KEY or OPENAI_API_KEY."; \
	else MODEL="$(MODEL)" go test -tags eval -count 1 -v -run '^TestLiveModel$$' ./pkg/internal/testing/e2e; fi

bench: ## Count requests and time the real functions, and print the tables of specs/performance.md (ARGS adds flags)
	go build -ldflags '-s -w' -o .build/bench/ ./functions/ingress ./functions/worker ./functions/heartbeat ./infra/internal/bench/bare
	go run ./infra/internal/bench -functions .build/bench $(ARGS)

# Where there is no Node.js, the first node-env installs one here.
conformance: export PATH := $(PATH):$(CACHE)/everything/runtime/bin
conformance: ## Check against moto, cfn-lint, the MCP reference server, the AI SDK and Chromium (BATON_PYTHON names a Python that has the first two)
	.ci/node-env "$(CACHE)/everything" pkg/internal/tools/toolbox/testdata/everything
	.ci/node-env "$(CACHE)/aisdk" infra/baton/testdata/aisdk
	cd infra/internal/page && npm ci --prefer-offline --no-audit --no-fund && npm run --silent types
	python="$${BATON_PYTHON:-$$(.ci/python-env "$(CACHE)/py")}" && \
		BATON_PYTHON="$$python" BATON_EVERYTHING="$(CACHE)/everything" BATON_AI_SDK="$(CACHE)/aisdk" \
		go test -tags conformance -timeout 40m -run Conformance ./...

vuln: ## Look for known vulnerabilities (needs the Go vulnerability database)
	$(HOST_GO) run golang.org/x/vuln/cmd/govulncheck@v$(GOVULNCHECK_VERSION) ./...
