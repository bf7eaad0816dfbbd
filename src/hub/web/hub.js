// Keeps a page whose <main> is marked `data-live` up to date, and says so when it cannot.
const PERIOD_MS = 3000;

async function refresh() {
  let isStale = false;
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(10000) });
    if (response.redirected) return location.assign(response.url);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const [shown, fresh] = [document, page].map((root) => root.querySelector("main"));
    if (fresh.innerHTML !== shown.innerHTML) shown.replaceWith(fresh);
  } catch {
    isStale = true;
  }
  document.getElementById("stale").hidden = !isStale;
  setTimeout(refresh, PERIOD_MS);
}

if (document.querySelector("main[data-live]")) setTimeout(refresh, PERIOD_MS);
