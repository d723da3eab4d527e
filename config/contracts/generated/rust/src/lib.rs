//! Generated from schemas/. Validate against those: types cannot hold every rule.

use serde::{Serialize, Deserialize};
use std::collections::HashMap;

pub type NodeReadManyResult = Vec<Option<NodeV1>>;
pub type NodeHasResult = bool;
pub type NodeCountResult = i64;
pub type NodeNeighboursResult = Vec<String>;
pub type NodeDegreeResult = i64;
pub type EdgeGetResult = Vec<HashMap<String, Option<serde_json::Value>>>;
pub type EdgeCountResult = i64;
pub type BatchStageResult = Option<serde_json::Value>;
pub type GraphVersionResult = i64;
pub type GrantListResult = HashMap<String, Level>;
pub type AlgorithmNeighbourhoodResult = Vec<Vec<String>>;
pub type AlgorithmTopologicalSortResult = Vec<String>;
pub type AlgorithmConnectedComponentsResult = Vec<Vec<String>>;
pub type AlgorithmStronglyConnectedComponentsResult = Vec<Vec<String>>;
pub type AlgorithmMinimumSpanningTreeResult = Vec<Vec<AlgorithmResult>>;
pub type AlgorithmCommunitiesResult = Vec<Vec<String>>;
pub type AlgorithmColouringResult = HashMap<String, i64>;
pub type AlgorithmSubgraphMatchesResult = Vec<HashMap<String, String>>;
pub type AlgorithmSimilarPairsResult = Vec<Vec<AlgorithmResult>>;
pub type AlgorithmDegreeCentralityResult = HashMap<String, f64>;
pub type AlgorithmBetweennessCentralityResult = HashMap<String, f64>;
pub type AlgorithmPagerankResult = HashMap<String, f64>;
pub type SearchAwaitVectorsResult = bool;
pub type SearchReembedResult = i64;
pub type QueryConstraintsResult = Vec<ConstraintV1>;
pub type HistoryVersionAtResult = i64;
pub type HistoryAsOfResult = Option<serde_json::Value>;
pub type FactListRetractedResult = Vec<FactV1>;
pub type MemoryUserKeyResult = String;
pub type MemoryPassUserKeyResult = bool;
pub type TaskNoteResult = i64;
pub type TaskHandOverResult = i64;
pub type TaskAwaitResult = bool;
pub type TaskReadyResult = Vec<IntentNodeV1>;
pub type TaskNoticesResult = Vec<NoticeV1>;
pub type ReceiptKeyResult = String;
pub type ReservationTakeResult = String;
pub type ReservationReleaseResult = i64;
pub type ReservationListResult = Vec<ReservationV1>;
pub type TaxonomyReleaseResult = Option<serde_json::Value>;
pub type TaxonomyAwaitLearningResult = bool;
pub type TaxonomyResolveResult = HashMap<String, Vec<String>>;
pub type EventEpochResult = i64;
pub type ChannelSendResult = i64;
pub type ChannelCloseResult = i64;
pub type ChannelCursorResult = i64;
pub type ChannelHandOverResult = Vec<String>;
pub type InboxReadResult = Vec<MessageV1>;
pub type AgentNextEpochResult = i64;
pub type PresenceSetStatusResult = Option<serde_json::Value>;
pub type TeamEndSessionResult = bool;
pub type TeamSessionsResult = Vec<SessionV1>;
pub type TextRemoveSecretsResult = Vec<String>;
pub type ShardIntroduceResult = Option<serde_json::Value>;
pub type ShardSetMapResult = Option<serde_json::Value>;
pub type ShardSeedResult = Option<serde_json::Value>;
pub type ShardReleaseResult = Option<serde_json::Value>;
pub type MirrorExtendResult = i64;
pub type MirrorDropResult = Option<serde_json::Value>;
pub type ServicePingResult = Option<serde_json::Value>;
pub type ServiceCheckpointResult = i64;
pub type ServiceShutdownResult = Option<serde_json::Value>;
pub type SessionCancelResult = Option<serde_json::Value>;
pub type SessionResumeResult = HashMap<String, Option<serde_json::Value>>;

/// Why a call was refused. It wrote nothing, unless the code is `shard_unavailable`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ErrorV1 {
    pub code: Code,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    pub message: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    #[serde(rename = "access_denied")]
    AccessDenied,
    Auth,
    Conflict,
    Internal,
    #[serde(rename = "invalid_request")]
    InvalidRequest,
    #[serde(rename = "limit_exceeded")]
    LimitExceeded,
    Moved,
    #[serde(rename = "not_found")]
    NotFound,
    #[serde(rename = "shard_unavailable")]
    ShardUnavailable,
    Storage,
}

/// One page of a long result. A page may be short, or empty, without being the last.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NodeListingV1 {
    /// Pass this as `cursor` to get the next page. It is null on the last page.
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The items on this page.
    pub items: Vec<NodeV1>,
    /// In a listing over many graphs, a sentence for each damaged graph that was left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing: Option<Vec<String>>,
}

/// A node with its properties.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NodeV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The node's id.
    pub id: String,
    /// The node's properties.
    pub properties: HashMap<String, Option<serde_json::Value>>,
    /// The graph's version when this node was last written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<i64>,
}

/// One page of a long result. A page may be short, or empty, without being the last.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EdgeListingV1 {
    /// Pass this as `cursor` to get the next page. It is null on the last page.
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The items on this page.
    pub items: Vec<EdgeV1>,
    /// In a listing over many graphs, a sentence for each damaged graph that was left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing: Option<Vec<String>>,
}

/// An edge with its properties.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EdgeV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// Tells apart parallel edges, which have the same ends and type.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// The edge's properties. The one named `type` is the edge's type.
    pub properties: HashMap<String, Option<serde_json::Value>>,
    /// The id of the node that the edge starts at.
    pub source: String,
    /// The id of the node that the edge points at.
    pub target: String,
}

/// One page of a long result. A page may be short, or empty, without being the last.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StrListingV1 {
    /// Pass this as `cursor` to get the next page. It is null on the last page.
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The items on this page.
    pub items: Vec<String>,
    /// In a listing over many graphs, a sentence for each damaged graph that was left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing: Option<Vec<String>>,
}

/// Return a node's properties, or null if there is no such node.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NodeGetRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The node's id.
    pub id: String,
}

/// Return a node with its version, which a later write can pass as `if_version`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NodeReadRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The node's id.
    pub id: String,
}

/// Return several nodes in the order asked for, with null for each that does not exist. The
/// list ends early if it fills a page. Ask again for the rest.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NodeReadManyRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The ids of the nodes.
    pub ids: Vec<String>,
}

/// Return whether a node exists.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NodeHasRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The node's id.
    pub id: String,
}

/// Return the number of nodes.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NodeCountRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
}

/// List the nodes that match a filter, oldest first.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NodeListRequestV1 {
    /// The cursor of the previous page, to get the next one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The most items to return.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<i64>,
    /// List only the parts of the node with this id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub part_of: Option<String>,
    /// A filter on properties, such as {"type": "Service"}. Empty matches every node.
    #[serde(rename = "where")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_list_request_v1_where: Option<HashMap<String, Option<serde_json::Value>>>,
}

/// List the nodes whose ids start with a prefix, sorted by id. It uses an index, so the
/// graph's other nodes do not slow it down.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NodeScanRequestV1 {
    /// The cursor of the previous page, to get the next one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
    /// Lists only the first of the nodes whose ids are equal up to the next occurrence of this
    /// text after the prefix, like a listing of folders.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delimiter: Option<String>,
    /// Whether to list the greatest id first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub descending: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The most items to return.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<i64>,
    /// What the ids must start with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prefix: Option<String>,
}

/// Return the ids of the nodes that are one edge away, each once.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NodeNeighboursRequestV1 {
    /// Whether to follow the edges out of the node, into it, or both.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub direction: Option<Direction>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The node to start from.
    pub id: String,
    /// Follow only edges of this type, or of these types.
    #[serde(rename = "type")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_neighbours_request_v1_type: Option<TypeUnion>,
}

/// Whether to follow the edges out of the node, into it, or both.
///
/// Whether to count the edges out of the node, into it, or both.
///
/// Whether to follow edges forwards (`out`), backwards (`in`) or both ways.
///
/// Which way to follow edges.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Both,
    In,
    Out,
}

/// Follow only edges of this type, or of these types.
///
/// Count only edges of this type, or of these types.
///
/// Return only edges of this type, or of these types.
///
/// Use only edges of this type, or of these types. Every node still takes part.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub enum TypeUnion {
    PurpleString(String),
    StringArray(Vec<String>),
}

/// Return the number of a node's edges.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NodeDegreeRequestV1 {
    /// Whether to count the edges out of the node, into it, or both.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub direction: Option<Direction>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The node's id.
    pub id: String,
    /// Count only edges of this type, or of these types.
    #[serde(rename = "type")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_degree_request_v1_type: Option<TypeUnion>,
}

/// Add a node, or replace its properties.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NodeAddRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The node's id. Ids are case-sensitive.
    pub id: String,
    /// Fail with a conflict if the node has changed since this version. 0 means that it must not
    /// exist.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub if_version: Option<i64>,
    /// All of the node's properties.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub properties: Option<HashMap<String, Option<serde_json::Value>>>,
}

/// Change some of a node's properties, and keep the others.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NodeUpdateRequestV1 {
    /// For each named list property, the items to add at its end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub append: Option<HashMap<String, Option<serde_json::Value>>>,
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The id of a node that exists.
    pub id: String,
    /// Fail with a conflict if the node has changed since this version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub if_version: Option<i64>,
    /// The properties to set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub properties: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The names of the properties to remove.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unset: Option<Vec<String>>,
}

/// Remove a node, with its edges and its parts.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NodeRemoveRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The node's id.
    pub id: String,
    /// Fail with a conflict if the node has changed since this version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub if_version: Option<i64>,
}

/// List the vectors that callers have stored on nodes, oldest node first.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct VectorListRequestV1 {
    /// The cursor of the previous page, to get the next one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The most items to return.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<i64>,
}

/// Return the properties of each edge from one node to another.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EdgeGetRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// Return only edges with this key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// The most items to return.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<i64>,
    /// The id of the node that the edges start at.
    pub source: String,
    /// The id of the node that the edges point at.
    pub target: String,
    /// Return only edges of this type.
    #[serde(rename = "type")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edge_get_request_v1_type: Option<String>,
}

/// Return the number of edges.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EdgeCountRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
}

/// List the edges that match a filter, ordered by source and then by target.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EdgeListRequestV1 {
    /// The cursor of the previous page, to get the next one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The most items to return.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<i64>,
    /// List only the edges that start at this node.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// List only the edges that point at this node.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// A filter on properties, such as {"type": "depends_on"}. Empty matches every edge.
    #[serde(rename = "where")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edge_list_request_v1_where: Option<HashMap<String, Option<serde_json::Value>>>,
}

/// Add an edge, or replace the properties of the one with the same ends, type and key.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EdgeAddRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// Tells this edge apart from others with the same ends and type.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// All of the edge's properties. The one named `type` is the edge's type.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub properties: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The id of the node that the edge starts at. It must exist.
    pub source: String,
    /// The id of the node that the edge points at. It must exist.
    pub target: String,
}

/// Change some of an edge's properties, and keep the others.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EdgeUpdateRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The edge's key. It is needed only if several edges have the same ends and type.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// The properties to set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub properties: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The id of the node that the edge starts at.
    pub source: String,
    /// The id of the node that the edge points at.
    pub target: String,
    /// The edge's type. It is needed only if several edges join the two nodes.
    #[serde(rename = "type")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edge_update_request_v1_type: Option<String>,
    /// The names of the properties to remove.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unset: Option<Vec<String>>,
}

/// Remove the edges from one node to another, or only those with a type or a key.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EdgeRemoveRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// Remove only edges with this key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// The id of the node that the edges start at.
    pub source: String,
    /// The id of the node that the edges point at.
    pub target: String,
    /// Remove only edges of this type.
    #[serde(rename = "type")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edge_remove_request_v1_type: Option<String>,
}

/// Upload one part of a batch that is too large for one call. `batch.apply` applies it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BatchStageRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// The edits in this part, in order.
    pub edits: Vec<EditElement>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The number of this part, from 0.
    pub part: i64,
    /// A name that the caller makes up for the batch, the same for all its parts.
    pub upload: String,
}

/// Adds a node, or replaces all of its properties.
///
/// Adds an edge, or replaces the properties of the one with the same ends, type and key.
///
/// Stores the caller's own vector on a node, for search. It stays until the node is
/// dropped.
///
/// Removes a node and its edges. The daemon adds such a change for each of its parts.
///
/// Removes the edges from one node to another.
///
/// Removes every node and edge, and keeps the graph's metadata.
///
/// Changes some of a node's properties, and keeps the others.
///
/// Adds a node or replaces its properties, but carries some of the old values over.
///
/// Adds the node, with no properties, unless it exists.
///
/// Makes the whole write fail with a conflict if a node has changed since a version.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EditElement {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The node's id.
    ///
    /// The id of a node that exists.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub op: EditOp,
    /// The node's properties.
    ///
    /// The edge's properties. The one named `type` is the edge's type.
    ///
    /// The properties to set.
    ///
    /// The node's new properties.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub properties: Option<HashMap<String, Option<serde_json::Value>>>,
    /// Tells apart parallel edges, which have the same ends and type.
    ///
    /// Remove only edges with this key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// The id of the node that the edge starts at.
    ///
    /// The id of the node that the edges start at.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// The id of the node that the edge points at.
    ///
    /// The id of the node that the edges point at.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// Little-endian 32-bit floats, as many as the graph's other vectors have. Empty removes it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vector: Option<Vec<f64>>,
    /// Remove only edges of this type. An empty string means the edges with no type.
    #[serde(rename = "type")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub v1_type: Option<String>,
    /// For each named list property, the items to add at its end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub append: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The names of the properties to remove.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unset: Option<Vec<String>>,
    /// Pairs of an old property's name and a new one's. If the old exists, the new gets its
    /// value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub carried: Option<Vec<Vec<String>>>,
    /// The version at which the caller read the node. 0 means that it must not exist.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<i64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EditOp {
    Clear,
    #[serde(rename = "drop_edge")]
    DropEdge,
    #[serde(rename = "drop_node")]
    DropNode,
    Edge,
    #[serde(rename = "ensure_node")]
    EnsureNode,
    #[serde(rename = "expect_node")]
    ExpectNode,
    #[serde(rename = "merge_node")]
    MergeNode,
    Node,
    #[serde(rename = "replace_node")]
    ReplaceNode,
    Vector,
}

/// Apply a list of edits, all or nothing, after any parts that were uploaded for it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BatchApplyRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// The edits, in order. Each sees the effect of those before it.
    pub edits: Vec<EditElement>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// Fail with a conflict unless the whole graph is at this version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub if_version: Option<i64>,
    /// How many parts were uploaded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parts: Option<i64>,
    /// The name under which `batch.stage` was given the earlier parts, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upload: Option<String>,
}

/// Return a graph's version and size, or null if it does not exist.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GraphInfoRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
}

/// Return a graph's version, which is the number of events that it has had.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GraphVersionRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
}

/// Create an empty graph, unless it exists.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GraphCreateRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
}

/// Remove every node and edge, and keep the grants.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GraphClearRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
}

/// Remove a graph and its grants. Its history is kept until it is purged.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GraphDeleteRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
}

/// List the names of this shard's graphs that the caller may read, sorted.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GraphListRequestV1 {
    /// The cursor of the previous page, to get the next one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The most items to return.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<i64>,
    /// List only the names that start with this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prefix: Option<String>,
}

/// Give an agent or a team access to a graph, or take it back.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GrantSetRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// Who gets the access, as `agent:<id>` or `team:<name>`.
    pub grantee: String,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The access to give, or null to take the grant back.
    pub level: Option<Level>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Read,
    Write,
}

/// Return the level of access that has been granted to each agent and team.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GrantListRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
}

/// Return what the caller may do with a graph.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GraphRightsRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
}

/// What the caller may do with a graph besides reading it. In a mirror, all are false.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RightsV1 {
    /// Whether it may take back another agent's task or reservation, and purge intent.
    pub authority: bool,
    /// Whether it may approve or deny proposals.
    pub decide: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// Whether it may grant access, purge and delete.
    pub full: bool,
    /// Whether it may claim tasks, reserve files, and change or propose intent as policy allows.
    pub work: bool,
    /// Whether it may change nodes, edges and facts. In a channel nobody may.
    pub write: bool,
}

