#!/bin/sh
program=$(command -v chromium || command -v chromium-browser) || {
  echo "This machine has no browser for the desktop. Its operator can install the package chromium." >&2
  exit 127
}
# The desktop is the sandbox, and Chromium's own cannot start inside it everywhere. Animations and the offer to
# sign in, which goes away by itself, would differ between runs.
exec "$program" --no-sandbox --test-type --no-first-run --disable-gpu --password-store=basic --start-maximized \
  --disable-smooth-scrolling --force-prefers-reduced-motion --allow-browser-signin=false --disable-sync \
  ${all_proxy:+--proxy-server=socks5://127.0.0.1:1080} "${@:-about:blank}" >/dev/null 2>&1
