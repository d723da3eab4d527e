// Generated from schemas/. Validate against those: types cannot hold every rule.

/**
 * Optional data. A receiver ignores the keys that it does not know.
 */
export type Extensions = {
  [k: string]: unknown;
} | null;
export type NodeGetResult = {
  [k: string]: unknown;
} | null;
export type NodeReadResult = NodeV1 | null;
export type NodeReadManyResult = (NodeV1 | null)[];
export type NodeHasResult = boolean;
export type NodeCountResult = number;
export type NodeNeighboursResult = string[];
export type NodeDegreeResult = number;
export type EdgeGetResult = {
  [k: string]: unknown;
}[];
export type EdgeCountResult = number;
export type BatchStageResult = null;
export type GraphInfoResult = GraphInfoV1 | null;
export type GraphVersionResult = number;
export type AlgorithmNeighbourhoodResult = string[][];
export type AlgorithmShortestPathResult = string[] | null;
export type AlgorithmTopologicalSortResult = string[];
export type AlgorithmFindCycleResult = string[] | null;
export type AlgorithmConnectedComponentsResult = string[][];
export type AlgorithmStronglyConnectedComponentsResult = string[][];
export type AlgorithmMinimumSpanningTreeResult = [string, string, number][];
export type AlgorithmCommunitiesResult = string[][];
export type AlgorithmSubgraphMatchesResult = {
  [k: string]: string;
}[];
export type AlgorithmSimilarPairsResult = [string, string, number][];
export type SearchAwaitVectorsResult = boolean;
export type SearchReembedResult = number;
export type QueryRecallResult = AnswerV1 | null;
export type QueryConstraintsResult = ConstraintV1[];
export type HistoryVersionAtResult = number;
export type HistoryAsOfResult = unknown;
export type FactListRetractedResult = FactV1[];
export type MemoryUserKeyResult = string;
export type MemoryPassUserKeyResult = boolean;
export type TaskNoteResult = number;
export type TaskClaimResult = LeaseV1 | null;
export type TaskReleaseResult = "completed" | "failed" | "leased" | "released" | "reported";
export type TaskTakeBackResult = "completed" | "failed" | "leased" | "released" | "reported";
export type TaskHandOverResult = number;
export type TaskReportResult = "completed" | "failed" | "leased" | "released" | "reported";
export type TaskVerifyResult = "completed" | "failed" | "leased" | "released" | "reported";
export type TaskAwaitResult = boolean;
export type TaskReadyResult = IntentNodeV1[];
export type TaskNoticesResult = NoticeV1[];
export type TaskAttemptResult = AttemptV1 | null;
export type ReceiptKeyResult = string;
export type ReservationTakeResult = string;
export type ReservationReleaseResult = number;
export type ReservationListResult = ReservationV1[];
export type TaxonomyClaimResult = BriefV1 | null;
export type TaxonomyReleaseResult = null;
export type TaxonomyOfferResult = string[] | null;
export type TaxonomyProposeResult = "approved" | "pending" | "rejected";
export type TaxonomyAwaitLearningResult = boolean;
export type EventEpochResult = number;
export type ChannelReuseResult = WrittenV1 | null;
export type ChannelSendResult = number;
export type ChannelCloseResult = number;
export type ChannelCursorResult = number;
export type ChannelRecordResult = ConversationRecordV1 | null;
export type ChannelHandOverResult = string[];
export type InboxReadResult = MessageV1[];
export type AgentGetResult = AgentV1 | null;
export type AgentNextEpochResult = number;
export type PresenceSetStatusResult = null;
export type PresenceLookResult = string | null;
export type TeamEndSessionResult = boolean;
export type TeamSessionsResult = SessionV1[];
export type TextRemoveSecretsResult = string[];
export type ShardMapResult = ShardMapV1 | null;
export type ShardIntroduceResult = null;
export type SessionFindWriteResult = string | null;
export type ShardSetMapResult = null;
export type ShardSeedResult = null;
export type ShardAdoptResult = number | null;
export type ShardReleaseResult = null;
export type MirrorExtendResult = number;
export type MirrorDropResult = null;
export type ServicePingResult = null;
export type ServiceCheckpointResult = number;
export type ServiceShutdownResult = null;
export type SessionCancelResult = null;

/**
 * Why a call was refused. It wrote nothing, unless the code is `shard_unavailable`.
 */
export interface ErrorV1 {
  code:
    | "access_denied"
    | "auth"
    | "conflict"
    | "internal"
    | "invalid_request"
    | "limit_exceeded"
    | "moved"
    | "not_found"
    | "shard_unavailable"
    | "storage";
  message: string;
  extensions?: Extensions;
}
/**
 * A node with its properties.
 */
export interface NodeV1 {
  /**
   * The node's id.
   */
  id: string;
  /**
   * The node's properties.
   */
  properties: {
    [k: string]: unknown;
  };
  /**
   * The graph's version when this node was last written.
   */
  version?: number;
  extensions?: Extensions;
}
/**
 * One page of a long result. A page may be short, or empty, without being the last.
 */
export interface NodeListingV1 {
  /**
   * The items on this page.
   */
  items: NodeV1[];
  /**
   * Pass this as `cursor` to get the next page. It is null on the last page.
   */
  cursor: string | null;
  /**
   * In a listing over many graphs, a sentence for each damaged graph that was left out.
   */
  missing?: string[];
  extensions?: Extensions;
}
/**
 * The outcome of a write.
 */
export interface WrittenV1 {
  /**
   * The graph's version after the write.
   */
  version: number;
  /**
   * False if the graph was already as asked, in which case no event was written.
   */
  changed: boolean;
  extensions?: Extensions;
}
/**
 * An edge with its properties.
 */
export interface EdgeV1 {
  /**
   * The id of the node that the edge starts at.
   */
  source: string;
  /**
   * The id of the node that the edge points at.
   */
  target: string;
  /**
   * The edge's properties. The one named `type` is the edge's type.
   */
  properties: {
    [k: string]: unknown;
  };
  /**
   * Tells apart parallel edges, which have the same ends and type.
   */
  key?: string;
  extensions?: Extensions;
}
/**
 * One page of a long result. A page may be short, or empty, without being the last.
 */
export interface EdgeListingV1 {
  /**
   * The items on this page.
   */
  items: EdgeV1[];
  /**
   * Pass this as `cursor` to get the next page. It is null on the last page.
   */
  cursor: string | null;
  /**
   * In a listing over many graphs, a sentence for each damaged graph that was left out.
   */
  missing?: string[];
  extensions?: Extensions;
}
/**
 * A graph's version and size.
 */
export interface GraphInfoV1 {
  /**
   * The graph's name.
   */
  name: string;
  /**
   * The number of events that the graph has had.
   */
  version: number;
  /**
   * The number of nodes.
   */
  nodes: number;
  /**
   * The number of edges.
   */
  edges: number;
  /**
   * When the graph was last written.
   */
  updated_at: string;
  extensions?: Extensions;
}
/**
 * One page of a long result. A page may be short, or empty, without being the last.
 */
export interface StrListingV1 {
  /**
   * The items on this page.
   */
  items: string[];
  /**
   * Pass this as `cursor` to get the next page. It is null on the last page.
   */
  cursor: string | null;
  /**
   * In a listing over many graphs, a sentence for each damaged graph that was left out.
   */
  missing?: string[];
  extensions?: Extensions;
}
/**
 * Return a node's properties, or null if there is no such node.
 */
export interface NodeGetRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The node's id.
   */
  id: string;
  extensions?: Extensions;
}
/**
 * Return a node with its version, which a later write can pass as `if_version`.
 */
export interface NodeReadRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The node's id.
   */
  id: string;
  extensions?: Extensions;
}
/**
 * Return several nodes in the order asked for, with null for each that does not exist. The list ends early if it fills a page. Ask again for the rest.
 */
export interface NodeReadManyRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The ids of the nodes.
   */
  ids: string[];
  extensions?: Extensions;
}
/**
 * Return whether a node exists.
 */
export interface NodeHasRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The node's id.
   */
  id: string;
  extensions?: Extensions;
}
/**
 * Return the number of nodes.
 */
export interface NodeCountRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  extensions?: Extensions;
}
/**
 * List the nodes that match a filter, oldest first.
 */
export interface NodeListRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * A filter on properties, such as {"type": "Service"}. Empty matches every node.
   */
  where?: {
    [k: string]: unknown;
  };
  /**
   * The most items to return.
   */
  limit?: number;
  /**
   * The cursor of the previous page, to get the next one.
   */
  cursor?: string | null;
  /**
   * List only the parts of the node with this id.
   */
  part_of?: string | null;
  extensions?: Extensions;
}
/**
 * List the nodes whose ids start with a prefix, sorted by id. It uses an index, so the graph's other nodes do not slow it down.
 */
export interface NodeScanRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * What the ids must start with.
   */
  prefix?: string;
  /**
   * Lists only the first of the nodes whose ids are equal up to the next occurrence of this text after the prefix, like a listing of folders.
   */
  delimiter?: string;
  /**
   * The most items to return.
   */
  limit?: number;
  /**
   * The cursor of the previous page, to get the next one.
   */
  cursor?: string | null;
  /**
   * Whether to list the greatest id first.
   */
  descending?: boolean;
  extensions?: Extensions;
}
/**
 * Return the ids of the nodes that are one edge away, each once.
 */
export interface NodeNeighboursRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The node to start from.
   */
  id: string;
  /**
   * Whether to follow the edges out of the node, into it, or both.
   */
  direction?: "both" | "in" | "out";
  /**
   * Follow only edges of this type, or of these types.
   */
  type?: string | string[] | null;
  extensions?: Extensions;
}
/**
 * Return the number of a node's edges.
 */
export interface NodeDegreeRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The node's id.
   */
  id: string;
  /**
   * Whether to count the edges out of the node, into it, or both.
   */
  direction?: "both" | "in" | "out";
  /**
   * Count only edges of this type, or of these types.
   */
  type?: string | string[] | null;
  extensions?: Extensions;
}
/**
 * Add a node, or replace its properties.
 */
export interface NodeAddRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The node's id. Ids are case-sensitive.
   */
  id: string;
  /**
   * All of the node's properties.
   */
  properties?: {
    [k: string]: unknown;
  };
  /**
   * Fail with a conflict if the node has changed since this version. 0 means that it must not exist.
   */
  if_version?: number | null;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Change some of a node's properties, and keep the others.
 */
export interface NodeUpdateRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The id of a node that exists.
   */
  id: string;
  /**
   * The properties to set.
   */
  properties?: {
    [k: string]: unknown;
  };
  /**
   * The names of the properties to remove.
   */
  unset?: string[];
  /**
   * For each named list property, the items to add at its end.
   */
  append?: {
    [k: string]: unknown;
  };
  /**
   * Fail with a conflict if the node has changed since this version.
   */
  if_version?: number | null;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Remove a node, with its edges and its parts.
 */
export interface NodeRemoveRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The node's id.
   */
  id: string;
  /**
   * Fail with a conflict if the node has changed since this version.
   */
  if_version?: number | null;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * List the vectors that callers have stored on nodes, oldest node first.
 */
export interface VectorListRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The most items to return.
   */
  limit?: number;
  /**
   * The cursor of the previous page, to get the next one.
   */
  cursor?: string | null;
  extensions?: Extensions;
}
/**
 * Return the properties of each edge from one node to another.
 */
export interface EdgeGetRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The id of the node that the edges start at.
   */
  source: string;
  /**
   * The id of the node that the edges point at.
   */
  target: string;
  /**
   * Return only edges of this type.
   */
  type?: string | null;
  /**
   * Return only edges with this key.
   */
  key?: string | null;
  /**
   * The most items to return.
   */
  limit?: number | null;
  extensions?: Extensions;
}
/**
 * Return the number of edges.
 */
export interface EdgeCountRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  extensions?: Extensions;
}
/**
 * List the edges that match a filter, ordered by source and then by target.
 */
export interface EdgeListRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * List only the edges that start at this node.
   */
  source?: string | null;
  /**
   * List only the edges that point at this node.
   */
  target?: string | null;
  /**
   * A filter on properties, such as {"type": "depends_on"}. Empty matches every edge.
   */
  where?: {
    [k: string]: unknown;
  };
  /**
   * The most items to return.
   */
  limit?: number;
  /**
   * The cursor of the previous page, to get the next one.
   */
  cursor?: string | null;
  extensions?: Extensions;
}
/**
 * Add an edge, or replace the properties of the one with the same ends, type and key.
 */
export interface EdgeAddRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The id of the node that the edge starts at. It must exist.
   */
  source: string;
  /**
   * The id of the node that the edge points at. It must exist.
   */
  target: string;
  /**
   * All of the edge's properties. The one named `type` is the edge's type.
   */
  properties?: {
    [k: string]: unknown;
  };
  /**
   * Tells this edge apart from others with the same ends and type.
   */
  key?: string;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Change some of an edge's properties, and keep the others.
 */
export interface EdgeUpdateRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The id of the node that the edge starts at.
   */
  source: string;
  /**
   * The id of the node that the edge points at.
   */
  target: string;
  /**
   * The edge's type. It is needed only if several edges join the two nodes.
   */
  type?: string | null;
  /**
   * The properties to set.
   */
  properties?: {
    [k: string]: unknown;
  };
  /**
   * The names of the properties to remove.
   */
  unset?: string[];
  /**
   * The edge's key. It is needed only if several edges have the same ends and type.
   */
  key?: string | null;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Remove the edges from one node to another, or only those with a type or a key.
 */
export interface EdgeRemoveRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The id of the node that the edges start at.
   */
  source: string;
  /**
   * The id of the node that the edges point at.
   */
  target: string;
  /**
   * Remove only edges of this type.
   */
  type?: string | null;
  /**
   * Remove only edges with this key.
   */
  key?: string | null;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Upload one part of a batch that is too large for one call. `batch.apply` applies it.
 */
export interface BatchStageRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * A name that the caller makes up for the batch, the same for all its parts.
   */
  upload: string;
  /**
   * The number of this part, from 0.
   */
  part: number;
  /**
   * The edits in this part, in order.
   */
  edits: (
    | PutNodeV1
    | PutEdgeV1
    | PutVectorV1
    | DropNodeV1
    | DropEdgeV1
    | ClearV1
    | MergeNodeV1
    | ReplaceNodeV1
    | EnsureNodeV1
    | ExpectNodeV1
  )[];
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Adds a node, or replaces all of its properties.
 */
export interface PutNodeV1 {
  op: "node";
  /**
   * The node's id.
   */
  id: string;
  /**
   * The node's properties.
   */
  properties: {
    [k: string]: unknown;
  };
  extensions?: Extensions;
}
/**
 * Adds an edge, or replaces the properties of the one with the same ends, type and key.
 */
export interface PutEdgeV1 {
  op: "edge";
  /**
   * The id of the node that the edge starts at.
   */
  source: string;
  /**
   * The id of the node that the edge points at.
   */
  target: string;
  /**
   * The edge's properties. The one named `type` is the edge's type.
   */
  properties: {
    [k: string]: unknown;
  };
  /**
   * Tells apart parallel edges, which have the same ends and type.
   */
  key?: string;
  extensions?: Extensions;
}
/**
 * Stores the caller's own vector on a node, for search. It stays until the node is dropped.
 */
export interface PutVectorV1 {
  op: "vector";
  /**
   * The node's id.
   */
  id: string;
  /**
   * Little-endian 32-bit floats, as many as the graph's other vectors have. Empty removes it.
   */
  vector: number[];
  extensions?: Extensions;
}
/**
 * Removes a node and its edges. The daemon adds such a change for each of its parts.
 */
export interface DropNodeV1 {
  op: "drop_node";
  /**
   * The node's id.
   */
  id: string;
  extensions?: Extensions;
}
/**
 * Removes the edges from one node to another.
 */
export interface DropEdgeV1 {
  op: "drop_edge";
  /**
   * The id of the node that the edges start at.
   */
  source: string;
  /**
   * The id of the node that the edges point at.
   */
  target: string;
  /**
   * Remove only edges of this type. An empty string means the edges with no type.
   */
  type?: string | null;
  /**
   * Remove only edges with this key.
   */
  key?: string | null;
  extensions?: Extensions;
}
/**
 * Removes every node and edge, and keeps the graph's metadata.
 */
export interface ClearV1 {
  op: "clear";
  extensions?: Extensions;
}
/**
 * Changes some of a node's properties, and keeps the others.
 */
export interface MergeNodeV1 {
  op: "merge_node";
  /**
   * The id of a node that exists.
   */
  id: string;
  /**
   * The properties to set.
   */
  properties?: {
    [k: string]: unknown;
  };
  /**
   * The names of the properties to remove.
   */
  unset?: string[];
  /**
   * For each named list property, the items to add at its end.
   */
  append?: {
    [k: string]: unknown;
  };
  extensions?: Extensions;
}
/**
 * Adds a node or replaces its properties, but carries some of the old values over.
 */
export interface ReplaceNodeV1 {
  op: "replace_node";
  /**
   * The node's id.
   */
  id: string;
  /**
   * The node's new properties.
   */
  properties: {
    [k: string]: unknown;
  };
  /**
   * Pairs of an old property's name and a new one's. If the old exists, the new gets its value.
   */
  carried?: [string, string][];
  extensions?: Extensions;
}
/**
 * Adds the node, with no properties, unless it exists.
 */
export interface EnsureNodeV1 {
  op: "ensure_node";
  /**
   * The node's id.
   */
  id: string;
  extensions?: Extensions;
}
/**
 * Makes the whole write fail with a conflict if a node has changed since a version.
 */
export interface ExpectNodeV1 {
  op: "expect_node";
  /**
   * The node's id.
   */
  id: string;
  /**
   * The version at which the caller read the node. 0 means that it must not exist.
   */
  version: number;
  extensions?: Extensions;
}
/**
 * Apply a list of edits, all or nothing, after any parts that were uploaded for it.
 */
export interface BatchApplyRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The edits, in order. Each sees the effect of those before it.
   */
  edits: (
    | PutNodeV1
    | PutEdgeV1
    | PutVectorV1
    | DropNodeV1
    | DropEdgeV1
    | ClearV1
    | MergeNodeV1
    | ReplaceNodeV1
    | EnsureNodeV1
    | ExpectNodeV1
  )[];
  /**
   * Fail with a conflict unless the whole graph is at this version.
   */
  if_version?: number | null;
  /**
   * The name under which `batch.stage` was given the earlier parts, if any.
   */
  upload?: string;
  /**
   * How many parts were uploaded.
   */
  parts?: number;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Return a graph's version and size, or null if it does not exist.
 */