/// A graph's version and size.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GraphInfoV1 {
    /// The number of edges.
    pub edges: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name.
    pub name: String,
    /// The number of nodes.
    pub nodes: i64,
    /// When the graph was last written.
    pub updated_at: String,
    /// The number of events that the graph has had.
    pub version: i64,
}

/// One page of a long result. A page may be short, or empty, without being the last.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PutVectorListingV1 {
    /// Pass this as `cursor` to get the next page. It is null on the last page.
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The items on this page.
    pub items: Vec<PutVectorV1>,
    /// In a listing over many graphs, a sentence for each damaged graph that was left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing: Option<Vec<String>>,
}

/// Stores the caller's own vector on a node, for search. It stays until the node is dropped.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PutVectorV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The node's id.
    pub id: String,
    pub op: PutVectorV1Op,
    /// Little-endian 32-bit floats, as many as the graph's other vectors have. Empty removes it.
    pub vector: Vec<f64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PutVectorV1Op {
    Vector,
}

/// Adds a node, or replaces all of its properties.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PutNodeV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The node's id.
    pub id: String,
    pub op: PutNodeV1Op,
    /// The node's properties.
    pub properties: HashMap<String, Option<serde_json::Value>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PutNodeV1Op {
    Node,
}

/// Adds an edge, or replaces the properties of the one with the same ends, type and key.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PutEdgeV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// Tells apart parallel edges, which have the same ends and type.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    pub op: PutEdgeV1Op,
    /// The edge's properties. The one named `type` is the edge's type.
    pub properties: HashMap<String, Option<serde_json::Value>>,
    /// The id of the node that the edge starts at.
    pub source: String,
    /// The id of the node that the edge points at.
    pub target: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PutEdgeV1Op {
    Edge,
}

/// Removes a node and its edges. The daemon adds such a change for each of its parts.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DropNodeV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The node's id.
    pub id: String,
    pub op: DropNodeV1Op,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DropNodeV1Op {
    #[serde(rename = "drop_node")]
    DropNode,
}

/// Removes the edges from one node to another.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DropEdgeV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// Remove only edges with this key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    pub op: DropEdgeV1Op,
    /// The id of the node that the edges start at.
    pub source: String,
    /// The id of the node that the edges point at.
    pub target: String,
    /// Remove only edges of this type. An empty string means the edges with no type.
    #[serde(rename = "type")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub drop_edge_v1_type: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DropEdgeV1Op {
    #[serde(rename = "drop_edge")]
    DropEdge,
}

/// Removes every node and edge, and keeps the graph's metadata.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ClearV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    pub op: ClearV1Op,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClearV1Op {
    Clear,
}

/// Changes some of a node's properties, and keeps the others.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MergeNodeV1 {
    /// For each named list property, the items to add at its end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub append: Option<HashMap<String, Option<serde_json::Value>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The id of a node that exists.
    pub id: String,
    pub op: MergeNodeV1Op,
    /// The properties to set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub properties: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The names of the properties to remove.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unset: Option<Vec<String>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MergeNodeV1Op {
    #[serde(rename = "merge_node")]
    MergeNode,
}

/// Adds a node or replaces its properties, but carries some of the old values over.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReplaceNodeV1 {
    /// Pairs of an old property's name and a new one's. If the old exists, the new gets its
    /// value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub carried: Option<Vec<Vec<String>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The node's id.
    pub id: String,
    pub op: ReplaceNodeV1Op,
    /// The node's new properties.
    pub properties: HashMap<String, Option<serde_json::Value>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReplaceNodeV1Op {
    #[serde(rename = "replace_node")]
    ReplaceNode,
}

/// Adds the node, with no properties, unless it exists.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EnsureNodeV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The node's id.
    pub id: String,
    pub op: EnsureNodeV1Op,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EnsureNodeV1Op {
    #[serde(rename = "ensure_node")]
    EnsureNode,
}

/// Makes the whole write fail with a conflict if a node has changed since a version.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExpectNodeV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The node's id.
    pub id: String,
    pub op: ExpectNodeV1Op,
    /// The version at which the caller read the node. 0 means that it must not exist.
    pub version: i64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ExpectNodeV1Op {
    #[serde(rename = "expect_node")]
    ExpectNode,
}

/// Sets one entry of the graph's metadata, such as a grant or a read cursor.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MarkV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// Whether the store can find the graphs that carry this key without loading them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub indexed: Option<bool>,
    /// The entry's key.
    pub key: String,
    pub op: MarkV1Op,
    /// The entry's new value, or null to remove it.
    pub value: Option<serde_json::Value>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MarkV1Op {
    Mark,
}

/// A message on the bus. It lives in the log and changes no state.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AnnounceV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    pub op: AnnounceV1Op,
    /// The message's content.
    pub properties: HashMap<String, Option<serde_json::Value>>,
    /// The topic that the message was published on.
    pub topic: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AnnounceV1Op {
    Announce,
}

/// Records that a node, or the whole graph, has been erased from all earlier events.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PurgeV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// SHA-256 of `salt` and the node's id, as the id itself is erased. Empty for the whole
    /// graph.
    pub node_hash: String,
    pub op: PurgeV1Op,
    /// If not 0, every node with a certain prefix of this length was erased, and `node_hash` is
    /// the hash of that prefix.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prefix_length: Option<i64>,
    /// SHA-256 of the proofs of the events that the purge redacted, in order. In an event with
    /// several of these changes, only the last has it.
    pub proof: String,
    /// Random bytes that go into `node_hash`.
    pub salt: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PurgeV1Op {
    Purge,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EventFeedV1 {
    /// What to pass as `after` next.
    pub cursor: i64,
    /// Whether nothing more will come, as in a conversation that is closed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended: Option<bool>,
    /// It changes when the graph is restored from a backup, which makes earlier cursors void.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub epoch: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// What came after the given version, oldest first.
    pub items: Vec<EventV1>,
}

/// One write to one graph, as its log records it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EventV1 {
    /// The agent that made the write.
    pub actor: String,
    /// The call's id on that connection. With `session`, it keeps a resent write from being
    /// applied twice.
    pub call: i64,
    /// The reason that the writer gave, if any.
    pub cause: Option<String>,
    /// What the event changed, in order.
    pub changes: Vec<EventV1Change>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name.
    pub graph: String,
    /// The hash of the log before this event's commit. It is empty in a graph's first commit.
    pub previous: String,
    /// What the call returned, if that was more than the new version.
    pub result: Option<serde_json::Value>,
    /// A random number in the hash. A purge erases it, so the hash cannot confirm a guess at
    /// what was erased.
    pub salt: u64,
    /// The id of the connection that the write came by.
    pub session: String,
    /// When the event was committed.
    pub time: String,
    /// The graph's version after this event.
    pub version: i64,
}

/// Adds a node, or replaces all of its properties.
///
/// Adds an edge, or replaces the properties of the one with the same ends, type and key.
///
/// Stores the caller's own vector on a node, for search. It stays until the node is
/// dropped.
///
/// Removes a node and its edges. The daemon adds such a change for each of its parts.
///
/// Removes the edges from one node to another.
///
/// Removes every node and edge, and keeps the graph's metadata.
///
/// Sets one entry of the graph's metadata, such as a grant or a read cursor.
///
/// A message on the bus. It lives in the log and changes no state.
///
/// Records that a node, or the whole graph, has been erased from all earlier events.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EventV1Change {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The node's id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub op: PurpleOp,
    /// The node's properties.
    ///
    /// The edge's properties. The one named `type` is the edge's type.
    ///
    /// The message's content.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub properties: Option<HashMap<String, Option<serde_json::Value>>>,
    /// Tells apart parallel edges, which have the same ends and type.
    ///
    /// Remove only edges with this key.
    ///
    /// The entry's key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// The id of the node that the edge starts at.
    ///
    /// The id of the node that the edges start at.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// The id of the node that the edge points at.
    ///
    /// The id of the node that the edges point at.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// Little-endian 32-bit floats, as many as the graph's other vectors have. Empty removes it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vector: Option<Vec<f64>>,
    /// Remove only edges of this type. An empty string means the edges with no type.
    #[serde(rename = "type")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub v1_type: Option<String>,
    /// Whether the store can find the graphs that carry this key without loading them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub indexed: Option<bool>,
    /// The entry's new value, or null to remove it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<serde_json::Value>,
    /// The topic that the message was published on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topic: Option<String>,
    /// SHA-256 of `salt` and the node's id, as the id itself is erased. Empty for the whole
    /// graph.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_hash: Option<String>,
    /// If not 0, every node with a certain prefix of this length was erased, and `node_hash` is
    /// the hash of that prefix.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prefix_length: Option<i64>,
    /// SHA-256 of the proofs of the events that the purge redacted, in order. In an event with
    /// several of these changes, only the last has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proof: Option<String>,
    /// Random bytes that go into `node_hash`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub salt: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PurpleOp {
    Announce,
    Clear,
    #[serde(rename = "drop_edge")]
    DropEdge,
    #[serde(rename = "drop_node")]
    DropNode,
    Edge,
    Mark,
    Node,
    Purge,
    Vector,
}

/// Return the other nodes within some hops of one, as a list of ids for each distance.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AlgorithmNeighbourhoodRequestV1 {
    /// Whether to follow edges forwards (`out`), backwards (`in`) or both ways.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub direction: Option<Direction>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The greatest distance, in edges.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hops: Option<i64>,
    /// The node to start from.
    pub id: String,
    /// Follow only edges of this type, or of these types.
    #[serde(rename = "type")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub algorithm_neighbourhood_request_v1_type: Option<TypeUnion>,
}

/// Return the ids along a shortest path, including both ends, or null if there is none.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AlgorithmShortestPathRequestV1 {
    /// Whether to follow edges forwards (`out`), backwards (`in`) or both ways.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub direction: Option<Direction>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The node that the path starts at.
    pub source: String,
    /// The node that the path ends at.
    pub target: String,
    /// Follow only edges of this type, or of these types.
    #[serde(rename = "type")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub algorithm_shortest_path_request_v1_type: Option<TypeUnion>,
    /// The edge property whose sum is to be least. Without it, each edge counts as 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weight: Option<String>,
}

/// Return some nodes and the edges among them.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AlgorithmSubgraphRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The ids of the nodes. Those that do not exist are left out.
    pub ids: Vec<String>,
    /// Return only edges of this type, or of these types.
    #[serde(rename = "type")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub algorithm_subgraph_request_v1_type: Option<TypeUnion>,
}

/// Some nodes, and the edges among them.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SubgraphV1 {
    /// The edges that have both ends among those nodes.
    pub edges: Vec<EdgeV1>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The nodes that were asked for and exist.
    pub nodes: Vec<NodeV1>,
}

/// Return every node, each before those that it points at. If the graph has a cycle, the
/// call fails with a conflict that names it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AlgorithmTopologicalSortRequestV1 {
    /// The seconds after which the computation is stopped and the call fails.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deadline: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// Use only edges of this type, or of these types. Every node still takes part.
    #[serde(rename = "type")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub algorithm_topological_sort_request_v1_type: Option<TypeUnion>,
}

/// Return the nodes along one directed cycle, or null. The last one points at the first.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AlgorithmFindCycleRequestV1 {
    /// The seconds after which the computation is stopped and the call fails.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deadline: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// Use only edges of this type, or of these types. Every node still takes part.
    #[serde(rename = "type")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub algorithm_find_cycle_request_v1_type: Option<TypeUnion>,
}

/// Return the groups of nodes that edges join, ignoring their direction.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AlgorithmConnectedComponentsRequestV1 {
    /// The seconds after which the computation is stopped and the call fails.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deadline: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// Use only edges of this type, or of these types. Every node still takes part.
    #[serde(rename = "type")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub algorithm_connected_components_request_v1_type: Option<TypeUnion>,
}

/// Return the groups in which each node has a directed path to every other.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AlgorithmStronglyConnectedComponentsRequestV1 {
    /// The seconds after which the computation is stopped and the call fails.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deadline: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// Use only edges of this type, or of these types. Every node still takes part.
    #[serde(rename = "type")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub algorithm_strongly_connected_components_request_v1_type: Option<TypeUnion>,
}

/// Return the source, target and weight of each edge of a minimum spanning forest.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AlgorithmMinimumSpanningTreeRequestV1 {
    /// The seconds after which the computation is stopped and the call fails.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deadline: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// Use only edges of this type, or of these types. Every node still takes part.
    #[serde(rename = "type")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub algorithm_minimum_spanning_tree_request_v1_type: Option<TypeUnion>,
    /// The edge property that holds the weight. An edge without it weighs 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weight: Option<String>,
}

/// Return groups of densely linked nodes, found by the Louvain method.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AlgorithmCommunitiesRequestV1 {
    /// The seconds after which the computation is stopped and the call fails.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deadline: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// A higher value gives smaller groups.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resolution: Option<f64>,
    /// Use only edges of this type, or of these types. Every node still takes part.
    #[serde(rename = "type")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub algorithm_communities_request_v1_type: Option<TypeUnion>,
    /// The edge property that holds the weight. An edge without it weighs 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weight: Option<String>,
}

/// Give each node a number, from 0, that none of its neighbours has.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AlgorithmColouringRequestV1 {
    /// The seconds after which the computation is stopped and the call fails.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deadline: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// Use only edges of this type, or of these types. Every node still takes part.
    #[serde(rename = "type")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub algorithm_colouring_request_v1_type: Option<TypeUnion>,
}

/// Find where a pattern occurs. Each match maps the pattern's names to distinct node ids.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AlgorithmSubgraphMatchesRequestV1 {
    /// The seconds after which the computation is stopped and the call fails.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deadline: Option<f64>,
    /// For each edge of the pattern, its source's name, its target's name and the properties
    /// that it must have.
    pub edges: Vec<Vec<Edge>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The most matches to return.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<i64>,
    /// For each name in the pattern, the properties that its node must have.
    pub nodes: HashMap<String, HashMap<String, Option<serde_json::Value>>>,
    /// Use only edges of this type, or of these types. Every node still takes part.
    #[serde(rename = "type")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub algorithm_subgraph_matches_request_v1_type: Option<TypeUnion>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Edge {
    AnythingMap(HashMap<String, Option<serde_json::Value>>),
    PurpleString(String),
}

/// Return the pairs of nodes whose own vectors are alike, most alike first. Each pair is the
/// older node's id, the newer node's id and their cosine similarity.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AlgorithmSimilarPairsRequestV1 {
    /// The seconds after which the computation is stopped and the call fails.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deadline: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// A property that holds a list of numbers, to use for nodes that have no vector.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub property: Option<String>,
    /// The least cosine similarity of a pair.
    pub threshold: f64,
    /// Use only edges of this type, or of these types. Every node still takes part.
    #[serde(rename = "type")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub algorithm_similar_pairs_request_v1_type: Option<TypeUnion>,
}

/// Score each node by its number of edges, divided by the number of other nodes.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AlgorithmDegreeCentralityRequestV1 {
    /// The seconds after which the computation is stopped and the call fails.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deadline: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// Score only this node.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// Return only this many of the highest scores.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub top: Option<i64>,
    /// Use only edges of this type, or of these types. Every node still takes part.
    #[serde(rename = "type")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub algorithm_degree_centrality_request_v1_type: Option<TypeUnion>,
}

/// Score each node by the share of all shortest paths that pass through it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AlgorithmBetweennessCentralityRequestV1 {
    /// The seconds after which the computation is stopped and the call fails.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deadline: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// Estimate the scores from this many starting nodes, which is faster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sample: Option<i64>,
    /// Return only this many of the highest scores.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub top: Option<i64>,
    /// Use only edges of this type, or of these types. Every node still takes part.
    #[serde(rename = "type")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub algorithm_betweenness_centrality_request_v1_type: Option<TypeUnion>,
}

