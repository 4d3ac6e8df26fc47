// The server decides everything. This page shows its current trial and sends back the response.
const { draw, exampleFigure, fieldAt, sizeExamples } = await import(`/screen.js${location.search}`);

const HOLD_MS = 400; // for which an answered picture stays, with its feedback or its rating
const BLIND_MS = 200; // an answer this soon after a picture appears was not meant for it
const REST_AFTER_MS = 20 * 60_000;
const ONE_SITTING_MINUTES = 45; // what is shorter needs no advice on stopping

const element = (id) => document.getElementById(id);
const wait = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const phase = () => document.body.dataset.phase;
const setPhase = (name) => (document.body.dataset.phase = name);
const count = (number) => number.toLocaleString("en");
const hasSides = () => state.choices[0] === "Left";

let state = null;
let picture = null;
let wantedZoom = Number(sessionStorage.getItem(`zoom${location.search}`)) || null;
let restWanted = false;
let shown = { zoom: 1, overfull: false };
let shownAt = 0;
let restedAt = 0;
let busy = Promise.resolve();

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

function redraw() {
  if (!picture) return;
  shown = draw(picture, state.parts, wantedZoom ?? state.zoom);
  sizeExamples(shown.zoom);
  element("zoom").textContent = `${shown.zoom}×`;
}

function changeZoom(step) {
  if (!picture) return;
  const before = shown.zoom;
  wantedZoom = Math.min(Math.max(before + step, 1), state.most_zoom);
  sessionStorage.setItem(`zoom${location.search}`, wantedZoom);
  redraw();
  if (step > 0 && shown.zoom === before) tell("The window has no room for more");
}

function tell(text, kind = "") {
  element("feedback").textContent = text;
  element("feedback").className = kind;
}

function choiceName(response) {
  return hasSides() ? state.choices[response - 1] : String(response);
}

function tellLastAnswer() {
  if (shown.overfull && !state.done) tell("Enlarge the window (F11) to see it all");
  else tell(state.undoable ? `Last answer: ${choiceName(state.undoable)}. Backspace undoes it.` : "");
}

function blockName() {
  return `Block ${state.block + 1} of ${state.blocks}${state.practice ? " (practice)" : ""}`;
}

// A button that the mouse pressed must not keep the space bar for itself.
function onPress(button, action) {
  button.addEventListener("click", (event) => {
    if (event.detail) button.blur();
    action(event);
  });
}

function showState() {
  element("reader").textContent = state.preview ? "Preview: nothing is saved" : state.reader;
  element("question").textContent = state.question;
  element("position").textContent = state.done
    ? `${count(state.number)} trials`
    : `${blockName()}: ${state.place + 1} / ${state.length}`;
  element("progress").value = state.done ? 1 : state.place / state.length;
  element("undo").disabled = !state.undoable;
  for (const button of element("choices").children) button.classList.remove("taken");
  if (element("choices").childElementCount) return;
  state.choices.forEach((meaning, index) => {
    const button = document.createElement("button");
    button.textContent = `${hasSides() ? "←→"[index] : index + 1} ${meaning}`;
    onPress(button, (event) => event.detail < 2 && answer(index + 1));
    element("choices").append(button);
  });
}

function notify(name, { examples = [], ...texts }) {
  for (const id of ["heading", "instructions", "message", "command", "advice"]) {
    element(id).textContent = texts[id] ?? "";
  }
  element("examples").replaceChildren(...examples);
  sizeExamples(shown.zoom);
  document.activeElement.blur(); // the space bar is for going on
  restWanted = false;
  setPhase(name);
}

function howToAnswer() {
  const last = state.choices.length;
  const after = state.feedback ? "You are told the truth after each answer." : "Backspace takes back your last answer.";
  if (hasSides()) return `Press ← or →, or click the field. ${after}`;
  if (state.parts.length) return `Click the field, or press its number. ${after}`;
  return `Press 1 (surely not) to ${last} (surely), or click a button. ${after}`;
}

function advice() {
  const together = state.blocks_together;
  const blocksToStop = together - (state.block % together);
  const trialsToStop = blocksToStop * state.length - state.place;
  const stop =
    state.number && trialsToStop === together * state.length
      ? "This is a good place to stop for the day."
      : `The next good place to stop is in ${count(trialsToStop)} trials, after block ${state.block + blocksToStop}.`;
  const smaller = shown.zoom < (wantedZoom ?? state.zoom) ? ` This window has room for ${shown.zoom}× only.` : "";
  return [
    `You have answered ${count(state.number)} of ${count(state.total)} trials. The rest take ${state.time_left}.`,
    `Rest between blocks, and whenever you tire: Escape pauses. ${state.minutes_left > ONE_SITTING_MINUTES ? stop : ""}`,
    state.preview ? "This is a preview." : "Every answer is saved, and the same command goes on from here.",
    `The keys + and − change the size.${smaller}`,
  ].join("\n");
}

async function pause(reason = "") {
  const { explanation, pictures } = await (await request("/example")).json();
  notify("pause", {
    heading: blockName(),
    instructions: state.instructions,
    examples: Object.entries(pictures).map(([caption, greys]) => exampleFigure(caption, greys)),
    message: `${reason}${explanation}\n${howToAnswer()}\nPress the space bar when you are ready.`,
    advice: advice(),
  });
}