export interface GraphInfoRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  extensions?: Extensions;
}
/**
 * Return a graph's version, which is the number of events that it has had.
 */
export interface GraphVersionRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  extensions?: Extensions;
}
/**
 * Create an empty graph, unless it exists.
 */
export interface GraphCreateRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Remove every node and edge, and keep the grants.
 */
export interface GraphClearRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Remove a graph and its grants. Its history is kept until it is purged.
 */
export interface GraphDeleteRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * List the names of this shard's graphs that the caller may read, sorted.
 */
export interface GraphListRequestV1 {
  /**
   * List only the names that start with this.
   */
  prefix?: string;
  /**
   * The most items to return.
   */
  limit?: number;
  /**
   * The cursor of the previous page, to get the next one.
   */
  cursor?: string | null;
  extensions?: Extensions;
}
/**
 * Give an agent or a team access to a graph, or take it back.
 */
export interface GrantSetRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * Who gets the access, as `agent:<id>` or `team:<name>`.
   */
  grantee: string;
  /**
   * The access to give, or null to take the grant back.
   */
  level: ("read" | "write") | null;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Return the level of access that has been granted to each agent and team.
 */
export interface GrantListRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  extensions?: Extensions;
}
/**
 * Return what the caller may do with a graph.
 */
export interface GraphRightsRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  extensions?: Extensions;
}
/**
 * What the caller may do with a graph besides reading it. In a mirror, all are false.
 */
export interface RightsV1 {
  /**
   * Whether it may change nodes, edges and facts. In a channel nobody may.
   */
  write: boolean;
  /**
   * Whether it may grant access, purge and delete.
   */
  full: boolean;
  /**
   * Whether it may claim tasks, reserve files, and change or propose intent as policy allows.
   */
  work: boolean;
  /**
   * Whether it may approve or deny proposals.
   */
  decide: boolean;
  /**
   * Whether it may take back another agent's task or reservation, and purge intent.
   */
  authority: boolean;
  extensions?: Extensions;
}
export interface GrantListResult {
  [k: string]: "read" | "write";
}
/**
 * One page of a long result. A page may be short, or empty, without being the last.
 */
export interface PutVectorListingV1 {
  /**
   * The items on this page.
   */
  items: PutVectorV1[];
  /**
   * Pass this as `cursor` to get the next page. It is null on the last page.
   */
  cursor: string | null;
  /**
   * In a listing over many graphs, a sentence for each damaged graph that was left out.
   */
  missing?: string[];
  extensions?: Extensions;
}
/**
 * Sets one entry of the graph's metadata, such as a grant or a read cursor.
 */
export interface MarkV1 {
  op: "mark";
  /**
   * The entry's key.
   */
  key: string;
  /**
   * The entry's new value, or null to remove it.
   */
  value: unknown;
  /**
   * Whether the store can find the graphs that carry this key without loading them.
   */
  indexed?: boolean;
  extensions?: Extensions;
}
/**
 * A message on the bus. It lives in the log and changes no state.
 */
export interface AnnounceV1 {
  op: "announce";
  /**
   * The topic that the message was published on.
   */
  topic: string;
  /**
   * The message's content.
   */
  properties: {
    [k: string]: unknown;
  };
  extensions?: Extensions;
}
/**
 * Records that a node, or the whole graph, has been erased from all earlier events.
 */
export interface PurgeV1 {
  op: "purge";
  /**
   * SHA-256 of `salt` and the node's id, as the id itself is erased. Empty for the whole graph.
   */
  node_hash: string;
  /**
   * Random bytes that go into `node_hash`.
   */
  salt: string;
  /**
   * SHA-256 of the proofs of the events that the purge redacted, in order. In an event with several of these changes, only the last has it.
   */
  proof: string;
  /**
   * If not 0, every node with a certain prefix of this length was erased, and `node_hash` is the hash of that prefix.
   */
  prefix_length?: number;
  extensions?: Extensions;
}
/**
 * One write to one graph, as its log records it.
 */
export interface EventV1 {
  /**
   * The graph's name.
   */
  graph: string;
  /**
   * The graph's version after this event.
   */
  version: number;
  /**
   * When the event was committed.
   */
  time: string;
  /**
   * The agent that made the write.
   */
  actor: string;
  /**
   * The reason that the writer gave, if any.
   */
  cause: string | null;
  /**
   * The id of the connection that the write came by.
   */
  session: string;
  /**
   * The call's id on that connection. With `session`, it keeps a resent write from being applied twice.
   */
  call: number;
  /**
   * What the call returned, if that was more than the new version.
   */
  result: unknown;
  /**
   * The hash of the log before this event's commit. It is empty in a graph's first commit.
   */
  previous: string;
  /**
   * A random number in the hash. A purge erases it, so the hash cannot confirm a guess at what was erased.
   */
  salt: number;
  /**
   * What the event changed, in order.
   */
  changes: (PutNodeV1 | PutEdgeV1 | PutVectorV1 | DropNodeV1 | DropEdgeV1 | ClearV1 | MarkV1 | AnnounceV1 | PurgeV1)[];
  extensions?: Extensions;
}
export interface EventFeedV1 {
  /**
   * What came after the given version, oldest first.
   */
  items: EventV1[];
  /**
   * What to pass as `after` next.
   */
  cursor: number;
  /**
   * Whether nothing more will come, as in a conversation that is closed.
   */
  ended?: boolean;
  /**
   * It changes when the graph is restored from a backup, which makes earlier cursors void.
   */
  epoch?: number;
  extensions?: Extensions;
}
/**
 * Return the other nodes within some hops of one, as a list of ids for each distance.
 */
export interface AlgorithmNeighbourhoodRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The node to start from.
   */
  id: string;
  /**
   * The greatest distance, in edges.
   */
  hops?: number;
  /**
   * Whether to follow edges forwards (`out`), backwards (`in`) or both ways.
   */
  direction?: "both" | "in" | "out";
  /**
   * Follow only edges of this type, or of these types.
   */
  type?: string | string[] | null;
  extensions?: Extensions;
}
/**
 * Return the ids along a shortest path, including both ends, or null if there is none.
 */
export interface AlgorithmShortestPathRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The node that the path starts at.
   */
  source: string;
  /**
   * The node that the path ends at.
   */
  target: string;
  /**
   * Whether to follow edges forwards (`out`), backwards (`in`) or both ways.
   */
  direction?: "both" | "in" | "out";
  /**
   * Follow only edges of this type, or of these types.
   */
  type?: string | string[] | null;
  /**
   * The edge property whose sum is to be least. Without it, each edge counts as 1.
   */
  weight?: string | null;
  extensions?: Extensions;
}
/**
 * Return some nodes and the edges among them.
 */
export interface AlgorithmSubgraphRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The ids of the nodes. Those that do not exist are left out.
   */
  ids: string[];
  /**
   * Return only edges of this type, or of these types.
   */
  type?: string | string[] | null;
  extensions?: Extensions;
}
/**
 * Some nodes, and the edges among them.
 */
export interface SubgraphV1 {
  /**
   * The nodes that were asked for and exist.
   */
  nodes: NodeV1[];
  /**
   * The edges that have both ends among those nodes.
   */
  edges: EdgeV1[];
  extensions?: Extensions;
}
/**
 * Return every node, each before those that it points at. If the graph has a cycle, the call fails with a conflict that names it.
 */
export interface AlgorithmTopologicalSortRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The seconds after which the computation is stopped and the call fails.
   */
  deadline?: number;
  /**
   * Use only edges of this type, or of these types. Every node still takes part.
   */
  type?: string | string[] | null;
  extensions?: Extensions;
}
/**
 * Return the nodes along one directed cycle, or null. The last one points at the first.
 */
export interface AlgorithmFindCycleRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The seconds after which the computation is stopped and the call fails.
   */
  deadline?: number;
  /**
   * Use only edges of this type, or of these types. Every node still takes part.
   */
  type?: string | string[] | null;
  extensions?: Extensions;
}
/**
 * Return the groups of nodes that edges join, ignoring their direction.
 */
export interface AlgorithmConnectedComponentsRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The seconds after which the computation is stopped and the call fails.
   */
  deadline?: number;
  /**
   * Use only edges of this type, or of these types. Every node still takes part.
   */
  type?: string | string[] | null;
  extensions?: Extensions;
}
/**
 * Return the groups in which each node has a directed path to every other.
 */
export interface AlgorithmStronglyConnectedComponentsRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The seconds after which the computation is stopped and the call fails.
   */
  deadline?: number;
  /**
   * Use only edges of this type, or of these types. Every node still takes part.
   */
  type?: string | string[] | null;
  extensions?: Extensions;
}
/**
 * Return the source, target and weight of each edge of a minimum spanning forest.
 */
export interface AlgorithmMinimumSpanningTreeRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The edge property that holds the weight. An edge without it weighs 1.
   */
  weight?: string | null;
  /**
   * The seconds after which the computation is stopped and the call fails.
   */
  deadline?: number;
  /**
   * Use only edges of this type, or of these types. Every node still takes part.
   */
  type?: string | string[] | null;
  extensions?: Extensions;
}
/**
 * Return groups of densely linked nodes, found by the Louvain method.
 */
export interface AlgorithmCommunitiesRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * A higher value gives smaller groups.
   */
  resolution?: number;
  /**
   * The edge property that holds the weight. An edge without it weighs 1.
   */
  weight?: string | null;
  /**
   * The seconds after which the computation is stopped and the call fails.
   */
  deadline?: number;
  /**
   * Use only edges of this type, or of these types. Every node still takes part.
   */
  type?: string | string[] | null;
  extensions?: Extensions;
}
/**
 * Give each node a number, from 0, that none of its neighbours has.
 */
export interface AlgorithmColouringRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The seconds after which the computation is stopped and the call fails.
   */
  deadline?: number;
  /**
   * Use only edges of this type, or of these types. Every node still takes part.
   */
  type?: string | string[] | null;
  extensions?: Extensions;
}
/**
 * Find where a pattern occurs. Each match maps the pattern's names to distinct node ids.
 */
export interface AlgorithmSubgraphMatchesRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * For each name in the pattern, the properties that its node must have.
   */
  nodes: {
    [k: string]: {
      [k: string]: unknown;
    };
  };
  /**
   * For each edge of the pattern, its source's name, its target's name and the properties that it must have.
   */
  edges: [
    string,
    string,
    {
      [k: string]: unknown;
    }
  ][];
  /**
   * The most matches to return.
   */
  limit?: number;
  /**
   * The seconds after which the computation is stopped and the call fails.
   */
  deadline?: number;
  /**
   * Use only edges of this type, or of these types. Every node still takes part.
   */
  type?: string | string[] | null;
  extensions?: Extensions;
}
/**
 * Return the pairs of nodes whose own vectors are alike, most alike first. Each pair is the older node's id, the newer node's id and their cosine similarity.
 */
export interface AlgorithmSimilarPairsRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The least cosine similarity of a pair.
   */
  threshold: number;
  /**
   * A property that holds a list of numbers, to use for nodes that have no vector.
   */
  property?: string | null;
  /**
   * The seconds after which the computation is stopped and the call fails.
   */
  deadline?: number;
  /**
   * Use only edges of this type, or of these types. Every node still takes part.
   */
  type?: string | string[] | null;
  extensions?: Extensions;
}
/**
 * Score each node by its number of edges, divided by the number of other nodes.
 */
export interface AlgorithmDegreeCentralityRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * Score only this node.
   */
  id?: string | null;
  /**
   * Return only this many of the highest scores.
   */
  top?: number | null;
  /**
   * The seconds after which the computation is stopped and the call fails.
   */
  deadline?: number;
  /**
   * Use only edges of this type, or of these types. Every node still takes part.
   */
  type?: string | string[] | null;
  extensions?: Extensions;
}
/**
 * Score each node by the share of all shortest paths that pass through it.
 */
export interface AlgorithmBetweennessCentralityRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * Return only this many of the highest scores.
   */
  top?: number | null;
  /**
   * Estimate the scores from this many starting nodes, which is faster.
   */
  sample?: number | null;
  /**
   * The seconds after which the computation is stopped and the call fails.
   */
  deadline?: number;
  /**
   * Use only edges of this type, or of these types. Every node still takes part.
   */
  type?: string | string[] | null;
  extensions?: Extensions;
}
/**
 * Score each node by PageRank. The scores sum to 1.
 */
export interface AlgorithmPagerankRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The chance that the random walk follows an edge, rather than restarting.
   */
  damping?: number;
  /**
   * The most steps to take. Without it, the scores are computed until they settle.
   */
  iterations?: number | null;
  /**
   * The nodes at which the walk restarts, each with its share. Without it, all nodes.
   */
  seeds?: {
    [k: string]: number;
  } | null;
  /**
   * Return only this many of the highest scores.
   */
  top?: number | null;
  /**
   * The edge property that holds the weight. An edge without it weighs 1.
   */
  weight?: string | null;
  /**
   * The seconds after which the computation is stopped and the call fails.
   */
  deadline?: number;
  /**
   * Use only edges of this type, or of these types. Every node still takes part.
   */
  type?: string | string[] | null;
  extensions?: Extensions;
}
export interface AlgorithmColouringResult {
  [k: string]: number;
}
export interface AlgorithmDegreeCentralityResult {
  [k: string]: number;
}
export interface AlgorithmBetweennessCentralityResult {
  [k: string]: number;
}
export interface AlgorithmPagerankResult {
  [k: string]: number;
}
/**
 * Make the graph hold just the nodes and edges in the staged parts and in `edits`.
 */
export interface GraphReconcileRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The nodes and edges that the graph is to hold, after any uploaded parts.
   */
  edits: (
    | PutNodeV1
    | PutEdgeV1
    | PutVectorV1
    | DropNodeV1
    | DropEdgeV1
    | ClearV1
    | MergeNodeV1
    | ReplaceNodeV1
    | EnsureNodeV1
    | ExpectNodeV1
  )[];
  /**
   * Only report the differences, and write nothing.
   */
  dry_run?: boolean;
  /**
   * The name under which `batch.stage` was given the earlier parts, if any.
   */
  upload?: string;
  /**
   * How many parts were uploaded.
   */
  parts?: number;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
export interface TallyV1 {
  /**
   * How many were added.
   */
  added?: number;
  /**
   * How many got other properties.
   */
  changed?: number;
  /**
   * How many were removed.
   */
  removed?: number;
  extensions?: Extensions;
}
export interface DifferenceV1 {
  /**
   * What was done to the node or edge.
   */
  action: "added" | "changed" | "removed";
  /**
   * A node's id, or an edge's source, target and type, and its key if it has one.
   */
  key: string[];
  extensions?: Extensions;
}
/**
 * What was done or, in a dry run, would be. A dry run leaves `changed` false. If the reply was lost and the client recovered it, `differences` is empty.
 */
export interface ReconciledV1 {
  /**
   * The graph's version after the write.
   */
  version: number;
  /**
   * False if the graph was already as asked, in which case no event was written.
   */
  changed: boolean;
  nodes?: TallyV1;
  edges?: TallyV1;
  /**
   * The first 1,000 differences, nodes before edges.
   */
  differences?: DifferenceV1[];
  extensions?: Extensions;
}
/**
 * List the changes to nodes and edges since the ledger was cleared, a line each.
 */
export interface LedgerReadRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * Return only the changes after this version.
   */
  after?: number;
  extensions?: Extensions;
}
export interface LedgerPageV1 {
  /**
   * A line for each change, oldest first.
   */
  lines: string[];
  /**
   * Whether the graph or its ledger was cleared, which voids the lines of earlier pages.
   */
  restarts: boolean;
  /**
   * What to pass as `after` next, or None at the end.
   */
  cursor: number | null;
  extensions?: Extensions;
}
/**
 * Start the ledger afresh from here. The graph and its history stay.
 */
export interface LedgerClearRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Get a unit vector for each text, from the model of the graph's shard. Nothing is stored.
 */
export interface SearchEmbedRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The texts to embed.
   */
  texts: string[];
  extensions?: Extensions;
}
/**
 * The vectors of some texts.
 */
export interface EmbeddedV1 {
  /**
   * The model's name. If it is None there are no vectors, and `note` says why.
   */
  model: string | null;
  /**
   * A unit vector of little-endian 32-bit floats for each text.
   */
  vectors: string[];
  /**
   * Why there is no model.
   */
  note?: string;
  extensions?: Extensions;
}
/**
 * What BM25 needs to know of the searched nodes. Those of several shards add up.
 */
export interface StatisticsV1 {
  /**
   * How many nodes are searched.
   */
  nodes: number;
  /**
   * The sum of their lengths, in terms.
   */
  terms: number;
  /**
   * How many nodes hold each of the query's terms.
   */
  holders: {
    [k: string]: number;
  };
  extensions?: Extensions;
}
/**
 * Makes the score `text_factor` times the usual one, plus the bonus of the node's tag.
 */
export interface SubtreeV1 {
  /**
   * The graph whose taxonomy the tags must name.
   */
  taxonomy: string;
  /**
   * What each tag adds to a score, by the last id of the tag's path.
   */
  bonuses: {
    [k: string]: number;
  };
  /**
   * What the usual score is multiplied by.
   */
  text_factor: number;
  extensions?: Extensions;
}
/**
 * What to search for, and which nodes may be found.
 */
export interface QueryV1 {
  /**
   * Words or a question. It may name a time, such as "in July" or "last month".
   */
  text?: string;
  /**
   * The caller's own vector. It is compared with callers' vectors, and the model is not used.
   */
  vector?: number[];
  /**
   * With "keywords", no vector is made or compared.
   */
  mode?: "hybrid" | "keywords";
  /**
   * Whether the nodes and messages around a node count towards its score.
   */
  neighbours?: boolean;
  /**
   * A filter on the nodes' properties.
   */
  where?: {
    [k: string]: unknown;
  };
  /**
   * Finds only what happened, held or was last written at or after this time.
   */
  since?: string | null;
  /**
   * Finds only what happened, held or was last written before this time.
   */
  until?: string | null;
  /**
   * The statistics of all the searched shards together. By default, this shard's own.
   */
  statistics?: StatisticsV1 | null;
  /**
   * Prefers the nodes that are tagged under one part of a taxonomy.
   */
  subtree?: SubtreeV1 | null;
  /**
   * The present in ISO 8601, for words such as "yesterday". Days begin at its offset from UTC. By default, the daemon's local time.
   */
  now?: string | null;
  extensions?: Extensions;
}
/**
 * Find the `k` nodes that best match a query.
 */
export interface SearchQueryRequestV1 {
  /**
   * The graphs to search. By default all that the caller may read, except users' memories.
   */
  graphs: string[] | null;
  query: QueryV1;
  /**
   * How many hits to return.
   */
  k?: number;
  extensions?: Extensions;
}
/**
 * A fact that matches a query, and is shown with the message that it came from.
 */