/// Score each node by PageRank. The scores sum to 1.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AlgorithmPagerankRequestV1 {
    /// The chance that the random walk follows an edge, rather than restarting.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub damping: Option<f64>,
    /// The seconds after which the computation is stopped and the call fails.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deadline: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The most steps to take. Without it, the scores are computed until they settle.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub iterations: Option<i64>,
    /// The nodes at which the walk restarts, each with its share. Without it, all nodes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seeds: Option<HashMap<String, f64>>,
    /// Return only this many of the highest scores.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub top: Option<i64>,
    /// Use only edges of this type, or of these types. Every node still takes part.
    #[serde(rename = "type")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub algorithm_pagerank_request_v1_type: Option<TypeUnion>,
    /// The edge property that holds the weight. An edge without it weighs 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weight: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub enum AlgorithmResult {
    Double(f64),
    PurpleString(String),
}

/// Make the graph hold just the nodes and edges in the staged parts and in `edits`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GraphReconcileRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// Only report the differences, and write nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dry_run: Option<bool>,
    /// The nodes and edges that the graph is to hold, after any uploaded parts.
    pub edits: Vec<EditElement>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// How many parts were uploaded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parts: Option<i64>,
    /// The name under which `batch.stage` was given the earlier parts, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upload: Option<String>,
}

/// What was done or, in a dry run, would be. A dry run leaves `changed` false. If the reply
/// was lost and the client recovered it, `differences` is empty.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReconciledV1 {
    /// False if the graph was already as asked, in which case no event was written.
    pub changed: bool,
    /// The first 1,000 differences, nodes before edges.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub differences: Option<Vec<DifferenceV1>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edges: Option<TallyV1>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nodes: Option<TallyV1>,
    /// The graph's version after the write.
    pub version: i64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DifferenceV1 {
    /// What was done to the node or edge.
    pub action: DifferenceV1Action,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// A node's id, or an edge's source, target and type, and its key if it has one.
    pub key: Vec<String>,
}

/// What was done to the node or edge.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DifferenceV1Action {
    Added,
    Changed,
    Removed,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TallyV1 {
    /// How many were added.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub added: Option<i64>,
    /// How many got other properties.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changed: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// How many were removed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub removed: Option<i64>,
}

/// List the changes to nodes and edges since the ledger was cleared, a line each.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LedgerReadRequestV1 {
    /// Return only the changes after this version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LedgerPageV1 {
    /// What to pass as `after` next, or None at the end.
    pub cursor: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// A line for each change, oldest first.
    pub lines: Vec<String>,
    /// Whether the graph or its ledger was cleared, which voids the lines of earlier pages.
    pub restarts: bool,
}

/// Start the ledger afresh from here. The graph and its history stay.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LedgerClearRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
}

/// Get a unit vector for each text, from the model of the graph's shard. Nothing is stored.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SearchEmbedRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The texts to embed.
    pub texts: Vec<String>,
}

/// The vectors of some texts.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EmbeddedV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The model's name. If it is None there are no vectors, and `note` says why.
    pub model: Option<String>,
    /// Why there is no model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// A unit vector of little-endian 32-bit floats for each text.
    pub vectors: Vec<String>,
}

/// Find the `k` nodes that best match a query.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SearchQueryRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graphs to search. By default all that the caller may read, except users' memories.
    pub graphs: Option<Vec<String>>,
    /// How many hits to return.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub k: Option<i64>,
    pub query: QueryV1,
}

/// What to search for, and which nodes may be found.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct QueryV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// With "keywords", no vector is made or compared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<Mode>,
    /// Whether the nodes and messages around a node count towards its score.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub neighbours: Option<bool>,
    /// The present in ISO 8601, for words such as "yesterday". Days begin at its offset from
    /// UTC. By default, the daemon's local time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub now: Option<String>,
    /// Finds only what happened, held or was last written at or after this time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<String>,
    /// The statistics of all the searched shards together. By default, this shard's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub statistics: Option<StatisticsV1>,
    /// Prefers the nodes that are tagged under one part of a taxonomy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subtree: Option<SubtreeV1>,
    /// Words or a question. It may name a time, such as "in July" or "last month".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// Finds only what happened, held or was last written before this time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<String>,
    /// The caller's own vector. It is compared with callers' vectors, and the model is not used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vector: Option<Vec<f64>>,
    /// A filter on the nodes' properties.
    #[serde(rename = "where")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub query_v1_where: Option<HashMap<String, Option<serde_json::Value>>>,
}

/// With "keywords", no vector is made or compared.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Hybrid,
    Keywords,
}

/// What BM25 needs to know of the searched nodes. Those of several shards add up.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StatisticsV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// How many nodes hold each of the query's terms.
    pub holders: HashMap<String, i64>,
    /// How many nodes are searched.
    pub nodes: i64,
    /// The sum of their lengths, in terms.
    pub terms: i64,
}

/// Makes the score `text_factor` times the usual one, plus the bonus of the node's tag.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SubtreeV1 {
    /// What each tag adds to a score, by the last id of the tag's path.
    pub bonuses: HashMap<String, f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph whose taxonomy the tags must name.
    pub taxonomy: String,
    /// What the usual score is multiplied by.
    pub text_factor: f64,
}

/// One shard's hits.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FoundV1 {
    pub coverage: CoverageV1,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The hits, best first.
    pub hits: Vec<HitV1>,
}

/// How a shard answered a query.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CoverageV1 {
    /// The sizes of callers' vectors in the searched graphs, if the query had a vector.
    pub dimensions: Vec<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// A sentence for each graph that could not be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing: Option<Vec<String>>,
    /// What kept the search from doing all that was asked.
    pub notes: Vec<String>,
    /// How many of the searched nodes the model has yet to embed.
    pub pending: i64,
    /// Whether keywords, vectors or both ranked the nodes.
    pub used: Vec<Used>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Used {
    Keywords,
    Vectors,
}

/// A node that matches a query.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HitV1 {
    /// When it happened or began to hold, if it says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// For a message, the matching facts that came from it. They are not hits of their own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub facts: Option<Vec<CitingFactV1>>,
    /// The graph that holds the node.
    pub graph: String,
    /// The node's id.
    pub id: String,
    /// Its `name`, `title`, `topic` or `sender`, or else its owner's, or else the id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The text, list item or passage of it that matches best.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub passage: Option<String>,
    /// All of the node's properties.
    pub properties: HashMap<String, Option<serde_json::Value>>,
    /// False if it is merely the nearest thing to the query that there is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub relevant: Option<bool>,
    /// How well it matches. A perfect match scores about 1.
    pub score: f64,
    /// When it stopped holding, if it says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<String>,
    /// The graph's version when the node was last written.
    pub version: i64,
}

/// A fact that matches a query, and is shown with the message that it came from.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CitingFactV1 {
    /// When it happened or began to hold.
    pub at: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph that holds the fact.
    pub graph: String,
    /// The fact's id.
    pub id: String,
    /// What the fact says.
    pub text: String,
    /// When it stopped holding, if it has.
    pub until: Option<String>,
}

/// Get a shard's part of the statistics that make scores comparable across shards.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SearchStatisticsRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graphs to search. By default all that the caller may read, except users' memories.
    pub graphs: Option<Vec<String>>,
    /// The query whose terms are counted.
    pub text: String,
}

/// Have the model embed these graphs' nodes. False if `wait` seconds were too few.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SearchAwaitVectorsRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graphs to search. By default all that the caller may read, except users' memories.
    pub graphs: Option<Vec<String>>,
    /// How many seconds to wait at most.
    pub wait: f64,
}

/// Discard the vectors that another model made, or for the operator all that any model made.
/// Returns the number of graphs that had some.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SearchReembedRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graphs to search. By default all that the caller may read, except users' memories.
    pub graphs: Option<Vec<String>>,
}

/// Rank the nodes and edges around a query's hits, or around roots given as (graph, id).
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ContextGatherRequestV1 {
    /// How many edges to follow from a hit or a root.
    pub depth: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The only properties to show.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fields: Option<Vec<String>>,
    /// The graphs to search. By default all that the caller may read, except users' memories.
    pub graphs: Option<Vec<String>>,
    /// The most items to return.
    pub limit: i64,
    /// Whether to return the pinned facts and the user's standing instructions too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<bool>,
    pub query: QueryV1,
    /// The nodes to start from in place of the query's hits, each as its graph and id.
    pub roots: Vec<Vec<String>>,
}

/// One page of a shard's ranking for a context.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GatheredV1 {
    /// False if more may be relevant than `total` counts.
    pub complete: bool,
    pub coverage: CoverageV1,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The page's items, best first.
    pub items: Vec<ItemV1>,
    /// On the first page, the pinned facts that hold and the user's standing instructions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<Vec<ItemV1>>,
    /// Names the ranking for its later pages.
    pub ranking: String,
    /// How many items have been ranked so far. A ranking grows as its pages are read.
    pub total: i64,
}

/// A node, an excerpt of a long node, or an edge.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ItemV1 {
    /// The ids of the first few of those that are in the same graph.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub also: Option<Vec<String>>,
    /// When it happened or began to hold, if it says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<String>,
    /// How many other nodes say the same, and are left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duplicates: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph that holds it.
    pub graph: String,
    /// The node's id, or the id of an edge's source.
    pub id: String,
    /// Whether `properties` is only an excerpt.
    pub partial: bool,
    /// Its index in the ranking, from which a later page can start.
    pub position: i64,
    /// The properties to show.
    pub properties: HashMap<String, Option<serde_json::Value>>,
    /// How useful it is for the query.
    pub score: f64,
    /// The id of an edge's target. None for a node.
    pub target: Option<String>,
    /// Set for a message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn: Option<TurnV1>,
    /// When it stopped holding, if it says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<String>,
    /// The graph's version when the node was last written. Zero for an edge.
    pub version: i64,
}

/// Where a message stands in its conversation.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TurnV1 {
    /// The conversation's number in its channel, or the name that it was stored under.
    pub conversation: Conversation,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// Orders the messages of the conversation.
    pub number: i64,
    /// Who sent it.
    pub sender: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Conversation {
    Integer(i64),
    PurpleString(String),
}

/// Get a later page of a ranking, without what has been removed or become unreadable since.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ContextMoreRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graphs to search. By default all that the caller may read, except users' memories.
    pub graphs: Option<Vec<String>>,
    /// The most items to return.
    pub limit: i64,
    /// The position of the first item to return.
    pub position: i64,
    /// The name that the first page gave.
    pub ranking: String,
}

/// Run an openCypher query that only reads.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct QueryReadRequestV1 {
    /// The seconds after which the query is stopped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deadline: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// If its rows would take more bytes than this, the query fails and writes nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_bytes: Option<i64>,
    /// The value of each `$name` in the query.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parameters: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The query, or several with semicolons between them.
    pub query: String,
}

/// Run any openCypher query or script, as one atomic change.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct QueryWriteRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// The seconds after which the query is stopped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deadline: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// If its rows would take more bytes than this, the query fails and writes nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_bytes: Option<i64>,
    /// The value of each `$name` in the query.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parameters: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The query, or several with semicolons between them.
    pub query: String,
}

/// Get the answer to the caller's own recent write, if the daemon still has it. The log
/// keeps no rows, so a client asks for them after it has resent a write.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct QueryRecallRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The version that the write made.
    pub version: i64,
}

/// Get the graph's labels, edge types and constraints, with counts and property keys.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct QuerySchemaRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
}

/// What a graph holds, commonest first. The empty name stands for no label, or no type.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SchemaV1 {
    /// False if rare labels, types, keys or ends were left out, to keep it short.
    pub complete: bool,
    /// The graph's constraints, oldest first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub constraints: Option<Vec<ConstraintV1>>,
    /// A summary of the edges of each type.
    pub edge_types: HashMap<String, EdgeSummaryV1>,
    /// How many edges the graph has.
    pub edges: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// A summary of the nodes with each label.
    pub labels: HashMap<String, LabelSummaryV1>,
    /// How many nodes the graph has.
    pub nodes: i64,
}

/// A rule that every write to a graph must keep. As a string, it is Cypher.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ConstraintV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The properties that it constrains.
    pub keys: Vec<String>,
    /// `unique` allows no repeated values, `not null` no missing ones, and `key` neither.
    pub kind: ConstraintV1Kind,
    /// The label of the nodes, or the type of the edges, that it applies to.
    pub label: String,
    /// The name that `DROP CONSTRAINT` takes.
    pub name: String,
    /// Whether it applies to edges, and not to nodes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_edges: Option<bool>,
}

/// `unique` allows no repeated values, `not null` no missing ones, and `key` neither.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ConstraintV1Kind {
    Key,
    #[serde(rename = "not null")]
    NotNull,
    Unique,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EdgeSummaryV1 {
    /// How many elements have the label or the type.
    pub count: i64,
    /// The commonest first labels of the source and the target.
    pub ends: Vec<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The commonest property keys, each with the types of its values.
    pub keys: HashMap<String, String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LabelSummaryV1 {
    /// How many elements have the label or the type.
    pub count: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The commonest property keys, each with the types of its values.
    pub keys: HashMap<String, String>,
}

/// List the graph's constraints, oldest first.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct QueryConstraintsRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
}

/// The result of a query. That of a script has the rows of its last statement with columns.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AnswerV1 {
    /// The counts `nodes_added`, `nodes_updated` and `nodes_removed`, the same for edges, and
    /// `constraints_added` and `constraints_removed`. Those that are zero are left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<HashMap<String, i64>>,
    /// The names of the columns, in order.
    pub columns: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The plan and the work that it did, if the query starts with PROFILE.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<Vec<ProfileStepV1>>,
    /// A value for each column, in each row. None for a resent write: see `query.recall`.
    pub rows: Option<Vec<Vec<Option<serde_json::Value>>>>,
    /// Whether the rows hold maps with one key that starts with `$`. These stand for other
    /// values: `$node`, `$edge`, `$path`, `$date`, `$time`, `$localtime`, `$datetime`,
    /// `$localdatetime` and `$duration`. `$map` holds a real map that has such a key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tagged: Option<bool>,
    /// The version that was read, or that the write made.
    pub version: i64,
    /// A sentence for each label, type, property or direction that the query asks for and the
    /// graph does not have, with the nearest match.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warnings: Option<Vec<String>>,
}

/// What one operator of a plan did, for a query that starts with PROFILE.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProfileStepV1 {
    /// Whether it ran on whole columns of values, and not row by row.
    pub columnar: bool,
    /// The part of the query that it stands for.
    pub details: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The operator's name. Those of a nested plan are indented.
    pub operator: String,
    /// How many times it read a node's relationships while it searched for paths.
    pub reads: i64,
    /// How many rows it produced.
    pub rows: i64,
}

/// List the revisions of a node or, with `target`, of the edges from it to another, oldest
/// first.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HistoryReadRequestV1 {
    /// The cursor of the previous page, to get the next one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The node's id, or the id of the edges' source.
    pub id: String,
    /// The most items to return.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<i64>,
    /// Whether to list the latest revision first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub newest_first: Option<bool>,
    /// List the revisions of the edges to this node, not those of the node itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// List only the revisions of edges of this type.
    #[serde(rename = "type")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub history_read_request_v1_type: Option<String>,
}

/// One page of a long result. A page may be short, or empty, without being the last.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RevisionListingV1 {
    /// Pass this as `cursor` to get the next page. It is null on the last page.
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The items on this page.
    pub items: Vec<RevisionV1>,
    /// In a listing over many graphs, a sentence for each damaged graph that was left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing: Option<Vec<String>>,
}

/// What one event did to a node or an edge.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RevisionV1 {
    /// The agent that wrote it.
    pub actor: String,
    /// The later properties, or null if it no longer exists.
    pub after: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The earlier properties, or null if it did not exist.
    pub before: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The reason that the writer gave, if any.
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The node's id, or the id of the edge's source.
    pub id: String,
    /// The edge's key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// The id of the edge's target, or null for a node.
    pub target: Option<String>,
    /// When the event was written.
    pub time: String,
    /// The version of the event.
    pub version: i64,
}

/// Get the graph's version at a time.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HistoryVersionAtRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The time to look up.
    pub time: String,
}

/// Run a read of nodes, edges or paths on a past version of the graph.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HistoryAsOfRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The read to run, such as `node.get` or `query.read`, as MessagePack.
    pub request: String,
    /// The version of the graph to read.
    pub version: i64,
}

/// List the nodes and edges that differ between two versions.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HistoryDiffRequestV1 {
    /// The cursor of the previous page, to get the next one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The most items to return.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<i64>,
    /// The version to compare with.
    pub new: i64,
    /// The version to compare from.
    pub old: i64,
}

