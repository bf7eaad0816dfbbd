const REFRESH_MS = 2000;
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

// Parts marked `data-live` are kept up to date, and the page says so when they cannot be. A part is
// replaced only when the hub draws it otherwise than before, so what was ticked in it stays.

let drawn = all("[data-live]").map((part) => part.innerHTML);

function replaceKeepingFocus(shown, fresh) {
  const focused = shown.contains(document.activeElement) ? document.activeElement : null;
  const identity = (it) => `${it.cloneNode().outerHTML} ${it.form?.getAttribute("action")}`;
  shown.replaceChildren(...fresh.childNodes);
  if (focused) all(focused.tagName, shown).find((it) => identity(it) === identity(focused))?.focus({ preventScroll: true });
}

async function refresh() {
  let isStale = false;
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(10000) });
    if (response.redirected) return location.assign(response.url);
    if (!response.ok) throw new Error(response.statusText);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const [shown, fresh] = [document, page].map((root) => all("[data-live]", root));
    if (shown.length !== fresh.length) return location.reload();
    const before = drawn;
    drawn = fresh.map((part) => part.innerHTML);
    shown.forEach((part, at) => drawn[at] !== before[at] && replaceKeepingFocus(part, fresh[at]));
  } catch {
    isStale = true;
  }
  document.getElementById("stale").hidden = !isStale;
  setTimeout(refresh, REFRESH_MS);
}

if (drawn.length) setTimeout(refresh, REFRESH_MS);

// A clinician's form is sent from here, so that a refusal shows beside what was typed. One marked
// `data-upload` sends each of its files as a body, and its other fields in the query.

function send(form, submitter, index = 0) {
  const say = (text, role) => {
    const notice = form.querySelector(".answer") ?? form.appendChild(document.createElement("p"));
    Object.assign(notice, { className: "notice answer", role, textContent: text });
    notice.scrollIntoView({ block: "nearest" });
  };
  const fields = new URLSearchParams(new FormData(form, submitter));
  const files = "upload" in form.dataset ? form.querySelector("[type=file]").files : [];
  const file = files[index];
  const request = new XMLHttpRequest();
  request.open("POST", file ? `${form.action}?${fields}` : form.action);
  if (file) request.upload.onprogress = (sent) => say(`Sending ${file.name}: ${Math.round((100 * sent.loaded) / sent.total)}%`, "status");
  request.onloadend = () => {
    if (request.status === 200 && files[index + 1]) return send(form, submitter, index + 1);
    const next = request.responseURL;
    if (request.status === 200) return next === location.href.split("#")[0] ? location.reload() : location.assign(next);
    form.ariaBusy = null;
    const why = { 0: "The hub did not answer, or the file is too large.", 413: "That is too large." };
    const sent = index ? `The files before ${file.name} have arrived; reload the page to see them. ` : "";
    say(sent + (why[request.status] ?? request.responseText), "alert");
  };
  form.ariaBusy = "true";
  request.send(file || fields);
}

addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.matches("main.clinic form[method=post]")) return;
  event.preventDefault();
  if (!form.ariaBusy) send(form, event.submitter);
});

addEventListener("click", (event) => event.target.matches("[data-print]") && print());

// The unit starts its clock at the moment that the hub named, so the wait counts from the page's
// first byte and not from when it was drawn.
for (const output of all("[data-go-in-ms]")) {
  const goMs = performance.getEntriesByType("navigation")[0].responseStart + Number(output.dataset.goInMs);
  const tick = () => {
    const leftMs = goMs - performance.now();
    output.textContent = leftMs > 0 ? Math.ceil(leftMs / 1000) : "Go!";
    if (leftMs > 0) setTimeout(tick, leftMs % 1000);
    else setTimeout(() => output.remove(), 5000);
  };
  tick();
}

const section = (place) => place.pathname.split("/")[1].replace("compare", "patients");
all(".bar nav a").find((link) => section(link) === section(location))?.setAttribute("aria-current", "page");
