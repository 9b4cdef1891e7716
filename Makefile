CARGO ?= cargo
TOOLS := .ci/node_modules/.bin

.PHONY: demo install test lint lint-rust lint-scripts

# The demo and the tests share one debug build.
demo:
	@.ci/install-packages browser
	$(CARGO) run --locked -p reenact -- demo

install:
	@.ci/install-packages browser
	$(CARGO) install --locked --path cli

test:
	@.ci/install-packages browser display node
	$(CARGO) test --locked --workspace --no-fail-fast

lint: lint-rust lint-scripts

lint-rust:
	$(CARGO) fmt --all --check
	$(CARGO) clippy --locked --workspace --all-targets -- -D warnings

lint-scripts: $(TOOLS)/tsc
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
