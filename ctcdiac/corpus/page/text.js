// The clips' texts and their highlights. Users' text enters the page only through textContent and append().
const data = JSON.parse(document.getElementById("data").textContent);
const find = (selector, parent = document) => parent.querySelector(selector);
const percent = (fraction) => `${Math.floor(fraction * 100 + 1e-6)}%`;
const figure = new Intl.NumberFormat("en").format;
const count = (number, noun) => `${figure(number)} ${noun}${number === 1 ? "" : "s"}`;

function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

const inScript = (tag, text, className = "") =>
  Object.assign(make(tag, `script ${className}`, text), { dir: data.direction, lang: data.lang });

// A spot is what the cursor stands on: a letter, or a word that has none, or a doubtful number.
const DOUBTFUL = 0.9, VERY_DOUBTFUL = 0.6;
const PASSAGE_WORDS = 40;
const formOf = (unit) => unit.picked ?? unit.text;
const textOf = (units) => units.map(formOf).join("");

// Every letter lists its forms in the same order, so a spoken letter can take the reading of the typed one.
function spokenOf(word) {
  const letters = word.units.filter((unit) => unit.bare), forms = (unit) => Object.keys(data.forms[unit.bare]);
  return word.spoken.map((unit) => {
    const letter = letters[unit.follows];
    return (letter && formOf(letter) !== letter.text && forms(unit)[forms(letter).indexOf(letter.picked)]) || unit.text;
  }).join("");
}

const pairOf = (word) => `${textOf(word.units)}: ${spokenOf(word)}`;

function doubtOf(spot) {
  const { clip, word, confidence = 1 } = spot;
  if (word.unheard) {
    // A passage is one doubt, which a tick settles. A word that the model may have missed needs an answer.
    const isDoubt = word.said === null && (word.isOpen || !(clip.checked || word.followsUnheard));
    return isDoubt && spot === word.spots[0] ? "unheard" : "";
  }
  if (clip.checked || spot.picked || word.said === false) return "";
  if (confidence < DOUBTFUL) return confidence < VERY_DOUBTFUL ? "very-doubtful" : "doubtful";
  return spot.reference ? "differs" : "";
}

// A long text is cut into passages, and only those on screen are measured.
function addText(clip) {
  clip.letters = clip.units.filter((unit) => unit.bare);
  clip.passages = [];
  let passage, previous;
  for (const word of clip.words) {
    const ending = clip.units.slice(Math.max(0, word.first - 2), word.first);
    const most = /[\n.!?؟]/.test(textOf(ending)) ? PASSAGE_WORDS / 2 : PASSAGE_WORDS;
    if (!passage || passage.words.length >= most) clip.passages.push((passage = { clip, words: [] }));
    passage.words.push(word);
    Object.assign(word, { passage, followsUnheard: previous?.unheard });
    previous = word;
    word.units = clip.units.slice(word.first, word.end);
    word.spots = word.units.filter((unit) => unit.bare || unit.confidence < DOUBTFUL);
    if (!word.spots.length) word.spots = word.units.slice(0, 1);
    for (const spot of word.spots) Object.assign(spot, { word, clip });
  }
  clip.spots = clip.words.flatMap((word) => word.spots);
  clip.passages.forEach(addPassage);
  if (clip.reference) clip.article.append(note("reference", "Reference", inScript("p", clip.reference)));
  if (clip.problem) clip.article.append(note("problem", "No sound", clip.problem));
}

function addPassage(passage, index, all) {
  const { clip, words } = passage;
  passage.units = clip.units.slice(words[0].first, words.at(-1).end);
  passage.line = inScript("p", textOf(passage.units), "text");
  passage.line.tabIndex = 0;
  passage.element = make("div", "passage", make("div", "marks"), passage.line);
  passages.set(passage.element, passage);
  onScreen.observe(passage.element);
  clip.article.append(passage.element);

  const said = words.filter((word) => word.spoken);
  const [from, to] = [index ? words[0].play[0] : 0, all[index + 1]?.words[0].play[0] ?? Infinity];
  const extra = (clip.extra ?? []).filter(({ start }) => from <= start && start < to);
  const phrase = (text, stretch) => Object.assign(inScript("button", text), { onclick: () => play(clip, stretch) });
  const pair = (word) => (word.pair = phrase(pairOf(word), word.play));
  const unwritten = ({ text, start, end }) => phrase(text, [Math.max(0, start - 0.08), end + 0.08]);
  if (said.length) clip.article.append(note("spoken", "Said as", ...said.map(pair)));
  if (extra.length) clip.article.append(note("extra", "Said, but not in the text", ...extra.map(unwritten)));
}

const note = (kind, label, ...content) => make("div", `note ${kind}`, make("span", "label", label), ...content);

// Highlights are boxes behind one text node. Spans would cut its joins, and ::highlight() drops half of a ligature.
const passages = new Map(), visible = new Set();
const resized = new ResizeObserver((entries) => entries.forEach(({ target }) => draw(passages.get(target))));
const onScreen = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    visible[isIntersecting ? "add" : "delete"](passages.get(target));
    resized[isIntersecting ? "observe" : "unobserve"](target);
  }
});

function draw(passage) {
  if (!passage) return;
  const text = textOf(passage.units);
  if (passage.line.textContent !== text) passage.line.textContent = text;
  const origin = passage.element.getBoundingClientRect(), marks = [];
  const add = (className, { x, y, width, height }) => {
    marks.push(make("span", className));
    marks.at(-1).style.cssText = `left:${x - origin.x}px; top:${y - origin.y}px; width:${width}px; height:${height}px`;
  };
  for (const word of passage.words) {
    if (word === sounding) add("sounding", measure(word, word.units));
    if (word.unheard || word.said === false) add(word.said ? "picked" : "unheard", measure(word, word.units));
    for (const spot of word.spots) {
      const doubt = doubtOf(spot);
      if (spot.picked || doubt.endsWith("doubtful")) add(spot.picked ? "picked" : doubt, boxOf(spot));
      if ("reference" in spot && spot.reference !== formOf(spot)) add("differs", boxOf(spot));
      if (spot === cursor) add("cursor", boxOf(spot));
    }
  }
  find(".marks", passage.element).replaceChildren(...marks);
}

const boxOf = (spot) => measure(spot.word, spot.bare ? [spot] : spot.word.units);

function measure({ passage }, units) {
  const node = passage.line.firstChild, range = new Range();
  let start = textOf(passage.units.slice(0, passage.units.indexOf(units[0]))).length;
  range.setEnd(node, start + textOf(units).length);
  // The second letter of a ligature has no width of its own.
  do range.setStart(node, start);
  while (range.getBoundingClientRect().width < 1 && start-- > 0);
  return range.getBoundingClientRect();
}

function spotAt(passage, x, y) {
  let nearest, least = 24; // pixels, for a finger
  for (const spot of passage.words.flatMap((word) => word.spots)) {
    const { left, right, top, bottom } = boxOf(spot);
    const distance = Math.hypot(Math.max(left - x, 0, x - right), Math.max(top - y, 0, y - bottom));
    // Of two letters in one ligature, the doubtful one is meant.
    if (distance < least || (distance === least && doubtOf(spot))) [nearest, least] = [spot, distance];
  }
  return nearest;
}
