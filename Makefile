GOLANGCI_LINT ?= golangci-lint
BENCH ?= .
FAULTS ?= 200
SEED ?= 1
GO_TEST = go test -count=1 $(if $(filter-out 0,$(RACE)),-race)
KAFKA = go run ./internal/testrig/cmd/kafka
INTEGRATION = $(patsubst %,./%/...,$(wildcard internal/testrig internal/engine integration))

.PHONY: build test test-integration chaos lint bench kafka-up kafka-down

build:
	CGO_ENABLED=0 go build -trimpath -o bin/weir ./cmd/weir

# Needs only Go. RACE=1 turns on the race detector.
test:
	WEIR_TEST_BROKERS= $(GO_TEST) ./...

# Needs Java 17, Maven, redis-server and kcat.
test-integration:
	$(KAFKA) with -- $(GO_TEST) -tags integration -timeout 20m $(TESTFLAGS) $(INTEGRATION)

# Needs the same, and Linux with user namespaces for the disks that it fills.
chaos:
	$(GO_TEST) -tags integration -timeout 3h -v -run TestChaos ./integration/chaos -faults $(FAULTS) -seed $(SEED)

# Needs golangci-lint v2.12; .golangci.yml adds the integration tag.
lint:
	$(GOLANGCI_LINT) run ./...
	go vet -tags integration ./...

# One package at a time, so that benchmarks do not share the cores.
bench:
	$(KAFKA) with -full-jit -- go test -tags integration -p 1 -timeout 60m -run '^$$' -bench '$(value BENCH)' $(TESTFLAGS) ./...

kafka-up:
	@$(KAFKA) up

kafka-down:
	@$(KAFKA) down
