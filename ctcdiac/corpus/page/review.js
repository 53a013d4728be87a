"use strict";
// Users' text enters the page only through textContent, value and append(), never as markup.
const data = JSON.parse(document.getElementById("data").textContent);
const find = (selector, parent = document) => parent.querySelector(selector);
const percent = (fraction) => `${Math.floor(fraction * 100)}%`;
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

// Sound

const MARGIN = 0.08; // seconds played on each side of a word
let context, decoded, playing;

async function play(clip, element, start = 0, end = Infinity) {
  context ??= new AudioContext({ sampleRate: 16000 });
  if (decoded?.clip !== clip) {
    const bytes = Uint8Array.from(atob(clip.audio), (character) => character.charCodeAt(0));
    decoded = { clip, buffer: context.decodeAudioData(bytes.buffer) };
  }
  const buffer = await decoded.buffer;
  stop();
  const source = new AudioBufferSourceNode(context, { buffer });
  source.connect(context.destination);
  source.onended = stop;
  const from = Math.max(0, start - MARGIN);
  source.start(0, from, Math.max(0, Math.min(end + MARGIN, buffer.duration) - from));
  playing = { source, element };
  element.classList.add("playing");
  if (element.matches(".play")) element.textContent = "Stop";
}

function stop() {
  if (!playing) return;
  const { source, element } = playing;
  source.onended = null;
  source.stop();
  element.classList.remove("playing");
  if (element.matches(".play")) element.textContent = "Play";
  playing = undefined;
}

// Text

// Highlights are boxes behind a text. Spans would cut its joins, and ::highlight() drops half of a ligature.
const highlights = new Map();
const layout = new ResizeObserver((entries) => {
  const measured = entries.map(({ target }) => [target, boxes(target)]);
  for (const [article, marks] of measured) find(".highlights", article).replaceChildren(...marks);
});

function write(element, pieces) {
  element.textContent = pieces.map(([text]) => text).join("");
  const article = element.closest("article");
  if (!highlights.has(article)) highlights.set(article, []);
  let start = 0;
  for (const [text, name] of pieces) {
    if (name) highlights.get(article).push({ node: element.firstChild, start, end: start + text.length, name });
    start += text.length;
  }
  layout.observe(article);
}

function boxes(article) {
  const origin = find(".highlights", article).getBoundingClientRect();
  return highlights.get(article).map(({ node, start, end, name }) => {
    const range = new Range();
    range.setEnd(node, end);
    // The second letter of a ligature has no width of its own.
    do range.setStart(node, start);
    while (range.getBoundingClientRect().width < 1 && start-- > 0);
    const { x, y, width, height } = range.getBoundingClientRect();
    const box = document.createElement("mark");
    box.className = name;
    box.style.cssText = `left:${x - origin.x}px; top:${y - origin.y}px; width:${width}px; height:${height}px`;
    return box;
  });
}

function addWord(line, clip, word) {
  const span = document.createElement("span");
  span.className = word.heard ? "word" : "word unheard";
  span.title = word.heard ? percent(word.confidence) : "not heard";
  line.append(word.before, span);
  write(span, word.pieces);
  if (!clip.audio || !word.heard) return;
  span.tabIndex = 0;
  span.onclick = () => play(clip, span, word.start, word.end);
  span.onkeydown = (event) => event.key === "Enter" && span.click();
}

// Corrections

const corrections = new Map();
let unsaved = false;
const draftKey = ({ correction }) => `ctcdiac ${correction.row_hash} ${correction.seconds} ${correction.job_row}`;

function storage(action) {
  try {
    return action(localStorage);
  } catch {
    return null; // The browser forbids it, or it is full. Leaving the page still asks first.
  }
}

function correct(clip, article, typed) {
  const text = typed.trim();
  const changed = text !== "" && text !== clip.text.replaceAll(/\r\n?/g, "\n").trim();
  if (changed) corrections.set(clip, text);
  else corrections.delete(clip);
  storage((drafts) => (changed ? drafts.setItem(draftKey(clip), text) : drafts.removeItem(draftKey(clip))));
  article.classList.toggle("corrected", changed);
  find(".note", article).textContent = text ? (clip.problem ?? "") : "An empty text is not saved.";
  find("#save").disabled = corrections.size === 0;
  find("#save").textContent = corrections.size ? `Save ${count(corrections.size, "correction")}` : "Save corrections";
}

function addEditor(clip, article) {
  const editor = find("textarea", article);
  const draft = storage((drafts) => drafts.getItem(draftKey(clip)));
  editor.value = draft ?? clip.text;
  if (draft) {
    editor.hidden = false;
    correct(clip, article, draft);
  }
  find(".edit", article).onclick = () => {
    editor.hidden = false;
    editor.focus();
  };
  editor.oninput = () => {
    unsaved = true;
    correct(clip, article, editor.value);
  };
}

function save() {
  const rows = [...corrections].sort(([a], [b]) => a.row - b.row);
  const lines = rows.map(([clip, text]) => JSON.stringify({ text, ...clip.correction }) + "\n");
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(lines, { type: "application/octet-stream" }));
  link.download = data.job.replace(/\.jsonl$/, "") + ".corrections.jsonl";
  link.click();
  unsaved = false;
}

// The page

function addClip(clip) {
  const article = find("#clip").content.firstElementChild.cloneNode(true);
  find("main").append(article);
  for (const element of article.querySelectorAll(".text, .reference, .extra bdi, textarea")) element.dir = clip.direction;
  find(".confidence", article).textContent = percent(clip.confidence);
  find(".note", article).textContent = clip.problem ?? "";
  const button = find(".play", article);
  button.hidden = !clip.audio;
  button.onclick = () => (playing?.element === button ? stop() : play(clip, button));
  for (const word of clip.words) addWord(find(".text", article), clip, word);
  if ("match" in clip) find(".match", article).textContent = `match ${percent(clip.match)}`;
  for (const word of clip.extra ?? []) {
    find(".extra", article).hidden = false;
    addWord(find(".extra bdi", article), clip, { ...word, before: " ", pieces: [[word.text]], heard: true });
  }
  if (clip.reference) {
    find(".reference", article).hidden = false;
    write(find(".reference", article), clip.reference);
  }
  find(".edit", article).hidden = !clip.correction;
  if (clip.correction) {
    find(".name", article).textContent = `row ${clip.row}: ${clip.name}`;
    addEditor(clip, article);
  }
}

function addJob() {
  find("header").hidden = false;
  find("h1").textContent = data.job;
  document.title = `${data.job}: ctcdiac review`;
  find("#summary").textContent =
    `The ${data.clips.length} most doubtful of ${count(data.marked, "marked clip")}.` +
    (data.failed ? ` ${count(data.failed, "row")} failed: see the end of the page.` : "");
  find("#save").onclick = save;
  addEventListener("beforeunload", (event) => unsaved && corrections.size && event.preventDefault());
  find("#failures").hidden = !data.failed;
  find("#failures summary").textContent =
    count(data.failed, "failed row") + (data.failed > data.failures.length ? `, the first ${data.failures.length} listed` : "");
  for (const { row, name, error } of data.failures) {
    const item = document.createElement("li");
    item.textContent = `row ${row}${name ? ` (${name})` : ""}: ${error}`;
    find("#failures ul").append(item);
  }
}

data.clips.forEach(addClip);
if (data.job) addJob();
else if (frameElement) frameElement.style.height = `${document.documentElement.offsetHeight + 2}px`;
