GOLANGCI_LINT ?= golangci-lint
BENCH ?= .
BENCH_IN ?= ./...
PEERS ?= Peers
QUERIES ?= .*
SYSTEMS ?= .*
FAULTS ?= 200
TABLE_FAULTS ?= 50
CHAOS ?= TestChaos
SEED ?= 1
FUZZTIME ?= 10s
# Another release of Apache Kafka, for every broker that a target or a test starts.
ifdef KAFKA_VERSION
export WEIR_TEST_KAFKA_VERSION = $(KAFKA_VERSION)
endif
GO_TEST = go test -count=1 $(if $(filter-out 0,$(RACE)),-race)
KAFKA = go run ./internal/testing/testrig/cmd/kafka
INTEGRATION = $(patsubst %,./%/...,$(wildcard internal/testing/testrig internal/instance internal/serve/web internal/testing/formats internal/command/erase internal/group sqlsink examples integration))
# The tests that kill or freeze an instance, in whichever package they are.
CRASH = Kill|FrozenInstance|DeadWriter|SameInEveryRun

PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)

.PHONY: build dist test test-integration test-crash chaos cdc fuzz lint bench bench-peers bench-nexmark kafka-up kafka-down

build:
	CGO_ENABLED=0 go build -trimpath -o bin/weir ./cmd/weir

dist:
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
		name=weir-$(VERSION)-$$platform; \
		CGO_ENABLED=0 GOOS=$${platform%-*} GOARCH=$${platform#*-} go build -trimpath -ldflags=-s -o dist/$$name/weir ./cmd/weir; \
		cp -R LICENSE README.md CHANGELOG.md docs deploy dist/$$name; \
		tar -C dist -czf dist/$$name.tar.gz $$name; \
		rm -r dist/$$name; \
	done
	cd dist && shasum -a 256 *.tar.gz >SHA256SUMS

# Needs only Go. RACE=1 turns on the race detector, here and in the next three
# targets, and testrig passes it on to the programs that tests start.
test:
	WEIR_TEST_BROKERS= $(GO_TEST) -timeout 30m ./...

# Needs Java 17, Maven, redis-server, kcat, PostgreSQL, Python with venv, Prometheus, Chromium,
# and micromamba or SeaweedFS.
test-integration:
	$(KAFKA) with -- $(GO_TEST) -tags integration -timeout 20m $(TESTFLAGS) $(INTEGRATION)

# One package at a time, since the race detector slows the instances severalfold.
test-crash:
	$(KAFKA) with -- $(GO_TEST) -tags integration -p 1 -timeout 20m -run '$(CRASH)' $(TESTFLAGS) $(INTEGRATION)

# Needs the same, and Linux with user namespaces for the disks that it fills.
chaos:
	$(GO_TEST) -tags integration -timeout 3h -v -run '$(CHAOS)' ./integration/chaos -faults $(FAULTS) -table-faults $(TABLE_FAULTS) -seed $(SEED)

# Runs examples/revenue on PostgreSQL, Kafka and Debezium, and installs what is missing.
cdc:
	examples/revenue/with-servers $(KAFKA) with -- $(GO_TEST) -tags integration -timeout 20m -v $(TESTFLAGS) ./examples/revenue

fuzz:
	set -e; grep -rEo --include='*_test.go' '^func Fuzz[A-Za-z]+' . | while IFS=': ' read -r file _ target; do \
		go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1s $$(dirname $$file); \
	done

# Needs golangci-lint v2.12; .golangci.yml adds the integration tag. Its cache holds the
# paths of findings, so one that is shared would look for //nolint in another checkout.
lint:
	GOLANGCI_LINT_CACHE=$(CURDIR)/bin/lint-cache $(GOLANGCI_LINT) run ./...
	go vet -tags integration ./...

# One package at a time, so that benchmarks do not share the cores. A flag that only
# one package defines needs BENCH_IN to name that package.
bench:
	$(KAFKA) with -full-jit -- go test -tags integration -p 1 -timeout 60m -run '^$$' -bench '$(value BENCH)' $(BENCH_IN) $(TESTFLAGS)

bench-peers:
	cd bench && mvn --batch-mode --quiet --projects '!flink-sql' clean package dependency:copy-dependencies && mkdir -p out
	$(KAFKA) with -full-jit -- go test -tags integration -timeout 2h -v -run '^$$' -bench '$(PEERS)' ./integration/bench -peers $(CURDIR)/bench/out/peers.json $(TESTFLAGS)

# NEXMARK is the folder of Nexmark's query files. QUERIES='q0|q4' and SYSTEMS=weir pick some.
bench-nexmark:
	@test -f '$(NEXMARK)/ddl_kafka.sql' || { echo "set NEXMARK to the folder that has Nexmark's ddl_kafka.sql, ddl_views.sql and q0.sql"; exit 2; }
	cd bench && mvn --batch-mode --quiet --projects flink-sql clean package dependency:copy-dependencies && mkdir -p out
	go test -tags integration -timeout 4h -v -run '^$$' -benchtime 1x -bench 'Nexmark/^($(QUERIES))$$/^($(SYSTEMS))$$' ./integration/bench \
		-nexmark '$(abspath $(NEXMARK))' $(if $(EVENTS),-nexmark.events $(EVENTS)) -peers $(CURDIR)/bench/out/nexmark.json $(TESTFLAGS)

kafka-up:
	@$(KAFKA) up

kafka-down:
	@$(KAFKA) down