/// One page of a long result. A page may be short, or empty, without being the last.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HistoryDifferenceListingV1 {
    /// Pass this as `cursor` to get the next page. It is null on the last page.
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The items on this page.
    pub items: Vec<HistoryDifferenceV1>,
    /// In a listing over many graphs, a sentence for each damaged graph that was left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing: Option<Vec<String>>,
}

/// One node, or one edge, in two states.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HistoryDifferenceV1 {
    /// The later properties, or null if it no longer exists.
    pub after: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The earlier properties, or null if it did not exist.
    pub before: Option<HashMap<String, Option<serde_json::Value>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The node's id, or the id of the edge's source.
    pub id: String,
    /// The edge's key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// The id of the edge's target, or null for a node.
    pub target: Option<String>,
}

/// Make the graph, or one node's properties, as they were at a version, by a new event.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HistoryRevertRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// Fail with `Conflict` unless the node is at this version, where 0 means that it is absent.
    /// Without `node`, the graph must be at this version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub if_version: Option<i64>,
    /// Revert only this node and its parts, not the whole graph.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<String>,
    /// The version to go back to.
    pub version: i64,
}

/// Rename a node, or merge it into one that exists. Its edges and parts go with it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NodeSupersedeRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The id that it gets. If that node exists, the two are merged.
    pub new: String,
    /// The id of the node to rename or merge.
    pub old: String,
    /// The properties of the new node. By default it keeps the old ones.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub properties: Option<HashMap<String, Option<serde_json::Value>>>,
}

/// Replace an edge with one of the same type to another target.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EdgeSupersedeRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The edge's key. It is needed only if several edges have the same type.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// The id of the node that it is to point at.
    pub new_target: String,
    /// The id of the node that it points at now.
    pub old_target: String,
    /// The properties of the new edge. By default it keeps the old ones.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub properties: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The id of the node that the edge starts at.
    pub source: String,
    /// The edge's type. It is needed only if several edges join the two nodes.
    #[serde(rename = "type")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edge_supersede_request_v1_type: Option<String>,
}

/// Erase a node with its edges, or else the whole graph, from the present and the past. On
/// the bus, `node` is the version of a message.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HistoryPurgeRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// Fail with `Conflict` unless the node is at this version, where 0 means that it is absent.
    /// Without `node`, the graph must be at this version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub if_version: Option<i64>,
    /// The id of the node to erase. Without it, the whole graph is erased.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<String>,
}

/// Erase some nodes, and every node whose id has ever had a prefix, in one step.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HistoryPurgeNodesRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The ids of the nodes to erase.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nodes: Option<Vec<String>>,
    /// Also erase every node whose id has ever started with this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prefix: Option<String>,
}

/// Purge a whole graph, and then forget its name and version, as if it had never existed.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HistoryEraseGraphRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
}

/// Get where the graph's history begins, and how long it is kept.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HistoryHorizonRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
}

/// Where a graph's history begins, and how long it is kept.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HorizonV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// For how many days history is kept, by the graph's policy or the daemon's. Null keeps
    /// everything.
    pub keep_days: Option<f64>,
    /// When that version was written, or null if nothing was compacted.
    pub time: Option<String>,
    /// The earliest version that can be read. It is 0 if nothing was compacted.
    pub version: i64,
}

/// Drop the events up to a version or a time, and keep the graph as it was then.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HistoryCompactRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// Drop the events up to this time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<String>,
    /// Drop the events up to this version. Give either this or `time`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<i64>,
}

/// Have events compacted away once they are so many days old. Null follows the daemon.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HistorySetRetentionRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// How many days of history to keep. Null follows the daemon's setting.
    pub days: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
}

/// List the memory and disk that each readable graph takes, in order of name.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StoreUsageRequestV1 {
    /// The cursor of the previous page, to get the next one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The most items to return.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<i64>,
}

/// One page of a long result. A page may be short, or empty, without being the last.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GraphUsageListingV1 {
    /// Pass this as `cursor` to get the next page. It is null on the last page.
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The items on this page.
    pub items: Vec<GraphUsageV1>,
    /// In a listing over many graphs, a sentence for each damaged graph that was left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing: Option<Vec<String>>,
}

/// The memory and disk that one graph takes, in bytes.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GraphUsageV1 {
    /// The bytes of its checkpoint on disk.
    pub checkpoint: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name.
    pub graph: String,
    /// The bytes of its log on disk.
    pub history: i64,
    /// The bytes that search keeps for it on disk.
    pub index: i64,
    /// The estimated bytes in memory. It is 0 while the graph is not loaded.
    pub memory: i64,
    /// What the metrics call the graph, since they show no names.
    pub metrics_id: String,
}

/// Check one graph's log, or all, and make each damaged one usable again.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StoreRepairRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph to check. By default, every graph is checked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RepairsV1 {
    /// How many graphs' logs were read.
    pub checked: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graphs that were damaged, and what each has lost.
    pub repaired: Vec<RepairedV1>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RepairedV1 {
    /// The nodes that lost their properties, and are known only by their edges.
    pub emptied_nodes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name.
    pub graph: String,
    /// The first and the last version of each range of events that could not be read.
    pub lost: Vec<Vec<i64>>,
    /// Whether the graph as it is now was recovered, so that only history is lost.
    pub present_is_whole: bool,
    /// The graph's version after the repair.
    pub version: i64,
}

/// Halve the `confidence` of nodes and edges for each half-life since their last access, and
/// remove those whose confidence is then below `floor`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ForgetDecayRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// Only report what would be done, and write nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dry_run: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// Remove what has less confidence than this afterwards. 0 removes nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub floor: Option<f64>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The seconds in which confidence halves, for those with no `half_life` of their own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub half_life_secs: Option<f64>,
}

/// What was done, or in a dry run what would be. If the reply was lost and the client
/// recovered it, `removed` is empty.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ForgottenV1 {
    /// False if the graph was already as asked, in which case no event was written.
    pub changed: bool,
    /// How many other edges were removed together with their nodes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edges_detached: Option<i64>,
    /// How many edges were removed because their own confidence was too low.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edges_removed: Option<i64>,
    /// How many edges decayed, even if they were then removed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edges_updated: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// How many nodes were removed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nodes_removed: Option<i64>,
    /// How many nodes decayed or were touched, even if they were then removed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nodes_updated: Option<i64>,
    /// The ids of the first 1,000 removed nodes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub removed: Option<Vec<String>>,
    /// The graph's version after the write.
    pub version: i64,
}

/// Give those of the nodes that exist full confidence, and a last access of now.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ForgetTouchRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// Only report what would be done, and write nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dry_run: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The ids of the nodes. Those that do not exist are skipped.
    pub ids: Vec<String>,
}

/// Remove the nodes whose `created_at` is too long ago, and those whose `score` is too low.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ForgetPruneRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// Only report what would be done, and write nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dry_run: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// Remove the nodes whose `created_at` is more than this many seconds ago.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_age_secs: Option<f64>,
    /// Remove the nodes whose `score` is below this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_score: Option<f64>,
}

/// Remove nodes until `max_nodes` are left: the faded first, then the least recently written.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ForgetEvictRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// Only report what would be done, and write nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dry_run: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// How many nodes to keep.
    pub max_nodes: i64,
}

/// Add a fact. It ends the earlier fact with the same subject and key.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FactRememberRequestV1 {
    /// Who or what it is about, by id or alias in any letter case. A new name becomes an entity.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub about: Option<Vec<String>>,
    /// When it happened or began to hold. By default, now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<String>,
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// An attribute of which a subject has only one at a time, such as home or employer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// Other nodes to link it to, such as the employer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mentions: Option<Vec<String>>,
    /// Whether it leads every context. By default, only if a fact that it repeats or ends does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pinned: Option<bool>,
    /// The ids of facts that it makes untrue.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaces: Option<Vec<String>>,
    /// Where it comes from: a node's id, any text, or a few fields.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<FactRememberRequestV1Source>,
    /// What is true, as one sentence.
    pub text: String,
    /// When it stops holding, if that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<String>,
}

/// Where it comes from: a node's id, any text, or a few fields.
///
/// Where it came from.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub enum FactRememberRequestV1Source {
    PurpleString(String),
    UnionMap(HashMap<String, SourceValue>),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub enum SourceValue {
    Integer(i64),
    PurpleString(String),
}

/// What a write of a fact did. A reply that was recovered has only `id` and `repeat`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RememberedV1 {
    /// False if the graph was already as asked, in which case no event was written.
    pub changed: bool,
    /// The facts that it has just ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended: Option<Vec<FactV1>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The fact as it now is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fact: Option<FactV1>,
    /// The id of the fact.
    pub id: String,
    /// The keys that its subjects' facts have. Reuse one to update that fact.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keys: Option<Vec<String>>,
    /// Whether the graph already had this fact.
    pub repeat: bool,
    /// Current facts that share words with it, and so may contradict it. The closest is first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub similar: Option<Vec<FactV1>>,
    /// If it ended a fact, a sentence that says how to undo that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undo: Option<String>,
    /// The graph's version after the write.
    pub version: i64,
}

/// A statement, with the time during which it was true.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FactV1 {
    /// Who or what it is about, as node ids.
    pub about: Vec<String>,
    /// When it happened, or began to hold.
    pub at: String,
    /// The subjects for which it ended earlier than for the others, each with the time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended_for: Option<HashMap<String, String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The id of the fact's node.
    pub id: String,
    /// Which attribute of its subjects it gives, such as `home`.
    pub key: Option<String>,
    /// Other nodes that it names.
    pub mentions: Vec<String>,
    /// The last 32 sources that those repeats gave.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub other_sources: Option<Vec<OtherSource>>,
    /// Whether it leads every context while it holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pinned: Option<bool>,
    /// The last 32 times at which it was stated again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repeated_at: Option<Vec<String>>,
    /// The fact that ended it, if one did.
    pub replaced_by: Option<String>,
    /// Where it came from.
    pub source: Option<FactRememberRequestV1Source>,
    /// What it says.
    pub text: String,
    /// When it was first stored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub told_at: Option<String>,
    /// The agent that first stored it, if that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub told_by: Option<String>,
    /// When it stopped or will stop holding. If you asked about one subject, for that subject.
    pub until: Option<String>,
    /// The graph's version when the fact was last written. Pass it as `if_version`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<i64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub enum OtherSource {
    PurpleString(String),
    UnionMap(HashMap<String, SourceValue>),
}

/// List the facts that hold now, at a time or in a range, oldest first.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FactListRequestV1 {
    /// Only facts that are about this node or mention it, by id or alias in any letter case.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub about: Option<String>,
    /// The time at which they held. By default, now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<String>,
    /// Where the previous page ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// List all facts, whenever they held.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub history: Option<bool>,
    /// Only the facts with these ids.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ids: Option<Vec<String>>,
    /// Only facts with this key, in any letter case.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// The most facts to return.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<i64>,
    /// List the latest facts first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub newest_first: Option<bool>,
    /// Only the facts that are pinned, or only those that are not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pinned: Option<bool>,
    /// The start of a range in which they happened or held.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<String>,
    /// List the facts that were first stored after this time, in the order of their storing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub told_since: Option<String>,
    /// The end of that range, which is not part of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<String>,
}

/// One page of a long result. A page may be short, or empty, without being the last.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FactListingV1 {
    /// Pass this as `cursor` to get the next page. It is null on the last page.
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The items on this page.
    pub items: Vec<FactV1>,
    /// In a listing over many graphs, a sentence for each damaged graph that was left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing: Option<Vec<String>>,
}

/// List the facts about a node that were retracted or removed, the last stored first.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FactListRetractedRequestV1 {
    /// The node that they were about or mentioned.
    pub about: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The most facts to return.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<i64>,
}

/// Change a fact's text. It keeps its subjects, key, dates and links.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FactCorrectRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The id of the fact.
    pub id: String,
    /// Refuse if the fact has been written since this version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub if_version: Option<i64>,
    /// What it should say.
    pub text: String,
}

/// Remove a fact that was never true. The fact that it ended becomes current again.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FactRetractRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The id of the fact.
    pub id: String,
    /// Refuse if the fact has been written since this version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub if_version: Option<i64>,
}

/// What the retraction of a fact did.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RetractedV1 {
    /// False if the graph was already as asked, in which case no event was written.
    pub changed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The facts that it had ended, as they now are. Empty in a reply that was recovered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restored: Option<Vec<FactV1>>,
    /// The graph's version after the write.
    pub version: i64,
}

/// Bring back a fact that was retracted, or make an ended one hold beside its successor.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FactRestoreRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The id of the fact.
    pub id: String,
}

/// Store a chat's turns as `Message` nodes. A turn that is sent again is stored once.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MemoryAddRequestV1 {
    /// When the new turns were said, unless they have their own times. By default, now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<String>,
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// The caller's name for the conversation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conversation: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The turns, oldest first.
    pub turns: Vec<ChatTurnV1>,
}

/// One message of a chat.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChatTurnV1 {
    /// When it was said. Two turns with different times are never taken for the same.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<String>,
    /// Anything else to keep with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<HashMap<String, Option<serde_json::Value>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The caller's own id for it. Two turns with different ids are never taken for the same.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// Which side of the chat it comes from.
    pub role: Role,
    /// The name of its sender, which is often the role.
    pub sender: String,
    /// What was said.
    pub text: String,
}

/// Which side of the chat it comes from.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Assistant,
    System,
    Tool,
    User,
}

/// Where a chat's turns are stored.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MessagesAddedV1 {
    /// False if the graph was already as asked, in which case no event was written.
    pub changed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The id of each turn's node, in the order of the turns.
    pub ids: Vec<String>,
    /// The positions of the turns that were not stored before.
    pub new: Vec<i64>,
    /// The graph's version after the write.
    pub version: i64,
}

/// Return the caller's own key for naming its users' graphs. The first call makes it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MemoryUserKeyRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
}

/// Give an agent's key for naming users' graphs to its successor, unless that has one.
/// Returns whether the two now have the same key.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MemoryPassUserKeyRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// Its successor.
    pub new: String,
    /// The agent that hands over.
    pub old: String,
}

/// Add an intent node with its first edges, as policy decides: active, proposed or not.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IntentCreateRequestV1 {
    /// The only agent who may claim the task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assignee: Option<String>,
    /// Any JSON, usually an object with a `title`, a `description` and `labels`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attributes: Option<serde_json::Value>,
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// What another agent must verify before the task is completed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub criteria: Option<Vec<String>>,
    /// The nodes that must be closed before it can start.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub depends_on: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// A name that no other node of the board may have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// Its id. By default, the daemon makes a short one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_id: Option<String>,
    /// What kind of node it is.
    pub node_type: NodeType,
    /// Who is responsible for it. By default, the caller.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// The node that it is a part of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    /// The caller's own ruling. Only one with authority may approve, and anyone may deny.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy_decision: Option<Ruling>,
    /// A higher priority is claimed first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority: Option<i64>,
    /// Make the change wait for approval, whatever policy says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub propose: Option<bool>,
    /// Where the information came from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_refs: Option<Vec<SourceRefV1>>,
    /// The agents who may verify it. `human` stands for the operator.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verifiers: Option<Vec<String>>,
}

/// What kind of node it is.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NodeType {
    Artifact,
    Decision,
    Goal,
    Intent,
    Memory,
    Plan,
    Task,
}

/// Whether the proposal is approved or denied.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ruling {
    Approved,
    Denied,
}

/// Where a piece of information came from.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SourceRefV1 {
    /// A quotation from it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub excerpt: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// A hash of its content.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hash: Option<String>,
    /// What kind of source it is, such as `commit` or `file`.
    pub kind: String,
    /// Where to find it, such as a hash or a path.
    pub locator: String,
}

/// What became of a change.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OutcomeV1 {
    /// What policy decided.
    pub decision: PolicyDecisionEnum,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The id of the node or the edge.
    pub id: String,
    /// Set if the change waits for approval. For a new node, it is the node's id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proposal_id: Option<String>,
    /// The number of the decision's receipt, or null if nothing needed to change.
    pub receipt: Option<i64>,
    /// The rule that decided it.
    pub rule: String,
}

/// What policy decided.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PolicyDecisionEnum {
    Allow,
    Ask,
    Deny,
}

