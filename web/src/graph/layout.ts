import dagre from "@dagrejs/dagre";

import { endsOf, type Layout, type Point, type Shape, sizeOf } from "./model";

/** Lays a graph out from top to bottom. It may be a draft, with cycles and edges to nowhere. */
export function layOut({ nodes, links }: Shape): Layout {
  const graph = new dagre.graphlib.Graph();
  // The best ranking takes too long on a large graph.
  graph.setGraph({ nodesep: 28, ranksep: 46, ranker: nodes.length > 200 ? "tight-tree" : "network-simplex" });
  for (const node of nodes) graph.setNode(node.id, sizeOf(node.kind));
  const drawn = links.filter(({ from, to }) => from !== to && graph.hasNode(from) && graph.hasNode(to));
  for (const { from, to } of drawn) graph.setEdge(from, to, {});
  dagre.layout(graph);

  const point = ({ x, y }: Point) => ({ x: Math.round(x), y: Math.round(y) });
  // Dagre gives both ends, and between them a point in each gap and in each row.
  const inRows = (points: Point[]) => points.slice(1, -1).filter((_, index) => index % 2 === 1);
  return {
    centres: Object.fromEntries(nodes.map(({ id }) => [id, point(graph.node(id))])),
    bends: Object.fromEntries(
      drawn.map((link) => [endsOf(link), inRows(graph.edge(link.from, link.to).points).map(point)]),
    ),
  };
}