export interface CitingFactV1 {
  /**
   * The graph that holds the fact.
   */
  graph: string;
  /**
   * The fact's id.
   */
  id: string;
  /**
   * What the fact says.
   */
  text: string;
  /**
   * When it happened or began to hold.
   */
  at: string | null;
  /**
   * When it stopped holding, if it has.
   */
  until: string | null;
  extensions?: Extensions;
}
/**
 * A node that matches a query.
 */
export interface HitV1 {
  /**
   * The graph that holds the node.
   */
  graph: string;
  /**
   * The node's id.
   */
  id: string;
  /**
   * How well it matches. A perfect match scores about 1.
   */
  score: number;
  /**
   * All of the node's properties.
   */
  properties: {
    [k: string]: unknown;
  };
  /**
   * The graph's version when the node was last written.
   */
  version: number;
  /**
   * Its `name`, `title`, `topic` or `sender`, or else its owner's, or else the id.
   */
  name?: string;
  /**
   * The text, list item or passage of it that matches best.
   */
  passage?: string;
  /**
   * When it happened or began to hold, if it says.
   */
  at?: string | null;
  /**
   * When it stopped holding, if it says.
   */
  until?: string | null;
  /**
   * False if it is merely the nearest thing to the query that there is.
   */
  relevant?: boolean;
  /**
   * For a message, the matching facts that came from it. They are not hits of their own.
   */
  facts?: CitingFactV1[];
  extensions?: Extensions;
}
/**
 * How a shard answered a query.
 */
export interface CoverageV1 {
  /**
   * Whether keywords, vectors or both ranked the nodes.
   */
  used: ("keywords" | "vectors")[];
  /**
   * How many of the searched nodes the model has yet to embed.
   */
  pending: number;
  /**
   * The sizes of callers' vectors in the searched graphs, if the query had a vector.
   */
  dimensions: number[];
  /**
   * What kept the search from doing all that was asked.
   */
  notes: string[];
  /**
   * A sentence for each graph that could not be read.
   */
  missing?: string[];
  extensions?: Extensions;
}
/**
 * One shard's hits.
 */
export interface FoundV1 {
  /**
   * The hits, best first.
   */
  hits: HitV1[];
  coverage: CoverageV1;
  extensions?: Extensions;
}
/**
 * Get a shard's part of the statistics that make scores comparable across shards.
 */
export interface SearchStatisticsRequestV1 {
  /**
   * The graphs to search. By default all that the caller may read, except users' memories.
   */
  graphs: string[] | null;
  /**
   * The query whose terms are counted.
   */
  text: string;
  extensions?: Extensions;
}
/**
 * Have the model embed these graphs' nodes. False if `wait` seconds were too few.
 */
export interface SearchAwaitVectorsRequestV1 {
  /**
   * The graphs to search. By default all that the caller may read, except users' memories.
   */
  graphs: string[] | null;
  /**
   * How many seconds to wait at most.
   */
  wait: number;
  extensions?: Extensions;
}
/**
 * Discard the vectors that another model made, or for the operator all that any model made. Returns the number of graphs that had some.
 */
export interface SearchReembedRequestV1 {
  /**
   * The graphs to search. By default all that the caller may read, except users' memories.
   */
  graphs: string[] | null;
  extensions?: Extensions;
}
/**
 * Rank the nodes and edges around a query's hits, or around roots given as (graph, id).
 */
export interface ContextGatherRequestV1 {
  /**
   * The graphs to search. By default all that the caller may read, except users' memories.
   */
  graphs: string[] | null;
  query: QueryV1;
  /**
   * The nodes to start from in place of the query's hits, each as its graph and id.
   */
  roots: [string, string][];
  /**
   * How many edges to follow from a hit or a root.
   */
  depth: number;
  /**
   * The most items to return.
   */
  limit: number;
  /**
   * The only properties to show.
   */
  fields?: string[] | null;
  /**
   * Whether to return the pinned facts and the user's standing instructions too.
   */
  profile?: boolean;
  extensions?: Extensions;
}
/**
 * Where a message stands in its conversation.
 */
export interface TurnV1 {
  /**
   * The conversation's number in its channel, or the name that it was stored under.
   */
  conversation: number | string;
  /**
   * Orders the messages of the conversation.
   */
  number: number;
  /**
   * Who sent it.
   */
  sender: string;
  extensions?: Extensions;
}
/**
 * A node, an excerpt of a long node, or an edge.
 */
export interface ItemV1 {
  /**
   * Its index in the ranking, from which a later page can start.
   */
  position: number;
  /**
   * The graph that holds it.
   */
  graph: string;
  /**
   * The node's id, or the id of an edge's source.
   */
  id: string;
  /**
   * The id of an edge's target. None for a node.
   */
  target: string | null;
  /**
   * How useful it is for the query.
   */
  score: number;
  /**
   * The properties to show.
   */
  properties: {
    [k: string]: unknown;
  };
  /**
   * The graph's version when the node was last written. Zero for an edge.
   */
  version: number;
  /**
   * Whether `properties` is only an excerpt.
   */
  partial: boolean;
  /**
   * When it happened or began to hold, if it says.
   */
  at?: string | null;
  /**
   * When it stopped holding, if it says.
   */
  until?: string | null;
  /**
   * Set for a message.
   */
  turn?: TurnV1 | null;
  /**
   * How many other nodes say the same, and are left out.
   */
  duplicates?: number;
  /**
   * The ids of the first few of those that are in the same graph.
   */
  also?: string[];
  extensions?: Extensions;
}
/**
 * One page of a shard's ranking for a context.
 */
export interface GatheredV1 {
  /**
   * Names the ranking for its later pages.
   */
  ranking: string;
  /**
   * The page's items, best first.
   */
  items: ItemV1[];
  /**
   * How many items have been ranked so far. A ranking grows as its pages are read.
   */
  total: number;
  /**
   * False if more may be relevant than `total` counts.
   */
  complete: boolean;
  coverage: CoverageV1;
  /**
   * On the first page, the pinned facts that hold and the user's standing instructions.
   */
  profile?: ItemV1[];
  extensions?: Extensions;
}
/**
 * Get a later page of a ranking, without what has been removed or become unreadable since.
 */
export interface ContextMoreRequestV1 {
  /**
   * The graphs to search. By default all that the caller may read, except users' memories.
   */
  graphs: string[] | null;
  /**
   * The name that the first page gave.
   */
  ranking: string;
  /**
   * The position of the first item to return.
   */
  position: number;
  /**
   * The most items to return.
   */
  limit: number;
  extensions?: Extensions;
}
/**
 * Run an openCypher query that only reads.
 */
export interface QueryReadRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The query, or several with semicolons between them.
   */
  query: string;
  /**
   * The value of each `$name` in the query.
   */
  parameters?: {
    [k: string]: unknown;
  };
  /**
   * The seconds after which the query is stopped.
   */
  deadline?: number;
  /**
   * If its rows would take more bytes than this, the query fails and writes nothing.
   */
  max_bytes?: number | null;
  extensions?: Extensions;
}
/**
 * What one operator of a plan did, for a query that starts with PROFILE.
 */
export interface ProfileStepV1 {
  /**
   * The operator's name. Those of a nested plan are indented.
   */
  operator: string;
  /**
   * The part of the query that it stands for.
   */
  details: string;
  /**
   * How many rows it produced.
   */
  rows: number;
  /**
   * How many times it read a node's relationships while it searched for paths.
   */
  reads: number;
  /**
   * Whether it ran on whole columns of values, and not row by row.
   */
  columnar: boolean;
  extensions?: Extensions;
}
/**
 * The result of a query. That of a script has the rows of its last statement with columns.
 */
export interface AnswerV1 {
  /**
   * The names of the columns, in order.
   */
  columns: string[];
  /**
   * A value for each column, in each row. None for a resent write: see `query.recall`.
   */
  rows: unknown[][] | null;
  /**
   * The version that was read, or that the write made.
   */
  version: number;
  /**
   * Whether the rows hold maps with one key that starts with `$`. These stand for other values: `$node`, `$edge`, `$path`, `$date`, `$time`, `$localtime`, `$datetime`, `$localdatetime` and `$duration`. `$map` holds a real map that has such a key.
   */
  tagged?: boolean;
  /**
   * The counts `nodes_added`, `nodes_updated` and `nodes_removed`, the same for edges, and `constraints_added` and `constraints_removed`. Those that are zero are left out.
   */
  changes?: {
    [k: string]: number;
  };
  /**
   * A sentence for each label, type, property or direction that the query asks for and the graph does not have, with the nearest match.
   */
  warnings?: string[];
  /**
   * The plan and the work that it did, if the query starts with PROFILE.
   */
  profile?: ProfileStepV1[];
  extensions?: Extensions;
}
/**
 * Run any openCypher query or script, as one atomic change.
 */
export interface QueryWriteRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The query, or several with semicolons between them.
   */
  query: string;
  /**
   * The value of each `$name` in the query.
   */
  parameters?: {
    [k: string]: unknown;
  };
  /**
   * The seconds after which the query is stopped.
   */
  deadline?: number;
  /**
   * If its rows would take more bytes than this, the query fails and writes nothing.
   */
  max_bytes?: number | null;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Get the answer to the caller's own recent write, if the daemon still has it. The log keeps no rows, so a client asks for them after it has resent a write.
 */
export interface QueryRecallRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The version that the write made.
   */
  version: number;
  extensions?: Extensions;
}
/**
 * Get the graph's labels, edge types and constraints, with counts and property keys.
 */
export interface QuerySchemaRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  extensions?: Extensions;
}
export interface LabelSummaryV1 {
  /**
   * How many elements have the label or the type.
   */
  count: number;
  /**
   * The commonest property keys, each with the types of its values.
   */
  keys: {
    [k: string]: string;
  };
  extensions?: Extensions;
}
export interface EdgeSummaryV1 {
  /**
   * How many elements have the label or the type.
   */
  count: number;
  /**
   * The commonest property keys, each with the types of its values.
   */
  keys: {
    [k: string]: string;
  };
  /**
   * The commonest first labels of the source and the target.
   */
  ends: [string, string][];
  extensions?: Extensions;
}
/**
 * A rule that every write to a graph must keep. As a string, it is Cypher.
 */
export interface ConstraintV1 {
  /**
   * The name that `DROP CONSTRAINT` takes.
   */
  name: string;
  /**
   * The label of the nodes, or the type of the edges, that it applies to.
   */
  label: string;
  /**
   * The properties that it constrains.
   */
  keys: string[];
  /**
   * `unique` allows no repeated values, `not null` no missing ones, and `key` neither.
   */
  kind: "key" | "not null" | "unique";
  /**
   * Whether it applies to edges, and not to nodes.
   */
  on_edges?: boolean;
  extensions?: Extensions;
}
/**
 * What a graph holds, commonest first. The empty name stands for no label, or no type.
 */
export interface SchemaV1 {
  /**
   * How many nodes the graph has.
   */
  nodes: number;
  /**
   * How many edges the graph has.
   */
  edges: number;
  /**
   * A summary of the nodes with each label.
   */
  labels: {
    [k: string]: LabelSummaryV1;
  };
  /**
   * A summary of the edges of each type.
   */
  edge_types: {
    [k: string]: EdgeSummaryV1;
  };
  /**
   * False if rare labels, types, keys or ends were left out, to keep it short.
   */
  complete: boolean;
  /**
   * The graph's constraints, oldest first.
   */
  constraints?: ConstraintV1[];
  extensions?: Extensions;
}
/**
 * List the graph's constraints, oldest first.
 */
export interface QueryConstraintsRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  extensions?: Extensions;
}
/**
 * List the revisions of a node or, with `target`, of the edges from it to another, oldest first.
 */
export interface HistoryReadRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The node's id, or the id of the edges' source.
   */
  id: string;
  /**
   * List the revisions of the edges to this node, not those of the node itself.
   */
  target?: string | null;
  /**
   * List only the revisions of edges of this type.
   */
  type?: string | null;
  /**
   * The most items to return.
   */
  limit?: number;
  /**
   * The cursor of the previous page, to get the next one.
   */
  cursor?: string | null;
  /**
   * Whether to list the latest revision first.
   */
  newest_first?: boolean;
  extensions?: Extensions;
}
/**
 * What one event did to a node or an edge.
 */
export interface RevisionV1 {
  /**
   * The node's id, or the id of the edge's source.
   */
  id: string;
  /**
   * The id of the edge's target, or null for a node.
   */
  target: string | null;
  /**
   * The earlier properties, or null if it did not exist.
   */
  before: {
    [k: string]: unknown;
  } | null;
  /**
   * The later properties, or null if it no longer exists.
   */
  after: {
    [k: string]: unknown;
  } | null;
  /**
   * The version of the event.
   */
  version: number;
  /**
   * When the event was written.
   */
  time: string;
  /**
   * The agent that wrote it.
   */
  actor: string;
  /**
   * The reason that the writer gave, if any.
   */
  cause: string | null;
  /**
   * The edge's key.
   */
  key?: string;
  extensions?: Extensions;
}
/**
 * One page of a long result. A page may be short, or empty, without being the last.
 */
export interface RevisionListingV1 {
  /**
   * The items on this page.
   */
  items: RevisionV1[];
  /**
   * Pass this as `cursor` to get the next page. It is null on the last page.
   */
  cursor: string | null;
  /**
   * In a listing over many graphs, a sentence for each damaged graph that was left out.
   */
  missing?: string[];
  extensions?: Extensions;
}
/**
 * Get the graph's version at a time.
 */
export interface HistoryVersionAtRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The time to look up.
   */
  time: string;
  extensions?: Extensions;
}
/**
 * Run a read of nodes, edges or paths on a past version of the graph.
 */
export interface HistoryAsOfRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The version of the graph to read.
   */
  version: number;
  /**
   * The read to run, such as `node.get` or `query.read`, as MessagePack.
   */
  request: string;
  extensions?: Extensions;
}
/**
 * List the nodes and edges that differ between two versions.
 */
export interface HistoryDiffRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The version to compare from.
   */
  old: number;
  /**
   * The version to compare with.
   */
  new: number;
  /**
   * The most items to return.
   */
  limit?: number;
  /**
   * The cursor of the previous page, to get the next one.
   */
  cursor?: string | null;
  extensions?: Extensions;
}
/**
 * One node, or one edge, in two states.
 */
export interface HistoryDifferenceV1 {
  /**
   * The node's id, or the id of the edge's source.
   */
  id: string;
  /**
   * The id of the edge's target, or null for a node.
   */
  target: string | null;
  /**
   * The earlier properties, or null if it did not exist.
   */
  before: {
    [k: string]: unknown;
  } | null;
  /**
   * The later properties, or null if it no longer exists.
   */
  after: {
    [k: string]: unknown;
  } | null;
  /**
   * The edge's key.
   */
  key?: string;
  extensions?: Extensions;
}
/**
 * One page of a long result. A page may be short, or empty, without being the last.
 */
export interface HistoryDifferenceListingV1 {
  /**
   * The items on this page.
   */
  items: HistoryDifferenceV1[];
  /**
   * Pass this as `cursor` to get the next page. It is null on the last page.
   */
  cursor: string | null;
  /**
   * In a listing over many graphs, a sentence for each damaged graph that was left out.
   */
  missing?: string[];
  extensions?: Extensions;
}
/**
 * Make the graph, or one node's properties, as they were at a version, by a new event.
 */
export interface HistoryRevertRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The version to go back to.
   */
  version: number;
  /**
   * Revert only this node and its parts, not the whole graph.
   */
  node?: string | null;
  /**
   * Fail with `Conflict` unless the node is at this version, where 0 means that it is absent. Without `node`, the graph must be at this version.
   */
  if_version?: number | null;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Rename a node, or merge it into one that exists. Its edges and parts go with it.
 */
export interface NodeSupersedeRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The id of the node to rename or merge.
   */
  old: string;
  /**
   * The id that it gets. If that node exists, the two are merged.
   */
  new: string;
  /**
   * The properties of the new node. By default it keeps the old ones.
   */
  properties?: {
    [k: string]: unknown;
  };
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Replace an edge with one of the same type to another target.
 */
export interface EdgeSupersedeRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The id of the node that the edge starts at.
   */
  source: string;
  /**
   * The id of the node that it points at now.
   */
  old_target: string;
  /**
   * The id of the node that it is to point at.
   */
  new_target: string;
  /**
   * The edge's type. It is needed only if several edges join the two nodes.
   */
  type?: string | null;
  /**
   * The properties of the new edge. By default it keeps the old ones.
   */
  properties?: {
    [k: string]: unknown;
  };
  /**
   * The edge's key. It is needed only if several edges have the same type.
   */
  key?: string | null;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Erase a node with its edges, or else the whole graph, from the present and the past. On the bus, `node` is the version of a message.
 */
export interface HistoryPurgeRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The id of the node to erase. Without it, the whole graph is erased.
   */
  node?: string | null;
  /**
   * Fail with `Conflict` unless the node is at this version, where 0 means that it is absent. Without `node`, the graph must be at this version.
   */
  if_version?: number | null;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Erase some nodes, and every node whose id has ever had a prefix, in one step.
 */
export interface HistoryPurgeNodesRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The ids of the nodes to erase.
   */
  nodes?: string[];
  /**
   * Also erase every node whose id has ever started with this.
   */
  prefix?: string | null;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Purge a whole graph, and then forget its name and version, as if it had never existed.
 */
export interface HistoryEraseGraphRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Get where the graph's history begins, and how long it is kept.
 */
export interface HistoryHorizonRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  extensions?: Extensions;
}
/**
 * Where a graph's history begins, and how long it is kept.
 */
export interface HorizonV1 {
  /**
   * The earliest version that can be read. It is 0 if nothing was compacted.
   */
  version: number;
  /**
   * When that version was written, or null if nothing was compacted.
   */
  time: string | null;
  /**
   * For how many days history is kept, by the graph's policy or the daemon's. Null keeps everything.
   */
  keep_days: number | null;
  extensions?: Extensions;
}
/**
 * Drop the events up to a version or a time, and keep the graph as it was then.
 */
export interface HistoryCompactRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * Drop the events up to this version. Give either this or `time`.
   */
  version?: number | null;
  /**
   * Drop the events up to this time.
   */
  time?: string | null;
  extensions?: Extensions;
}
/**
 * Have events compacted away once they are so many days old. Null follows the daemon.
 */
export interface HistorySetRetentionRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * How many days of history to keep. Null follows the daemon's setting.
   */
  days: number | null;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * List the memory and disk that each readable graph takes, in order of name.
 */
