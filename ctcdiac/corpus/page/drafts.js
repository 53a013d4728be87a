// A reviewer's work on each row is a draft: a line of the corrections file, and whether that has been saved.
// The browser keeps each under a key of its own, and every tab on the same job reads them all.
const drafts = new Map(), listed = new Map(); // by row
const rowOf = (line) => `${line.row_hash} ${line.seconds} ${line.job_row}`;
const isOurs = (key) => data.job.ids.some((id) => key.startsWith(`ctcdiac ${id} `));

function withStorage(action) {
  try {
    return action(localStorage);
  } catch {
    find("#warning").hidden = false; // it is blocked or full
  }
}

const keyOf = (line) => `ctcdiac ${data.job.ids[0]} ${rowOf(line)}`;
const keep = (draft) => withStorage((storage) => storage.setItem(keyOf(draft.line), JSON.stringify(draft)));

const merged = (old, line) => ({ ...old, ...line, picked: { ...old.picked, ...line.picked }, said: { ...old.said, ...line.said } });

// Takes in a stored draft. Where it and this tab's decide the same thing, the newer wins.
function recall(key) {
  const stored = withStorage((storage) => JSON.parse(storage.getItem(key)));
  if (!stored) return;
  const own = drafts.get(rowOf(stored.line)) ?? stored;
  const [older, newer] = [own, stored].sort((a, b) => a.line.time - b.line.time);
  const line = merged(older.line, newer.line), size = ({ picked, said = {} }) => Object.keys(picked).length + Object.keys(said).length;
  adopt({ line, saved: newer.saved && size(line) === size(newer.line) });
}

function recallAll() {
  withStorage((storage) => Object.keys(storage).filter(isOurs).forEach(recall));
}

function adopt(draft) {
  const { line } = draft, clip = listed.get(rowOf(line));
  drafts.set(rowOf(line), draft);
  if (!clip) return; // an earlier page had it, and Save still writes it
  for (const [number, form] of Object.entries(line.picked)) {
    const letter = clip.letters[number];
    if (letter && form in formsOf(letter)) letter.picked = form;
  }
  for (const [number, said] of Object.entries(line.said)) if (clip.words[number]) clip.words[number].said = said;
  clip.checked = line.checked;
  line.text = textOf(clip.units);
  showClip(clip);
}

function decide(clip, changes) {
  recall(keyOf(clip.correction));
  const { line: old } = drafts.get(rowOf(clip.correction)) ?? { line: { text: "", time: 0 } };
  const job = { corrections_format: data.job.format, job: data.job.isWhole ? data.job.ids[0] : null };
  const time = Math.max(Date.now(), old.time + 1); // a clock may be put back
  const draft = { line: merged(old, { ...job, ...clip.correction, ...changes, time }), saved: false };
  adopt(draft);
  keep(draft);
  showProgress();
}

const countUnsaved = () => [...drafts.values()].filter((draft) => !draft.saved).length;

// Each file holds all the work so far, under a name of its own.
function save() {
  recallAll();
  if (!drafts.size) return;
  const lines = [...drafts.values()].map((draft) => draft.line).sort((a, b) => a.job_row - b.job_row);
  const stamp = new Date().toISOString().slice(0, 19).replace("T", "_").replaceAll(":", "");
  const file = new Blob(lines.map((line) => JSON.stringify(line) + "\n"), { type: "application/octet-stream" });
  const download = `${data.job.stem}.corrections.${stamp}.jsonl`;
  Object.assign(make("a", ""), { href: URL.createObjectURL(file), download }).click();
  for (const draft of drafts.values()) keep(Object.assign(draft, { saved: true }));
  showProgress();
  announce(`Saved ${count(lines.length, "clip")} as ${download}`);
}

function startDrafts() {
  for (const clip of data.clips) listed.set(rowOf(clip.correction), clip);
  recallAll();
  addEventListener("storage", ({ key }) => {
    if (!key || !isOurs(key)) return;
    recall(key);
    showProgress();
  });
  addEventListener("beforeunload", (event) => countUnsaved() && event.preventDefault());
}