function finish() {
  const message = state.preview
    ? "That was the whole preview. Nothing was saved."
    : "Thank you. Every answer is saved, and you can close this page.\n" +
      "For the report, stop dprime with Ctrl-C in its terminal, and run this there:";
  notify("done", { heading: "Finished", message, command: state.ending });
}

async function showTrial() {
  setPhase("showing");
  shownAt = performance.now();
  await wait(BLIND_MS);
  if (restWanted) return pause();
  element("screen").dataset.number = state.number;
  setPhase("trial");
}

// Fetches the picture while `meanwhile` runs, so that the next trial is ready when it ends.
async function advance(next, { meanwhile, reason, undone } = {}) {
  const [fetched] = await Promise.all([next.done ? null : fetchPicture(next.number), meanwhile]);
  if (!next.done && !fetched) return resume();
  [state, picture] = [next, fetched];
  if (performance.now() - restedAt > REST_AFTER_MS) reason ??= "You have read for 20 minutes. Rest your eyes.\n\n";
  const pausing = !state.done && (reason !== undefined || restWanted || (state.place === 0 && !undone));
  if (pausing) await pause(reason); // its notice covers the picture before that is drawn
  showState();
  redraw();
  tellLastAnswer();
  if (state.done) finish();
  else if (pausing) element("advice").textContent = advice();
  else await showTrial();
}

async function resume() {
  await advance(await (await request("/state")).json(), { reason: "" });
}

// Actions take turns, so that a Backspace in the middle of one is not lost.
function guarded(action) {
  setPhase("loading");
  busy = busy.then(async () => {
    setPhase("loading");
    try {
      await action();
    } catch (error) {
      notify("failed", {
        heading: "The server is not answering",
        message:
          `${error.message}\n\nYour earlier answers are saved. If dprime read has stopped, run the same ` +
          "command again and open the address that it prints.",
      });
    }
  });
}

function answer(response) {
  if (phase() !== "trial") return;
  const body = { number: state.number, response, response_ms: performance.now() - shownAt, zoom: shown.zoom };
  element("choices").children[response - 1].classList.add("taken");
  guarded(async () => {
    const reply = await request("/answer", body);
    const { correct, feedback, state: next } = await reply.json();
    if (!reply.ok) return advance(next, { reason: "That trial was already answered in another tab.\n\n" });
    if (feedback) tell(feedback, correct ? "correct" : "wrong");
    else tell(`Answer: ${choiceName(response)}`);
    // A rating's feedback is a sentence, and there is a site to look at again.
    await advance(next, { meanwhile: wait(feedback && !state.parts.length ? 3 * HOLD_MS : HOLD_MS) });
  });
}

function undo() {
  const answering = phase() === "loading" && !state.feedback;
  if (phase() === "failed" || !(state.undoable || answering)) return;
  guarded(async () => {
    const reply = await request("/undo", {});
    await advance((await reply.json()).state, { undone: true });
    if (reply.ok && phase() === "trial") tell("Taken back. Answer this one again.");
  });
}

function proceed() {
  if (phase() === "failed") guarded(resume);
  if (phase() !== "pause") return;
  restedAt = performance.now();
  guarded(showTrial);
}

// Between two trials, it takes effect before the next one begins.
function rest() {
  if (phase() === "trial") guarded(pause);
  else restWanted = ["loading", "showing"].includes(phase());
}

// By a key's place too, since an AZERTY keyboard's top row has its digits behind Shift. A key
// that has a job of its own, as "-" has there, keeps it.
function responseOf(event) {
  const side = hasSides() && { ArrowLeft: 1, ArrowRight: 2 }[event.key];
  const response = side || Number(event.key) || Number(event.code.match(/^Digit(\d)$/)?.[1]);
  return response <= state.choices.length ? response : 0;
}

const KEYS = {
  " ": proceed,
  Enter: proceed,
  Backspace: undo,
  Escape: rest,
  "+": () => changeZoom(1),
  "=": () => changeZoom(1),
  "-": () => changeZoom(-1),
};

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.altKey || event.metaKey || !state) return;
  const [response, action] = [responseOf(event), KEYS[event.key]];
  if (!response && !action) return;
  // A focused button takes Enter and the space bar itself, but a held key presses nothing again.
  if (action === proceed && event.target instanceof HTMLButtonElement && !event.repeat) return;
  event.preventDefault();
  if (event.repeat) return;
  if (!action) return answer(response);
  action();
  if (response) tell(`For the answer ${response}, hold Shift`);
});

element("screen").addEventListener("click", (event) => {
  const response = fieldAt(event);
  if (response && event.detail < 2) answer(response);
});
onPress(element("continue"), proceed);
onPress(element("undo"), undo);
onPress(element("rest"), rest);
onPress(element("smaller"), () => changeZoom(-1));
onPress(element("larger"), () => changeZoom(1));

// A move to another monitor can change the pixel ratio without resizing the window.
function redrawOnNewRatio() {
  const ratio = matchMedia(`(resolution: ${devicePixelRatio}dppx)`);
  ratio.addEventListener("change", () => (redraw(), redrawOnNewRatio()), { once: true });
}
addEventListener("resize", redraw);
redrawOnNewRatio();
guarded(resume);
