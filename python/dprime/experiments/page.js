// The server decides everything. This page shows its current trial and sends back the response.
const FEEDBACK_MS = 400;
const DOUBLE_PRESS_MS = 300; // a second press this soon was not meant for the next trial

const element = (id) => document.getElementById(id);
const wait = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const canvas = element("screen");

let state = null;
let picture = null;
let shownAt = 0;

function setPhase(phase) {
  document.body.dataset.phase = phase;
}

async function request(path, body) {
  const options = body && {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  const reply = await fetch(path + location.search, options);
  if (!reply.ok && reply.status !== 409) throw new Error(await reply.text());
  return reply;
}

// Null if another tab has answered this trial meanwhile.
async function fetchPicture(number) {
  const reply = await request(`/picture/${number}`);
  if (!reply.ok) return null;
  const colours = new Uint8Array(await reply.arrayBuffer());
  const columns = Number(reply.headers.get("X-Columns"));
  return { colours, columns, rows: colours.length / columns / 3 };
}

// A size of at least `least` CSS pixels that is whole in device pixels too.
function wholeSize(least) {
  const error = (size) => Math.abs(size * devicePixelRatio - Math.round(size * devicePixelRatio));
  let best = Math.ceil(least);
  for (let size = best; size < least + 100; size++) if (error(size) < error(best) - 1e-3) best = size;
  return best;
}

function draw() {
  if (!picture) return;
  const { zoom } = state;
  const [width, height] = [picture.columns * zoom, picture.rows * zoom];
  const view = element("view");
  const room = [view.offsetWidth * devicePixelRatio, view.offsetHeight * devicePixelRatio];
  const [cssWidth, cssHeight] = [width, height].map((side, axis) =>
    wholeSize(Math.max(side, room[axis]) / devicePixelRatio),
  );
  canvas.style.width = `${cssWidth}px`;
  canvas.style.height = `${cssHeight}px`;
  canvas.width = Math.round(cssWidth * devicePixelRatio);
  canvas.height = Math.round(cssHeight * devicePixelRatio);

  const image = new ImageData(width, height);
  image.data.fill(255);
  for (let y = 0; y < height; y++) {
    const row = Math.floor(y / zoom) * picture.columns;
    for (let x = 0; x < width; x++) {
      const from = 3 * (row + Math.floor(x / zoom));
      for (let part = 0; part < 3; part++) image.data[4 * (y * width + x) + part] = picture.colours[from + part];
    }
  }
  const [left, top] = [width, height].map((side, axis) => Math.max(0, Math.floor((room[axis] - side) / 2)));
  canvas.getContext("2d").putImageData(image, left, top);
  Object.assign(canvas.dataset, { left, top });

  // The picture is never shrunk, since that would change its pixels.
  const overfull = width > room[0] || height > room[1];
  view.classList.toggle("overfull", overfull);
  tell(overfull ? "Enlarge the window (F11) to see it all" : "");
}

function tell(text, kind = "") {
  element("feedback").textContent = text;
  element("feedback").className = kind;
}

function blockName() {
  return `Block ${state.block + 1} of ${state.blocks}${state.practice ? " (practice)" : ""}`;
}

function showState() {
  element("reader").textContent = state.reader;
  element("question").textContent = state.question;
  element("position").textContent = state.done
    ? `${state.number} trials`
    : `${blockName()}: ${state.place + 1} / ${state.length}`;
  element("progress").value = state.done ? 1 : state.place / state.length;
  if (element("choices").childElementCount) return;
  state.choices.forEach((meaning, index) => {
    const button = document.createElement("button");
    button.textContent = `${state.sides ? "←→"[index] : index + 1} ${meaning}`;
    button.addEventListener("click", () => {
      button.blur();
      answer(index + 1);
    });
    element("choices").append(button);
  });
}

function notify(phase, heading, message) {
  element("heading").textContent = heading;
  element("message").textContent = message;
  tell("");
  setPhase(phase);
}

function pause(reason = "") {
  const keys = state.sides
    ? "The signal is shown above. Press ← or →, or click the field that holds it."
    : `Press 1 (surely not) to ${state.choices.length} (surely), or click a button.`;
  notify(
    "pause",
    blockName(),
    `${reason}${state.question}\n${keys}\n\nYou can stop at any time. Press the space bar when you are ready.`,
  );
}

function showTrial() {
  draw();
  canvas.dataset.number = state.number;
  shownAt = performance.now();
  setPhase("trial");
}

// Fetches the picture while `meanwhile` runs, so that the next trial is ready when it ends.
async function advance(next, { meanwhile, reason } = {}) {
  const [fetched] = await Promise.all([next.done ? null : fetchPicture(next.number), meanwhile]);
  if (!next.done && !fetched) return resume();
  [state, picture] = [next, fetched];
  showState();
  if (state.done) notify("done", "Finished", "Thank you. Every answer is saved, and you can close this page.");
  else if (reason !== undefined || state.place === 0) pause(reason);
  else showTrial();
}

async function resume() {
  await advance(await (await request("/state")).json(), { reason: "" });
}

async function guarded(action) {
  setPhase("loading");
  try {
    await action();
  } catch (error) {
    notify(
      "failed",
      "The server is not answering",
      `${error.message}\n\nYour earlier answers are saved. If dprime read has stopped, run the same ` +
        "command again and open the address that it prints.",
    );
  }
}

function answer(response) {
  if (document.body.dataset.phase !== "trial") return;
  const response_ms = performance.now() - shownAt;
  const settled = wait(DOUBLE_PRESS_MS);
  guarded(async () => {
    const reply = await request("/answer", { number: state.number, response, response_ms });
    const { correct, state: next } = await reply.json();
    if (!reply.ok) return advance(next, { reason: "That trial was already answered in another tab.\n\n" });
    if (correct !== null) tell(correct ? "✓ Correct" : "✗ Wrong", correct ? "correct" : "wrong");
    await advance(next, { meanwhile: correct === null ? settled : wait(FEEDBACK_MS) });
  });
}

function proceed() {
  if (document.body.dataset.phase === "pause") showTrial();
  else if (document.body.dataset.phase === "failed") guarded(resume);
}

addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.altKey || event.metaKey || !state) return;
  const response = (state.sides && { ArrowLeft: 1, ArrowRight: 2 }[event.key]) || Number(event.key);
  if (event.key === " " || event.key === "Enter") proceed();
  else if (response >= 1 && response <= state.choices.length) answer(response);
  else return;
  event.preventDefault();
});

canvas.addEventListener("click", (event) => {
  if (!state?.sides || !picture) return;
  const x = (event.offsetX * devicePixelRatio - canvas.dataset.left) / state.zoom / picture.columns;
  const y = (event.offsetY * devicePixelRatio - canvas.dataset.top) / state.zoom / picture.rows;
  if (x >= 0 && x <= 1 && y >= 0 && y <= 1) answer(x < 0.5 ? 1 : 2);
});

element("continue").addEventListener("click", proceed);

// A move to another monitor can change the pixel ratio without resizing the window.
function redrawOnNewRatio() {
  const ratio = matchMedia(`(resolution: ${devicePixelRatio}dppx)`);
  ratio.addEventListener("change", () => (draw(), redrawOnNewRatio()), { once: true });
}
addEventListener("resize", draw);
redrawOnNewRatio();
guarded(resume);
