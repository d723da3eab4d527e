// Where the nodes of a drawing go.

const SPACING = 42;
const CLEARANCE = 6; // between two nodes, labels included
const EDGE_CLEARANCE = 26; // between a node's middle and an edge that is not its own
const MOST_AVOIDED_EDGES = 80; // among more, there is no such room
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));

/** Lays all nodes out afresh, and separates those that the force layout leaves overlapping. */
export function arrange(cy) {
  cy.layout({
    name: "cose",
    animate: false,
    fit: false,
    randomize: false,
    nodeDimensionsIncludeLabels: true,
    idealEdgeLength: lengthOf,
    nodeRepulsion: 20_000,
    componentSpacing: 50,
    initialTemp: 300,
    coolingFactor: 0.985,
  }).run();
  const taken = [];
  for (const node of cy.nodes().sort((one, other) => other.degree() - one.degree())) {
    moveToFreeSpot(node, { ...node.position() }, taken);
  }
}

/** Put each new node near a neighbour, or else in the middle of the view, and move no other. */
export function placeAmong(placed, added) {
  const taken = placed.map((node) => ({ ...node.boundingBox() }));
  for (const node of added) {
    const { x1, y1, w, h } = node.cy().extent();
    const near = node.neighborhood().intersection(placed).position() ?? {
      x: x1 + w / 2,
      y: y1 + h / 2,
    };
    moveToFreeSpot(node, near, taken);
  }
}

function moveToFreeSpot(node, near, taken) {
  const [{ x1, x2, y1, y2 }, from] = [node.boundingBox(), node.position()];
  const boxAt = ({ x, y }) => ({
    x1: x1 + x - from.x,
    x2: x2 + x - from.x,
    y1: y1 + y - from.y,
    y2: y2 + y - from.y,
  });
  const edges = node.cy().edges().difference(node.connectedEdges());
  const avoided = edges.length > MOST_AVOIDED_EDGES ? [] : edges.toArray();
  function isFree(spot) {
    const box = boxAt(spot);
    return (
      !taken.some((other) => overlap(box, other)) &&
      avoided.every((edge) => distance(spot, edge) > EDGE_CLEARANCE)
    );
  }
  let spot = { ...near };
  for (let step = 1; !isFree(spot); step++) spot = spiral(near, step, SPACING / 4);
  taken.push(boxAt(spot));
  node.position(spot);
}

const overlap = (one, other) =>
  one.x1 < other.x2 + CLEARANCE &&
  other.x1 < one.x2 + CLEARANCE &&
  one.y1 < other.y2 + CLEARANCE &&
  other.y1 < one.y2 + CLEARANCE;

function distance({ x, y }, edge) {
  const [start, end] = [edge.source().position(), edge.target().position()];
  const [dx, dy] = [end.x - start.x, end.y - start.y];
  const along = ((x - start.x) * dx + (y - start.y) * dy) / (dx ** 2 + dy ** 2 || 1);
  const share = Math.min(Math.max(along, 0), 1);
  return Math.hypot(start.x + share * dx - x, start.y + share * dy - y);
}

/** Returns an edge's ideal length, which is greater at a hub so that its neighbours have room. */
function lengthOf(edge) {
  const degrees = [edge.source().degree(), edge.target().degree()];
  return SPACING * Math.max(1, Math.sqrt(Math.max(...degrees) / 12), Math.min(...degrees) / 6);
}

/** Returns evenly spread positions around a point, so that every layout starts the same way. */
export function spiral({ x, y }, index, spacing = SPACING) {
  const radius = spacing * Math.sqrt(index);
  return {
    x: x + radius * Math.cos(index * GOLDEN_ANGLE),
    y: y + radius * Math.sin(index * GOLDEN_ANGLE),
  };
}
