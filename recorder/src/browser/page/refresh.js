// `<meta http-equiv=refresh>` and the `Refresh` header, which the browser would follow by a real timer.

/** No timer of the page has this id, so theirs do not depend on when this one was set. */
const REFRESH_TIMER = -1;
const DECOY_FRAGMENT = '#reenact-refresh';
const pageNavigation = scope.navigation;

/** Takes over a refresh that the browser has just scheduled. @param {string} url @param {number} seconds */
function ownRefresh(url, seconds) {
  if (!pageNavigation.currentEntry) return uncontrolled('a timed refresh in a document without an origin');
  // Only an earlier refresh calls one off, and that one is then cancelled as it begins.
  const content = `0; url=${location.href.split('#')[0]}${DECOY_FRAGMENT}`;
  const decoy = Object.assign(document.createElement('meta'), { httpEquiv: 'refresh', content });
  (document.head ?? document.documentElement).appendChild(decoy).remove();
  const run = () => {
    if (url === location.href && !location.hash) location.reload();
    else if (seconds > 1) location.assign(url);
    else location.replace(url);
  };
  stopTimer(REFRESH_TIMER);
  enqueue({ id: REFRESH_TIMER, due: 0, delay: seconds * 1000, repeats: false, nesting: 0, cause: clock.step, run });
}

/** Cancels the navigation if it is. @param {Event & {destination: {url: string}}} event */
function isDecoyRefresh(event) {
  const isDecoy = event.destination.url.endsWith(DECOY_FRAGMENT);
  if (isDecoy) swallow(event);
  return isDecoy;
}