/// Change an open intent node, as policy decides, unless it has changed since it was read.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IntentUpdateRequestV1 {
    pub amendment: AmendmentV1,
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// Refuse the change unless the node's `updated_at` is still this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub if_updated_at: Option<String>,
    /// The node's id.
    pub node_id: String,
    /// The caller's own ruling. Only one with authority may approve, and anyone may deny.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy_decision: Option<Ruling>,
    /// Make the change wait for approval, whatever policy says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub propose: Option<bool>,
}

/// What an update changes. None leaves a field as it is, and `source_refs` are added.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AmendmentV1 {
    /// The only agent who may claim the task. An empty name leaves it to anyone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assignee: Option<String>,
    /// An object is merged into the node's, key by key. Any other value replaces them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attributes: Option<serde_json::Value>,
    /// The criteria that replace the task's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub criteria: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The new owner.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// The new priority.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority: Option<i64>,
    /// Sources to add.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_refs: Option<Vec<SourceRefV1>>,
    /// The attributes to remove.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unset: Option<Vec<String>>,
    /// The verifiers that replace the task's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verifiers: Option<Vec<String>>,
}

/// Deprecate or reopen an intent node, or complete one that is not a task, as policy decides.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IntentCloseRequestV1 {
    /// What to do with the node.
    pub action: IntentCloseRequestV1Action,
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The node's id.
    pub node_id: String,
    /// The caller's own ruling. Only one with authority may approve, and anyone may deny.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy_decision: Option<Ruling>,
    /// Make the change wait for approval, whatever policy says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub propose: Option<bool>,
    /// Where the information came from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_refs: Option<Vec<SourceRefV1>>,
}

/// What to do with the node.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum IntentCloseRequestV1Action {
    Complete,
    Deprecate,
    Reopen,
}

/// Add an edge between two intent nodes, as policy decides, unless it would close a cycle.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IntentLinkRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// How the first node relates to the second.
    pub edge_type: EdgeType,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The node that the edge leads from.
    pub from_node_id: String,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// Any JSON to keep with the edge.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<serde_json::Value>,
    /// The caller's own ruling. Only one with authority may approve, and anyone may deny.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy_decision: Option<Ruling>,
    /// Make the change wait for approval, whatever policy says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub propose: Option<bool>,
    /// The node that the edge leads to.
    pub to_node_id: String,
}

/// How the first node relates to the second.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EdgeType {
    Blocks,
    #[serde(rename = "context_for")]
    ContextFor,
    #[serde(rename = "depends_on")]
    DependsOn,
    Implements,
    #[serde(rename = "part_of")]
    PartOf,
}

/// Remove an edge between two intent nodes, as policy decides.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IntentUnlinkRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// How the first node relates to the second.
    pub edge_type: EdgeType,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The node that the edge leads from.
    pub from_node_id: String,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The caller's own ruling. Only one with authority may approve, and anyone may deny.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy_decision: Option<Ruling>,
    /// Make the change wait for approval, whatever policy says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub propose: Option<bool>,
    /// The node that the edge leads to.
    pub to_node_id: String,
}

/// Approve or deny another's proposal. The call's `cause` is kept as the reason.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IntentDecideRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The node's `updated_at` as the caller read it. Give it to approve a proposal although the
    /// node has changed since it was made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub if_updated_at: Option<String>,
    /// The proposal's id.
    pub proposal_id: String,
    /// Whether the proposal is approved or denied.
    pub ruling: Ruling,
}

/// Apply a batch whose `@intent/` nodes and edges become a working board, as policy decides.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IntentImportRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// The edits, or the last of them if others were staged.
    pub edits: Vec<EditElement>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// How many parts were staged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parts: Option<i64>,
    /// The name under which earlier edits were staged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upload: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BoardImportedV1 {
    /// Whether the import changed anything.
    pub changed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// How many nodes differ in the file, and were left as the graph had them.
    pub kept: i64,
    /// How many of the file's proposed changes were not imported, because they were addressed to
    /// another graph's authority.
    pub left_out: i64,
    /// How many of the imported nodes wait for approval.
    pub proposed: i64,
    /// The graph's version after the import.
    pub version: i64,
}

/// Add a note to a task or another intent node, and return its number.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaskNoteRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The id of the task or other node.
    pub node_id: String,
    /// The note.
    pub text: String,
}

/// Lease one task, or else the ready one of the highest priority if there is any.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaskClaimRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// How long the claim lasts. A session's claim lasts as long as the session instead.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lease_secs: Option<f64>,
    /// The task to claim. By default, the ready one with the highest priority.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_id: Option<String>,
}

/// Make a lease last `lease_secs` from now.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaskHeartbeatRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The claim's fence. If it is given, the call is refused once a later claim has replaced it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fence: Option<i64>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// How long the claim lasts. A session's claim lasts as long as the session instead.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lease_secs: Option<f64>,
    /// The task's id.
    pub node_id: String,
}

/// Give a claimed task back.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaskReleaseRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The claim's fence. If it is given, the call is refused once a later claim has replaced it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fence: Option<i64>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The task's id.
    pub node_id: String,
}

/// End another's claim of a task. It takes authority, unless the holder is an idle session.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaskTakeBackRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The claim's fence. If it is given, the call is refused once a later claim has replaced it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fence: Option<i64>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The task's id.
    pub node_id: String,
}

/// Pass a batch of one agent's open nodes to another, and return how many there were. Repeat
/// it until it returns 0. It takes authority over the graph.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaskHandOverRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The agent that takes its place.
    pub new: String,
    /// The agent that is leaving.
    pub old: String,
}

/// Report that a claimed task is done. It is completed at once unless it has criteria to
/// verify.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaskReportRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// What shows that the task is done, such as a commit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Vec<SourceRefV1>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The claim's fence. If it is given, the call is refused once a later claim has replaced it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fence: Option<i64>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The task's id.
    pub node_id: String,
}

/// Pass or fail another agent's report, on one criterion or on all that have no verdict yet.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaskVerifyRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// The criterion to judge. By default, all that have no verdict yet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub criterion: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The claim's fence. If it is given, the call is refused once a later claim has replaced it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fence: Option<i64>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The task's id.
    pub node_id: String,
    /// The reason for the verdict, which the worker is shown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// The verdict. It must be given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub passed: Option<bool>,
}

/// Wait until the caller could claim a task. Returns false if `wait` seconds pass first.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaskAwaitRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// How many seconds to wait.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wait: Option<f64>,
}

/// List the first tasks that the caller could claim, in the order in which it would get them.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaskReadyRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The most items to return.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<i64>,
}

/// List tasks by priority and then age, each with its state, its holder and what blocks it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaskListRequestV1 {
    /// Only those that this agent holds or is assigned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// The cursor of the previous page, to get the next one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// Only those below this node, by `part_of` and `implements` edges.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub goal: Option<String>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// Only the tasks that have this in their `labels` attribute.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// The most items to return.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<i64>,
    /// Sort by the time of the last change, the latest first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub newest_first: Option<bool>,
    /// Only the tasks that are below no goal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub no_goal: Option<bool>,
    /// Only the tasks in these states.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub states: Option<Vec<StateElement>>,
    /// Only the tasks that have all of these words in their id or their text attributes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

/// Where it stands on the board.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StateElement {
    #[serde(rename = "awaiting_verification")]
    AwaitingVerification,
    Blocked,
    Cancelled,
    Done,
    #[serde(rename = "in_progress")]
    InProgress,
    #[serde(rename = "lease_expired")]
    LeaseExpired,
    Proposed,
    Ready,
}

/// One page of a long result. A page may be short, or empty, without being the last.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaskListingV1 {
    /// Pass this as `cursor` to get the next page. It is null on the last page.
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The items on this page.
    pub items: Vec<TaskV1>,
    /// In a listing over many graphs, a sentence for each damaged graph that was left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing: Option<Vec<String>>,
}

/// A task as a board shows it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaskV1 {
    /// Its latest claim, if it has had one.
    pub attempt: Option<AttemptV1>,
    /// Some of the nodes that it waits for: its dependencies, its parents' dependencies, its
    /// parts, and a parent that is proposed or cancelled.
    pub blocked_by: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The goals among its parents, their parents, and so on.
    pub goals: Vec<String>,
    /// Who has claimed it, even if the lease has run out or its report waits.
    pub holder: Option<String>,
    /// Its latest note, with at most the first 1,000 characters of the text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_note: Option<TaskNoteV1>,
    pub node: IntentNodeV1,
    /// How many notes it has.
    pub notes: i64,
    /// What it is part of, or implements.
    pub parents: Vec<String>,
    /// Where it stands on the board.
    pub state: StateElement,
}

/// The latest claim of a task, and what came of it. Earlier ones are in its events.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AttemptV1 {
    /// What the worker gave with its report.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Vec<SourceRefV1>>,
    /// When the claim runs out, unless it is renewed.
    pub expires_at: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The latest verdict that failed the task, in this attempt or an earlier one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<VerdictV1>,
    /// A number that identifies this claim. It is greater than that of every earlier one.
    pub fence: i64,
    /// The agent that claimed the task.
    pub holder: String,
    /// The last thing that was done with it.
    pub last_action: LastAction,
    /// The agents whose claim of the task was ended by another, each with that claim's fence.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lost: Option<HashMap<String, i64>>,
    /// The task's id.
    pub node_id: String,
    /// How many times the task has been claimed, counting this time.
    pub number: i64,
    pub record: AttemptV1Record,
    /// What has become of this claim.
    pub state: TaskVerifyResult,
    /// The verdicts on the report so far.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdicts: Option<Vec<VerdictV1>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct VerdictV1 {
    /// The criterion that was judged.
    pub criterion: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The verifier's reason.
    pub note: String,
    /// Whether the criterion was met.
    pub passed: bool,
    /// The agent that judged it.
    pub verifier: String,
}

/// The last thing that was done with it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LastAction {
    Claim,
    Heartbeat,
    Release,
    Report,
    #[serde(rename = "take_back")]
    TakeBack,
    Verify,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AttemptV1Record {
    #[serde(rename = "intent_attempt")]
    IntentAttempt,
}

/// What has become of this claim.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskVerifyResult {
    Completed,
    Failed,
    Leased,
    Released,
    Reported,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaskNoteV1 {
    /// The agent that wrote it.
    pub author: String,
    /// When it was created.
    pub created_at: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The id of the node that it is on.
    pub node_id: String,
    /// Its position among the node's notes, from 1.
    pub number: i64,
    pub record: TaskNoteV1Record,
    /// The note.
    pub text: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskNoteV1Record {
    #[serde(rename = "intent_note")]
    IntentNote,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IntentNodeV1 {
    /// The one agent who may claim the task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assignee: Option<String>,
    /// Any JSON, usually an object with a `title`, a `description` and `labels`.
    pub attributes: Option<serde_json::Value>,
    /// When it was created.
    pub created_at: String,
    /// What verifiers must pass before a task is completed.
    pub criteria: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// A name that no other node of the board has.
    pub key: Option<String>,
    /// Its id on the board.
    pub node_id: String,
    /// What kind of node it is.
    pub node_type: NodeType,
    /// Who is responsible for it.
    pub owner: String,
    /// A higher priority is claimed first.
    pub priority: i64,
    pub record: IntentNodeV1Record,
    /// Where the information came from.
    pub source_refs: Vec<SourceRefV1>,
    /// Whether it waits for approval, is open, was completed or was cancelled.
    pub status: IntentNodeV1Status,
    /// When it was last changed.
    pub updated_at: String,
    /// The agents who may verify it. If there are none, anyone who works on the board may,
    /// except for the worker and the agents that it manages.
    pub verifiers: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum IntentNodeV1Record {
    #[serde(rename = "intent_node")]
    IntentNode,
}

/// Whether it waits for approval, is open, was completed or was cancelled.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum IntentNodeV1Status {
    Active,
    Completed,
    Deprecated,
    Proposed,
}

/// List the board's notices for the caller that it has not acknowledged.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaskNoticesRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// Whether to include the notices that were acknowledged and still hold.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub include_read: Option<bool>,
    /// The ids of more notices to leave out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seen: Option<Vec<String>>,
    /// How many seconds to wait.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wait: Option<f64>,
}

/// Mark notices as read, so that the caller does not get them again.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaskAcknowledgeRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The ids of the notices.
    pub ids: Vec<String>,
}

/// Get a task with its state, its holder and what blocks it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaskGetRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The task's id.
    pub node_id: String,
}

/// List a node's notes, oldest first.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaskNotesRequestV1 {
    /// The cursor of the previous page, to get the next one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The most items to return.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<i64>,
    /// The id of the task or other node.
    pub node_id: String,
}

/// One page of a long result. A page may be short, or empty, without being the last.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaskNoteListingV1 {
    /// Pass this as `cursor` to get the next page. It is null on the last page.
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The items on this page.
    pub items: Vec<TaskNoteV1>,
    /// In a listing over many graphs, a sentence for each damaged graph that was left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing: Option<Vec<String>>,
}

/// Get a task's latest claim, with its evidence and verdicts.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaskAttemptRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The task's id.
    pub node_id: String,
}

/// List the attempts that wait for verifiers.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaskReportsRequestV1 {
    /// The cursor of the previous page, to get the next one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The most items to return.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<i64>,
}

/// One page of a long result. A page may be short, or empty, without being the last.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AttemptListingV1 {
    /// Pass this as `cursor` to get the next page. It is null on the last page.
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The items on this page.
    pub items: Vec<AttemptV1>,
    /// In a listing over many graphs, a sentence for each damaged graph that was left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing: Option<Vec<String>>,
}

/// Get an intent node.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IntentGetRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The node's id.
    pub node_id: String,
}

/// Find intent nodes by type, owner, status and key, oldest first.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IntentFindRequestV1 {
    /// The cursor of the previous page, to get the next one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// Only the node with this key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// The most items to return.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<i64>,
    /// Only nodes of this type.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_type: Option<NodeType>,
    /// Only nodes with this owner.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// Only nodes with this status.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<IntentNodeV1Status>,
}

/// One page of a long result. A page may be short, or empty, without being the last.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IntentNodeListingV1 {
    /// Pass this as `cursor` to get the next page. It is null on the last page.
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The items on this page.
    pub items: Vec<IntentNodeV1>,
    /// In a listing over many graphs, a sentence for each damaged graph that was left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing: Option<Vec<String>>,
}

/// List the changes that wait for approval, oldest first, or the decided ones, latest first.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IntentProposalsRequestV1 {
    /// The cursor of the previous page, to get the next one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
    /// List the decided proposals in place of those that wait.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decided: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The most items to return.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<i64>,
}

/// One page of a long result. A page may be short, or empty, without being the last.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProposalListingV1 {
    /// Pass this as `cursor` to get the next page. It is null on the last page.
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The items on this page.
    pub items: Vec<ProposalV1>,
    /// In a listing over many graphs, a sentence for each damaged graph that was left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing: Option<Vec<String>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProposalV1 {
    /// The change that is proposed.
    pub action: ProposalV1Action,
    /// Those fields and attributes as it would leave them, without any that it removes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<HashMap<String, Option<serde_json::Value>>>,
    /// For a change to a node, the fields to change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub amendment: Option<AmendmentV1>,
    /// The fields and attributes that it would change, as they were when it was proposed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<HashMap<String, Option<serde_json::Value>>>,
    /// When it was created.
    pub created_at: String,
    /// When it was decided.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decided_at: Option<String>,
    /// Who approved or denied it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decided_by: Option<String>,
    /// The `cause` that was given with the decision.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decision_reason: Option<String>,
    /// For a link or an unlink, the edge.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edge: Option<IntentEdgeV1>,
    /// The edges that a new node gets once it is approved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edges: Option<Vec<IntentEdgeV1>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The node to change, or the edge's source.
    pub node_id: String,
    /// The proposal's id.
    pub proposal_id: String,
    /// The agent that proposed it.
    pub proposer: String,
    /// The `cause` that the proposer gave.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub record: ProposalV1Record,
    /// Whether it still waits, or how it was decided.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<ProposalV1State>,
}

