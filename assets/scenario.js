// The Scenario page: gathering its fields into one scenario, and fitting its figures to paper.
(() => {
  const dash = (window.dash_clientside = window.dash_clientside || {});
  const pathOf = (id) => JSON.parse(id.scenario.replace(/../g, (hex) => String.fromCharCode(parseInt(hex, 16))));
  let horizonField = null;
  let again = null;

  // A field's id is the path of its value. An empty field leaves its value out.
  function gather(_values, shape, before, kept) {
    const scenario = structuredClone(shape);
    for (const { id, value } of dash.callback_context.inputs_list[0]) {
      const path = pathOf(id);
      const holder = path.slice(0, -1).reduce((part, key) => (part[key] ??= {}), scenario);
      const typing = id.number && typeof value === "string"; // "12." or "-", on the way to a number
      const given = typing ? parseFloat(value) : value;
      if (given === "" || given == null || Number.isNaN(given)) delete holder[path.at(-1)];
      else holder[path.at(-1)] = given;
      if (path[0] === "horizon") horizonField = id;
    }
    if (JSON.stringify(scenario) === JSON.stringify(before)) return dash.no_update;
    clearTimeout(again);
    if (scenario.horizon !== before?.horizon) dash.set_props("scenario-horizons", { value: `${scenario.horizon}` });
    dash.set_props("kept", { data: { ...kept, "/scenario": { scenario } } }); // here, so no late answer can restore a patient
    return scenario;
  }

  function echoBand(labels, name) {
    const [label, colour] = labels?.[name] ?? [];
    return label ? [label, { "--band": colour }] : [null, {}];
  }

  // A busy server puts the ranges off. They are asked for again, unless the scenario has changed or the page is gone.
  function askAgain(busy) {
    again = setTimeout(() => document.querySelector(".scenario") && dash.set_props("scenario-shown", { data: busy }), 1000);
  }

  function pickHorizon(value) {
    if (horizonField && Number(value)) dash.set_props(horizonField, { value: Number(value) });
  }

  // Mantine takes a decimal comma only as a key of its own. Dictated in one go, "23,7" would become 237.
  document.addEventListener("beforeinput", (event) => {
    if (!event.target.matches(".mantine-NumberInput-input") || !event.data?.includes(",")) return;
    event.preventDefault();
    document.execCommand("insertText", false, event.data.replace(",", "."));
  });

  // Plotly does not redraw for paper by itself. The sizes are those of the print rules in scenario.css.
  const figures = () => document.querySelectorAll(".scenario .js-plotly-plot");
  addEventListener("beforeprint", () => {
    const date = new Date().toLocaleString(undefined, { dateStyle: "long", timeStyle: "short" });
    for (const place of document.querySelectorAll(".scenario-date")) place.textContent = date;
    // A long history or many cautions shrink the sheet, so that it stays one page. The numbers count lines.
    const count = (selector) => document.querySelectorAll(`.scenario ${selector}`).length;
    const lines = 31 + count("#scenario-sheet li") / 2 + 1.3 * count(".notice") + 4.5 * count(".scenario-result");
    document.querySelector(".scenario")?.style.setProperty("--fit", Math.min(1, 55 / lines));
    for (const graph of figures()) {
      const [width, height] = getComputedStyle(graph).getPropertyValue("--paper").trim().split(" ").map(Number);
      if (width) Plotly.relayout(graph, { width, height, "font.size": 10 });
    }
  });
  addEventListener("afterprint", () => {
    for (const graph of figures()) Plotly.relayout(graph, { width: null, height: null, autosize: true, "font.size": null });
  });

  dash.scenario = { gather, echoBand, askAgain, pickHorizon };
})();
