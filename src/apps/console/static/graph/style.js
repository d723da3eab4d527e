// How Cytoscape paints, in the colours that the page has now.

export function stylesheet() {
  const page = getComputedStyle(document.documentElement);
  const colour = (name) => page.getPropertyValue(`--${name}`).trim();
  const lettering = {
    "font-family": page.fontFamily,
    "text-background-color": colour("page"),
    "text-background-opacity": 0.85,
    "text-background-padding": 2,
    "text-background-shape": "round-rectangle",
    "min-zoomed-font-size": 5,
  };
  const line = (name) => ({ "line-color": colour(name), "target-arrow-color": colour(name) });
  const rules = {
    node: {
      ...lettering,
      label: "data(label)",
      color: colour("ink"),
      width: 22,
      height: 22,
      "background-color": (node) => colour(`hue-${node.data("hue")}`),
      "font-size": 13,
      "text-valign": "bottom",
      "text-margin-y": 5,
      "text-wrap": "wrap",
      "text-max-width": 120,
    },
    edge: {
      ...lettering,
      ...line("edge"),
      color: colour("muted"),
      width: 1.3,
      "curve-style": "bezier",
      "target-arrow-shape": "triangle",
      "arrow-scale": 0.85,
      "font-size": 11,
      "text-rotation": "autorotate",
    },
    "node.centre": {
      width: 32,
      height: 32,
      "font-weight": 700,
      "font-size": 14,
      "text-margin-y": 9,
      "outline-width": 2.5,
      "outline-offset": 4,
      "outline-color": colour("accent"),
    },
    "edge.own": { ...line("accent"), "line-opacity": 0.75, width: 1.6 },
    "edge.chosen": { ...line("accent"), width: 3, label: "data(label)" },
    "edge.named": { label: "data(label)" },
    "node.far": { "background-opacity": 0.6, color: colour("muted") },
  };
  return Object.entries(rules).map(([selector, style]) => ({ selector, style }));
}
