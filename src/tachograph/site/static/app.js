// Shows the view that the address names.
"use strict";

const main = document.querySelector("main");
let shownPage = null;
let renders = 0;

// The index's entry for the track in the address. What the address leaves out can be anything.
function askedTrack() {
  const { machine, env, branch } = state();
  return loaded.index.tracks.find(
    (track) =>
      (!machine || track.machine === machine) &&
      (!env || track.environments.includes(env)) &&
      (!branch || !track.branch || track.branch === branch),
  );
}

const trackFields = (track) => ({
  machine: track.machine,
  env: track.environments[0],
  branch: track.branch || null,
});

// One picker for the branch, and one for the machine and environment on it.
function trackPickers(track) {
  const { tracks } = loaded.index;
  const picker = (id, label, choices, textOf) => {
    const onchange = ({ target }) => update(trackFields(choices[target.value]));
    const option = (other, i) => el("option", { value: i, selected: other === track }, textOf(other));
    const none = !track && el("option", { selected: true, disabled: true }, "Choose…");
    return (
      choices.length > (track ? 1 : 0) &&
      el("select", { id, "aria-label": label, onchange }, none, choices.map(option))
    );
  };
  if (!track) return [picker("track", "Machine and environment", tracks, (other) => other.name)];
  const likeness = (other) =>
    (other.machine === track.machine) * (1 + other.environments.includes(track.environments[0]));
  const nearest = (own) =>
    own.includes(track) ? track : own.toSorted((a, b) => likeness(b) - likeness(a))[0];
  const branches = groupsOf(tracks, (other) => other.branch).map(nearest);
  const nameOf = ({ name, branch }) => (branches.length > 1 ? name.slice(0, -` on ${branch}`.length) : name);
  return [
    picker("branch", "Branch", branches, (other) => other.branch),
    picker("track", "Machine and environment", siblingsOf(track), nameOf),
  ];
}

function renderFrame(track) {
  const { view, benchmark } = state();
  const tab = (text, own) =>
    el("a", { href: link({ view: own }), "aria-current": !benchmark && view === own && "page" }, text);
  const tabs = [
    tab("Overview"),
    tab("Compare", "compare"),
    track && siblingsOf(track).length > 1 && tab("Environments", "environments"),
  ];
  document.querySelector("nav").replaceChildren(...present(tabs));
  document.querySelector("#pickers").replaceChildren(...present(trackPickers(track)));
  document.title = `${benchmark ?? { compare: "Compare", environments: "Environments" }[view] ?? "Performance"} · ${loaded.index.project}`;
}

async function pageContent(entry) {
  const { view, benchmark, machine, branch } = state();
  if (!loaded.index.tracks.length)
    return [muted("There are no results yet."), loaded.index.notes.map((note) => muted(note))];
  if (!entry)
    return [
      muted(
        `This site has no results from ${machine ?? "that machine"} in that environment${branch ? ` on ${branch}` : ""}. Choose others above.`,
      ),
    ];
  const [turn, track] = [renders, await loadTrack(entry)];
  if (turn !== renders) return [];
  if (benchmark) return benchmarkPage(track, benchmark);
  return view === "compare"
    ? comparePage(track)
    : view === "environments"
      ? environmentsPage(track)
      : overview(track);
}

async function render() {
  // asv's feed links to index.html with addresses for its own viewer.
  if (loaded.index.hasViewer && /^#[^!]/.test(location.hash))
    return location.replace(`asv.html${location.hash}`);
  const [turn, entry, { view, benchmark }] = [++renders, askedTrack(), state()];
  const focusedInFrame = document.activeElement.closest("header") && document.activeElement.id;
  delete main.dataset.shows;
  // The default track can differ after the next publish, so every address names its own.
  if (entry) remember(trackFields(entry));
  renderFrame(entry);
  if (focusedInFrame) document.getElementById(focusedInFrame)?.focus();
  let content;
  try {
    content = await pageContent(entry);
  } catch (error) {
    console.error(error);
    content = [el("p", { class: "worse" }, error.message)];
  }
  if (turn !== renders) return; // the address changed while this was loading

  const [focused, page, scrolled] = [document.activeElement.id, `${view} ${benchmark}`, scrollY];
  main.querySelectorAll(".js-plotly-plot").forEach((node) => Plotly.purge(node));
  main.replaceChildren(...present(content));
  const drawing = Promise.all([...main.querySelectorAll(".chart")].map((node) => node.draw()));
  if (shownPage === page)
    (document.getElementById(focused)?.focus({ preventScroll: true }), scrollTo(0, scrolled));
  else if (shownPage) (main.focus({ preventScroll: true }), scrollTo(0, 0));
  shownPage = page;
  await drawing;
  if (turn === renders) main.dataset.shows = location.hash;
}

// A browser may deny storage to a page opened from a file. The theme then lasts until the next load.
function storedTheme(theme) {
  try {
    return theme ? localStorage.setItem("tachograph-theme", theme) : localStorage.getItem("tachograph-theme");
  } catch {
    return null;
  }
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const root = document.documentElement;
root.dataset.theme = storedTheme() ?? "";
document.querySelector("#theme").onclick = () => {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : prefersDark.matches;
  storedTheme((root.dataset.theme = dark ? "light" : "dark"));
  render();
};
prefersDark.onchange = render;
addEventListener("hashchange", render);
addEventListener("keydown", (event) => {
  const search = document.querySelector("#search");
  if (event.key === "/" && search && event.target.tagName !== "INPUT")
    (event.preventDefault(), search.focus());
});

const feed = el("a", { href: "regressions.xml" }, "feed of steps");
const viewer = [" · ", el("a", { href: "asv.html" }, "asv's viewer"), " (needs a server)"];
document
  .querySelector("footer")
  .append("Made with tachograph · ", feed, ...(loaded.index.hasViewer ? viewer : []));
render();