/// The change that is proposed.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProposalV1Action {
    Complete,
    Create,
    Deprecate,
    Link,
    Reopen,
    Unlink,
    Update,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IntentEdgeV1 {
    /// When it was created.
    pub created_at: String,
    /// The edge's id.
    pub edge_id: String,
    /// How the first node relates to the second.
    pub edge_type: EdgeType,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The node that the edge leads from.
    pub from_node_id: String,
    /// Any JSON that was given with the edge.
    pub metadata: Option<serde_json::Value>,
    /// The node that the edge leads to.
    pub to_node_id: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProposalV1Record {
    #[serde(rename = "intent_proposal")]
    IntentProposal,
}

/// Whether it still waits, or how it was decided.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProposalV1State {
    Approved,
    Denied,
    Waiting,
}

/// Get a proposal, with who decided it and why, if anyone has.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IntentProposalRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The proposal's id.
    pub proposal_id: String,
}

/// Get the intent nodes within `depth` edges of a root, and the edges that were followed.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IntentSubgraphRequestV1 {
    /// How many edges to follow from the root.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub depth: Option<i64>,
    /// Which way to follow edges.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub direction: Option<Direction>,
    /// Follow only edges of these types.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edge_types: Option<Vec<EdgeType>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The most items to return.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<i64>,
    /// The node to start from.
    pub root_node_id: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IntentSubgraphV1 {
    /// False if a limit cut it short.
    pub complete: bool,
    /// The edges that were followed.
    pub edges: Vec<IntentEdgeV1>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The root first, then by distance.
    pub nodes: Vec<IntentNodeV1>,
}

/// Sort the open nodes that are connected to a root into now, next and later.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IntentProjectRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The most items to return.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<i64>,
    /// The time to compute it for. By default, the present.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub now: Option<String>,
    /// The node to start from.
    pub root_node_id: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProjectionV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    pub later: BucketV1,
    pub next: BucketV1,
    pub now: BucketV1,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BucketV1 {
    /// How many nodes belong here.
    pub count: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// By priority. There are fewer than `count` if a limit cut them short.
    pub nodes: Vec<IntentNodeV1>,
}

/// List the history of the board, oldest first.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IntentEventsRequestV1 {
    /// Only what this agent did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actor: Option<String>,
    /// The cursor of the previous page, to get the next one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The most items to return.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<i64>,
    /// Only what was done to this node.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_id: Option<String>,
}

/// One page of a long result. A page may be short, or empty, without being the last.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IntentEventListingV1 {
    /// Pass this as `cursor` to get the next page. It is null on the last page.
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The items on this page.
    pub items: Vec<IntentEventV1>,
    /// In a listing over many graphs, a sentence for each damaged graph that was left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing: Option<Vec<String>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IntentEventV1 {
    /// What was done.
    pub action: String,
    /// The agent that did it.
    pub actor: String,
    /// The changed record as it was afterwards.
    pub after_state: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The changed record as it was before.
    pub before_state: Option<HashMap<String, Option<serde_json::Value>>>,
    /// Why the change is made. The graph's history keeps it.
    pub cause: Option<String>,
    /// The graph's version after the event.
    pub event_id: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// What policy decided.
    pub policy_decision: PolicyDecisionEnum,
    /// The rule that decided it.
    pub rule: String,
    /// The id of the node or edge that it was done to.
    pub target: String,
    /// When it happened.
    pub timestamp: String,
}

/// List the graph's receipts, in order. A cursor is the number of the last one that was read.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReceiptListRequestV1 {
    /// The cursor of the previous page, to get the next one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The most items to return.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<i64>,
}

/// One page of a long result. A page may be short, or empty, without being the last.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReceiptListingV1 {
    /// Pass this as `cursor` to get the next page. It is null on the last page.
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The items on this page.
    pub items: Vec<ReceiptV1>,
    /// In a listing over many graphs, a sentence for each damaged graph that was left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing: Option<Vec<String>>,
}

/// A signed decision. It holds none of users' content, so a purge leaves the chain whole.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReceiptV1 {
    /// What was done.
    pub action: String,
    /// The agent that did it.
    pub actor: String,
    /// What policy decided.
    pub decision: PolicyDecisionEnum,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The hash of the graph's event before this decision, which fixes what was decided on.
    pub log_hash: String,
    /// Its position in the graph's chain of receipts, from 1.
    pub number: i64,
    /// SHA-256 of what the receipt before this one signed. Empty in the first.
    pub previous: String,
    pub record: ReceiptV1Record,
    /// The rule that decided it.
    pub rule: String,
    /// The daemon's Ed25519 signature, in hex.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signature: Option<String>,
    /// The id of the node or edge that it was done to.
    pub target: String,
    /// When the decision was made, in ISO 8601.
    pub time: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReceiptV1Record {
    #[serde(rename = "intent_receipt")]
    IntentReceipt,
}

/// Get the Ed25519 public key that receipts are checked with, in hex.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReceiptKeyRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LeaseV1 {
    /// When the claim runs out, unless it is renewed.
    pub expires_at: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// A number that identifies this claim. It is greater than that of every earlier one.
    pub fence: i64,
    /// The agent that claimed the task.
    pub holder: String,
    /// The task's id.
    pub node_id: String,
}

/// Something that the board has to tell one agent.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NoticeV1 {
    /// The agent that reported the task, failed it or now holds it, if any.
    pub by: Option<String>,
    /// For a failed check, the criterion and the verifier's note.
    pub detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// What to acknowledge it by.
    pub id: String,
    /// What happened: the task was assigned to the agent, is no longer blocked, awaits its
    /// verdict, failed a check, was taken from it, or was cancelled while it held it.
    pub kind: NoticeV1Kind,
    /// The task.
    pub node_id: String,
    /// The start of the task's title.
    pub title: String,
}

/// What happened: the task was assigned to the agent, is no longer blocked, awaits its
/// verdict, failed a check, was taken from it, or was cancelled while it held it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NoticeV1Kind {
    Assigned,
    Cancelled,
    Failed,
    Lost,
    Unblocked,
    Verify,
}

/// Reserve all of the patterns or none, and return their expiry. One's own are renewed.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReservationTakeRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// How long they last. A session's reservations last as long as the session instead.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lease_secs: Option<f64>,
    /// Paths or glob patterns, relative to the repository's root.
    pub patterns: Vec<String>,
    /// Why they are reserved. It is shown to those who are refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The repository that the files are in, if the team works in several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repository: Option<String>,
    /// Whether other shared reservations may overlap them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shared: Option<bool>,
    /// A task that the caller has claimed. The reservations also end with that claim.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
}

/// End reservations, and return how many there were.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReservationReleaseRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// Another agent whose reservations to end. It takes authority, unless it is an idle session.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub holder: Option<String>,
    /// Refuse the call unless the holder still has every one of `patterns`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub if_held: Option<bool>,
    /// Forget the holder's lost reservations, and leave those that are in force.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lost: Option<bool>,
    /// The patterns as they were reserved. By default, all of the holder's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patterns: Option<Vec<String>>,
    /// Only the reservations that apply to this repository.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repository: Option<String>,
}

/// List the reservations in force, sorted by pattern.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReservationListRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// Only this agent's reservations.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub holder: Option<String>,
    /// List the reservations that another agent ended or took over, in place of those in force.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lost: Option<bool>,
    /// Only the reservations that cover any of these files or folders.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paths: Option<Vec<String>>,
    /// Only the reservations that apply to this repository.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repository: Option<String>,
}

/// One agent's lease on the files that match a pattern.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReservationV1 {
    /// When it ends unless it is renewed. A session's lasts as long as the session.
    pub expires_at: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The agent that has reserved it.
    pub holder: String,
    /// Whether its holder is an idle session, so that reserving the same files takes them over.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idle: Option<bool>,
    /// In a list of lost reservations, the agent that ended it or took it over.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lost_to: Option<String>,
    /// A path or a glob pattern, relative to the repository's root.
    pub pattern: String,
    /// Why the holder reserved it.
    pub reason: String,
    /// The repository that it applies to. If this is empty, it applies to all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repository: Option<String>,
    /// Whether it may overlap other shared reservations.
    pub shared: bool,
    /// The task with whose claim it also ends.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
}

/// Give a graph a taxonomy, with no nodes. It changes nothing if one with this schema exists.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaxonomyInitRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    pub policy: TaxonomyPolicyV1,
    pub schema: TaxonomySchemaV1,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaxonomyPolicyV1 {
    /// Which proposals need no review: none, those that add at most a leaf, or all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval: Option<Approval>,
    /// In a search, the weight of the match of the text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bm25_weight: Option<f64>,
    /// A valid proposal with at least this confidence is approved. 1 turns that off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confidence: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// In a search, the weight of how near a node's tag is to the query's path.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub graph_weight: Option<f64>,
    /// Who may classify without reading the graph: `agent:<id>`, `team:<name>` or `*`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub open_to: Option<Vec<String>>,
    /// The share of right answers that the similarity cache aims for. 1 turns the cache off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub precision: Option<f64>,
    /// Which of the graph's readers may review the proposals of others.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reviewers: Option<Vec<String>>,
}

/// Which proposals need no review: none, those that add at most a leaf, or all.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Approval {
    Any,
    #[serde(rename = "extend-leaves")]
    ExtendLeaves,
    Strict,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaxonomySchemaV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// AgentX's axis for where a message came from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub leaf_input: Option<AxisV1>,
    /// AgentX's axis for what a message led to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub leaf_output: Option<AxisV1>,
    /// The levels of the tree, from the root down.
    pub levels: Vec<TaxonomyLevelV1>,
    /// AgentX's version of the schema. With 1, exported ids have dashes for dots.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<i64>,
}

/// An attribute that the nodes of one level have.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AxisV1 {
    /// What it means, for the model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The attribute's name.
    pub name: String,
    /// Whether a node may lack it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub optional: Option<bool>,
    /// The level of the nodes that a `ref` axis may name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ref_level: Option<String>,
    /// Whether a value is one of `values`, free text, or the id of another node.
    #[serde(rename = "type")]
    pub axis_v1_type: TypeEnum,
    /// The allowed values of an `enum` axis.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub values: Option<Vec<String>>,
}

/// Whether a value is one of `values`, free text, or the id of another node.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TypeEnum {
    Enum,
    Free,
    Ref,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaxonomyLevelV1 {
    /// The attributes of the nodes at this level.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub axes: Option<Vec<AxisV1>>,
    /// What the level means, for the model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The level's name, such as `category`.
    pub id: String,
}

/// Replace the policy.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaxonomyConfigureRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    pub policy: TaxonomyPolicyV1,
}

/// Get a taxonomy's schema and policy.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaxonomyDescribeRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaxonomySetupV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    pub policy: TaxonomyPolicyV1,
    pub schema: TaxonomySchemaV1,
}

/// List a taxonomy's nodes, oldest first.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaxonomyNodesRequestV1 {
    /// The cursor of the previous page, to get the next one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The most items to return.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<i64>,
}

/// One page of a long result. A page may be short, or empty, without being the last.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaxonomyNodeListingV1 {
    /// Pass this as `cursor` to get the next page. It is null on the last page.
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The items on this page.
    pub items: Vec<TaxonomyNodeV1>,
    /// In a listing over many graphs, a sentence for each damaged graph that was left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing: Option<Vec<String>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaxonomyNodeV1 {
    /// The values of its level's axes, by name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub axes: Option<HashMap<String, String>>,
    /// When it was added.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created_at: Option<String>,
    /// Who added it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created_by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// Its id, which is unique in the taxonomy.
    pub id: String,
    /// The id of its level.
    pub level: String,
    /// Its parent's id, or null for a root.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_id: Option<String>,
}

/// Classify a message from the caches, or else tag it by keywords. It calls no language
/// model.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaxonomyClassifyRequestV1 {
    /// Where the message was sent, such as `slack`. It is part of the fingerprint.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub channel: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// Who sent the message. It is part of the fingerprint.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sender: Option<String>,
    /// The message.
    pub text: String,
    /// How many seconds to wait if the similarity cache has not learned anything yet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wait: Option<f64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ClassificationV1 {
    /// The model's confidence, or the cosine with the most similar example.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confidence: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The hash that identifies the message.
    pub fingerprint: String,
    /// Why it is not approved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// Its path, as ids from the root. Empty if it is unclassified.
    pub path: Vec<String>,
    /// Whether the exact cache, the similarity cache, a model or keywords answered.
    pub source: ClassificationV1Source,
    /// Whether the path is approved or waits for review, or there is none.
    pub status: ClassificationV1Status,
    /// Tags from keywords, which are given when there is no path.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tags: Option<Vec<String>>,
}

/// Whether the exact cache, the similarity cache, a model or keywords answered.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClassificationV1Source {
    Cache,
    Keywords,
    Llm,
    Similar,
}

/// Whether the path is approved or waits for review, or there is none.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClassificationV1Status {
    Approved,
    Pending,
    Unclassified,
}

/// Claim a message before asking a model about it, and get what the model needs. If another
/// caller has claimed it, this waits for that one to finish and returns null. Then classify
/// the message again.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaxonomyClaimRequestV1 {
    /// Where the message was sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub channel: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// How long the claim lasts, and how long to wait for another caller's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds: Option<f64>,
    /// Who sent the message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sender: Option<String>,
    /// The message.
    pub text: String,
}

/// Give up a claim without a proposal.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaxonomyReleaseRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The fingerprint of the claimed message.
    pub fingerprint: String,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
}

/// Find an existing path that seems to mean the same as a proposed new one.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaxonomyOfferRequestV1 {
    /// The axes of the nodes that it would add, by id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub axes: Option<HashMap<String, HashMap<String, String>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The proposed path, as ids from the root.
    pub path: Vec<String>,
}

/// Record a model's answer, which the policy approves or leaves pending. A message that is
/// already approved or pending is not changed.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaxonomyProposeRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// The model's confidence, from 0 to 1. Any other value is ignored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confidence: Option<f64>,
    pub example: ExampleV1,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
}

/// A message, and the path that it belongs to.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExampleV1 {
    /// The axes of the nodes that the path adds, by id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub axes: Option<HashMap<String, HashMap<String, String>>>,
    /// Where the message was sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub channel: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// Its path, as ids from the root.
    pub path: Vec<String>,
    /// Who sent the message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sender: Option<String>,
    /// The message.
    pub text: String,
}

/// List the classifications that wait for review, oldest first, with their messages.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaxonomyPendingRequestV1 {
    /// The cursor of the previous page, to get the next one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The most items to return.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<i64>,
}

/// One page of a long result. A page may be short, or empty, without being the last.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PendingClassificationListingV1 {
    /// Pass this as `cursor` to get the next page. It is null on the last page.
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The items on this page.
    pub items: Vec<PendingClassificationV1>,
    /// In a listing over many graphs, a sentence for each damaged graph that was left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing: Option<Vec<String>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PendingClassificationV1 {
    pub entry: LedgerEntryV1,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// Whether the caller may approve or reject it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub may_review: Option<bool>,
    /// What approving it would add.
    pub new_nodes: Vec<TaxonomyNodeV1>,
    /// An existing path that seems to mean the same.
    pub offered: Option<Vec<String>>,
    /// Why it cannot be approved as it stands.
    pub problem: Option<String>,
}

/// A line of the ledger. A message's last line is the one that is in effect.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LedgerEntryV1 {
    /// Who proposed or taught it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// The axes that were proposed for new nodes, by id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub axes: Option<HashMap<String, HashMap<String, String>>>,
    /// Where the message was sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub channel: Option<String>,
    /// The model's confidence, from 0 to 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confidence: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The hash that identifies the message.
    pub fingerprint: String,
    /// AgentX's `input` and `output`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub leaf: Option<HashMap<String, String>>,
    /// The message's path, as ids from the root.
    pub path: Vec<String>,
    /// Why the reviewer decided as they did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Who reviewed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reviewer: Option<String>,
    /// Who sent the message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sender: Option<String>,
    /// Whether a model chose the path, a person did, or it came from a peer's cache.
    pub source: LedgerEntryV1Source,
    /// Whether the path is pending, approved or rejected.
    pub status: TaxonomyProposeResult,
    /// The whole message, or as much of it as a peer gave.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// When the line was written.
    pub time: String,
}

/// Whether a model chose the path, a person did, or it came from a peer's cache.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LedgerEntryV1Source {
    Cache,
    Llm,
    User,
}

/// Whether the path is pending, approved or rejected.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaxonomyProposeResult {
    Approved,
    Pending,
    Rejected,
}

