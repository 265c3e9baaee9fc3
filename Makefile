export CGO_ENABLED = 0

.PHONY: build demo test bench stress

build:
	go build -trimpath -o tfbisect ./cmd/tfbisect

demo: build
	@go run ./tools/demo

test:
	go test -timeout 45m ./...

bench: build
	go run ./tools/bench $(BENCH)

# 200 fenced applies under CPU load, which must leak no request.
stress:
	go test -tags stress -run Stress -count 1 -timeout 30m -v ./internal/sandbox/fence
