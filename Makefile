CARGO ?= cargo
TOOLS := .ci/node_modules/.bin
BENCH_PACKAGES := fixtures/bench/node_modules/.package-lock.json
MCP_CLIENT := fixtures/mcp-client/node_modules/.package-lock.json
WEB_PACKAGES := cli/web/node_modules/.package-lock.json
TARGET := $(or $(CARGO_TARGET_DIR),target)
AGENTS_VENV ?= $(TARGET)/agents-venv

.PHONY: attach-example demo install test-install dev web test test-programs test-web test-faults fuzz bench bench-replay bench-check bench-view bench-scale lint lint-rust lint-scripts lint-bundle

# The demo and the tests share one debug build.
demo:
	@.ci/install-packages browser
	$(CARGO) run --locked --bin reenact -- demo

install:
	@.ci/install-packages browser
	$(CARGO) install --locked --path cli

# It makes two release builds, so it is no part of `test`.
test-install:
	@.ci/install-packages browser
	CARGO="$(CARGO)" .ci/test-install $(ARGS)

# The web app's server, and Vite in front of it on port 5173. Ctrl-C ends both.
dev: $(WEB_PACKAGES)
	@.ci/install-packages browser
	$(CARGO) build --locked --bin reenact
	@$(TARGET)/debug/reenact serve $(ARGS) & trap "kill $$! 2>/dev/null" EXIT INT; npm --prefix cli/web run dev

# The bundle is committed, so that `cargo install` needs no Node.
web: $(WEB_PACKAGES)
	npm --prefix cli/web run build

test: test-programs
	$(CARGO) test --locked --workspace --no-fail-fast
	@$(MAKE) --no-print-directory test-web

test-programs: $(MCP_CLIENT) $(BENCH_PACKAGES)
	@.ci/install-packages browser desktop display node
	$(CARGO) test --locked --workspace --no-run

# Drives the debug binary that `cargo test` has built.
test-web: $(BENCH_PACKAGES)
	REENACT="$(or $(REENACT),$(TARGET)/debug/reenact)" fixtures/bench/node_modules/.bin/playwright test --config fixtures/bench/web $(ARGS)

# The long forms of the fault tests, and the fuzzers. docs/reliability.md describes both.
test-faults:
	@.ci/install-packages browser desktop
	FAULTS_LONG=1 $(CARGO) test --locked --workspace --test cli faults::$(ARGS)

fuzz:
	RUSTC_WORKSPACE_WRAPPER=$(CURDIR)/fixtures/fuzz/instrument \
		$(CARGO) build --locked --workspace --features reenact-fixtures/fuzz --example fuzz
	fixtures/fuzz/run $(TARGET) $(or $(SECONDS_EACH),120) $(ARGS)

# docs/benchmarks.md describes ARGS and REENACT.
bench:
	@$(MAKE) --no-print-directory --jobs=1 --keep-going bench-replay bench-check bench-view bench-scale ARGS=

bench-replay bench-check bench-view bench-scale: $(BENCH_PACKAGES)
	@.ci/install-packages browser
	$(if $(REENACT),,$(CARGO) build --locked --release -p reenact)
	$(if $(filter bench-scale,$@),$(CARGO) build --locked --workspace --example fill_log)
	REENACT="$(or $(REENACT),$(TARGET)/release/reenact)" FILL_LOG="$(TARGET)/debug/examples/fill_log" \
		node fixtures/bench/$(@:bench-%=%)/main.js $(ARGS)

# Python Playwright and browser-use on Django's admin. It installs about 500 MB, so it is no part of `test`.
attach-example:
	@.ci/install-packages browser
	$(CARGO) build --locked --bin reenact
	python3 -m venv $(AGENTS_VENV)
	$(AGENTS_VENV)/bin/pip install --quiet --requirement fixtures/agents/python/requirements.txt
	fixtures/agents/python/run $(TARGET)/debug/reenact $(AGENTS_VENV)

lint: lint-scripts lint-bundle lint-rust

lint-rust:
	$(CARGO) fmt --all --check
	$(CARGO) clippy --locked --workspace --all-targets -- -D warnings

lint-scripts: $(TOOLS)/tsc $(BENCH_PACKAGES) $(MCP_CLIENT) $(WEB_PACKAGES)
	@find . \( -name node_modules -o -name target -o -name .git \) -prune -o -name tsconfig.json -print | \
	while read -r project; do \
		echo "tsc $$project"; \
		$(TOOLS)/tsc --project "$$project" --noEmit --strict --allowJs --checkJs || exit; \
	done
	$(TOOLS)/oxlint --config .ci/oxlint.json --deny-warnings --ignore-pattern cli/web/dist .

lint-bundle: $(WEB_PACKAGES)
	@fresh=$$(mktemp -d) && trap 'rm -r "$$fresh"' EXIT && \
	npm --prefix cli/web run --silent build -- --outDir "$$fresh" --emptyOutDir --logLevel warn && \
	{ diff -rq "$$fresh" cli/web/dist || { echo 'cli/web/dist is stale: run `make web` and commit it' >&2; exit 1; }; }

$(TOOLS)/tsc: .ci/package-lock.json
	@.ci/install-packages node
	cd .ci && npm ci --ignore-scripts --no-audit --no-fund
	@touch $@

$(BENCH_PACKAGES) $(MCP_CLIENT) $(WEB_PACKAGES): %/node_modules/.package-lock.json: %/package-lock.json
	@.ci/install-packages node
	cd $* && npm ci --ignore-scripts --no-audit --no-fund