/// Approve or reject a classification. The caller needs full access, or must be one of the
/// policy's reviewers and not the proposer.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaxonomyReviewRequestV1 {
    /// Corrections to the axes of the nodes that it adds, by id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub axes: Option<HashMap<String, HashMap<String, String>>>,
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// Whether to approve or reject it.
    pub decision: TaxonomyReviewRequestV1Decision,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The fingerprint of the classified message.
    pub fingerprint: String,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The time of the entry that was reviewed. If it has changed since, the call fails.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub if_time: Option<String>,
    /// A path to approve in place of the proposed one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<Vec<String>>,
    /// Why, for the ledger.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// Whether to approve or reject it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaxonomyReviewRequestV1Decision {
    Approve,
    Reject,
}

/// Approve labelled examples, and add the nodes of their paths: all of them or none.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaxonomyTeachRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// The messages, each with its path.
    pub examples: Vec<ExampleV1>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
}

/// Wait until the similarity cache knows all that is approved. False if `wait` was too short.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaxonomyAwaitLearningRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The most seconds to wait.
    pub wait: f64,
}

/// List the lines of the ledger, which records every classification and review.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaxonomyLedgerRequestV1 {
    /// The cursor of the previous page, to get the next one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The most items to return.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<i64>,
    /// Whether to start with the newest line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub newest_first: Option<bool>,
    /// List only each message's last line, and only if it has this status.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<TaxonomyProposeResult>,
}

/// One page of a long result. A page may be short, or empty, without being the last.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LedgerEntryListingV1 {
    /// Pass this as `cursor` to get the next page. It is null on the last page.
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The items on this page.
    pub items: Vec<LedgerEntryV1>,
    /// In a listing over many graphs, a sentence for each damaged graph that was left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing: Option<Vec<String>>,
}

/// Move a node's messages, children and references to another of its level, and remove it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaxonomyMergeRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The id of the node to remove.
    pub source: String,
    /// The id of the node that takes over from it.
    pub target: String,
}

/// Remove a node and all below it, and reject the classifications that lead through it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaxonomyRemoveRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The id of the node to remove.
    pub id: String,
}

/// Check that a peer's schema has the same level ids, before an import. An empty taxonomy
/// takes the peer's schema instead, and a graph with no taxonomy gets one.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaxonomyAdoptSchemaRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    pub policy: TaxonomyPolicyV1,
    pub schema: TaxonomySchemaV1,
}

/// Add a peer's nodes. Local nodes, merges and removals take precedence.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaxonomyAdoptNodesRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The nodes. Those that they refer to must exist, or be in the same call.
    pub nodes: Vec<TaxonomyNodeV1>,
}

/// The counts of one kind of item in an import.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaxonomyTallyV1 {
    /// How many were added.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub added: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// How many were invalid.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed: Option<i64>,
    /// How many the taxonomy already had.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub present: Option<i64>,
    /// Why some failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problems: Option<Vec<String>>,
}

/// Add a peer's classifications. A message that is already in the ledger is left as it is.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaxonomyAdoptMessagesRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// For each message, its ledger lines, oldest first.
    pub messages: Vec<Vec<LedgerEntryV1>>,
}

/// Get the current path of each id: its successor's if it was merged, and empty if unknown.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaxonomyResolveRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The ids of taxonomy nodes.
    pub ids: Vec<String>,
}

/// Get the weights with which a search prefers the nodes that are tagged near one node.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaxonomyAffinityRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The node to prefer, or null to get only the policy's weights.
    pub id: Option<String>,
}

/// How much each tag counts in a search that prefers one node.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AffinityV1 {
    /// For each node id, the share of its path that it has in common with that node's, if any.
    pub ancestry: HashMap<String, f64>,
    /// The policy's weight for the match of the text.
    pub bm25_weight: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The policy's weight for `ancestry`.
    pub graph_weight: f64,
}

/// What a model needs in order to classify one message.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BriefV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The nodes nearest to the message, and their ancestors. Parents come first.
    pub nodes: Vec<TaxonomyNodeV1>,
    pub schema: TaxonomySchemaV1,
}

/// Add the entities, then the observations, then the relations, skipping those that exist.
/// An observation of an unknown entity fails the whole call. A relation's ends need not
/// exist.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EntityAddRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// The entities to add.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entities: Option<Vec<EntityV1>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The observations to add to entities that exist.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observations: Option<Vec<ObservationsV1>>,
    /// The relations to add.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub relations: Option<Vec<RelationV1>>,
}

/// A person, thing or idea.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[serde(deny_unknown_fields)]
pub struct EntityV1 {
    /// What kind of thing it is, such as person.
    pub entity_type: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// Its name, which identifies it. Letter case counts.
    pub name: String,
    /// Short statements about it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observations: Option<Vec<String>>,
}

/// Some observations of one entity.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[serde(deny_unknown_fields)]
pub struct ObservationsV1 {
    /// The text of each observation.
    pub contents: Vec<String>,
    /// The name of the entity.
    pub entity_name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
}

/// A directed link between two entities.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[serde(deny_unknown_fields)]
pub struct RelationV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The name of the entity at which it starts.
    pub from: String,
    /// What it says, in the active voice, such as works_at.
    pub relation_type: String,
    /// The name of the entity at which it ends.
    pub to: String,
}

/// Which of the given items were new.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AddedV1 {
    /// False if the graph was already as asked, in which case no event was written.
    pub changed: bool,
    /// The positions of the new entities.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entities: Option<Vec<i64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// For each item of `observations`, the positions of the new texts in its `contents`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observations: Option<Vec<Vec<i64>>>,
    /// The positions of the new relations.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub relations: Option<Vec<i64>>,
    /// The graph's version after the write.
    pub version: i64,
}

/// Remove observations, relations, and the named entities with their relations and facts.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EntityDeleteRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The entities to remove. A fact that has other subjects too stays for those.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub names: Option<Vec<String>>,
    /// The observations or current facts to remove, by their exact text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observations: Option<Vec<ObservationsV1>>,
    /// The relations to remove.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub relations: Option<Vec<RelationV1>>,
}

/// Get a page of entities, oldest first, and the relations that have one of them at an end.
/// With neither `names` nor `query`, it lists every relation. An entity with many
/// observations comes on several pages, with some of them on each.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EntityListRequestV1 {
    /// Where the previous page ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// Whether an entity's current facts count among its observations.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub facts: Option<bool>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// Only the entities with these names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub names: Option<Vec<String>>,
    /// Text that the name, the type or an observation must hold, in any letter case.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub query: Option<String>,
}

/// A page of entities and relations.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnowledgeV1 {
    /// Pass this to get the next page. It is absent on the last.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
    /// The entities, oldest first.
    pub entities: Vec<EntityV1>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The relations, oldest first.
    pub relations: Vec<RelationV1>,
}

/// Find the latest items of a LangGraph store that have an id prefix and pass a filter. One
/// call looks at only a range of the ids, and the caller merges the results of several.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LanggraphFindRequestV1 {
    /// The cursor of the previous page, to get the next one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The most items to return.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<i64>,
    /// The caller's clock, in seconds since 1970. Items that expire by then are left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub now: Option<f64>,
    /// What the items' ids must start with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prefix: Option<String>,
    /// A filter on the items' values. Empty matches every item.
    #[serde(rename = "where")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub langgraph_find_request_v1_where: Option<HashMap<String, Option<serde_json::Value>>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FoundItemsV1 {
    /// Where to go on, or None at the end.
    pub cursor: Option<String>,
    /// The ids and versions of the expired items that were met, for the caller to remove.
    pub expired: HashMap<String, i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The items that passed the filter, the most recently put first.
    pub items: Vec<NodeV1>,
}

/// Get when the graph was last restored from a backup, in microseconds, or 0 if never.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EventEpochRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
}

/// Get a graph's events after a version.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EventReadRequestV1 {
    /// Return only what came after this version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The most items to return.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<i64>,
    /// How many seconds to wait if there is nothing new yet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wait: Option<f64>,
}

/// Get the bus's messages after a version. A final `*` in `topic` matches any ending.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BusReadRequestV1 {
    /// Return only what came after this version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The most items to return.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<i64>,
    /// The topic to read. A final `*` matches any ending.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topic: Option<String>,
    /// How many seconds to wait if there is nothing new yet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wait: Option<f64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BusMessageFeedV1 {
    /// What to pass as `after` next.
    pub cursor: i64,
    /// Whether nothing more will come, as in a conversation that is closed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended: Option<bool>,
    /// It changes when the graph is restored from a backup, which makes earlier cursors void.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub epoch: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// What came after the given version, oldest first.
    pub items: Vec<BusMessageV1>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BusMessageV1 {
    /// What it carries.
    pub data: HashMap<String, Option<serde_json::Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The agent that published it.
    pub sender: String,
    /// When it was published.
    pub time: String,
    /// The topic that it was published under.
    pub topic: String,
    /// The message's number on the bus. Pass it as `after` to continue from here.
    pub version: i64,
}

/// Send a message to a topic's subscribers.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BusPublishRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// What the message carries.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<HashMap<String, Option<serde_json::Value>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The topic to publish under.
    pub topic: String,
}

/// Start a conversation between the two agents in the name, unless one is going on.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChannelDirectRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// What the conversation is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topic: Option<String>,
}

/// Start a group of the caller and `members`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChannelGroupRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The other members.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub members: Option<Vec<String>>,
    /// Let any agent join.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub open: Option<bool>,
    /// What the conversation is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topic: Option<String>,
}

/// Start a conversation of exactly the caller and `members` about `topic`, unless one is
/// going on. Returns null if this group's members have changed. The caller then tries the
/// next name.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChannelReuseRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The other members.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub members: Option<Vec<String>>,
    /// What the conversation is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topic: Option<String>,
}

/// Let an agent join a group.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChannelInviteRequestV1 {
    /// The agent to invite.
    pub agent: String,
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
}

/// Become a member of a group that is open, or that invited the caller.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChannelJoinRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
}

/// Put an agent out of a group, or withdraw its invitation. For the creator or the operator.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChannelRemoveMemberRequestV1 {
    /// The agent to remove.
    pub agent: String,
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
}

/// Stop being a member. The last to leave closes the conversation.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChannelLeaveRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
}

/// Send a message as the caller. Returns its id.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChannelSendRequestV1 {
    /// When it was said, if that was not now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<String>,
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// Makes the message a question, which stays open until someone replies to it. The list
    /// holds the answers that it offers, and may be empty.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub choices: Option<Vec<String>>,
    /// The conversation that the caller is looking at. If another has begun, the call is refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conversation: Option<i64>,
    /// Properties for programs to read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<HashMap<String, Option<serde_json::Value>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The id of the message that it answers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply_to: Option<i64>,
    /// The message.
    pub text: String,
}

/// From now on, put the messages of its project's channel in the calling session's inbox.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChannelSubscribeRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
}

/// Move the caller's read cursor forward to a message.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChannelAcknowledgeRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// The message's epoch. If the channel has been restored since, the cursor does not move.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub epoch: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The id of the last message that was read.
    pub message: i64,
}

/// End the conversation and write its record. Returns the conversation's number.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChannelCloseRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// The summary's vector. By default the daemon's model computes it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub embedding: Option<Vec<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// What was said, in short. By default it is extracted from the messages.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
}

/// Get a channel's topic, members and state.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChannelInfoRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
}

/// A channel's latest conversation.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChannelInfoV1 {
    /// Whether the conversation has ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub closed: Option<bool>,
    /// The conversation's number in the channel, from 1.
    pub conversation: i64,
    /// The agent that began the conversation.
    pub creator: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The id of the conversation's first message.
    pub first_message: i64,
    /// The agents that may join and have not yet.
    pub invited: Vec<String>,
    /// The id of the channel's latest message, or 0 if it has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_message: Option<i64>,
    /// The agents that take part now.
    pub members: Vec<String>,
    /// The channel's name.
    pub name: String,
    /// Whether any agent may join.
    pub open: bool,
    /// When the conversation began.
    pub opened_at: String,
    /// Everyone who is or was a member.
    pub participants: Vec<String>,
    /// What the conversation is about.
    pub topic: String,
}

/// Get the id of the last message that the caller acknowledged.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChannelCursorRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
}

/// Get the messages after an id. With `conversation`, the feed ends where that one was
/// closed.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChannelMessagesRequestV1 {
    /// Return only what came after this version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<i64>,
    /// Only the messages of the conversation with this number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conversation: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The most items to return.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<i64>,
    /// How many seconds to wait if there is nothing new yet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wait: Option<f64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MessageFeedV1 {
    /// What to pass as `after` next.
    pub cursor: i64,
    /// Whether nothing more will come, as in a conversation that is closed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended: Option<bool>,
    /// It changes when the graph is restored from a backup, which makes earlier cursors void.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub epoch: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// What came after the given version, oldest first.
    pub items: Vec<MessageV1>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MessageV1 {
    /// When it was said, if its sender gave a time. `sent_at` is when the daemon took it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<String>,
    /// The channel's name.
    pub channel: String,
    /// Set if the message is a question: the answers that it offers, which may be none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub choices: Option<Vec<String>>,
    /// The conversation's number in the channel, from 1.
    pub conversation: i64,
    /// Properties for programs to read.
    pub data: HashMap<String, Option<serde_json::Value>>,
    /// A number that changes when the channel is restored from a backup, since ids may then be
    /// used again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub epoch: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// Its number in the channel, from 1, counted across all conversations.
    pub id: i64,
    /// The message of the same channel that it answers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply_to: Option<i64>,
    /// The agent that sent it. The person in charge is `@operator`.
    pub sender: String,
    /// When the daemon received it.
    pub sent_at: String,
    /// The message.
    pub text: String,
}

/// Get the record of one closed conversation, by default the latest.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChannelRecordRequestV1 {
    /// The conversation's number. By default, the latest that was closed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conversation: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
}

/// List the open channels that the caller is a member of, or else is invited to.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChannelListRequestV1 {
    /// The cursor of the previous page, to get the next one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// List the groups that have invited the caller instead.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub invited: Option<bool>,
    /// The most items to return.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<i64>,
}

/// List the records of the conversations that the caller took part in.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChannelRecordsRequestV1 {
    /// The cursor of the previous page, to get the next one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The most items to return.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<i64>,
}

/// One page of a long result. A page may be short, or empty, without being the last.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ConversationRecordListingV1 {
    /// Pass this as `cursor` to get the next page. It is null on the last page.
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The items on this page.
    pub items: Vec<ConversationRecordV1>,
    /// In a listing over many graphs, a sentence for each damaged graph that was left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing: Option<Vec<String>>,
}

/// The permanent record of a closed conversation.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ConversationRecordV1 {
    /// The channel's name.
    pub channel: String,
    /// When the conversation ended.
    pub closed_at: String,
    /// The agent that ended it.
    pub closed_by: String,
    /// The conversation's number in the channel, from 1.
    pub conversation: i64,
    /// The summary's vector. It is null until a model has computed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub embedding: Option<Vec<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The id of the conversation's first message.
    pub first_message: i64,
    /// How many messages it had.
    pub message_count: i64,
    /// The model that made the embedding, or None if the caller supplied it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// When the conversation began.
    pub opened_at: String,
    /// Everyone who is or was a member.
    pub participants: Vec<String>,
    /// What was said, in short.
    pub summary: String,
    /// What the conversation is about.
    pub topic: String,
}

/// List the same records as `channel.records`, the latest closed first. A cursor suits any
/// shard.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChannelClosedRequestV1 {
    /// The cursor of the previous page, to get the next one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The most items to return.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<i64>,
}

/// Let `new` read what `old` may read of its channels so far. Returns their names.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChannelHandOverRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The agent that takes its place.
    pub new: String,
    /// The agent that is leaving.
    pub old: String,
}

/// List the unanswered questions to the caller, whether or not it has read them.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct InboxQuestionsRequestV1 {
    /// Where the previous page ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The most questions to return.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<i64>,
}

/// One page of a long result. A page may be short, or empty, without being the last.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MessageListingV1 {
    /// Pass this as `cursor` to get the next page. It is null on the last page.
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The items on this page.
    pub items: Vec<MessageV1>,
    /// In a listing over many graphs, a sentence for each damaged graph that was left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing: Option<Vec<String>>,
}