export interface StoreUsageRequestV1 {
  /**
   * The most items to return.
   */
  limit?: number;
  /**
   * The cursor of the previous page, to get the next one.
   */
  cursor?: string | null;
  extensions?: Extensions;
}
/**
 * The memory and disk that one graph takes, in bytes.
 */
export interface GraphUsageV1 {
  /**
   * The graph's name.
   */
  graph: string;
  /**
   * The estimated bytes in memory. It is 0 while the graph is not loaded.
   */
  memory: number;
  /**
   * The bytes of its log on disk.
   */
  history: number;
  /**
   * The bytes of its checkpoint on disk.
   */
  checkpoint: number;
  /**
   * The bytes that search keeps for it on disk.
   */
  index: number;
  /**
   * What the metrics call the graph, since they show no names.
   */
  metrics_id: string;
  extensions?: Extensions;
}
/**
 * One page of a long result. A page may be short, or empty, without being the last.
 */
export interface GraphUsageListingV1 {
  /**
   * The items on this page.
   */
  items: GraphUsageV1[];
  /**
   * Pass this as `cursor` to get the next page. It is null on the last page.
   */
  cursor: string | null;
  /**
   * In a listing over many graphs, a sentence for each damaged graph that was left out.
   */
  missing?: string[];
  extensions?: Extensions;
}
/**
 * Check one graph's log, or all, and make each damaged one usable again.
 */
export interface StoreRepairRequestV1 {
  /**
   * The graph to check. By default, every graph is checked.
   */
  name?: string | null;
  extensions?: Extensions;
}
export interface RepairedV1 {
  /**
   * The graph's name.
   */
  graph: string;
  /**
   * The first and the last version of each range of events that could not be read.
   */
  lost: [number, number][];
  /**
   * Whether the graph as it is now was recovered, so that only history is lost.
   */
  present_is_whole: boolean;
  /**
   * The nodes that lost their properties, and are known only by their edges.
   */
  emptied_nodes: string[];
  /**
   * The graph's version after the repair.
   */
  version: number;
  extensions?: Extensions;
}
export interface RepairsV1 {
  /**
   * How many graphs' logs were read.
   */
  checked: number;
  /**
   * The graphs that were damaged, and what each has lost.
   */
  repaired: RepairedV1[];
  extensions?: Extensions;
}
/**
 * Halve the `confidence` of nodes and edges for each half-life since their last access, and remove those whose confidence is then below `floor`.
 */
export interface ForgetDecayRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The seconds in which confidence halves, for those with no `half_life` of their own.
   */
  half_life_secs?: number;
  /**
   * Remove what has less confidence than this afterwards. 0 removes nothing.
   */
  floor?: number;
  /**
   * Only report what would be done, and write nothing.
   */
  dry_run?: boolean;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * What was done, or in a dry run what would be. If the reply was lost and the client recovered it, `removed` is empty.
 */
export interface ForgottenV1 {
  /**
   * The graph's version after the write.
   */
  version: number;
  /**
   * False if the graph was already as asked, in which case no event was written.
   */
  changed: boolean;
  /**
   * How many nodes decayed or were touched, even if they were then removed.
   */
  nodes_updated?: number;
  /**
   * How many edges decayed, even if they were then removed.
   */
  edges_updated?: number;
  /**
   * How many nodes were removed.
   */
  nodes_removed?: number;
  /**
   * How many edges were removed because their own confidence was too low.
   */
  edges_removed?: number;
  /**
   * How many other edges were removed together with their nodes.
   */
  edges_detached?: number;
  /**
   * The ids of the first 1,000 removed nodes.
   */
  removed?: string[];
  extensions?: Extensions;
}
/**
 * Give those of the nodes that exist full confidence, and a last access of now.
 */
export interface ForgetTouchRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The ids of the nodes. Those that do not exist are skipped.
   */
  ids: string[];
  /**
   * Only report what would be done, and write nothing.
   */
  dry_run?: boolean;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Remove the nodes whose `created_at` is too long ago, and those whose `score` is too low.
 */
export interface ForgetPruneRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * Remove the nodes whose `created_at` is more than this many seconds ago.
   */
  max_age_secs?: number | null;
  /**
   * Remove the nodes whose `score` is below this.
   */
  min_score?: number | null;
  /**
   * Only report what would be done, and write nothing.
   */
  dry_run?: boolean;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Remove nodes until `max_nodes` are left: the faded first, then the least recently written.
 */
export interface ForgetEvictRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * How many nodes to keep.
   */
  max_nodes: number;
  /**
   * Only report what would be done, and write nothing.
   */
  dry_run?: boolean;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Add a fact. It ends the earlier fact with the same subject and key.
 */
export interface FactRememberRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * What is true, as one sentence.
   */
  text: string;
  /**
   * Who or what it is about, by id or alias in any letter case. A new name becomes an entity.
   */
  about?: string[];
  /**
   * An attribute of which a subject has only one at a time, such as home or employer.
   */
  key?: string | null;
  /**
   * When it happened or began to hold. By default, now.
   */
  at?: string | null;
  /**
   * Where it comes from: a node's id, any text, or a few fields.
   */
  source?:
    | string
    | {
        [k: string]: string | number;
      }
    | null;
  /**
   * The ids of facts that it makes untrue.
   */
  replaces?: string[];
  /**
   * Other nodes to link it to, such as the employer.
   */
  mentions?: string[];
  /**
   * When it stops holding, if that is known.
   */
  until?: string | null;
  /**
   * Whether it leads every context. By default, only if a fact that it repeats or ends does.
   */
  pinned?: boolean | null;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * A statement, with the time during which it was true.
 */
export interface FactV1 {
  /**
   * The id of the fact's node.
   */
  id: string;
  /**
   * What it says.
   */
  text: string;
  /**
   * Who or what it is about, as node ids.
   */
  about: string[];
  /**
   * Which attribute of its subjects it gives, such as `home`.
   */
  key: string | null;
  /**
   * When it happened, or began to hold.
   */
  at: string;
  /**
   * When it stopped or will stop holding. If you asked about one subject, for that subject.
   */
  until: string | null;
  /**
   * The fact that ended it, if one did.
   */
  replaced_by: string | null;
  /**
   * Where it came from.
   */
  source:
    | string
    | {
        [k: string]: string | number;
      }
    | null;
  /**
   * Other nodes that it names.
   */
  mentions: string[];
  /**
   * Whether it leads every context while it holds.
   */
  pinned?: boolean;
  /**
   * The subjects for which it ended earlier than for the others, each with the time.
   */
  ended_for?: {
    [k: string]: string;
  };
  /**
   * The last 32 times at which it was stated again.
   */
  repeated_at?: string[];
  /**
   * The last 32 sources that those repeats gave.
   */
  other_sources?: (
    | string
    | {
        [k: string]: string | number;
      }
  )[];
  /**
   * The graph's version when the fact was last written. Pass it as `if_version`.
   */
  version?: number;
  /**
   * When it was first stored.
   */
  told_at?: string | null;
  /**
   * The agent that first stored it, if that is known.
   */
  told_by?: string | null;
  extensions?: Extensions;
}
/**
 * What a write of a fact did. A reply that was recovered has only `id` and `repeat`.
 */
export interface RememberedV1 {
  /**
   * The graph's version after the write.
   */
  version: number;
  /**
   * False if the graph was already as asked, in which case no event was written.
   */
  changed: boolean;
  /**
   * The id of the fact.
   */
  id: string;
  /**
   * Whether the graph already had this fact.
   */
  repeat: boolean;
  /**
   * The fact as it now is.
   */
  fact?: FactV1 | null;
  /**
   * The facts that it has just ended.
   */
  ended?: FactV1[];
  /**
   * Current facts that share words with it, and so may contradict it. The closest is first.
   */
  similar?: FactV1[];
  /**
   * The keys that its subjects' facts have. Reuse one to update that fact.
   */
  keys?: string[];
  /**
   * If it ended a fact, a sentence that says how to undo that.
   */
  undo?: string | null;
  extensions?: Extensions;
}
/**
 * List the facts that hold now, at a time or in a range, oldest first.
 */
export interface FactListRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * Only facts that are about this node or mention it, by id or alias in any letter case.
   */
  about?: string | null;
  /**
   * The time at which they held. By default, now.
   */
  at?: string | null;
  /**
   * Only facts with this key, in any letter case.
   */
  key?: string | null;
  /**
   * List all facts, whenever they held.
   */
  history?: boolean;
  /**
   * The most facts to return.
   */
  limit?: number;
  /**
   * Where the previous page ended.
   */
  cursor?: string | null;
  /**
   * List the latest facts first.
   */
  newest_first?: boolean;
  /**
   * Only the facts with these ids.
   */
  ids?: string[] | null;
  /**
   * The start of a range in which they happened or held.
   */
  since?: string | null;
  /**
   * The end of that range, which is not part of it.
   */
  until?: string | null;
  /**
   * Only the facts that are pinned, or only those that are not.
   */
  pinned?: boolean | null;
  /**
   * List the facts that were first stored after this time, in the order of their storing.
   */
  told_since?: string | null;
  extensions?: Extensions;
}
/**
 * One page of a long result. A page may be short, or empty, without being the last.
 */
export interface FactListingV1 {
  /**
   * The items on this page.
   */
  items: FactV1[];
  /**
   * Pass this as `cursor` to get the next page. It is null on the last page.
   */
  cursor: string | null;
  /**
   * In a listing over many graphs, a sentence for each damaged graph that was left out.
   */
  missing?: string[];
  extensions?: Extensions;
}
/**
 * List the facts about a node that were retracted or removed, the last stored first.
 */
export interface FactListRetractedRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The node that they were about or mentioned.
   */
  about: string;
  /**
   * The most facts to return.
   */
  limit?: number;
  extensions?: Extensions;
}
/**
 * Change a fact's text. It keeps its subjects, key, dates and links.
 */
export interface FactCorrectRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The id of the fact.
   */
  id: string;
  /**
   * What it should say.
   */
  text: string;
  /**
   * Refuse if the fact has been written since this version.
   */
  if_version?: number | null;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Remove a fact that was never true. The fact that it ended becomes current again.
 */
export interface FactRetractRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The id of the fact.
   */
  id: string;
  /**
   * Refuse if the fact has been written since this version.
   */
  if_version?: number | null;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * What the retraction of a fact did.
 */
export interface RetractedV1 {
  /**
   * The graph's version after the write.
   */
  version: number;
  /**
   * False if the graph was already as asked, in which case no event was written.
   */
  changed: boolean;
  /**
   * The facts that it had ended, as they now are. Empty in a reply that was recovered.
   */
  restored?: FactV1[];
  extensions?: Extensions;
}
/**
 * Bring back a fact that was retracted, or make an ended one hold beside its successor.
 */
export interface FactRestoreRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The id of the fact.
   */
  id: string;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * One message of a chat.
 */
export interface ChatTurnV1 {
  /**
   * Which side of the chat it comes from.
   */
  role: "assistant" | "system" | "tool" | "user";
  /**
   * The name of its sender, which is often the role.
   */
  sender: string;
  /**
   * What was said.
   */
  text: string;
  /**
   * When it was said. Two turns with different times are never taken for the same.
   */
  at?: string | null;
  /**
   * The caller's own id for it. Two turns with different ids are never taken for the same.
   */
  id?: string | null;
  /**
   * Anything else to keep with it.
   */
  data?: {
    [k: string]: unknown;
  };
  extensions?: Extensions;
}
/**
 * Store a chat's turns as `Message` nodes. A turn that is sent again is stored once.
 */
export interface MemoryAddRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The turns, oldest first.
   */
  turns: ChatTurnV1[];
  /**
   * When the new turns were said, unless they have their own times. By default, now.
   */
  at?: string | null;
  /**
   * The caller's name for the conversation.
   */
  conversation?: string;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Where a chat's turns are stored.
 */
export interface MessagesAddedV1 {
  /**
   * The graph's version after the write.
   */
  version: number;
  /**
   * False if the graph was already as asked, in which case no event was written.
   */
  changed: boolean;
  /**
   * The id of each turn's node, in the order of the turns.
   */
  ids: string[];
  /**
   * The positions of the turns that were not stored before.
   */
  new: number[];
  extensions?: Extensions;
}
/**
 * Return the caller's own key for naming its users' graphs. The first call makes it.
 */
export interface MemoryUserKeyRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Give an agent's key for naming users' graphs to its successor, unless that has one. Returns whether the two now have the same key.
 */
export interface MemoryPassUserKeyRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The agent that hands over.
   */
  old: string;
  /**
   * Its successor.
   */
  new: string;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Where a piece of information came from.
 */
export interface SourceRefV1 {
  /**
   * What kind of source it is, such as `commit` or `file`.
   */
  kind: string;
  /**
   * Where to find it, such as a hash or a path.
   */
  locator: string;
  /**
   * A quotation from it.
   */
  excerpt?: string | null;
  /**
   * A hash of its content.
   */
  hash?: string | null;
  extensions?: Extensions;
}
/**
 * Add an intent node with its first edges, as policy decides: active, proposed or not.
 */
export interface IntentCreateRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * What kind of node it is.
   */
  node_type: "artifact" | "decision" | "goal" | "intent" | "memory" | "plan" | "task";
  /**
   * Any JSON, usually an object with a `title`, a `description` and `labels`.
   */
  attributes?: unknown;
  /**
   * A higher priority is claimed first.
   */
  priority?: number;
  /**
   * Who is responsible for it. By default, the caller.
   */
  owner?: string | null;
  /**
   * Where the information came from.
   */
  source_refs?: SourceRefV1[];
  /**
   * A name that no other node of the board may have.
   */
  key?: string | null;
  /**
   * Its id. By default, the daemon makes a short one.
   */
  node_id?: string | null;
  /**
   * What another agent must verify before the task is completed.
   */
  criteria?: string[];
  /**
   * The agents who may verify it. `human` stands for the operator.
   */
  verifiers?: string[];
  /**
   * Make the change wait for approval, whatever policy says.
   */
  propose?: boolean;
  /**
   * The caller's own ruling. Only one with authority may approve, and anyone may deny.
   */
  policy_decision?: ("approved" | "denied") | null;
  /**
   * The only agent who may claim the task.
   */
  assignee?: string | null;
  /**
   * The node that it is a part of.
   */
  parent?: string | null;
  /**
   * The nodes that must be closed before it can start.
   */
  depends_on?: string[];
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * What became of a change.
 */
export interface OutcomeV1 {
  /**
   * The id of the node or the edge.
   */
  id: string;
  /**
   * What policy decided.
   */
  decision: "allow" | "ask" | "deny";
  /**
   * The rule that decided it.
   */
  rule: string;
  /**
   * The number of the decision's receipt, or null if nothing needed to change.
   */
  receipt: number | null;
  /**
   * Set if the change waits for approval. For a new node, it is the node's id.
   */
  proposal_id?: string | null;
  extensions?: Extensions;
}
/**
 * What an update changes. None leaves a field as it is, and `source_refs` are added.
 */
export interface AmendmentV1 {
  /**
   * The new priority.
   */
  priority?: number | null;
  /**
   * The new owner.
   */
  owner?: string | null;
  /**
   * An object is merged into the node's, key by key. Any other value replaces them.
   */
  attributes?: unknown;
  /**
   * Sources to add.
   */
  source_refs?: SourceRefV1[];
  /**
   * The attributes to remove.
   */
  unset?: string[];
  /**
   * The only agent who may claim the task. An empty name leaves it to anyone.
   */
  assignee?: string | null;
  /**
   * The criteria that replace the task's.
   */
  criteria?: string[] | null;
  /**
   * The verifiers that replace the task's.
   */
  verifiers?: string[] | null;
  extensions?: Extensions;
}
/**
 * Change an open intent node, as policy decides, unless it has changed since it was read.
 */
export interface IntentUpdateRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The node's id.
   */
  node_id: string;
  amendment: AmendmentV1;
  /**
   * Make the change wait for approval, whatever policy says.
   */
  propose?: boolean;
  /**
   * The caller's own ruling. Only one with authority may approve, and anyone may deny.
   */
  policy_decision?: ("approved" | "denied") | null;
  /**
   * Refuse the change unless the node's `updated_at` is still this.
   */
  if_updated_at?: string | null;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Deprecate or reopen an intent node, or complete one that is not a task, as policy decides.
 */
export interface IntentCloseRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The node's id.
   */
  node_id: string;
  /**
   * What to do with the node.
   */
  action: "complete" | "deprecate" | "reopen";
  /**
   * Where the information came from.
   */
  source_refs?: SourceRefV1[];
  /**
   * Make the change wait for approval, whatever policy says.
   */
  propose?: boolean;
  /**
   * The caller's own ruling. Only one with authority may approve, and anyone may deny.
   */
  policy_decision?: ("approved" | "denied") | null;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Add an edge between two intent nodes, as policy decides, unless it would close a cycle.
 */
export interface IntentLinkRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The node that the edge leads from.
   */
  from_node_id: string;
  /**
   * The node that the edge leads to.
   */
  to_node_id: string;
  /**
   * How the first node relates to the second.
   */
  edge_type: "blocks" | "context_for" | "depends_on" | "implements" | "part_of";
  /**
   * Any JSON to keep with the edge.
   */
  metadata?: unknown;
  /**
   * Make the change wait for approval, whatever policy says.
   */
  propose?: boolean;
  /**
   * The caller's own ruling. Only one with authority may approve, and anyone may deny.
   */
  policy_decision?: ("approved" | "denied") | null;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Remove an edge between two intent nodes, as policy decides.
 */
export interface IntentUnlinkRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The node that the edge leads from.
   */
  from_node_id: string;
  /**
   * The node that the edge leads to.
   */
  to_node_id: string;
  /**
   * How the first node relates to the second.
   */
  edge_type: "blocks" | "context_for" | "depends_on" | "implements" | "part_of";
  /**
   * Make the change wait for approval, whatever policy says.
   */
  propose?: boolean;
  /**
   * The caller's own ruling. Only one with authority may approve, and anyone may deny.
   */
  policy_decision?: ("approved" | "denied") | null;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Approve or deny another's proposal. The call's `cause` is kept as the reason.
 */
export interface IntentDecideRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The proposal's id.
   */
  proposal_id: string;
  /**
   * Whether the proposal is approved or denied.
   */
  ruling: "approved" | "denied";
  /**
   * The node's `updated_at` as the caller read it. Give it to approve a proposal although the node has changed since it was made.
   */
  if_updated_at?: string | null;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Apply a batch whose `@intent/` nodes and edges become a working board, as policy decides.
 */
