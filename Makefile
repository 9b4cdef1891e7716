CARGO ?= cargo
TOOLS := .ci/node_modules/.bin
BENCH_PACKAGES := fixtures/bench/node_modules/.package-lock.json
MCP_CLIENT := fixtures/mcp-client/node_modules/.package-lock.json

.PHONY: demo install test bench bench-check lint lint-rust lint-scripts

# The demo and the tests share one debug build.
demo:
	@.ci/install-packages browser
	$(CARGO) run --locked --bin reenact -- demo

install:
	@.ci/install-packages browser
	$(CARGO) install --locked --path cli

test: $(MCP_CLIENT)
	@.ci/install-packages browser display node
	$(CARGO) test --locked --workspace --no-fail-fast

# docs/benchmarks.md describes ARGS and REENACT.
bench bench-check: $(BENCH_PACKAGES)
	@.ci/install-packages browser
	$(if $(REENACT),,$(CARGO) build --locked --release -p reenact)
	REENACT="$(or $(REENACT),$(or $(CARGO_TARGET_DIR),target)/release/reenact)" node fixtures/bench/$(if $(filter bench,$@),replay,check)/main.js $(ARGS)

lint: lint-rust lint-scripts

lint-rust:
	$(CARGO) fmt --all --check
	$(CARGO) clippy --locked --workspace --all-targets -- -D warnings

lint-scripts: $(TOOLS)/tsc $(BENCH_PACKAGES) $(MCP_CLIENT)
	@find . \( -name node_modules -o -name target -o -name .git \) -prune -o -name tsconfig.json -print | \
	while read -r project; do \
		echo "tsc $$project"; \
		$(TOOLS)/tsc --project "$$project" --noEmit --strict --allowJs --checkJs || exit; \
	done
	$(TOOLS)/oxlint --config .ci/oxlint.json --deny-warnings .

$(TOOLS)/tsc: .ci/package-lock.json
	@.ci/install-packages node
	cd .ci && npm ci --ignore-scripts --no-audit --no-fund
	@touch $@

$(BENCH_PACKAGES) $(MCP_CLIENT): %/node_modules/.package-lock.json: %/package-lock.json
	@.ci/install-packages node
	cd $* && npm ci --ignore-scripts --no-audit --no-fund
