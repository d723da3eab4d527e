// Reads {version, schemas} and prints the files of generated/, by path.
const { readFileSync } = require("node:fs");
const { compile } = require("json-schema-to-typescript");
const quicktype = require("quicktype-core");
const { minMaxValueForType } = require("./node_modules/quicktype-core/dist/attributes/Constraints");

const { version, schemas } = JSON.parse(readFileSync(0, "utf8"));
const NOTICE = "Generated from schemas/. Validate against those: types cannot hold every rule.";

// The generators read one draft 7 document, and no conditional rules.
function simplify(schema) {
  if (typeof schema !== "object") return schema;
  const { allOf, propertyNames, prefixItems, pattern, format, minItems, maxItems, ...plain } = schema;
  if (plain.$ref) return { $ref: `#/definitions/${plain.$ref.split("/").pop()}` };
  if (plain.properties) plain.properties = mapValues(plain.properties, simplify);
  if (plain.anyOf) plain.anyOf = plain.anyOf.map(simplify);
  if (plain.enum) plain.type = "string";
  for (const key of ["items", "additionalProperties"]) {
    if (key in plain) plain[key] = simplify(plain[key]);
  }
  if (prefixItems) Object.assign(plain, { items: prefixItems.map(simplify), minItems, maxItems });
  if (!plain.type && !plain.anyOf) plain.tsType = "unknown";
  return plain;
}

function mapValues(object, change) {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value)]));
}

const definitions = mapValues(Object.assign({}, ...schemas.map((file) => file.$defs)), simplify);

async function typescript() {
  const root = { type: "object", additionalProperties: false, definitions };
  const options = { bannerComment: `// ${NOTICE}`, unreachableDefinitions: true };
  const source = await compile(structuredClone(root), "Contracts", options);
  return source
    .replace(/( \*\n)? \* This interface was referenced by .*\n \* via the .*\n/g, "")
    .replace(/\/\*\*\n \*\/\n|export interface Contracts \{\}\n/g, "");
}

// Left to itself, quicktype lets unknown fields through, cannot tell a required null from an absent
// field, and has no u64. Each would make a type differ from its schema.
class ClosedRustRenderer extends quicktype.RustRenderer {
  getIntegerType(type) {
    return minMaxValueForType(type)?.[1] > 2 ** 63 ? "u64" : "i64";
  }

  emitBlock(line, body) {
    if (line[0] === "pub struct ") this.emitLine("#[serde(deny_unknown_fields)]");
    super.emitBlock(line, body);
  }

  emitStructDefinition(struct, name) {
    this.struct = struct;
    super.emitStructDefinition(struct, name);
    this.struct = undefined;
  }

  emitRenameAttribute(name, jsonName, ...styles) {
    super.emitRenameAttribute(name, jsonName, ...styles);
    if (this.struct?.getProperties().get(jsonName).isOptional) {
      this.emitLine('#[serde(skip_serializing_if = "Option::is_none")]');
    }
  }
}

class ClosedRust extends quicktype.RustTargetLanguage {
  makeRenderer(context, values) {
    const options = quicktype.getOptionValues(quicktype.rustOptions, values);
    return new ClosedRustRenderer(this, context, options);
  }
}

async function rust() {
  const input = new quicktype.JSONSchemaInput(undefined);
  const schema = JSON.stringify({ definitions });
  await input.addSource({ name: "contracts", uris: ["contracts#/definitions/"], schema });
  const inputData = new quicktype.InputData();
  inputData.addInput(input);
  const { lines } = await quicktype.quicktype({
    inputData,
    lang: new ClosedRust(),
    leadingComments: [{ customLines: [NOTICE], lineStart: "//! " }],
    rendererOptions: { density: "dense" },
  });
  return lines.join("\n");
}

const CRATE = `[package]
name = "epigraph-contracts"
version = "${version}"
edition = "2021"
publish = false

[dependencies]
serde = { version = "1", features = ["derive"] }
serde_json = "1"
`;

async function main() {
  const files = {
    "ts/contracts.d.ts": await typescript(),
    "rust/Cargo.toml": CRATE,
    "rust/src/lib.rs": await rust(),
  };
  process.stdout.write(JSON.stringify(files));
}

main();