export interface IntentImportRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The edits, or the last of them if others were staged.
   */
  edits: (
    | PutNodeV1
    | PutEdgeV1
    | PutVectorV1
    | DropNodeV1
    | DropEdgeV1
    | ClearV1
    | MergeNodeV1
    | ReplaceNodeV1
    | EnsureNodeV1
    | ExpectNodeV1
  )[];
  /**
   * The name under which earlier edits were staged.
   */
  upload?: string;
  /**
   * How many parts were staged.
   */
  parts?: number;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
export interface BoardImportedV1 {
  /**
   * The graph's version after the import.
   */
  version: number;
  /**
   * Whether the import changed anything.
   */
  changed: boolean;
  /**
   * How many of the imported nodes wait for approval.
   */
  proposed: number;
  /**
   * How many nodes differ in the file, and were left as the graph had them.
   */
  kept: number;
  /**
   * How many of the file's proposed changes were not imported, because they were addressed to another graph's authority.
   */
  left_out: number;
  extensions?: Extensions;
}
/**
 * Add a note to a task or another intent node, and return its number.
 */
export interface TaskNoteRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The id of the task or other node.
   */
  node_id: string;
  /**
   * The note.
   */
  text: string;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Lease one task, or else the ready one of the highest priority if there is any.
 */
export interface TaskClaimRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The task to claim. By default, the ready one with the highest priority.
   */
  node_id?: string | null;
  /**
   * How long the claim lasts. A session's claim lasts as long as the session instead.
   */
  lease_secs?: number;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
export interface LeaseV1 {
  /**
   * The task's id.
   */
  node_id: string;
  /**
   * The agent that claimed the task.
   */
  holder: string;
  /**
   * A number that identifies this claim. It is greater than that of every earlier one.
   */
  fence: number;
  /**
   * When the claim runs out, unless it is renewed.
   */
  expires_at: string;
  extensions?: Extensions;
}
/**
 * Make a lease last `lease_secs` from now.
 */
export interface TaskHeartbeatRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The task's id.
   */
  node_id: string;
  /**
   * The claim's fence. If it is given, the call is refused once a later claim has replaced it.
   */
  fence?: number | null;
  /**
   * How long the claim lasts. A session's claim lasts as long as the session instead.
   */
  lease_secs?: number;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Give a claimed task back.
 */
export interface TaskReleaseRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The task's id.
   */
  node_id: string;
  /**
   * The claim's fence. If it is given, the call is refused once a later claim has replaced it.
   */
  fence?: number | null;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * End another's claim of a task. It takes authority, unless the holder is an idle session.
 */
export interface TaskTakeBackRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The task's id.
   */
  node_id: string;
  /**
   * The claim's fence. If it is given, the call is refused once a later claim has replaced it.
   */
  fence?: number | null;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Pass a batch of one agent's open nodes to another, and return how many there were. Repeat it until it returns 0. It takes authority over the graph.
 */
export interface TaskHandOverRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The agent that is leaving.
   */
  old: string;
  /**
   * The agent that takes its place.
   */
  new: string;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Report that a claimed task is done. It is completed at once unless it has criteria to verify.
 */
export interface TaskReportRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The task's id.
   */
  node_id: string;
  /**
   * The claim's fence. If it is given, the call is refused once a later claim has replaced it.
   */
  fence?: number | null;
  /**
   * What shows that the task is done, such as a commit.
   */
  evidence?: SourceRefV1[];
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Pass or fail another agent's report, on one criterion or on all that have no verdict yet.
 */
export interface TaskVerifyRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The task's id.
   */
  node_id: string;
  /**
   * The claim's fence. If it is given, the call is refused once a later claim has replaced it.
   */
  fence?: number | null;
  /**
   * The criterion to judge. By default, all that have no verdict yet.
   */
  criterion?: string | null;
  /**
   * The verdict. It must be given.
   */
  passed?: boolean | null;
  /**
   * The reason for the verdict, which the worker is shown.
   */
  note?: string;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Wait until the caller could claim a task. Returns false if `wait` seconds pass first.
 */
export interface TaskAwaitRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * How many seconds to wait.
   */
  wait?: number;
  extensions?: Extensions;
}
/**
 * List the first tasks that the caller could claim, in the order in which it would get them.
 */
export interface TaskReadyRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The most items to return.
   */
  limit?: number;
  extensions?: Extensions;
}
export interface IntentNodeV1 {
  record: "intent_node";
  /**
   * Its id on the board.
   */
  node_id: string;
  /**
   * What kind of node it is.
   */
  node_type: "artifact" | "decision" | "goal" | "intent" | "memory" | "plan" | "task";
  /**
   * Whether it waits for approval, is open, was completed or was cancelled.
   */
  status: "active" | "completed" | "deprecated" | "proposed";
  /**
   * A higher priority is claimed first.
   */
  priority: number;
  /**
   * Who is responsible for it.
   */
  owner: string;
  /**
   * Where the information came from.
   */
  source_refs: SourceRefV1[];
  /**
   * Any JSON, usually an object with a `title`, a `description` and `labels`.
   */
  attributes: unknown;
  /**
   * When it was created.
   */
  created_at: string;
  /**
   * When it was last changed.
   */
  updated_at: string;
  /**
   * A name that no other node of the board has.
   */
  key: string | null;
  /**
   * What verifiers must pass before a task is completed.
   */
  criteria: string[];
  /**
   * The agents who may verify it. If there are none, anyone who works on the board may, except for the worker and the agents that it manages.
   */
  verifiers: string[];
  /**
   * The one agent who may claim the task.
   */
  assignee?: string | null;
  extensions?: Extensions;
}
/**
 * List tasks by priority and then age, each with its state, its holder and what blocks it.
 */
export interface TaskListRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * Only the tasks in these states.
   */
  states?:
    | (
        | "awaiting_verification"
        | "blocked"
        | "cancelled"
        | "done"
        | "in_progress"
        | "lease_expired"
        | "proposed"
        | "ready"
      )[]
    | null;
  /**
   * Only those that this agent holds or is assigned.
   */
  agent?: string | null;
  /**
   * Only those below this node, by `part_of` and `implements` edges.
   */
  goal?: string | null;
  /**
   * Only the tasks that are below no goal.
   */
  no_goal?: boolean;
  /**
   * The most items to return.
   */
  limit?: number;
  /**
   * The cursor of the previous page, to get the next one.
   */
  cursor?: string | null;
  /**
   * Only the tasks that have all of these words in their id or their text attributes.
   */
  text?: string | null;
  /**
   * Only the tasks that have this in their `labels` attribute.
   */
  label?: string | null;
  /**
   * Sort by the time of the last change, the latest first.
   */
  newest_first?: boolean;
  extensions?: Extensions;
}
export interface VerdictV1 {
  /**
   * The criterion that was judged.
   */
  criterion: string;
  /**
   * The agent that judged it.
   */
  verifier: string;
  /**
   * Whether the criterion was met.
   */
  passed: boolean;
  /**
   * The verifier's reason.
   */
  note: string;
  extensions?: Extensions;
}
/**
 * The latest claim of a task, and what came of it. Earlier ones are in its events.
 */
export interface AttemptV1 {
  record: "intent_attempt";
  /**
   * The task's id.
   */
  node_id: string;
  /**
   * The agent that claimed the task.
   */
  holder: string;
  /**
   * A number that identifies this claim. It is greater than that of every earlier one.
   */
  fence: number;
  /**
   * When the claim runs out, unless it is renewed.
   */
  expires_at: string;
  /**
   * How many times the task has been claimed, counting this time.
   */
  number: number;
  /**
   * What has become of this claim.
   */
  state: "completed" | "failed" | "leased" | "released" | "reported";
  /**
   * The last thing that was done with it.
   */
  last_action: "claim" | "heartbeat" | "release" | "report" | "take_back" | "verify";
  /**
   * What the worker gave with its report.
   */
  evidence?: SourceRefV1[];
  /**
   * The verdicts on the report so far.
   */
  verdicts?: VerdictV1[];
  /**
   * The latest verdict that failed the task, in this attempt or an earlier one.
   */
  failure?: VerdictV1 | null;
  /**
   * The agents whose claim of the task was ended by another, each with that claim's fence.
   */
  lost?: {
    [k: string]: number;
  };
  extensions?: Extensions;
}
export interface TaskNoteV1 {
  record: "intent_note";
  /**
   * The id of the node that it is on.
   */
  node_id: string;
  /**
   * Its position among the node's notes, from 1.
   */
  number: number;
  /**
   * The agent that wrote it.
   */
  author: string;
  /**
   * The note.
   */
  text: string;
  /**
   * When it was created.
   */
  created_at: string;
  extensions?: Extensions;
}
/**
 * A task as a board shows it.
 */
export interface TaskV1 {
  node: IntentNodeV1;
  /**
   * Where it stands on the board.
   */
  state:
    "awaiting_verification" | "blocked" | "cancelled" | "done" | "in_progress" | "lease_expired" | "proposed" | "ready";
  /**
   * Who has claimed it, even if the lease has run out or its report waits.
   */
  holder: string | null;
  /**
   * Its latest claim, if it has had one.
   */
  attempt: AttemptV1 | null;
  /**
   * Some of the nodes that it waits for: its dependencies, its parents' dependencies, its parts, and a parent that is proposed or cancelled.
   */
  blocked_by: string[];
  /**
   * What it is part of, or implements.
   */
  parents: string[];
  /**
   * The goals among its parents, their parents, and so on.
   */
  goals: string[];
  /**
   * How many notes it has.
   */
  notes: number;
  /**
   * Its latest note, with at most the first 1,000 characters of the text.
   */
  last_note?: TaskNoteV1 | null;
  extensions?: Extensions;
}
/**
 * One page of a long result. A page may be short, or empty, without being the last.
 */
export interface TaskListingV1 {
  /**
   * The items on this page.
   */
  items: TaskV1[];
  /**
   * Pass this as `cursor` to get the next page. It is null on the last page.
   */
  cursor: string | null;
  /**
   * In a listing over many graphs, a sentence for each damaged graph that was left out.
   */
  missing?: string[];
  extensions?: Extensions;
}
/**
 * List the board's notices for the caller that it has not acknowledged.
 */
export interface TaskNoticesRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * How many seconds to wait.
   */
  wait?: number;
  /**
   * The ids of more notices to leave out.
   */
  seen?: string[];
  /**
   * Whether to include the notices that were acknowledged and still hold.
   */
  include_read?: boolean;
  extensions?: Extensions;
}
/**
 * Something that the board has to tell one agent.
 */
export interface NoticeV1 {
  /**
   * What to acknowledge it by.
   */
  id: string;
  /**
   * What happened: the task was assigned to the agent, is no longer blocked, awaits its verdict, failed a check, was taken from it, or was cancelled while it held it.
   */
  kind: "assigned" | "cancelled" | "failed" | "lost" | "unblocked" | "verify";
  /**
   * The task.
   */
  node_id: string;
  /**
   * The start of the task's title.
   */
  title: string;
  /**
   * The agent that reported the task, failed it or now holds it, if any.
   */
  by: string | null;
  /**
   * For a failed check, the criterion and the verifier's note.
   */
  detail: string;
  extensions?: Extensions;
}
/**
 * Mark notices as read, so that the caller does not get them again.
 */
export interface TaskAcknowledgeRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The ids of the notices.
   */
  ids: string[];
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Get a task with its state, its holder and what blocks it.
 */
export interface TaskGetRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The task's id.
   */
  node_id: string;
  extensions?: Extensions;
}
/**
 * List a node's notes, oldest first.
 */
export interface TaskNotesRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The id of the task or other node.
   */
  node_id: string;
  /**
   * The most items to return.
   */
  limit?: number;
  /**
   * The cursor of the previous page, to get the next one.
   */
  cursor?: string | null;
  extensions?: Extensions;
}
/**
 * One page of a long result. A page may be short, or empty, without being the last.
 */
export interface TaskNoteListingV1 {
  /**
   * The items on this page.
   */
  items: TaskNoteV1[];
  /**
   * Pass this as `cursor` to get the next page. It is null on the last page.
   */
  cursor: string | null;
  /**
   * In a listing over many graphs, a sentence for each damaged graph that was left out.
   */
  missing?: string[];
  extensions?: Extensions;
}
/**
 * Get a task's latest claim, with its evidence and verdicts.
 */
export interface TaskAttemptRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The task's id.
   */
  node_id: string;
  extensions?: Extensions;
}
/**
 * List the attempts that wait for verifiers.
 */
export interface TaskReportsRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The most items to return.
   */
  limit?: number;
  /**
   * The cursor of the previous page, to get the next one.
   */
  cursor?: string | null;
  extensions?: Extensions;
}
/**
 * One page of a long result. A page may be short, or empty, without being the last.
 */
export interface AttemptListingV1 {
  /**
   * The items on this page.
   */
  items: AttemptV1[];
  /**
   * Pass this as `cursor` to get the next page. It is null on the last page.
   */
  cursor: string | null;
  /**
   * In a listing over many graphs, a sentence for each damaged graph that was left out.
   */
  missing?: string[];
  extensions?: Extensions;
}
/**
 * Get an intent node.
 */
export interface IntentGetRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The node's id.
   */
  node_id: string;
  extensions?: Extensions;
}
/**
 * Find intent nodes by type, owner, status and key, oldest first.
 */
export interface IntentFindRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * Only nodes of this type.
   */
  node_type?: ("artifact" | "decision" | "goal" | "intent" | "memory" | "plan" | "task") | null;
  /**
   * Only nodes with this owner.
   */
  owner?: string | null;
  /**
   * Only nodes with this status.
   */
  status?: ("active" | "completed" | "deprecated" | "proposed") | null;
  /**
   * Only the node with this key.
   */
  key?: string | null;
  /**
   * The most items to return.
   */
  limit?: number;
  /**
   * The cursor of the previous page, to get the next one.
   */
  cursor?: string | null;
  extensions?: Extensions;
}
/**
 * One page of a long result. A page may be short, or empty, without being the last.
 */
export interface IntentNodeListingV1 {
  /**
   * The items on this page.
   */
  items: IntentNodeV1[];
  /**
   * Pass this as `cursor` to get the next page. It is null on the last page.
   */
  cursor: string | null;
  /**
   * In a listing over many graphs, a sentence for each damaged graph that was left out.
   */
  missing?: string[];
  extensions?: Extensions;
}
/**
 * List the changes that wait for approval, oldest first, or the decided ones, latest first.
 */
export interface IntentProposalsRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The most items to return.
   */
  limit?: number;
  /**
   * The cursor of the previous page, to get the next one.
   */
  cursor?: string | null;
  /**
   * List the decided proposals in place of those that wait.
   */
  decided?: boolean;
  extensions?: Extensions;
}
export interface IntentEdgeV1 {
  /**
   * The edge's id.
   */
  edge_id: string;
  /**
   * The node that the edge leads from.
   */
  from_node_id: string;
  /**
   * The node that the edge leads to.
   */
  to_node_id: string;
  /**
   * How the first node relates to the second.
   */
  edge_type: "blocks" | "context_for" | "depends_on" | "implements" | "part_of";
  /**
   * Any JSON that was given with the edge.
   */
  metadata: unknown;
  /**
   * When it was created.
   */
  created_at: string;
  extensions?: Extensions;
}
export interface ProposalV1 {
  record: "intent_proposal";
  /**
   * The proposal's id.
   */
  proposal_id: string;
  /**
   * The change that is proposed.
   */
  action: "complete" | "create" | "deprecate" | "link" | "reopen" | "unlink" | "update";
  /**
   * The agent that proposed it.
   */
  proposer: string;
  /**
   * When it was created.
   */
  created_at: string;
  /**
   * The node to change, or the edge's source.
   */
  node_id: string;
  /**
   * For a change to a node, the fields to change.
   */
  amendment?: AmendmentV1 | null;
  /**
   * For a link or an unlink, the edge.
   */
  edge?: IntentEdgeV1 | null;
  /**
   * Whether it still waits, or how it was decided.
   */
  state?: "approved" | "denied" | "waiting";
  /**
   * The edges that a new node gets once it is approved.
   */
  edges?: IntentEdgeV1[];
  /**
   * The fields and attributes that it would change, as they were when it was proposed.
   */
  before?: {
    [k: string]: unknown;
  } | null;
  /**
   * Those fields and attributes as it would leave them, without any that it removes.
   */
  after?: {
    [k: string]: unknown;
  } | null;
  /**
   * The `cause` that the proposer gave.
   */
  reason?: string | null;
  /**
   * Who approved or denied it.
   */
  decided_by?: string | null;
  /**
   * When it was decided.
   */
  decided_at?: string | null;
  /**
   * The `cause` that was given with the decision.
   */
  decision_reason?: string | null;
  extensions?: Extensions;
}
/**
 * One page of a long result. A page may be short, or empty, without being the last.
 */
export interface ProposalListingV1 {
  /**
   * The items on this page.
   */
  items: ProposalV1[];
  /**
   * Pass this as `cursor` to get the next page. It is null on the last page.
   */
  cursor: string | null;
  /**
   * In a listing over many graphs, a sentence for each damaged graph that was left out.
   */
  missing?: string[];
  extensions?: Extensions;
}
/**
 * Get a proposal, with who decided it and why, if anyone has.
 */
export interface IntentProposalRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The proposal's id.
   */
  proposal_id: string;
  extensions?: Extensions;
}
/**
 * Get the intent nodes within `depth` edges of a root, and the edges that were followed.
 */
export interface IntentSubgraphRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The node to start from.
   */
  root_node_id: string;
  /**
   * How many edges to follow from the root.
   */
  depth?: number;
  /**
   * Which way to follow edges.
   */
  direction?: "both" | "in" | "out";
  /**
   * Follow only edges of these types.
   */
  edge_types?: ("blocks" | "context_for" | "depends_on" | "implements" | "part_of")[] | null;
  /**
   * The most items to return.
   */
  limit?: number;
  extensions?: Extensions;
}
export interface IntentSubgraphV1 {
  /**
   * The root first, then by distance.
   */
  nodes: IntentNodeV1[];
  /**
   * The edges that were followed.
   */
  edges: IntentEdgeV1[];
  /**
   * False if a limit cut it short.
   */
  complete: boolean;
  extensions?: Extensions;
}
/**
 * Sort the open nodes that are connected to a root into now, next and later.
 */
export interface IntentProjectRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The node to start from.
   */
  root_node_id: string;
  /**
   * The time to compute it for. By default, the present.
   */
  now?: string | null;
  /**
   * The most items to return.
   */
  limit?: number;
  extensions?: Extensions;
}
export interface BucketV1 {
  /**
   * How many nodes belong here.
   */
  count: number;
  /**
   * By priority. There are fewer than `count` if a limit cut them short.
   */
  nodes: IntentNodeV1[];
  extensions?: Extensions;
}
export interface ProjectionV1 {
  now: BucketV1;
  next: BucketV1;
  later: BucketV1;
  extensions?: Extensions;
}
/**
 * List the history of the board, oldest first.
 */
