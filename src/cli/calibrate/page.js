// The installer's marks, zones and beds live here until they are saved; the unit does the geometry.

const $ = (id) => document.getElementById(id);
const LEAST_MARKS = 4;
/** Where the rectangle's corners lie, in lengths and widths. */
const CORNERS = [[0, 0], [1, 0], [1, 1], [0, 1]];
const BED_NAME = /^[a-z\d][\w.-]{0,63}$/i;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** Throws what the installer is to read. */
async function ask(method, path, body) {
  const request = { method, headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  const { value, problem } = await fetch(path, request).then((answer) => answer.json()).catch(() => ({
    problem: "The unit is not answering. Check that gaitd calibrate and the SSH tunnel are still running.",
  }));
  if (problem) throw new Error(problem);
  return value;
}

function say(notice, text, tone = "") {
  Object.assign(notice, { textContent: text, hidden: !text });
  notice.dataset.tone = tone;
}

/** The button rests until its work is done. */
function onPress(button, work) {
  button.onclick = async () => {
    button.disabled = true;
    say($("problem"), "");
    await work().catch((error) => say($("problem"), error.message));
    button.disabled = false;
  };
}

/** NaN unless the text is one number, with a decimal point or comma. */
function metres(text) {
  const number = text.trim().replace(",", ".").replace(/\s*m$/, "");
  return /^-?(\d+\.?\d*|\.\d+)$/.test(number) ? Number(number) : NaN;
}

const first = await ask("GET", "file");
const [width, height] = first.image_size;
/** Distances are kept as typed. It outlasts a reload of the page. */
const draft = JSON.parse(sessionStorage.getItem(location.pathname)) ?? {
  marks: first.floor_point.map((mark) => ({ pixel: mark.pixel, typed: mark.floor_m.map(String) })),
  zones: (first.ignore ?? []).map((zone) => zone.pixels),
  // A bed lies on the floor, so its pixels follow the marks.
  beds: (first.bed ?? []).map((bed) => ({ ...bed, pixels: [] })),
};
let step, fit, check;
/** Counts changes, so that a late answer about an earlier draft is dropped. */
let revision = 0;

function cameraFile() {
  return {
    ...first,
    floor_point: draft.marks.map((mark) => ({ pixel: mark.pixel, floor_m: mark.typed.map(metres) })),
    ignore: draft.zones.map((pixels) => ({ pixels })),
    bed: draft.beds.map(({ name, floor_m }) => ({ name, floor_m })),
  };
}

// The picture

function shape(name, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.append(...children);
  return element;
}

/** The pixels that can be dragged in this step. */
const movable = () => ({
  marks: draft.marks.map((mark) => mark.pixel),
  zones: draft.zones.flat(),
  beds: draft.beds.flatMap((bed) => bed.pixels),
})[step] ?? [];
const screenPx = () => 1 / $("picture").getScreenCTM().a;

function drawPicture() {
  const px = screenPx();
  const focused = document.activeElement.dataset.index;
  const label = (x, y, text) => shape("text", { x, y, "font-size": 16 * px }, text);
  $("handles").replaceChildren(...movable().map(([cx, cy], index) => {
    const name = step === "marks" ? `Mark ${index + 1}` : "A zone's corner";
    const attributes = { class: step === "marks" ? "handle" : "handle corner", tabindex: 0, "data-index": index };
    const handle = shape("g", attributes, shape("title", {}, `${name}: drag it, or use the arrow keys`),
      shape("circle", { cx, cy, r: 9 * px }));
    if (step === "marks") {
      handle.append(shape("circle", { class: "dot", cx, cy, r: 1.5 * px }), label(cx + 11 * px, cy - 9 * px, index + 1));
    }
    return handle;
  }));
  $("handles").children[focused]?.focus({ preventScroll: true });
  const outline = (pixels, name) => {
    const middle = [0, 1].map((axis) => pixels.reduce((sum, pixel) => sum + pixel[axis], 0) / pixels.length);
    return pixels.length ? [shape("polygon", { points: pixels.join(" ") }), label(...middle, name)] : [];
  };
  $("zone-shapes").replaceChildren(...draft.zones.flatMap((zone, index) => outline(zone, `Zone ${index + 1}`)));
  $("bed-shapes").replaceChildren(...draft.beds.flatMap((bed) => outline(bed.pixels, `Bed ${bed.name}`)));
  for (const id of ["grid", "grid-shadow"]) $(id).setAttribute("d", fit?.grid ?? "");
}

function magnify([x, y]) {
  const reach = 18 * screenPx();
  $("loupe").setAttribute("viewBox", `${x - reach} ${y - reach} ${2 * reach} ${2 * reach}`);
  $("sight").setAttribute("d", `M${x - reach} ${y}h${2 * reach}M${x} ${y - reach}v${2 * reach}`);
  $("loupe").classList.toggle("shown", step === "marks" && x >= 0 && x <= width);
  $("loupe").classList.toggle("aside", x < width / 3 && y < height / 2);
}

function place(pixel, to) {
  to.forEach((at, axis) => (pixel[axis] = Math.round(10 * Math.min(Math.max(at, 0), first.image_size[axis])) / 10));
  return pixel;
}

function pointed(event) {
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform($("picture").getScreenCTM().inverse());
  return [x, y];
}

/** While the pointer is down: what moving it does, and gives the pixel that has moved. */
let drag;
/** The handle last pressed, which the arrow keys then move. */
let pressed;

function grab(event) {
  const from = pointed(event);
  pressed = event.target.closest(".handle")?.dataset.index ?? movable().length;
  const held = movable()[pressed];
  if (held) {
    const offset = held.map((at, axis) => at - from[axis]);
    return (to) => place(held, to.map((at, axis) => at + offset[axis]));
  }
  if (event.target.closest("image, path, polygon") && step === "marks") {
    draft.marks.push({ pixel: place([], from), typed: cornerOf(draft.marks.length) });
    listMarks();
    return (to) => place(draft.marks.at(-1).pixel, to);
  }
  const box = CORNERS.map(() => place([], from));
  if (step === "zones") draft.zones.push(box);
  else if (step === "beds") draft.beds.push({ name: unusedBedName(), pixels: box });
  else return;
  return (to) => box.map((pixel, corner) => place(pixel, CORNERS[corner].map((far, axis) => (far ? to : from)[axis])))[2];
}

/** After a pixel has been moved. */
async function moved(pixel) {
  const bed = draft.beds.find((bed) => bed.pixels.includes(pixel));
  if (bed) {
    say($("problem"), "");
    const asked = { file: { ...cameraFile(), bed: [] }, pixels: bed.pixels };
    bed.floor_m = await ask("POST", "floor", asked).catch((error) => {
      say($("problem"), error.message);
      bed.pixels = fit?.beds[draft.beds.indexOf(bed)] ?? [];
      return bed.floor_m;
    });
    draft.beds = draft.beds.filter((bed) => bed.floor_m);
  }
  await changed();
}

$("picture").onpointerdown = (event) => {
  drag = event.button === 0 && grab(event);
  if (!drag) return;
  $("picture").setPointerCapture(event.pointerId);
  drawPicture();
};
$("picture").onpointermove = (event) => {
  magnify(drag ? drag(pointed(event)) : pointed(event));
  if (drag) drawPicture();
};
$("picture").onpointerup = $("picture").onpointercancel = () => {
  if (!drag) return;
  drag = undefined;
  // A click makes no zone.
  const span = (zone, axis) => Math.max(...zone.map((it) => it[axis])) - Math.min(...zone.map((it) => it[axis]));
  const isBox = (pixels) => span(pixels, 0) > 4 && span(pixels, 1) > 4;
  draft.zones = draft.zones.filter(isBox);
  draft.beds = draft.beds.filter((bed) => bed.floor_m || isBox(bed.pixels));
  moved(movable()[pressed]);
  $("handles").children[pressed]?.focus({ preventScroll: true });
};
$("picture").onpointerleave = () => $("loupe").classList.remove("shown");
$("picture").onkeydown = (event) => {
  const [pixel, arrow] = [movable()[event.target.dataset.index], ARROWS[event.key]];
  if (!pixel || !arrow) return;
  event.preventDefault();
  magnify(place(pixel, pixel.map((at, axis) => at + arrow[axis] / 2)));
  moved(pixel);
};

onPress($("retake"), async () => {
  $("still").setAttribute("href", `still.jpg?${await ask("POST", "retake")}`);
  await changed();
});

// Marks and zones

function cornerOf(index) {
  const sides = [$("length").value, $("width").value];
  return CORNERS[index]?.map((far, axis) => (far ? sides[axis] : "0")) ?? ["", ""];
}

$("length").oninput = $("width").oninput = () => {
  draft.marks.slice(0, CORNERS.length).forEach((mark, index) => (mark.typed = cornerOf(index)));
  listMarks();
  changed();
};

function removes(button, name, list, index) {
  button.ariaLabel = button.title = `Remove ${name} ${index + 1}`;
  button.onclick = () => {
    list.splice(index, 1);
    listMarks();
    changed();
  };
  return button;
}

function listMarks() {
  $("table").hidden = draft.marks.length === 0;
  $("rows").replaceChildren(...draft.marks.map((mark, index) => {
    const row = $("row").content.cloneNode(true);
    row.querySelector(".number").textContent = index + 1;
    row.querySelectorAll("input").forEach((input, axis) => {
      input.value = mark.typed[axis];
      input.ariaLabel = `Mark ${index + 1}, metres ${["along", "across"][axis]}`;
      input.oninput = () => {
        mark.typed[axis] = input.value;
        changed();
      };
    });
    // Without one of its corners, the others would no longer go round the rectangle in order.
    const isNeeded = index < Math.min(CORNERS.length, draft.marks.length - 1);
    removes(row.querySelector("button"), "mark", draft.marks, index).hidden = isNeeded;
    return row;
  }));
}

function listZones() {
  $("no-zones").hidden = draft.zones.length > 0;
  $("zone-list").replaceChildren(...draft.zones.map((_, index) => {
    const [item, button] = ["li", "button"].map((name) => document.createElement(name));
    Object.assign(button, { className: "remove", textContent: "×" });
    item.append(`Zone ${index + 1}`, removes(button, "zone", draft.zones, index));
    return item;
  }));
}

const isTaken = (name) => draft.beds.some((bed) => bed.name.toLowerCase() === name.toLowerCase());
const unusedBedName = (number = 1) => (isTaken(String(number)) ? unusedBedName(number + 1) : String(number));

function listBeds() {
  $("no-beds").hidden = draft.beds.length > 0;
  $("bed-list").replaceChildren(...draft.beds.map((bed, index) => {
    const item = $("bed").content.cloneNode(true);
    const input = Object.assign(item.querySelector("input"), { value: bed.name });
    input.onchange = () => {
      const name = input.value.trim();
      const isFree = !isTaken(name) || name.toLowerCase() === bed.name.toLowerCase();
      const isGood = BED_NAME.test(name) && isFree;
      say($("problem"), isGood ? "" : "Give each bed a name of its own, of letters and digits with no space, such as 4 or 12b.");
      input.value = bed.name = isGood ? name : bed.name;
      keep();
    };
    removes(item.querySelector("button"), "bed", draft.beds, index);
    return item;
  }));
}

function keep() {
  sessionStorage.setItem(location.pathname, JSON.stringify(draft));
  drawPicture();
}

/** The fit, or else what to do next. */
async function fitted() {
  const untyped = draft.marks.findIndex((mark) => mark.typed.map(metres).includes(NaN));
  if (draft.marks.length < LEAST_MARKS) return { advice: `Click mark ${draft.marks.length + 1} in the picture.` };
  if (untyped >= 0) {
    const what = untyped < CORNERS.length ? "the rectangle's length and width" : `where mark ${untyped + 1} lies from mark 1`;
    return { advice: `Type ${what}, in metres.` };
  }
  return ask("POST", "fit", cameraFile()).then((fit) => ({ fit }), (error) => ({ advice: error.message, tone: "bad" }));
}

async function changed() {
  const asked = ++revision;
  keep();
  listZones();
  listBeds();
  if (check) await stopCheck().catch(() => {});
  const found = await fitted();
  if (asked !== revision) return;
  fit = found.fit;
  // In that step the pixels lead, or rounding would undo an arrow key's small move.
  if (step !== "beds") draft.beds.forEach((bed, index) => (bed.pixels = fit?.beds[index] ?? []));
  say($("advice"), found.advice ?? "", found.tone);
  $("fit").hidden = !fit;
  for (const input of document.querySelectorAll("#marks input")) {
    input.ariaInvalid = input.value !== "" && Number.isNaN(metres(input.value));
  }
  document.querySelectorAll(".miss").forEach((cell, index) => {
    const miss = fit?.misses_cm[index];
    cell.textContent = miss == null ? "" : `${miss.toFixed(1)} cm`;
  });
  for (const button of document.querySelectorAll("[data-step]:not([data-step=marks])")) button.disabled = !fit;
  if (fit) {
    $("error").textContent = `${fit.error_px.toFixed(1)} px`;
    $("height").textContent = `${fit.height_m.toFixed(2)} m`;
    $("barrel").textContent = fit.barrel == null ? "not fitted" : `${Math.round(100 * fit.barrel) || 0}%`;
    $("wide").hidden = fit.barrel != null;
  }
  drawPicture();
}

// The check walk

function outcome() {
  const agreed = check?.legs.find((leg) => leg.agrees);
  if (!check) return [""];
  if (check.fault) return [`The check has stopped: ${check.fault}.`, "bad"];
  if (agreed) return [`The unit measured ${agreed.measured_m.toFixed(2)} m, which agrees with the tape.`, "good"];
  if (check.running) return [check.people ? "Someone is being followed…" : "Watching. Nobody is moving in view yet…"];
  if (check.legs.length) return ["No walk agreed with the tape. Measure the floor marks and the tape again.", "bad"];
  return ["Nobody was seen to stand, walk and stand. Both strips must be where your whole body is in view.", "bad"];
}

function showCheck() {
  const [text, tone] = outcome();
  say($("outcome"), text, tone);
  const legs = (check?.legs ?? []).map(({ measured_m, error_pct }) =>
    `Stand to stand: ${measured_m.toFixed(2)} m, ${Math.abs(error_pct).toFixed(1)}% ${error_pct < 0 ? "short" : "long"}`);
  const speeds = (check?.speeds ?? []).map((speed) => `Walking speed: ${speed}`);
  $("legs").replaceChildren(...[...legs, ...speeds].map((textContent) =>
    Object.assign(document.createElement("li"), { textContent })));
  $("start").textContent = check?.running ? "Stop the check" : "Start the check";
  $("save").textContent = tone === "good" ? "Save" : "Save without a passed check";
  $("save").classList.toggle("primary", tone === "good");
  $("start").classList.toggle("primary", tone !== "good" && !check?.running);
}

async function stopCheck() {
  check = undefined;
  showCheck();
  await ask("DELETE", "check");
}

async function followCheck(progress) {
  check = progress;
  showCheck();
  if (!check?.running) return;
  await new Promise((resolve) => setTimeout(resolve, 400));
  // Whoever walks off with the laptop may lose the network for a moment.
  const next = await ask("GET", "check").catch(() => progress);
  if (check === progress) followCheck(next);
}

onPress($("start"), async () => {
  if (check?.running) return stopCheck();
  followCheck(await ask("POST", "check", { file: cameraFile(), taped_m: metres($("taped").value) || 0 }));
});

onPress($("save"), async () => {
  $("summary").textContent = await ask("POST", "save", cameraFile());
  check = undefined;
  sessionStorage.clear();
  for (const part of document.querySelectorAll("nav, figcaption")) part.hidden = true;
  go("saved");
});

// Steps

function go(to) {
  document.body.dataset.at = step = to;
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== step;
  for (const tab of document.querySelectorAll("nav button")) tab.ariaCurrent = tab.dataset.step === step ? "step" : null;
  drawPicture();
}

for (const button of document.querySelectorAll("[data-step]")) button.onclick = () => go(button.dataset.step);
addEventListener("resize", drawPicture);
$("picture").setAttribute("viewBox", `0 0 ${width} ${height}`);
$("still").setAttribute("width", width);
$("still").setAttribute("height", height);
const [origin, , opposite] = draft.marks.map((mark) => mark.typed);
if (opposite && origin.join() === "0,0") [$("length").value, $("width").value] = opposite;
go("marks");
listMarks();
showCheck();
changed();
