// Building the page's elements, and keeping their state in the address.
"use strict";

// Strings become text nodes, so a name or a commit subject can never become markup.
function el(tag, attributes = {}, ...children) {
  const svg = tag === "svg" || tag === "path";
  const node = svg
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  node.append(...present(children));
  return node;
}

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);
const card = (title, ...children) => el("section", { class: "card" }, el("h2", {}, title), children);
const muted = (...children) => el("p", { class: "muted small" }, children);
const span = (classes, ...children) => el("span", { class: classes }, children);
const tags = (...texts) => present(texts).map((text) => span("tag", text));
const joined = (items, between) => present(items).flatMap((item, i) => (i ? [between, item] : [item]));

// A long name may wrap after each of its parts.
const breakable = (name) => joined(name.split(/(?<=[_.])/), null).map((part) => part ?? el("wbr"));

// On a narrow screen each row wraps, and each cell shows its column's title.
function table(head, rows) {
  const titles = head.map((title) => el("th", {}, title));
  const cell = (content, i) => el("td", { "data-title": titles[i].textContent }, el("div", {}, content));
  const body = rows.map((cells) => el("tr", {}, cells.map(cell)));
  return el(
    "div",
    { class: "scroll" },
    el("table", {}, el("thead", {}, el("tr", {}, titles)), el("tbody", {}, body)),
  );
}

// The whole state of the page is in the address, after "#!".
const state = () => Object.fromEntries(new URLSearchParams(location.hash.slice(2)));
const listed = (key) => state()[key]?.split("\n") ?? [];

// The address of another view of the same track.
function link(fields) {
  const { machine, env, branch } = state();
  const kept = Object.entries({ machine, env, branch, ...fields }).filter(([, value]) => value != null);
  return `#!${new URLSearchParams(kept)}`;
}

// Go to a changed view.
function update(fields) {
  location.hash = link({ ...state(), ...fields });
}

// Note in the address what the page already shows.
function remember(fields) {
  const main = document.querySelector("main");
  const isDrawn = main.dataset.shows === location.hash;
  try {
    history.replaceState(null, "", link({ ...state(), ...fields }));
  } catch {
    return; // a browser limits how often, and a held key can exceed that
  }
  if (isDrawn) main.dataset.shows = location.hash;
}

// A test for texts that hold every word. Quotes, brackets and the dots of a range may be there or not.
function matcher(query) {
  const bare = (text) => text.toLowerCase().replace(/['"]/g, "");
  const words = bare(query).split(/[\s(),…·]+|\.{2,}/);
  return (...texts) => {
    const text = bare(texts.flat().join(" "));
    return words.every((word) => text.includes(word));
  };
}

// Typing refills only part of the page, so that the box keeps the focus.
function searchBox(placeholder, refill) {
  const oninput = ({ target }) => {
    remember({ q: target.value || null });
    refill(matcher(target.value));
  };
  refill(matcher(state().q ?? ""));
  const labels = { placeholder, "aria-label": placeholder, "aria-keyshortcuts": "/" };
  return el("input", { id: "search", type: "search", ...labels, value: state().q, oninput });
}

// The first `count` items, and a button for the rest. `key` tells this list from the page's others.
function folded(key, items, count, render, text = `Show all ${items.length}`) {
  if (items.length <= count || listed("all").includes(key)) return el("div", {}, render(items));
  const onclick = () => {
    remember({ all: [...listed("all"), key].join("\n") });
    box.replaceChildren(...present([render(items)]));
    box.querySelectorAll(":scope > ul > li, tbody tr")[count]?.querySelector("a")?.focus();
  };
  const more = el("button", { type: "button", class: "more", onclick }, text);
  const box = el("div", {}, count > 0 && render(items.slice(0, count)), more);
  return box;
}

// Buttons that are pressed or not. Each item's `press` gets the click.
function chips(title, items) {
  const button = ({ text, pressed, press, hint, swatch }, i) =>
    el(
      "button",
      {
        type: "button",
        id: `chip-${title}-${i}`,
        title: hint,
        "aria-pressed": String(pressed),
        onclick: press,
      },
      swatch,
      text,
    );
  return el(
    "div",
    { class: "chips", role: "group", "aria-label": title },
    span("muted small", title),
    items.map(button),
  );
}

// The run that a hash, the start of one, or a tag names. Null if the track has none, or several.
function findRun(track, text) {
  const tagged = track.commits.findIndex((commit) => commit.tags.includes(text));
  if (tagged >= 0) return tagged;
  if (Object.hasOwn(track.releases, text)) return track.releases[text];
  const runs = track.commits.flatMap((commit, run) =>
    commit.hash.startsWith(text.toLowerCase()) ? [run] : [],
  );
  return runs.length === 1 ? runs[0] : null;
}

// The suggestions of every commit picker on a page: releases, and then commits, newest first.
function commitSuggestions(track) {
  const option = (value, commit) => el("option", { value }, `${day(commit)} ${commit.subject.slice(0, 70)}`);
  const releases = releasesOf(track).map(({ tag, run }) => option(tag, track.commits[run]));
  const commits = track.commits.map((commit) => option(short(commit), commit));
  return el("datalist", { id: "commits" }, releases.reverse(), commits.reverse());
}

// A box for a hash or a tag, which takes effect when it is complete. It shows what `key` has in the address.
function commitPicker(title, key, track, fallback) {
  const asked = state()[key];
  const run = asked ? findRun(track, asked) : fallback;
  const commit = track.commits[run];
  const value = commit?.hash.startsWith(asked ?? "") ? short(commit) : asked;
  const onchange = ({ target }) => {
    const [first, second] = target.value.trim().split(/\.{2,3}/);
    const ends = key === "base" || key === "head" ? ["base", "head"] : ["from", "to"];
    if (second) update({ [ends[0]]: first, [ends[1]]: second });
    else if (first) update({ [key]: first });
  };
  const input = el("input", {
    id: key,
    list: "commits",
    value,
    placeholder: value,
    autocomplete: "off",
    onchange,
  });
  Object.assign(input, { spellcheck: false, autocapitalize: "none" });
  input.onfocus = () => input.select();
  input.onpointerdown = () => input.value === value && (input.value = ""); // or only this commit is suggested
  input.onblur = () => (input.value ||= value);
  const about = commit
    ? span(
        "muted small clip",
        Object.hasOwn(track.releases, asked) && `Not measured. The last before it: ${short(commit)} · `,
        present([commit.tags, day(commit), commit.subject]).join(" · "),
      )
    : span("worse small", `Not one measured commit on ${track.name}`);
  return { run, node: el("label", { class: "picker" }, span("muted small", title), input, about) };
}