export interface IntentEventsRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * Only what was done to this node.
   */
  node_id?: string | null;
  /**
   * Only what this agent did.
   */
  actor?: string | null;
  /**
   * The most items to return.
   */
  limit?: number;
  /**
   * The cursor of the previous page, to get the next one.
   */
  cursor?: string | null;
  extensions?: Extensions;
}
export interface IntentEventV1 {
  /**
   * The graph's version after the event.
   */
  event_id: number;
  /**
   * When it happened.
   */
  timestamp: string;
  /**
   * The agent that did it.
   */
  actor: string;
  /**
   * What was done.
   */
  action: string;
  /**
   * The id of the node or edge that it was done to.
   */
  target: string;
  /**
   * The changed record as it was before.
   */
  before_state: {
    [k: string]: unknown;
  } | null;
  /**
   * The changed record as it was afterwards.
   */
  after_state: {
    [k: string]: unknown;
  } | null;
  /**
   * What policy decided.
   */
  policy_decision: "allow" | "ask" | "deny";
  /**
   * The rule that decided it.
   */
  rule: string;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause: string | null;
  extensions?: Extensions;
}
/**
 * One page of a long result. A page may be short, or empty, without being the last.
 */
export interface IntentEventListingV1 {
  /**
   * The items on this page.
   */
  items: IntentEventV1[];
  /**
   * Pass this as `cursor` to get the next page. It is null on the last page.
   */
  cursor: string | null;
  /**
   * In a listing over many graphs, a sentence for each damaged graph that was left out.
   */
  missing?: string[];
  extensions?: Extensions;
}
/**
 * List the graph's receipts, in order. A cursor is the number of the last one that was read.
 */
export interface ReceiptListRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The most items to return.
   */
  limit?: number;
  /**
   * The cursor of the previous page, to get the next one.
   */
  cursor?: string | null;
  extensions?: Extensions;
}
/**
 * A signed decision. It holds none of users' content, so a purge leaves the chain whole.
 */
export interface ReceiptV1 {
  record: "intent_receipt";
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * Its position in the graph's chain of receipts, from 1.
   */
  number: number;
  /**
   * When the decision was made, in ISO 8601.
   */
  time: string;
  /**
   * The agent that did it.
   */
  actor: string;
  /**
   * What was done.
   */
  action: string;
  /**
   * The id of the node or edge that it was done to.
   */
  target: string;
  /**
   * What policy decided.
   */
  decision: "allow" | "ask" | "deny";
  /**
   * The rule that decided it.
   */
  rule: string;
  /**
   * The hash of the graph's event before this decision, which fixes what was decided on.
   */
  log_hash: string;
  /**
   * SHA-256 of what the receipt before this one signed. Empty in the first.
   */
  previous: string;
  /**
   * The daemon's Ed25519 signature, in hex.
   */
  signature?: string;
  extensions?: Extensions;
}
/**
 * One page of a long result. A page may be short, or empty, without being the last.
 */
export interface ReceiptListingV1 {
  /**
   * The items on this page.
   */
  items: ReceiptV1[];
  /**
   * Pass this as `cursor` to get the next page. It is null on the last page.
   */
  cursor: string | null;
  /**
   * In a listing over many graphs, a sentence for each damaged graph that was left out.
   */
  missing?: string[];
  extensions?: Extensions;
}
/**
 * Get the Ed25519 public key that receipts are checked with, in hex.
 */
export interface ReceiptKeyRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  extensions?: Extensions;
}
/**
 * Reserve all of the patterns or none, and return their expiry. One's own are renewed.
 */
export interface ReservationTakeRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * Paths or glob patterns, relative to the repository's root.
   */
  patterns: string[];
  /**
   * How long they last. A session's reservations last as long as the session instead.
   */
  lease_secs?: number;
  /**
   * Whether other shared reservations may overlap them.
   */
  shared?: boolean;
  /**
   * Why they are reserved. It is shown to those who are refused.
   */
  reason?: string;
  /**
   * A task that the caller has claimed. The reservations also end with that claim.
   */
  task?: string | null;
  /**
   * The repository that the files are in, if the team works in several.
   */
  repository?: string;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * End reservations, and return how many there were.
 */
export interface ReservationReleaseRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The patterns as they were reserved. By default, all of the holder's.
   */
  patterns?: string[] | null;
  /**
   * Another agent whose reservations to end. It takes authority, unless it is an idle session.
   */
  holder?: string | null;
  /**
   * Only the reservations that apply to this repository.
   */
  repository?: string;
  /**
   * Refuse the call unless the holder still has every one of `patterns`.
   */
  if_held?: boolean;
  /**
   * Forget the holder's lost reservations, and leave those that are in force.
   */
  lost?: boolean;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * List the reservations in force, sorted by pattern.
 */
export interface ReservationListRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * Only the reservations that cover any of these files or folders.
   */
  paths?: string[] | null;
  /**
   * Only this agent's reservations.
   */
  holder?: string | null;
  /**
   * Only the reservations that apply to this repository.
   */
  repository?: string;
  /**
   * List the reservations that another agent ended or took over, in place of those in force.
   */
  lost?: boolean;
  extensions?: Extensions;
}
/**
 * One agent's lease on the files that match a pattern.
 */
export interface ReservationV1 {
  /**
   * A path or a glob pattern, relative to the repository's root.
   */
  pattern: string;
  /**
   * The agent that has reserved it.
   */
  holder: string;
  /**
   * Whether it may overlap other shared reservations.
   */
  shared: boolean;
  /**
   * Why the holder reserved it.
   */
  reason: string;
  /**
   * When it ends unless it is renewed. A session's lasts as long as the session.
   */
  expires_at: string;
  /**
   * The task with whose claim it also ends.
   */
  task?: string | null;
  /**
   * The repository that it applies to. If this is empty, it applies to all.
   */
  repository?: string;
  /**
   * Whether its holder is an idle session, so that reserving the same files takes them over.
   */
  idle?: boolean;
  /**
   * In a list of lost reservations, the agent that ended it or took it over.
   */
  lost_to?: string | null;
  extensions?: Extensions;
}
/**
 * An attribute that the nodes of one level have.
 */
export interface AxisV1 {
  /**
   * The attribute's name.
   */
  name: string;
  /**
   * Whether a value is one of `values`, free text, or the id of another node.
   */
  type: "enum" | "free" | "ref";
  /**
   * The allowed values of an `enum` axis.
   */
  values?: string[] | null;
  /**
   * The level of the nodes that a `ref` axis may name.
   */
  ref_level?: string | null;
  /**
   * Whether a node may lack it.
   */
  optional?: boolean;
  /**
   * What it means, for the model.
   */
  description?: string | null;
  extensions?: Extensions;
}
export interface TaxonomyLevelV1 {
  /**
   * The level's name, such as `category`.
   */
  id: string;
  /**
   * The attributes of the nodes at this level.
   */
  axes?: AxisV1[];
  /**
   * What the level means, for the model.
   */
  description?: string | null;
  extensions?: Extensions;
}
export interface TaxonomySchemaV1 {
  /**
   * The levels of the tree, from the root down.
   */
  levels: TaxonomyLevelV1[];
  /**
   * AgentX's version of the schema. With 1, exported ids have dashes for dots.
   */
  version?: number;
  /**
   * AgentX's axis for where a message came from.
   */
  leaf_input?: AxisV1 | null;
  /**
   * AgentX's axis for what a message led to.
   */
  leaf_output?: AxisV1 | null;
  extensions?: Extensions;
}
export interface TaxonomyPolicyV1 {
  /**
   * Which proposals need no review: none, those that add at most a leaf, or all.
   */
  approval?: "any" | "extend-leaves" | "strict";
  /**
   * A valid proposal with at least this confidence is approved. 1 turns that off.
   */
  confidence?: number;
  /**
   * The share of right answers that the similarity cache aims for. 1 turns the cache off.
   */
  precision?: number;
  /**
   * In a search, the weight of how near a node's tag is to the query's path.
   */
  graph_weight?: number;
  /**
   * In a search, the weight of the match of the text.
   */
  bm25_weight?: number;
  /**
   * Who may classify without reading the graph: `agent:<id>`, `team:<name>` or `*`.
   */
  open_to?: string[];
  /**
   * Which of the graph's readers may review the proposals of others.
   */
  reviewers?: string[];
  extensions?: Extensions;
}
/**
 * Give a graph a taxonomy, with no nodes. It changes nothing if one with this schema exists.
 */
export interface TaxonomyInitRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  schema: TaxonomySchemaV1;
  policy: TaxonomyPolicyV1;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Replace the policy.
 */
export interface TaxonomyConfigureRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  policy: TaxonomyPolicyV1;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Get a taxonomy's schema and policy.
 */
export interface TaxonomyDescribeRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  extensions?: Extensions;
}
export interface TaxonomySetupV1 {
  schema: TaxonomySchemaV1;
  policy: TaxonomyPolicyV1;
  extensions?: Extensions;
}
/**
 * List a taxonomy's nodes, oldest first.
 */
export interface TaxonomyNodesRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The most items to return.
   */
  limit?: number;
  /**
   * The cursor of the previous page, to get the next one.
   */
  cursor?: string | null;
  extensions?: Extensions;
}
export interface TaxonomyNodeV1 {
  /**
   * Its id, which is unique in the taxonomy.
   */
  id: string;
  /**
   * The id of its level.
   */
  level: string;
  /**
   * Its parent's id, or null for a root.
   */
  parent_id?: string | null;
  /**
   * The values of its level's axes, by name.
   */
  axes?: {
    [k: string]: string;
  };
  /**
   * When it was added.
   */
  created_at?: string | null;
  /**
   * Who added it.
   */
  created_by?: string | null;
  extensions?: Extensions;
}
/**
 * One page of a long result. A page may be short, or empty, without being the last.
 */
export interface TaxonomyNodeListingV1 {
  /**
   * The items on this page.
   */
  items: TaxonomyNodeV1[];
  /**
   * Pass this as `cursor` to get the next page. It is null on the last page.
   */
  cursor: string | null;
  /**
   * In a listing over many graphs, a sentence for each damaged graph that was left out.
   */
  missing?: string[];
  extensions?: Extensions;
}
/**
 * Classify a message from the caches, or else tag it by keywords. It calls no language model.
 */
export interface TaxonomyClassifyRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The message.
   */
  text: string;
  /**
   * Where the message was sent, such as `slack`. It is part of the fingerprint.
   */
  channel?: string | null;
  /**
   * Who sent the message. It is part of the fingerprint.
   */
  sender?: string | null;
  /**
   * How many seconds to wait if the similarity cache has not learned anything yet.
   */
  wait?: number;
  extensions?: Extensions;
}
export interface ClassificationV1 {
  /**
   * The hash that identifies the message.
   */
  fingerprint: string;
  /**
   * Its path, as ids from the root. Empty if it is unclassified.
   */
  path: string[];
  /**
   * Whether the exact cache, the similarity cache, a model or keywords answered.
   */
  source: "cache" | "keywords" | "llm" | "similar";
  /**
   * Whether the path is approved or waits for review, or there is none.
   */
  status: "approved" | "pending" | "unclassified";
  /**
   * The model's confidence, or the cosine with the most similar example.
   */
  confidence?: number | null;
  /**
   * Tags from keywords, which are given when there is no path.
   */
  tags?: string[];
  /**
   * Why it is not approved.
   */
  note?: string | null;
  extensions?: Extensions;
}
/**
 * Claim a message before asking a model about it, and get what the model needs. If another caller has claimed it, this waits for that one to finish and returns null. Then classify the message again.
 */
export interface TaxonomyClaimRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The message.
   */
  text: string;
  /**
   * Where the message was sent.
   */
  channel?: string | null;
  /**
   * Who sent the message.
   */
  sender?: string | null;
  /**
   * How long the claim lasts, and how long to wait for another caller's.
   */
  seconds?: number;
  extensions?: Extensions;
}
/**
 * What a model needs in order to classify one message.
 */
export interface BriefV1 {
  schema: TaxonomySchemaV1;
  /**
   * The nodes nearest to the message, and their ancestors. Parents come first.
   */
  nodes: TaxonomyNodeV1[];
  extensions?: Extensions;
}
/**
 * Give up a claim without a proposal.
 */
export interface TaxonomyReleaseRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The fingerprint of the claimed message.
   */
  fingerprint: string;
  extensions?: Extensions;
}
/**
 * Find an existing path that seems to mean the same as a proposed new one.
 */
export interface TaxonomyOfferRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The proposed path, as ids from the root.
   */
  path: string[];
  /**
   * The axes of the nodes that it would add, by id.
   */
  axes?: {
    [k: string]: {
      [k: string]: string;
    };
  };
  extensions?: Extensions;
}
/**
 * A message, and the path that it belongs to.
 */
export interface ExampleV1 {
  /**
   * The message.
   */
  text: string;
  /**
   * Its path, as ids from the root.
   */
  path: string[];
  /**
   * The axes of the nodes that the path adds, by id.
   */
  axes?: {
    [k: string]: {
      [k: string]: string;
    };
  };
  /**
   * Where the message was sent.
   */
  channel?: string | null;
  /**
   * Who sent the message.
   */
  sender?: string | null;
  extensions?: Extensions;
}
/**
 * Record a model's answer, which the policy approves or leaves pending. A message that is already approved or pending is not changed.
 */
export interface TaxonomyProposeRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  example: ExampleV1;
  /**
   * The model's confidence, from 0 to 1. Any other value is ignored.
   */
  confidence?: number | null;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * List the classifications that wait for review, oldest first, with their messages.
 */
export interface TaxonomyPendingRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The most items to return.
   */
  limit?: number;
  /**
   * The cursor of the previous page, to get the next one.
   */
  cursor?: string | null;
  extensions?: Extensions;
}
/**
 * A line of the ledger. A message's last line is the one that is in effect.
 */
export interface LedgerEntryV1 {
  /**
   * The hash that identifies the message.
   */
  fingerprint: string;
  /**
   * When the line was written.
   */
  time: string;
  /**
   * The message's path, as ids from the root.
   */
  path: string[];
  /**
   * Whether a model chose the path, a person did, or it came from a peer's cache.
   */
  source: "cache" | "llm" | "user";
  /**
   * Whether the path is pending, approved or rejected.
   */
  status: "approved" | "pending" | "rejected";
  /**
   * The axes that were proposed for new nodes, by id.
   */
  axes?: {
    [k: string]: {
      [k: string]: string;
    };
  };
  /**
   * The model's confidence, from 0 to 1.
   */
  confidence?: number | null;
  /**
   * Who proposed or taught it.
   */
  agent?: string | null;
  /**
   * Where the message was sent.
   */
  channel?: string | null;
  /**
   * Who sent the message.
   */
  sender?: string | null;
  /**
   * AgentX's `input` and `output`.
   */
  leaf?: {
    [k: string]: string;
  };
  /**
   * Who reviewed it.
   */
  reviewer?: string | null;
  /**
   * Why the reviewer decided as they did.
   */
  reason?: string | null;
  /**
   * The whole message, or as much of it as a peer gave.
   */
  text?: string | null;
  extensions?: Extensions;
}
export interface PendingClassificationV1 {
  entry: LedgerEntryV1;
  /**
   * What approving it would add.
   */
  new_nodes: TaxonomyNodeV1[];
  /**
   * Why it cannot be approved as it stands.
   */
  problem: string | null;
  /**
   * An existing path that seems to mean the same.
   */
  offered: string[] | null;
  /**
   * Whether the caller may approve or reject it.
   */
  may_review?: boolean;
  extensions?: Extensions;
}
/**
 * One page of a long result. A page may be short, or empty, without being the last.
 */
export interface PendingClassificationListingV1 {
  /**
   * The items on this page.
   */
  items: PendingClassificationV1[];
  /**
   * Pass this as `cursor` to get the next page. It is null on the last page.
   */
  cursor: string | null;
  /**
   * In a listing over many graphs, a sentence for each damaged graph that was left out.
   */
  missing?: string[];
  extensions?: Extensions;
}
/**
 * Approve or reject a classification. The caller needs full access, or must be one of the policy's reviewers and not the proposer.
 */
export interface TaxonomyReviewRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The fingerprint of the classified message.
   */
  fingerprint: string;
  /**
   * Whether to approve or reject it.
   */
  decision: "approve" | "reject";
  /**
   * Why, for the ledger.
   */
  reason?: string | null;
  /**
   * A path to approve in place of the proposed one.
   */
  path?: string[] | null;
  /**
   * Corrections to the axes of the nodes that it adds, by id.
   */
  axes?: {
    [k: string]: {
      [k: string]: string;
    };
  } | null;
  /**
   * The time of the entry that was reviewed. If it has changed since, the call fails.
   */
  if_time?: string | null;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Approve labelled examples, and add the nodes of their paths: all of them or none.
 */
export interface TaxonomyTeachRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The messages, each with its path.
   */
  examples: ExampleV1[];
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Wait until the similarity cache knows all that is approved. False if `wait` was too short.
 */
export interface TaxonomyAwaitLearningRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The most seconds to wait.
   */
  wait: number;
  extensions?: Extensions;
}
/**
 * List the lines of the ledger, which records every classification and review.
 */
export interface TaxonomyLedgerRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * List only each message's last line, and only if it has this status.
   */
  status?: ("approved" | "pending" | "rejected") | null;
  /**
   * Whether to start with the newest line.
   */
  newest_first?: boolean;
  /**
   * The most items to return.
   */
  limit?: number;
  /**
   * The cursor of the previous page, to get the next one.
   */
  cursor?: string | null;
  extensions?: Extensions;
}
/**
 * One page of a long result. A page may be short, or empty, without being the last.
 */
export interface LedgerEntryListingV1 {
  /**
   * The items on this page.
   */
  items: LedgerEntryV1[];
  /**
   * Pass this as `cursor` to get the next page. It is null on the last page.
   */
  cursor: string | null;
  /**
   * In a listing over many graphs, a sentence for each damaged graph that was left out.
   */
  missing?: string[];
  extensions?: Extensions;
}
/**
 * Move a node's messages, children and references to another of its level, and remove it.
 */
export interface TaxonomyMergeRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The id of the node to remove.
   */
  source: string;
  /**
   * The id of the node that takes over from it.
   */
  target: string;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Remove a node and all below it, and reject the classifications that lead through it.
 */
export interface TaxonomyRemoveRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The id of the node to remove.
   */
  id: string;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Check that a peer's schema has the same level ids, before an import. An empty taxonomy takes the peer's schema instead, and a graph with no taxonomy gets one.
 */
export interface TaxonomyAdoptSchemaRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  schema: TaxonomySchemaV1;
  policy: TaxonomyPolicyV1;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Add a peer's nodes. Local nodes, merges and removals take precedence.
 */
export interface TaxonomyAdoptNodesRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The nodes. Those that they refer to must exist, or be in the same call.
   */
  nodes: TaxonomyNodeV1[];
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * The counts of one kind of item in an import.
 */
export interface TaxonomyTallyV1 {
  /**
   * How many were added.
   */
  added?: number;
  /**
   * How many the taxonomy already had.
   */
  present?: number;
  /**
   * How many were invalid.
   */
  failed?: number;
  /**
   * Why some failed.
   */
  problems?: string[];
  extensions?: Extensions;
}
/**
 * Add a peer's classifications. A message that is already in the ledger is left as it is.
 */
export interface TaxonomyAdoptMessagesRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * For each message, its ledger lines, oldest first.
   */
  messages: LedgerEntryV1[][];
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Get the current path of each id: its successor's if it was merged, and empty if unknown.
 */
export interface TaxonomyResolveRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The ids of taxonomy nodes.
   */
  ids: string[];
  extensions?: Extensions;
}
/**
 * Get the weights with which a search prefers the nodes that are tagged near one node.
 */
export interface TaxonomyAffinityRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The node to prefer, or null to get only the policy's weights.
   */
  id: string | null;
  extensions?: Extensions;
}
/**
 * How much each tag counts in a search that prefers one node.
 */
export interface AffinityV1 {
  /**
   * For each node id, the share of its path that it has in common with that node's, if any.
   */
  ancestry: {
    [k: string]: number;
  };
  /**
   * The policy's weight for `ancestry`.
   */
  graph_weight: number;
  /**
   * The policy's weight for the match of the text.
   */
  bm25_weight: number;
  extensions?: Extensions;
}
export interface TaxonomyResolveResult {
  [k: string]: string[];
}
/**
 * A person, thing or idea.
 */
export interface EntityV1 {
  /**
   * Its name, which identifies it. Letter case counts.
   */
  name: string;
  /**
   * What kind of thing it is, such as person.
   */
  entityType: string;
  /**
   * Short statements about it.
   */
  observations?: string[];
  extensions?: Extensions;
}
/**
 * Some observations of one entity.
 */
export interface ObservationsV1 {
  /**
   * The name of the entity.
   */
  entityName: string;
  /**
   * The text of each observation.
   */
  contents: string[];
  extensions?: Extensions;
}
/**
 * A directed link between two entities.
 */
export interface RelationV1 {
  /**
   * The name of the entity at which it starts.
   */
  from: string;
  /**
   * The name of the entity at which it ends.
   */
  to: string;
  /**
   * What it says, in the active voice, such as works_at.
   */
  relationType: string;
  extensions?: Extensions;
}
/**
 * Add the entities, then the observations, then the relations, skipping those that exist. An observation of an unknown entity fails the whole call. A relation's ends need not exist.
 */
export interface EntityAddRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The entities to add.
   */
  entities?: EntityV1[];
  /**
   * The observations to add to entities that exist.
   */
  observations?: ObservationsV1[];
  /**
   * The relations to add.
   */
  relations?: RelationV1[];
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Which of the given items were new.
 */
export interface AddedV1 {
  /**
   * The graph's version after the write.
   */
  version: number;
  /**
   * False if the graph was already as asked, in which case no event was written.
   */
  changed: boolean;
  /**
   * The positions of the new entities.
   */
  entities?: number[];
  /**
   * For each item of `observations`, the positions of the new texts in its `contents`.
   */
  observations?: number[][];
  /**
   * The positions of the new relations.
   */
  relations?: number[];
  extensions?: Extensions;
}
/**
 * Remove observations, relations, and the named entities with their relations and facts.
 */
export interface EntityDeleteRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The entities to remove. A fact that has other subjects too stays for those.
   */
  names?: string[];
  /**
   * The observations or current facts to remove, by their exact text.
   */
  observations?: ObservationsV1[];
  /**
   * The relations to remove.
   */
  relations?: RelationV1[];
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Get a page of entities, oldest first, and the relations that have one of them at an end. With neither `names` nor `query`, it lists every relation. An entity with many observations comes on several pages, with some of them on each.
 */
export interface EntityListRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * Only the entities with these names.
   */
  names?: string[] | null;
  /**
   * Text that the name, the type or an observation must hold, in any letter case.
   */
  query?: string | null;
  /**
   * Where the previous page ended.
   */
  cursor?: string | null;
  /**
   * Whether an entity's current facts count among its observations.
   */
  facts?: boolean;
  extensions?: Extensions;
}
/**
 * A page of entities and relations.
 */
export interface KnowledgeV1 {
  /**
   * The entities, oldest first.
   */
  entities: EntityV1[];
  /**
   * The relations, oldest first.
   */
  relations: RelationV1[];
  /**
   * Pass this to get the next page. It is absent on the last.
   */
  cursor?: string | null;
  extensions?: Extensions;
}
/**
 * Find the latest items of a LangGraph store that have an id prefix and pass a filter. One call looks at only a range of the ids, and the caller merges the results of several.
 */
export interface LanggraphFindRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * What the items' ids must start with.
   */
  prefix?: string;
  /**
   * A filter on the items' values. Empty matches every item.
   */
  where?: {
    [k: string]: unknown;
  };
  /**
   * The caller's clock, in seconds since 1970. Items that expire by then are left out.
   */
  now?: number;
  /**
   * The most items to return.
   */
  limit?: number;
  /**
   * The cursor of the previous page, to get the next one.
   */
  cursor?: string | null;
  extensions?: Extensions;
}
export interface FoundItemsV1 {
  /**
   * The items that passed the filter, the most recently put first.
   */
  items: NodeV1[];
  /**
   * The ids and versions of the expired items that were met, for the caller to remove.
   */
  expired: {
    [k: string]: number;
  };
  /**
   * Where to go on, or None at the end.
   */
  cursor: string | null;
  extensions?: Extensions;
}
/**
 * Get when the graph was last restored from a backup, in microseconds, or 0 if never.
 */
export interface EventEpochRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  extensions?: Extensions;
}
/**
 * Get a graph's events after a version.
 */
export interface EventReadRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * Return only what came after this version.
   */
  after?: number;
  /**
   * How many seconds to wait if there is nothing new yet.
   */
  wait?: number;
  /**
   * The most items to return.
   */
  limit?: number;
  extensions?: Extensions;
}
/**
 * Get the bus's messages after a version. A final `*` in `topic` matches any ending.
 */
export interface BusReadRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * Return only what came after this version.
   */
  after?: number;
  /**
   * How many seconds to wait if there is nothing new yet.
   */
  wait?: number;
  /**
   * The most items to return.
   */
  limit?: number;
  /**
   * The topic to read. A final `*` matches any ending.
   */
  topic?: string;
  extensions?: Extensions;
}
export interface BusMessageV1 {
  /**
   * The message's number on the bus. Pass it as `after` to continue from here.
   */
  version: number;
  /**
   * The topic that it was published under.
   */
  topic: string;
  /**
   * The agent that published it.
   */
  sender: string;
  /**
   * When it was published.
   */
  time: string;
  /**
   * What it carries.
   */
  data: {
    [k: string]: unknown;
  };
  extensions?: Extensions;
}
export interface BusMessageFeedV1 {
  /**
   * What came after the given version, oldest first.
   */
  items: BusMessageV1[];
  /**
   * What to pass as `after` next.
   */
  cursor: number;
  /**
   * Whether nothing more will come, as in a conversation that is closed.
   */
  ended?: boolean;
  /**
   * It changes when the graph is restored from a backup, which makes earlier cursors void.
   */
  epoch?: number;
  extensions?: Extensions;
}
/**
 * Send a message to a topic's subscribers.
 */
export interface BusPublishRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The topic to publish under.
   */
  topic: string;
  /**
   * What the message carries.
   */
  data?: {
    [k: string]: unknown;
  };
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Start a conversation between the two agents in the name, unless one is going on.
 */
export interface ChannelDirectRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * What the conversation is about.
   */
  topic?: string;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Start a group of the caller and `members`.
 */
export interface ChannelGroupRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The other members.
   */
  members?: string[];
  /**
   * What the conversation is about.
   */
  topic?: string;
  /**
   * Let any agent join.
   */
  open?: boolean;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Start a conversation of exactly the caller and `members` about `topic`, unless one is going on. Returns null if this group's members have changed. The caller then tries the next name.
 */
export interface ChannelReuseRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The other members.
   */
  members?: string[];
  /**
   * What the conversation is about.
   */
  topic?: string;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Let an agent join a group.
 */
export interface ChannelInviteRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The agent to invite.
   */
  agent: string;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Become a member of a group that is open, or that invited the caller.
 */
export interface ChannelJoinRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Put an agent out of a group, or withdraw its invitation. For the creator or the operator.
 */
export interface ChannelRemoveMemberRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The agent to remove.
   */
  agent: string;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Stop being a member. The last to leave closes the conversation.
 */
export interface ChannelLeaveRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Send a message as the caller. Returns its id.
 */
export interface ChannelSendRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The message.
   */
  text: string;
  /**
   * Properties for programs to read.
   */
  data?: {
    [k: string]: unknown;
  };
  /**
   * When it was said, if that was not now.
   */
  at?: string | null;
  /**
   * The id of the message that it answers.
   */
  reply_to?: number | null;
  /**
   * Makes the message a question, which stays open until someone replies to it. The list holds the answers that it offers, and may be empty.
   */
  choices?: string[] | null;
  /**
   * The conversation that the caller is looking at. If another has begun, the call is refused.
   */
  conversation?: number | null;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * From now on, put the messages of its project's channel in the calling session's inbox.
 */
export interface ChannelSubscribeRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Move the caller's read cursor forward to a message.
 */
export interface ChannelAcknowledgeRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The id of the last message that was read.
   */
  message: number;
  /**
   * The message's epoch. If the channel has been restored since, the cursor does not move.
   */
  epoch?: number | null;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * End the conversation and write its record. Returns the conversation's number.
 */
export interface ChannelCloseRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * What was said, in short. By default it is extracted from the messages.
   */
  summary?: string | null;
  /**
   * The summary's vector. By default the daemon's model computes it.
   */
  embedding?: number[] | null;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Get a channel's topic, members and state.
 */
export interface ChannelInfoRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  extensions?: Extensions;
}
/**
 * A channel's latest conversation.
 */
export interface ChannelInfoV1 {
  /**
   * The channel's name.
   */
  name: string;
  /**
   * The conversation's number in the channel, from 1.
   */
  conversation: number;
  /**
   * What the conversation is about.
   */
  topic: string;
  /**
   * The agent that began the conversation.
   */
  creator: string;
  /**
   * When the conversation began.
   */
  opened_at: string;
  /**
   * The id of the conversation's first message.
   */
  first_message: number;
  /**
   * Whether any agent may join.
   */
  open: boolean;
  /**
   * The agents that take part now.
   */
  members: string[];
  /**
   * Everyone who is or was a member.
   */
  participants: string[];
  /**
   * The agents that may join and have not yet.
   */
  invited: string[];
  /**
   * Whether the conversation has ended.
   */
  closed?: boolean;
  /**
   * The id of the channel's latest message, or 0 if it has none.
   */
  last_message?: number;
  extensions?: Extensions;
}
/**
 * Get the id of the last message that the caller acknowledged.
 */
export interface ChannelCursorRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  extensions?: Extensions;
}
/**
 * Get the messages after an id. With `conversation`, the feed ends where that one was closed.
 */
export interface ChannelMessagesRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * Return only what came after this version.
   */
  after?: number;
  /**
   * How many seconds to wait if there is nothing new yet.
   */
  wait?: number;
  /**
   * The most items to return.
   */
  limit?: number;
  /**
   * Only the messages of the conversation with this number.
   */
  conversation?: number | null;
  extensions?: Extensions;
}
export interface MessageV1 {
  /**
   * The channel's name.
   */
  channel: string;
  /**
   * Its number in the channel, from 1, counted across all conversations.
   */
  id: number;
  /**
   * The conversation's number in the channel, from 1.
   */
  conversation: number;
  /**
   * The agent that sent it. The person in charge is `@operator`.
   */
  sender: string;
  /**
   * When the daemon received it.
   */
  sent_at: string;
  /**
   * The message.
   */
  text: string;
  /**
   * Properties for programs to read.
   */
  data: {
    [k: string]: unknown;
  };
  /**
   * When it was said, if its sender gave a time. `sent_at` is when the daemon took it.
   */
  at?: string | null;
  /**
   * The message of the same channel that it answers.
   */
  reply_to?: number | null;
  /**
   * A number that changes when the channel is restored from a backup, since ids may then be used again.
   */
  epoch?: number;
  /**
   * Set if the message is a question: the answers that it offers, which may be none.
   */
  choices?: string[] | null;
  extensions?: Extensions;
}
export interface MessageFeedV1 {
  /**
   * What came after the given version, oldest first.
   */
  items: MessageV1[];
  /**
   * What to pass as `after` next.
   */
  cursor: number;
  /**
   * Whether nothing more will come, as in a conversation that is closed.
   */
  ended?: boolean;
  /**
   * It changes when the graph is restored from a backup, which makes earlier cursors void.
   */
  epoch?: number;
  extensions?: Extensions;
}
/**
 * Get the record of one closed conversation, by default the latest.
 */
export interface ChannelRecordRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The conversation's number. By default, the latest that was closed.
   */
  conversation?: number | null;
  extensions?: Extensions;
}
/**
 * The permanent record of a closed conversation.
 */
export interface ConversationRecordV1 {
  /**
   * The channel's name.
   */
  channel: string;
  /**
   * The conversation's number in the channel, from 1.
   */
  conversation: number;
  /**
   * What the conversation is about.
   */
  topic: string;
  /**
   * What was said, in short.
   */
  summary: string;
  /**
   * Everyone who is or was a member.
   */
  participants: string[];
  /**
   * When the conversation began.
   */
  opened_at: string;
  /**
   * When the conversation ended.
   */
  closed_at: string;
  /**
   * The agent that ended it.
   */
  closed_by: string;
  /**
   * The id of the conversation's first message.
   */
  first_message: number;
  /**
   * How many messages it had.
   */
  message_count: number;
  /**
   * The summary's vector. It is null until a model has computed it.
   */
  embedding?: number[] | null;
  /**
   * The model that made the embedding, or None if the caller supplied it.
   */
  model?: string | null;
  extensions?: Extensions;
}
/**
 * List the open channels that the caller is a member of, or else is invited to.
 */
export interface ChannelListRequestV1 {
  /**
   * List the groups that have invited the caller instead.
   */
  invited?: boolean;
  /**
   * The most items to return.
   */
  limit?: number;
  /**
   * The cursor of the previous page, to get the next one.
   */
  cursor?: string | null;
  extensions?: Extensions;
}
/**
 * List the records of the conversations that the caller took part in.
 */
export interface ChannelRecordsRequestV1 {
  /**
   * The most items to return.
   */
  limit?: number;
  /**
   * The cursor of the previous page, to get the next one.
   */
  cursor?: string | null;
  extensions?: Extensions;
}
/**
 * One page of a long result. A page may be short, or empty, without being the last.
 */
export interface ConversationRecordListingV1 {
  /**
   * The items on this page.
   */
  items: ConversationRecordV1[];
  /**
   * Pass this as `cursor` to get the next page. It is null on the last page.
   */
  cursor: string | null;
  /**
   * In a listing over many graphs, a sentence for each damaged graph that was left out.
   */
  missing?: string[];
  extensions?: Extensions;
}
/**
 * List the same records as `channel.records`, the latest closed first. A cursor suits any shard.
 */
export interface ChannelClosedRequestV1 {
  /**
   * The most items to return.
   */
  limit?: number;
  /**
   * The cursor of the previous page, to get the next one.
   */
  cursor?: string | null;
  extensions?: Extensions;
}
/**
 * Let `new` read what `old` may read of its channels so far. Returns their names.
 */
export interface ChannelHandOverRequestV1 {
  /**
   * The agent that is leaving.
   */
  old: string;
  /**
   * The agent that takes its place.
   */
  new: string;
  extensions?: Extensions;
}
/**
 * List the unanswered questions to the caller, whether or not it has read them.
 */
export interface InboxQuestionsRequestV1 {
  /**
   * The most questions to return.
   */
  limit?: number;
  /**
   * Where the previous page ended.
   */
  cursor?: string | null;
  extensions?: Extensions;
}
/**
 * One page of a long result. A page may be short, or empty, without being the last.
 */
export interface MessageListingV1 {
  /**
   * The items on this page.
   */
  items: MessageV1[];
  /**
   * Pass this as `cursor` to get the next page. It is null on the last page.
   */
  cursor: string | null;
  /**
   * In a listing over many graphs, a sentence for each damaged graph that was left out.
   */
  missing?: string[];
  extensions?: Extensions;
}
/**
 * Get others' messages that the caller has not acknowledged, past those that it has `seen`.
 */
export interface InboxReadRequestV1 {
  /**
   * By channel, the id of the last message to leave out.
   */
  seen?: {
    [k: string]: number;
  };
  /**
   * How many seconds to wait if there is no message.
   */
  wait?: number;
  /**
   * The most items to return.
   */
  limit?: number;
  /**
   * By channel, the epoch of the message in `seen`, unless it is 0. If the channel's epoch has changed since, its entry in `seen` is ignored.
   */
  epochs?: {
    [k: string]: number;
  };
  extensions?: Extensions;
}
/**
 * Get the same messages as `inbox.read`, and which damaged channels were left out.
 */
export interface InboxPageRequestV1 {
  /**
   * By channel, the id of the last message to leave out.
   */
  seen?: {
    [k: string]: number;
  };
  /**
   * How many seconds to wait if there is no message.
   */
  wait?: number;
  /**
   * The most items to return.
   */
  limit?: number;
  /**
   * By channel, the epoch of the message in `seen`, unless it is 0. If the channel's epoch has changed since, its entry in `seen` is ignored.
   */
  epochs?: {
    [k: string]: number;
  };
  extensions?: Extensions;
}
/**
 * Get one agent.
 */
export interface AgentGetRequestV1 {
  /**
   * The agent's id.
   */
  id: string;
  extensions?: Extensions;
}
export interface AgentV1 {
  /**
   * The agent's id.
   */
  id: string;
  /**
   * The id of its manager, if it has one.
   */
  manager: string | null;
  /**
   * The names of the agent's teams.
   */
  teams: string[];
  /**
   * A number that rises each time the agent's key is rotated.
   */
  epoch: number;
  extensions?: Extensions;
}
/**
 * List the agents that the caller may see.
 */
