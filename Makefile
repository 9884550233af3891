VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
DIST_TARGETS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64

GOLANGCI_VERSION := 2.12.2
GOLANGCI_PREFIX := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/dshmcp-lab/golangci-lint-$(GOLANGCI_VERSION)
GOLANGCI := $(GOLANGCI_PREFIX)/bin/golangci-lint
JSTOOL := go run ./internal/dev/lab/jstool

.PHONY: build dist test test-js test-dsh test-long test-projects test-windows fuzz demo chaos bench lint lint-go lint-js cross
.PHONY: system-for-dsh system-for-tests system-for-projects system-for-wine

build:
	CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X main.version=$(VERSION)' -o bin/ ./cmd/dshmcp

dist:
	rm -rf dist
	go run ./internal/dev/dist $(VERSION) $(DIST_TARGETS)

# These install what the system lacks, or say at once how to. The lab fetches the rest into its own cache.
SYSTEM := sh internal/dev/lab/system.sh
DSH_NEEDS := git bubblewrap pip node

system-for-dsh:
	@$(SYSTEM) $(DSH_NEEDS)

system-for-tests:
	@$(SYSTEM) $(DSH_NEEDS) gcc npm tmux sshd chromium

system-for-projects:
	@$(SYSTEM) $(DSH_NEEDS) gcc npm venv java maven micromamba

system-for-wine:
	@$(SYSTEM) $(DSH_NEEDS) npm wine

# Go's test cache cannot see the sources of a binary that a test builds.
# Most tests wait more than they compute, so more run at once than there are cores.
GOTEST := go test -race -count=1 -timeout 40m -parallel 4

# The end-to-end tests take as long as all the rest, so they start first.
test: system-for-tests test-js
	$(GOTEST) ./internal/dev/e2e ./...

test-js:
	$(JSTOOL) --test 'internal/dsh/plugin/**/*.test.mjs'

test-dsh: system-for-tests
	DSHMCP_LAB_DSH=rc.8 $(GOTEST) ./internal/dev/e2e
	DSHMCP_LAB_DSH=0.1.5 $(GOTEST) ./internal/dev/e2e
	DSHMCP_LAB_DSH=0.2.1 $(GOTEST) ./internal/dev/e2e

# These wait out real time, so they all run at once.
LONG_TESTS := ^TestRealTime|^TestAPlanCostsNoModelRequest|^TestSixteenSilentTasks

test-long: system-for-tests
	DSHMCP_LONG=1 $(GOTEST) -tags long -timeout 90m -parallel 8 -run '$(LONG_TESTS)' ./internal/dev/e2e

# Plans on the projects of more package managers than make test has time for.
test-projects: system-for-projects
	DSHMCP_LONG=1 $(GOTEST) -tags projects -timeout 120m -parallel 2 -run '^TestPlansOn(Real|More)Projects$$' ./internal/dev/e2e

# The Windows build under Wine: the unit tests, and the end-to-end tests that were written for it.
WINETEST := go run ./internal/dev/wine -count=1 -timeout 40m -parallel 2

test-windows: system-for-wine
	$(WINETEST) $$(go list ./... | grep -v /internal/dev/)
	$(WINETEST) -run '^TestWindows' ./internal/dev/e2e

FUZZTIME ?= 20s

# Go fuzzes one function of one package at a time. Left alone, it would spend that time on shortening one input.
fuzz:
	@set -e; for dir in $$(go list -f '{{.Dir}}' ./...); do \
		for target in $$(cat "$$dir"/*_test.go 2>/dev/null | sed -n 's/^func \(Fuzz[A-Za-z0-9_]*\)(.*/\1/p'); do \
			echo "$$target"; \
			go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 2s "$$dir"; \
		done; \
	done

demo: system-for-dsh
	go run ./internal/dev/demo

chaos: system-for-dsh
	go run ./internal/dev/chaos

# The figures are of the binary that users get.
bench: system-for-dsh build
	DSHMCP_LAB_BINARY='$(CURDIR)/bin/dshmcp' go run ./internal/dev/bench $(BENCHFLAGS)

lint: lint-go lint-js

# The linter's cache holds absolute paths, so one that another checkout filled gives false findings.
lint-go: $(GOLANGCI)
	go vet ./...
	GOLANGCI_LINT_CACHE='$(CURDIR)/bin/.lint-cache' $(GOLANGCI) run

lint-js:
	$(JSTOOL) eslint/bin/eslint.js --config internal/eslint.config.mjs --max-warnings 0 .
	$(JSTOOL) typescript/bin/tsc --project internal/tsconfig.json
	$(if $(wildcard internal/ui/web/assets/*.js),$(JSTOOL) typescript/bin/tsc --project internal/tsconfig.browser.json)

cross:
	CGO_ENABLED=0 GOOS=windows GOARCH=amd64 sh -c 'go build ./... && go vet ./...'
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 sh -c 'go build ./... && go vet ./...'

$(GOLANGCI):
	micromamba create --quiet --yes --prefix $(GOLANGCI_PREFIX) --override-channels --channel conda-forge golangci-lint=$(GOLANGCI_VERSION) \
		|| GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_VERSION)