/// Get others' messages that the caller has not acknowledged, past those that it has `seen`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct InboxReadRequestV1 {
    /// By channel, the epoch of the message in `seen`, unless it is 0. If the channel's epoch
    /// has changed since, its entry in `seen` is ignored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub epochs: Option<HashMap<String, i64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The most items to return.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<i64>,
    /// By channel, the id of the last message to leave out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seen: Option<HashMap<String, i64>>,
    /// How many seconds to wait if there is no message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wait: Option<f64>,
}

/// Get the same messages as `inbox.read`, and which damaged channels were left out.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct InboxPageRequestV1 {
    /// By channel, the epoch of the message in `seen`, unless it is 0. If the channel's epoch
    /// has changed since, its entry in `seen` is ignored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub epochs: Option<HashMap<String, i64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The most items to return.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<i64>,
    /// By channel, the id of the last message to leave out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seen: Option<HashMap<String, i64>>,
    /// How many seconds to wait if there is no message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wait: Option<f64>,
}

/// The outcome of a write.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WrittenV1 {
    /// False if the graph was already as asked, in which case no event was written.
    pub changed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's version after the write.
    pub version: i64,
}

/// Get one agent.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentGetRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The agent's id.
    pub id: String,
}

/// List the agents that the caller may see.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentListRequestV1 {
    /// The cursor of the previous page, to get the next one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The most items to return.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<i64>,
}

/// One page of a long result. A page may be short, or empty, without being the last.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentListingV1 {
    /// Pass this as `cursor` to get the next page. It is null on the last page.
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The items on this page.
    pub items: Vec<AgentV1>,
    /// In a listing over many graphs, a sentence for each damaged graph that was left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing: Option<Vec<String>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentV1 {
    /// A number that rises each time the agent's key is rotated.
    pub epoch: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The agent's id.
    pub id: String,
    /// The id of its manager, if it has one.
    pub manager: Option<String>,
    /// The names of the agent's teams.
    pub teams: Vec<String>,
}

/// Register an agent.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentAddRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The agent's id.
    pub id: String,
    /// The id of its manager, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub manager: Option<String>,
    /// The names of the agent's teams.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub teams: Option<Vec<String>>,
}

/// Put an agent under another, or under none.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentSetManagerRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The agent's id.
    pub id: String,
    /// The id of its manager, if it has one.
    pub manager: Option<String>,
}

/// Replace the teams that an agent is in.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentSetTeamsRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The agent's id.
    pub id: String,
    /// The names of the agent's teams.
    pub teams: Vec<String>,
}

/// Get an epoch higher than any that an agent's key has had, even before a restore.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentNextEpochRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The agent's id.
    pub id: String,
}

/// Raise an agent's key epoch, which ends its token and its connections.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentRotateRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// The new epoch.
    pub epoch: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The agent's id.
    pub id: String,
}

/// Retire an agent's id for good. Its reports move up to its manager.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentRemoveRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The agent's id.
    pub id: String,
}

/// Grant `new` write access to `old`'s own graphs. It is the first step of a handover.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentHandOverRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The agent that takes its place.
    pub new: String,
    /// The agent that is leaving.
    pub old: String,
}

/// Each agent's `agent:ID` and `agent:ID/NAME` graphs on one shard.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OwnGraphsV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graphs of the agent that takes its place.
    pub new: Vec<String>,
    /// The graphs of the agent that is leaving.
    pub old: Vec<String>,
}

/// List the teams that the caller may see.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TeamListRequestV1 {
    /// The cursor of the previous page, to get the next one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The most items to return.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<i64>,
}

/// One page of a long result. A page may be short, or empty, without being the last.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TeamListingV1 {
    /// Pass this as `cursor` to get the next page. It is null on the last page.
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The items on this page.
    pub items: Vec<TeamV1>,
    /// In a listing over many graphs, a sentence for each damaged graph that was left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing: Option<Vec<String>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TeamV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The id of its manager, if it has one.
    pub manager: Option<String>,
    /// The ids of its members.
    pub members: Vec<String>,
    /// Whether its members may write its graphs, and not only read them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub members_write: Option<bool>,
    /// The team's name.
    pub name: String,
}

/// Register a team.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TeamAddRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The id of its manager, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub manager: Option<String>,
    /// Whether the team's members may write its graphs, and not only read them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub members_write: Option<bool>,
    /// The team's name.
    pub name: String,
}

/// Put an agent in a team, and register either if it is new. A new team's members write its
/// graphs. One that exists keeps its rights.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TeamJoinRequestV1 {
    /// The agent's id.
    pub agent: String,
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The team's name.
    pub name: String,
}

/// Give a team another manager, or none.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TeamSetManagerRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The id of its manager, if it has one.
    pub manager: Option<String>,
    /// The team's name.
    pub name: String,
}

/// Retire a team's name for good.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TeamRemoveRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The team's name.
    pub name: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DirectoryEntryFeedV1 {
    /// What to pass as `after` next.
    pub cursor: i64,
    /// Whether nothing more will come, as in a conversation that is closed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended: Option<bool>,
    /// It changes when the graph is restored from a backup, which makes earlier cursors void.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub epoch: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// What came after the given version, oldest first.
    pub items: Vec<DirectoryEntryV1>,
}

/// An agent or a team, as shards compare it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DirectoryEntryV1 {
    /// A number that rises each time the agent's key is rotated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub epoch: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The id of its manager, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub manager: Option<String>,
    /// When the manager was set, in microseconds since 1970. If two shards differ, the later
    /// setting wins.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub manager_set_at: Option<i64>,
    /// Whether the team's members may write its graphs, and not only read them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub members_write: Option<bool>,
    /// `agent:<id>` or `team:<name>`.
    pub name: String,
    /// Whether it was removed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub removed: Option<bool>,
    /// The names of the agent's teams.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub teams: Option<Vec<String>>,
    /// When the teams were set, in microseconds since 1970.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub teams_set_at: Option<i64>,
}

/// List whether the caller, its teammates and the agents above and below it are connected to
/// this shard. Their tasks and files are left empty. Read those from the graphs that
/// `presence.graphs` lists.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PresenceListRequestV1 {
    /// The cursor of the previous page, to get the next one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The most items to return.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<i64>,
}

/// One page of a long result. A page may be short, or empty, without being the last.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PresenceListingV1 {
    /// Pass this as `cursor` to get the next page. It is null on the last page.
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The items on this page.
    pub items: Vec<PresenceV1>,
    /// In a listing over many graphs, a sentence for each damaged graph that was left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing: Option<Vec<String>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PresenceV1 {
    /// Whether it has a connection. For a session, whether it is alive.
    pub connected: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// Its file reservations.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub files: Option<Vec<HeldFilesV1>>,
    /// The agent's id.
    pub id: String,
    /// When it was last connected, which may be now. It is null if that is not known.
    pub last_seen: Option<String>,
    /// Its manager, if it has one that the caller may see.
    pub manager: Option<String>,
    /// The line in which it says what it is doing.
    pub status: String,
    /// When it set that line.
    pub status_at: Option<String>,
    /// The tasks that it holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tasks: Option<Vec<HeldTaskV1>>,
    /// Those of its teams that the caller may see.
    pub teams: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HeldFilesV1 {
    /// When the reservation ends, unless it is renewed.
    pub expires_at: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The reserved path or glob pattern.
    pub pattern: String,
    /// Whether other shared reservations may overlap it.
    pub shared: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HeldTaskV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The task's id.
    pub id: String,
    /// Whether it is in progress or awaits verification.
    pub state: String,
    /// The task's title.
    pub title: String,
}

/// List the graphs with a board, file reservations or sessions that the caller may read.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PresenceGraphsRequestV1 {
    /// The cursor of the previous page, to get the next one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The most items to return.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<i64>,
}

/// Say in one line what the caller is doing. An empty one clears it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PresenceSetStatusRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The line.
    pub status: String,
}

/// Record that the caller is looking at the overview now, and return when it last did.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PresenceLookRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
}

/// Start the caller's session that has this key, or renew or resume it if it exists.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TeamOpenSessionRequestV1 {
    /// Whether the session has just done something. False only says that its host still runs,
    /// and does not bring back a session that was ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub active: Option<bool>,
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The program that the session runs in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    /// How long it may do nothing before teammates may take over. Only the first call sets this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idle_secs: Option<f64>,
    /// The host's own id for the session. Only a hash of it is stored.
    pub key: String,
    /// How long the session stays alive unless it is opened again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lease_secs: Option<f64>,
}

/// End a session's claims and reservations now. Returns whether the session was alive.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TeamEndSessionRequestV1 {
    /// Why the change is made. The graph's history keeps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The key that the session was opened with.
    pub key: String,
}

/// List a project's sessions, oldest first.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TeamSessionsRequestV1 {
    /// Whether to include the sessions that are no longer alive.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// Only the caller's own session with this key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// Only the session with this name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

/// Return texts with keys, tokens and passwords replaced. Nothing is stored or logged. The
/// hooks call this before they store a turn in the graph.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TextRemoveSecretsRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// A prompt and its answer.
    pub texts: Vec<String>,
}

/// One run of a coding agent.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SessionV1 {
    /// When it last did something.
    pub active_at: String,
    /// Whether its host still renews it. Its claims and reservations are in force only if so.
    pub alive: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The program that it runs in.
    pub host: String,
    /// The agent id to connect with, such as `otter~coder~shop`.
    pub id: String,
    /// Whether it has done nothing for so long that any teammate may take over from it.
    pub idle: bool,
    /// What it is called in its project, such as `otter`. No other session there ever has it.
    pub name: String,
    /// When it was first opened.
    pub started_at: String,
}

/// Get the daemon's shard map. A daemon that has none serves every graph.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ShardMapRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
}

/// Tell a daemon that has no map where the shards are, so that it can catch up with them.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ShardIntroduceRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// This daemon's own name among `shards`.
    pub name: String,
    /// Whether to keep a list that the daemon has already.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub only_if_unknown: Option<bool>,
    /// The endpoints of all the shards.
    pub shards: Vec<String>,
}

/// Get the agents and teams, including removed ones, that changed after a version.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ShardDirectoryRequestV1 {
    /// Return only what changed after this version of the directory.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
}

/// Get the packed result of a write that was sent on a lost connection, if the log holds it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SessionFindWriteRequestV1 {
    /// Each session in which it went unanswered, with its id there.
    pub attempts: Vec<Vec<Conversation>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
}

/// Give a daemon a newer map, or more progress. Answered once the graphs that it gives up
/// can change no more.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ShardSetMapRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    pub map: ShardMapV1,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ShardMapV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// Whether this shard is new, and does not have the agents and teams yet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub joining: Option<bool>,
    /// The shard that holds this copy of the map.
    pub name: String,
    /// By shard, the name up to which its graphs are placed by `target`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress: Option<HashMap<String, String>>,
    /// The endpoints of the shards.
    pub shards: Vec<String>,
    /// During a move, what `shards` will be.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<Vec<String>>,
    /// Rises when a move begins, and when it ends.
    pub version: i64,
}

/// Repeat changes to agents and teams on a shard that is joining.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ShardSeedRequestV1 {
    /// The changes to apply to the directory, in order.
    pub changes: Vec<ShardSeedRequestV1Change>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
}

/// Adds a node, or replaces all of its properties.
///
/// Adds an edge, or replaces the properties of the one with the same ends, type and key.
///
/// Removes the edges from one node to another.
///
/// Removes every node and edge, and keeps the graph's metadata.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ShardSeedRequestV1Change {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The node's id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub op: FluffyOp,
    /// The node's properties.
    ///
    /// The edge's properties. The one named `type` is the edge's type.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub properties: Option<HashMap<String, Option<serde_json::Value>>>,
    /// Tells apart parallel edges, which have the same ends and type.
    ///
    /// Remove only edges with this key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// The id of the node that the edge starts at.
    ///
    /// The id of the node that the edges start at.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// The id of the node that the edge points at.
    ///
    /// The id of the node that the edges point at.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// Remove only edges of this type. An empty string means the edges with no type.
    #[serde(rename = "type")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub v1_type: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FluffyOp {
    Clear,
    #[serde(rename = "drop_edge")]
    DropEdge,
    Edge,
    Node,
}

/// List the graphs that have a log on this shard, including deleted ones, sorted.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ShardLogsRequestV1 {
    /// The cursor of the previous page, to get the next one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The most items to return.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<i64>,
}

/// Get a page of a graph's log, whether or not this shard serves the graph.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ShardExportRequestV1 {
    /// Return the events after this version.
    pub after: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name.
    pub name: String,
}

/// Extend the copy of a graph that is moving here. Returns its version, or null once it has
/// moved.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ShardAdoptRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name.
    pub name: String,
    pub shipment: ShipmentV1,
}

/// A page for a copy of a graph. It is left out unless the copy is at the version `after`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ShipmentV1 {
    /// The version that the copy must be at for the page to be added.
    pub after: i64,
    /// The original's version when the copy began. A later purge empties the copy, which may
    /// hold what was erased.
    pub begun_at: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    pub page: LogPageV1,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LogPageV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The hash of the event at that version.
    pub head: String,
    /// Where the graph is pulled from, if it is a mirror.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
    /// The next parts of the log, in order.
    pub rows: Vec<LogRowV1>,
    /// The graph's state that is kept outside its log. Only the first and last pages have it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<HashMap<String, String>>,
    /// The graph's version just before the rows were read.
    pub version: i64,
}

/// Consecutive events as they are stored, with the version and the hash at each end.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LogRowV1 {
    /// The events, as they are stored.
    pub body: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The hash of the log at that version.
    pub head: String,
    /// The hash of the log at `start`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous: Option<String>,
    /// The version before the first event.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start: Option<i64>,
    /// The version of the last event.
    pub version: i64,
}

/// Erase what is left here of a graph that has moved away.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ShardReleaseRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name.
    pub name: String,
}

/// Get a page of a graph's log as it is stored, for a mirror. Its size is bounded in bytes.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MirrorReadRequestV1 {
    /// Return only what came after this version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    /// The most items to return.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<i64>,
    /// How many seconds to wait if there is nothing new yet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wait: Option<f64>,
}

/// Add a peer's events to a read-only copy of its graph. Returns the copy's version.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MirrorExtendRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
    pub shipment: ShipmentV1,
}

/// Erase a mirror.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MirrorDropRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The graph's name, such as `agent:coder`.
    pub graph: String,
}

/// Check that the daemon answers this caller.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ServicePingRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
}

/// Return the daemon's release and health.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ServiceStatusRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
}

/// A daemon's release and health.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StatusV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// `ok`, `degraded` if it lacks something but takes writes, or `failing` if it cannot write.
    pub health: Health,
    /// The daemon's process id.
    pub pid: i64,
    /// When the daemon started.
    pub started_at: String,
    /// What the daemon is using. Only the operator gets this, as it counts all agents' graphs.
    pub usage: Option<UsageV1>,
    /// The daemon's release.
    pub version: String,
}

/// `ok`, `degraded` if it lacks something but takes writes, or `failing` if it cannot write.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    Degraded,
    Failing,
    #[serde(rename = "ok")]
    HealthOk,
}

/// What a daemon is using and serving.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UsageV1 {
    /// The number of open connections.
    pub connections: i64,
    /// The folder that holds the daemon's files.
    pub data_folder: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The estimated size of the loaded graphs, which counts against the memory budget.
    pub graph_bytes: i64,
    /// The number of graphs that are loaded.
    pub graphs_in_memory: i64,
    /// The URLs that the daemon listens on.
    pub listening: Vec<String>,
    /// A sentence for each reason why the health is not `ok`.
    pub problems: Vec<String>,
}

/// Save a snapshot of each loaded graph that has changed, and return how many there were.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ServiceCheckpointRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
}

/// Stop the daemon cleanly.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ServiceShutdownRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
}

/// Give up a wait or a computation that this connection started.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SessionCancelRequestV1 {
    /// The id of the call to cancel.
    pub call: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
}

/// End a lost connection's session, and return the results of its applied writes by call id.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SessionResumeRequestV1 {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extensions: Option<HashMap<String, Option<serde_json::Value>>>,
    /// The lowest id among the writes that were not answered.
    pub first_call: i64,
    /// The graphs that those writes were sent to.
    pub graphs: Vec<String>,
    /// A journal position that the client had seen before it sent `first_call`.
    pub position: i64,
    /// The lost connection's session id, from its welcome.
    pub session: String,
}