export interface AgentListRequestV1 {
  /**
   * The most items to return.
   */
  limit?: number;
  /**
   * The cursor of the previous page, to get the next one.
   */
  cursor?: string | null;
  extensions?: Extensions;
}
/**
 * One page of a long result. A page may be short, or empty, without being the last.
 */
export interface AgentListingV1 {
  /**
   * The items on this page.
   */
  items: AgentV1[];
  /**
   * Pass this as `cursor` to get the next page. It is null on the last page.
   */
  cursor: string | null;
  /**
   * In a listing over many graphs, a sentence for each damaged graph that was left out.
   */
  missing?: string[];
  extensions?: Extensions;
}
/**
 * Register an agent.
 */
export interface AgentAddRequestV1 {
  /**
   * The agent's id.
   */
  id: string;
  /**
   * The id of its manager, if it has one.
   */
  manager?: string | null;
  /**
   * The names of the agent's teams.
   */
  teams?: string[];
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Put an agent under another, or under none.
 */
export interface AgentSetManagerRequestV1 {
  /**
   * The agent's id.
   */
  id: string;
  /**
   * The id of its manager, if it has one.
   */
  manager: string | null;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Replace the teams that an agent is in.
 */
export interface AgentSetTeamsRequestV1 {
  /**
   * The agent's id.
   */
  id: string;
  /**
   * The names of the agent's teams.
   */
  teams: string[];
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Get an epoch higher than any that an agent's key has had, even before a restore.
 */
export interface AgentNextEpochRequestV1 {
  /**
   * The agent's id.
   */
  id: string;
  extensions?: Extensions;
}
/**
 * Raise an agent's key epoch, which ends its token and its connections.
 */
export interface AgentRotateRequestV1 {
  /**
   * The agent's id.
   */
  id: string;
  /**
   * The new epoch.
   */
  epoch: number;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Retire an agent's id for good. Its reports move up to its manager.
 */
export interface AgentRemoveRequestV1 {
  /**
   * The agent's id.
   */
  id: string;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Grant `new` write access to `old`'s own graphs. It is the first step of a handover.
 */
export interface AgentHandOverRequestV1 {
  /**
   * The agent that is leaving.
   */
  old: string;
  /**
   * The agent that takes its place.
   */
  new: string;
  extensions?: Extensions;
}
/**
 * Each agent's `agent:ID` and `agent:ID/NAME` graphs on one shard.
 */
export interface OwnGraphsV1 {
  /**
   * The graphs of the agent that is leaving.
   */
  old: string[];
  /**
   * The graphs of the agent that takes its place.
   */
  new: string[];
  extensions?: Extensions;
}
/**
 * List the teams that the caller may see.
 */
export interface TeamListRequestV1 {
  /**
   * The most items to return.
   */
  limit?: number;
  /**
   * The cursor of the previous page, to get the next one.
   */
  cursor?: string | null;
  extensions?: Extensions;
}
export interface TeamV1 {
  /**
   * The team's name.
   */
  name: string;
  /**
   * The id of its manager, if it has one.
   */
  manager: string | null;
  /**
   * The ids of its members.
   */
  members: string[];
  /**
   * Whether its members may write its graphs, and not only read them.
   */
  members_write?: boolean;
  extensions?: Extensions;
}
/**
 * One page of a long result. A page may be short, or empty, without being the last.
 */
export interface TeamListingV1 {
  /**
   * The items on this page.
   */
  items: TeamV1[];
  /**
   * Pass this as `cursor` to get the next page. It is null on the last page.
   */
  cursor: string | null;
  /**
   * In a listing over many graphs, a sentence for each damaged graph that was left out.
   */
  missing?: string[];
  extensions?: Extensions;
}
/**
 * Register a team.
 */
export interface TeamAddRequestV1 {
  /**
   * The team's name.
   */
  name: string;
  /**
   * The id of its manager, if it has one.
   */
  manager?: string | null;
  /**
   * Whether the team's members may write its graphs, and not only read them.
   */
  members_write?: boolean;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Put an agent in a team, and register either if it is new. A new team's members write its graphs. One that exists keeps its rights.
 */
export interface TeamJoinRequestV1 {
  /**
   * The team's name.
   */
  name: string;
  /**
   * The agent's id.
   */
  agent: string;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Give a team another manager, or none.
 */
export interface TeamSetManagerRequestV1 {
  /**
   * The team's name.
   */
  name: string;
  /**
   * The id of its manager, if it has one.
   */
  manager: string | null;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * Retire a team's name for good.
 */
export interface TeamRemoveRequestV1 {
  /**
   * The team's name.
   */
  name: string;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * An agent or a team, as shards compare it.
 */
export interface DirectoryEntryV1 {
  /**
   * `agent:<id>` or `team:<name>`.
   */
  name: string;
  /**
   * Whether it was removed.
   */
  removed?: boolean;
  /**
   * A number that rises each time the agent's key is rotated.
   */
  epoch?: number;
  /**
   * Whether the team's members may write its graphs, and not only read them.
   */
  members_write?: boolean;
  /**
   * The id of its manager, if it has one.
   */
  manager?: string | null;
  /**
   * The names of the agent's teams.
   */
  teams?: string[];
  /**
   * When the manager was set, in microseconds since 1970. If two shards differ, the later setting wins.
   */
  manager_set_at?: number;
  /**
   * When the teams were set, in microseconds since 1970.
   */
  teams_set_at?: number;
  extensions?: Extensions;
}
export interface DirectoryEntryFeedV1 {
  /**
   * What came after the given version, oldest first.
   */
  items: DirectoryEntryV1[];
  /**
   * What to pass as `after` next.
   */
  cursor: number;
  /**
   * Whether nothing more will come, as in a conversation that is closed.
   */
  ended?: boolean;
  /**
   * It changes when the graph is restored from a backup, which makes earlier cursors void.
   */
  epoch?: number;
  extensions?: Extensions;
}
/**
 * List whether the caller, its teammates and the agents above and below it are connected to this shard. Their tasks and files are left empty. Read those from the graphs that `presence.graphs` lists.
 */
export interface PresenceListRequestV1 {
  /**
   * The most items to return.
   */
  limit?: number;
  /**
   * The cursor of the previous page, to get the next one.
   */
  cursor?: string | null;
  extensions?: Extensions;
}
export interface HeldTaskV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The task's id.
   */
  id: string;
  /**
   * The task's title.
   */
  title: string;
  /**
   * Whether it is in progress or awaits verification.
   */
  state: string;
  extensions?: Extensions;
}
export interface HeldFilesV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The reserved path or glob pattern.
   */
  pattern: string;
  /**
   * Whether other shared reservations may overlap it.
   */
  shared: boolean;
  /**
   * When the reservation ends, unless it is renewed.
   */
  expires_at: string;
  extensions?: Extensions;
}
export interface PresenceV1 {
  /**
   * The agent's id.
   */
  id: string;
  /**
   * Whether it has a connection. For a session, whether it is alive.
   */
  connected: boolean;
  /**
   * When it was last connected, which may be now. It is null if that is not known.
   */
  last_seen: string | null;
  /**
   * The line in which it says what it is doing.
   */
  status: string;
  /**
   * When it set that line.
   */
  status_at: string | null;
  /**
   * Its manager, if it has one that the caller may see.
   */
  manager: string | null;
  /**
   * Those of its teams that the caller may see.
   */
  teams: string[];
  /**
   * The tasks that it holds.
   */
  tasks?: HeldTaskV1[];
  /**
   * Its file reservations.
   */
  files?: HeldFilesV1[];
  extensions?: Extensions;
}
/**
 * One page of a long result. A page may be short, or empty, without being the last.
 */
export interface PresenceListingV1 {
  /**
   * The items on this page.
   */
  items: PresenceV1[];
  /**
   * Pass this as `cursor` to get the next page. It is null on the last page.
   */
  cursor: string | null;
  /**
   * In a listing over many graphs, a sentence for each damaged graph that was left out.
   */
  missing?: string[];
  extensions?: Extensions;
}
/**
 * List the graphs with a board, file reservations or sessions that the caller may read.
 */
export interface PresenceGraphsRequestV1 {
  /**
   * The most items to return.
   */
  limit?: number;
  /**
   * The cursor of the previous page, to get the next one.
   */
  cursor?: string | null;
  extensions?: Extensions;
}
/**
 * Say in one line what the caller is doing. An empty one clears it.
 */
export interface PresenceSetStatusRequestV1 {
  /**
   * The line.
   */
  status: string;
  extensions?: Extensions;
}
/**
 * Record that the caller is looking at the overview now, and return when it last did.
 */
export interface PresenceLookRequestV1 {
  extensions?: Extensions;
}
/**
 * Start the caller's session that has this key, or renew or resume it if it exists.
 */
export interface TeamOpenSessionRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The host's own id for the session. Only a hash of it is stored.
   */
  key: string;
  /**
   * The program that the session runs in.
   */
  host?: string;
  /**
   * Whether the session has just done something. False only says that its host still runs, and does not bring back a session that was ended.
   */
  active?: boolean;
  /**
   * How long the session stays alive unless it is opened again.
   */
  lease_secs?: number;
  /**
   * How long it may do nothing before teammates may take over. Only the first call sets this.
   */
  idle_secs?: number;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * One run of a coding agent.
 */
export interface SessionV1 {
  /**
   * The agent id to connect with, such as `otter~coder~shop`.
   */
  id: string;
  /**
   * What it is called in its project, such as `otter`. No other session there ever has it.
   */
  name: string;
  /**
   * The program that it runs in.
   */
  host: string;
  /**
   * When it was first opened.
   */
  started_at: string;
  /**
   * When it last did something.
   */
  active_at: string;
  /**
   * Whether its host still renews it. Its claims and reservations are in force only if so.
   */
  alive: boolean;
  /**
   * Whether it has done nothing for so long that any teammate may take over from it.
   */
  idle: boolean;
  extensions?: Extensions;
}
/**
 * End a session's claims and reservations now. Returns whether the session was alive.
 */
export interface TeamEndSessionRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * The key that the session was opened with.
   */
  key: string;
  /**
   * Why the change is made. The graph's history keeps it.
   */
  cause?: string | null;
  extensions?: Extensions;
}
/**
 * List a project's sessions, oldest first.
 */
export interface TeamSessionsRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * Whether to include the sessions that are no longer alive.
   */
  ended?: boolean;
  /**
   * Only the session with this name.
   */
  name?: string | null;
  /**
   * Only the caller's own session with this key.
   */
  key?: string | null;
  extensions?: Extensions;
}
/**
 * Return texts with keys, tokens and passwords replaced. Nothing is stored or logged. The hooks call this before they store a turn in the graph.
 */
export interface TextRemoveSecretsRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * A prompt and its answer.
   */
  texts: string[];
  extensions?: Extensions;
}
/**
 * Get the daemon's shard map. A daemon that has none serves every graph.
 */
export interface ShardMapRequestV1 {
  extensions?: Extensions;
}
export interface ShardMapV1 {
  /**
   * Rises when a move begins, and when it ends.
   */
  version: number;
  /**
   * The shard that holds this copy of the map.
   */
  name: string;
  /**
   * The endpoints of the shards.
   */
  shards: string[];
  /**
   * During a move, what `shards` will be.
   */
  target?: string[] | null;
  /**
   * By shard, the name up to which its graphs are placed by `target`.
   */
  progress?: {
    [k: string]: string;
  };
  /**
   * Whether this shard is new, and does not have the agents and teams yet.
   */
  joining?: boolean;
  extensions?: Extensions;
}
/**
 * Tell a daemon that has no map where the shards are, so that it can catch up with them.
 */
export interface ShardIntroduceRequestV1 {
  /**
   * This daemon's own name among `shards`.
   */
  name: string;
  /**
   * The endpoints of all the shards.
   */
  shards: string[];
  /**
   * Whether to keep a list that the daemon has already.
   */
  only_if_unknown?: boolean;
  extensions?: Extensions;
}
/**
 * Get the agents and teams, including removed ones, that changed after a version.
 */
export interface ShardDirectoryRequestV1 {
  /**
   * Return only what changed after this version of the directory.
   */
  after?: number;
  extensions?: Extensions;
}
/**
 * Get the packed result of a write that was sent on a lost connection, if the log holds it.
 */
export interface SessionFindWriteRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * Each session in which it went unanswered, with its id there.
   */
  attempts: [string, number][];
  extensions?: Extensions;
}
/**
 * Give a daemon a newer map, or more progress. Answered once the graphs that it gives up can change no more.
 */
export interface ShardSetMapRequestV1 {
  map: ShardMapV1;
  extensions?: Extensions;
}
/**
 * Repeat changes to agents and teams on a shard that is joining.
 */
export interface ShardSeedRequestV1 {
  /**
   * The changes to apply to the directory, in order.
   */
  changes: (PutNodeV1 | PutEdgeV1 | DropEdgeV1 | ClearV1)[];
  extensions?: Extensions;
}
/**
 * List the graphs that have a log on this shard, including deleted ones, sorted.
 */
export interface ShardLogsRequestV1 {
  /**
   * The most items to return.
   */
  limit?: number;
  /**
   * The cursor of the previous page, to get the next one.
   */
  cursor?: string | null;
  extensions?: Extensions;
}
/**
 * Get a page of a graph's log, whether or not this shard serves the graph.
 */
export interface ShardExportRequestV1 {
  /**
   * The graph's name.
   */
  name: string;
  /**
   * Return the events after this version.
   */
  after: number;
  extensions?: Extensions;
}
/**
 * Consecutive events as they are stored, with the version and the hash at each end.
 */
export interface LogRowV1 {
  /**
   * The version of the last event.
   */
  version: number;
  /**
   * The hash of the log at that version.
   */
  head: string;
  /**
   * The events, as they are stored.
   */
  body: string;
  /**
   * The version before the first event.
   */
  start?: number;
  /**
   * The hash of the log at `start`.
   */
  previous?: string;
  extensions?: Extensions;
}
export interface LogPageV1 {
  /**
   * The graph's version just before the rows were read.
   */
  version: number;
  /**
   * The hash of the event at that version.
   */
  head: string;
  /**
   * The next parts of the log, in order.
   */
  rows: LogRowV1[];
  /**
   * Where the graph is pulled from, if it is a mirror.
   */
  origin?: string | null;
  /**
   * The graph's state that is kept outside its log. Only the first and last pages have it.
   */
  state?: {
    [k: string]: string;
  } | null;
  extensions?: Extensions;
}
/**
 * A page for a copy of a graph. It is left out unless the copy is at the version `after`.
 */
export interface ShipmentV1 {
  /**
   * The version that the copy must be at for the page to be added.
   */
  after: number;
  page: LogPageV1;
  /**
   * The original's version when the copy began. A later purge empties the copy, which may hold what was erased.
   */
  begun_at: number;
  extensions?: Extensions;
}
/**
 * Extend the copy of a graph that is moving here. Returns its version, or null once it has moved.
 */
export interface ShardAdoptRequestV1 {
  /**
   * The graph's name.
   */
  name: string;
  shipment: ShipmentV1;
  extensions?: Extensions;
}
/**
 * Erase what is left here of a graph that has moved away.
 */
export interface ShardReleaseRequestV1 {
  /**
   * The graph's name.
   */
  name: string;
  extensions?: Extensions;
}
/**
 * Get a page of a graph's log as it is stored, for a mirror. Its size is bounded in bytes.
 */
export interface MirrorReadRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  /**
   * Return only what came after this version.
   */
  after?: number;
  /**
   * How many seconds to wait if there is nothing new yet.
   */
  wait?: number;
  /**
   * The most items to return.
   */
  limit?: number;
  extensions?: Extensions;
}
/**
 * Add a peer's events to a read-only copy of its graph. Returns the copy's version.
 */
export interface MirrorExtendRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  shipment: ShipmentV1;
  extensions?: Extensions;
}
/**
 * Erase a mirror.
 */
export interface MirrorDropRequestV1 {
  /**
   * The graph's name, such as `agent:coder`.
   */
  graph: string;
  extensions?: Extensions;
}
/**
 * Check that the daemon answers this caller.
 */
export interface ServicePingRequestV1 {
  extensions?: Extensions;
}
/**
 * Return the daemon's release and health.
 */
export interface ServiceStatusRequestV1 {
  extensions?: Extensions;
}
/**
 * What a daemon is using and serving.
 */
export interface UsageV1 {
  /**
   * The folder that holds the daemon's files.
   */
  data_folder: string;
  /**
   * The URLs that the daemon listens on.
   */
  listening: string[];
  /**
   * The number of open connections.
   */
  connections: number;
  /**
   * The number of graphs that are loaded.
   */
  graphs_in_memory: number;
  /**
   * The estimated size of the loaded graphs, which counts against the memory budget.
   */
  graph_bytes: number;
  /**
   * A sentence for each reason why the health is not `ok`.
   */
  problems: string[];
  extensions?: Extensions;
}
/**
 * A daemon's release and health.
 */
export interface StatusV1 {
  /**
   * The daemon's release.
   */
  version: string;
  /**
   * The daemon's process id.
   */
  pid: number;
  /**
   * When the daemon started.
   */
  started_at: string;
  /**
   * `ok`, `degraded` if it lacks something but takes writes, or `failing` if it cannot write.
   */
  health: "degraded" | "failing" | "ok";
  /**
   * What the daemon is using. Only the operator gets this, as it counts all agents' graphs.
   */
  usage: UsageV1 | null;
  extensions?: Extensions;
}
/**
 * Save a snapshot of each loaded graph that has changed, and return how many there were.
 */
export interface ServiceCheckpointRequestV1 {
  extensions?: Extensions;
}
/**
 * Stop the daemon cleanly.
 */
export interface ServiceShutdownRequestV1 {
  extensions?: Extensions;
}
/**
 * Give up a wait or a computation that this connection started.
 */
export interface SessionCancelRequestV1 {
  /**
   * The id of the call to cancel.
   */
  call: number;
  extensions?: Extensions;
}
/**
 * End a lost connection's session, and return the results of its applied writes by call id.
 */
export interface SessionResumeRequestV1 {
  /**
   * The lost connection's session id, from its welcome.
   */
  session: string;
  /**
   * A journal position that the client had seen before it sent `first_call`.
   */
  position: number;
  /**
   * The lowest id among the writes that were not answered.
   */
  first_call: number;
  /**
   * The graphs that those writes were sent to.
   */
  graphs: string[];
  extensions?: Extensions;
}
export interface SessionResumeResult {
  [k: string]: unknown;
}
