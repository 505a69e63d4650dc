// Shows the view that the address names.
"use strict";

const main = document.querySelector("main");
let shownPage = null;
let renders = 0;

function currentTrack() {
  const { tracks } = loaded.index;
  return tracks.find((track) => track.name === state().machine) ?? tracks[0];
}

function renderFrame(track) {
  const { view, benchmark } = state();
  const tab = (text, fields, current) =>
    el("a", { href: link(fields), "aria-current": current && "page" }, text);
  document
    .querySelector("nav")
    .replaceChildren(
      tab("Overview", {}, !view && !benchmark),
      tab("Compare", { view: "compare" }, view === "compare"),
    );
  const picker = document.querySelector("#track");
  picker.replaceChildren(
    ...loaded.index.tracks.map((other) =>
      el("option", { value: other.name, selected: other === track }, other.name),
    ),
  );
  picker.hidden = loaded.index.tracks.length < 2;
  document.title = `${benchmark ?? (view ? "Compare" : "Performance")} · ${loaded.index.project}`;
}

async function render() {
  // asv's feed links to index.html with addresses for its own viewer.
  if (loaded.index.hasViewer && /^#[^!]/.test(location.hash))
    return location.replace(`asv.html${location.hash}`);
  const [turn, track, { view, benchmark }] = [++renders, currentTrack(), state()];
  renderFrame(track);
  let content;
  try {
    if (!track) content = [muted("There are no results yet.")];
    else
      content = await (benchmark
        ? benchmarkPage(track, benchmark)
        : view === "compare"
          ? comparePage(track)
          : overview(track));
  } catch (error) {
    console.error(error);
    content = [el("p", { class: "worse" }, error.message)];
  }
  if (turn !== renders) return; // the address changed while this was loading

  const [focused, page] = [document.activeElement.id, `${view} ${benchmark}`];
  main.querySelectorAll(".js-plotly-plot").forEach((node) => Plotly.purge(node));
  main.replaceChildren(...present(content));
  if (shownPage === page) document.getElementById(focused)?.focus({ preventScroll: true });
  else if (shownPage) (main.focus({ preventScroll: true }), scrollTo(0, 0));
  shownPage = page;
  await Promise.all([...main.querySelectorAll(".chart")].map((node) => node.draw()));
  main.dataset.shows = location.hash;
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
document.querySelector("#track").onchange = ({ target }) => update({ machine: target.value });
addEventListener("hashchange", render);
addEventListener("keydown", (event) => {
  const search = document.querySelector("#search");
  if (event.key === "/" && search && event.target !== search) (event.preventDefault(), search.focus());
});

const viewer = [
  " · ",
  el("a", { href: "asv.html" }, "asv's viewer"),
  " (needs a server) · ",
  el("a", { href: "regressions.xml" }, "regressions feed"),
];
document.querySelector("footer").append("Made with tachograph", ...(loaded.index.hasViewer ? viewer : []));
render();
