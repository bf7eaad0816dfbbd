// Tells the hub that someone is at the page, and clears the screen once the hub has signed them out.
{
  const PERIOD_MS = 20000;
  let isActive = false;
  for (const kind of ["keydown", "pointerdown", "wheel"]) {
    addEventListener(kind, () => (isActive = true), { passive: true });
  }

  async function check() {
    const method = isActive ? "POST" : "GET";
    isActive = false;
    const response = await fetch("/awake", { method, redirect: "manual" }).catch(() => null);
    if (response?.type === "opaqueredirect") {
      // As the hub's own way back: no search for a patient stays in the address bar.
      const query = location.pathname === "/compare" ? location.search : "";
      location.replace(`/login?to=${encodeURIComponent(location.pathname + query)}`);
    }
  }

  if (document.querySelector('form[action="/logout"]')) {
    setInterval(check, PERIOD_MS);
    // A tablet that was asleep has run no timer.
    document.addEventListener("visibilitychange", check);
  }
}
