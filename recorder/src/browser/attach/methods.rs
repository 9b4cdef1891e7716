//! What becomes of each DevTools method. The same table bounds what a log can ask for.

use reenact_store::event::Command;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Treatment {
    /// Mouse and keyboard input, which becomes actions.
    Gesture,
    /// `serve` turns it into an action or answers it.
    Special,
    /// Concerns only the agent's own session.
    Housekeeping,
    /// Passed on even during a step, which may be waiting for it.
    Urgent,
    Read,
    /// Answered and not done, because the run has that in hand.
    Ignored,
    /// Logged and repeated. It arranges the browser, and gives a log no power over a site.
    Setting,
    /// Logged and repeated, but on a live site only with the operator's leave.
    Script,
    /// Passed on, and named in the run.
    Unrepeatable,
    Refused,
}

const TABLE: [(Treatment, &str); 9] = [
    (Treatment::Gesture, "Input.dispatchMouseEvent Input.dispatchKeyEvent Input.synthesizeScrollGesture"),
    (
        Treatment::Special,
        "Page.reload Page.navigateToHistoryEntry Page.handleJavaScriptDialog Page.close Page.setDownloadBehavior \
         Browser.setDownloadBehavior Browser.close Target.activateTarget Target.attachToTarget Target.setAutoAttach \
         Target.detachFromTarget Input.setInterceptDrags Security.setIgnoreCertificateErrors",
    ),
    (
        Treatment::Housekeeping,
        "Runtime.releaseObject Runtime.releaseObjectGroup Runtime.discardConsoleEntries Page.createIsolatedWorld \
         Page.setLifecycleEventsEnabled Page.setInterceptFileChooserDialog Page.startScreencast Page.stopScreencast \
         Target.setDiscoverTargets Target.attachToBrowserTarget DOM.discardSearchResults IO.read IO.close Log.clear \
         Runtime.setMaxCallStackSizeToCapture Runtime.setAsyncCallStackDepth",
    ),
    (
        Treatment::Urgent,
        "Fetch.continueRequest Fetch.continueResponse Fetch.continueWithAuth Fetch.failRequest Fetch.fulfillRequest \
         Fetch.getResponseBody Page.screencastFrameAck",
    ),
    (
        Treatment::Ignored,
        "Runtime.runIfWaitingForDebugger Network.setCacheDisabled Network.clearBrowserCache Browser.setWindowBounds \
         Browser.setContentsSize Emulation.setFocusEmulationEnabled Emulation.setScrollbarsHidden Animation.disable \
         Overlay.highlightNode Overlay.highlightRect Overlay.highlightQuad Overlay.hideHighlight",
    ),
    (
        Treatment::Setting,
        "Target.createBrowserContext Target.disposeBrowserContext Target.createTarget Target.closeTarget \
         Page.bringToFront Page.setFontFamilies Page.captureScreenshot Input.insertText DOM.setFileInputFiles \
         Emulation.setDeviceMetricsOverride Emulation.clearDeviceMetricsOverride Emulation.setEmulatedMedia \
         Emulation.setUserAgentOverride Emulation.setLocaleOverride Emulation.setTimezoneOverride \
         Emulation.setGeolocationOverride Emulation.clearGeolocationOverride Emulation.setTouchEmulationEnabled \
         Emulation.setDefaultBackgroundColorOverride Network.setUserAgentOverride",
    ),
    (
        Treatment::Script,
        "Runtime.evaluate Runtime.callFunctionOn Runtime.awaitPromise Runtime.getProperties Runtime.addBinding \
         Runtime.removeBinding Page.addScriptToEvaluateOnNewDocument Page.removeScriptToEvaluateOnNewDocument \
         Page.navigate Page.stopLoading Page.setDocumentContent Page.setBypassCSP DOM.resolveNode DOM.focus \
         DOM.scrollIntoViewIfNeeded DOM.setAttributeValue DOM.removeAttribute DOM.removeNode DOM.setNodeValue \
         DOM.setOuterHTML Input.dispatchTouchEvent Input.dispatchDragEvent \
         Input.imeSetComposition Storage.setCookies Storage.clearCookies Storage.clearDataForOrigin Network.setCookie \
         Network.setCookies Network.deleteCookies Network.clearBrowserCookies Network.setExtraHTTPHeaders \
         Network.setBlockedURLs Network.setBypassServiceWorker Browser.grantPermissions Browser.resetPermissions \
         Browser.setPermission",
    ),
    (Treatment::Unrepeatable, "Page.printToPDF"),
    (
        Treatment::Refused,
        "Network.loadNetworkResource Page.crash Page.setWebLifecycleState Runtime.terminateExecution \
         Emulation.setVirtualTimePolicy Emulation.setScriptExecutionDisabled Animation.setPlaybackRate \
         DOM.getFileInfo Page.getResourceContent Page.searchInResource",
    ),
];

/// Their other methods reach no further than the page.
const PAGE_DOMAINS: &str = "Accessibility Animation Audits CSS CacheStorage Console DOM DOMDebugger DOMSnapshot \
    DOMStorage Emulation Fetch IndexedDB Input Inspector Log Network Overlay Page Performance Profiler Runtime \
    Security ServiceWorker Storage WebAuthn WebMCP";
const READING_VERBS: &str = "get describe query request capture performSearch push collect search take";

pub fn treatment(method: &str) -> Treatment {
    let lists = |list: &str, word: &str| list.split_whitespace().any(|listed| listed == word);
    if let Some((treatment, _)) = TABLE.iter().find(|(_, methods)| lists(methods, method)) {
        return *treatment;
    }
    let (domain, name) = method.split_once('.').unwrap_or_default();
    let reads = READING_VERBS.split(' ').any(|verb| name.starts_with(verb));
    match name {
        _ if reads && lists("Browser Target SystemInfo Schema", domain) => Treatment::Housekeeping,
        _ if !lists(PAGE_DOMAINS, domain) => Treatment::Refused,
        "enable" | "disable" => Treatment::Housekeeping,
        _ if reads => Treatment::Read,
        _ => Treatment::Unrepeatable,
    }
}

/// Whether a logged command does no more than arrange the browser: its tabs, its screen or a file input.
pub fn is_setting(command: &Command) -> bool {
    treatment(&command.method) == Treatment::Setting
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_method_has_one_treatment_and_what_is_unknown_gets_no_further_than_the_page() {
        let mut listed: Vec<_> = TABLE.iter().flat_map(|(_, methods)| methods.split_whitespace()).collect();
        listed.sort_unstable();
        assert!(listed.windows(2).all(|pair| pair[0] != pair[1]));
        for method in
            ["Target.exposeDevToolsProtocol", "Target.sendMessageToTarget", "Browser.crash", "Debugger.enable", "x"]
        {
            assert_eq!(treatment(method), Treatment::Refused, "{method}");
        }
        assert_eq!(treatment("DOMSnapshot.captureSnapshot"), Treatment::Read);
        assert_eq!(treatment("CSS.setStyleTexts"), Treatment::Unrepeatable);
    }
}
