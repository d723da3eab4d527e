// A JSON Schema, as people read it.

import { href } from "../address.js";
import { h } from "../dom.js";
import { badge, table } from "../components.js";

const BOUNDS = [
  "default",
  "format",
  "minimum",
  "maximum",
  "minLength",
  "maxLength",
  "minItems",
  "maxItems",
  "pattern",
];

const between = (parts, separator) =>
  parts.flatMap((part, index) => (index ? [separator, part] : [part]));

function typeOf(schema, linked) {
  const inner = (it) => typeOf(it, linked);
  const alternatives = schema.anyOf ?? schema.oneOf;
  if (schema.$ref) {
    const name = schema.$ref.split("/").at(-1);
    return linked ? h("a", { href: href("contracts", { name }) }, name) : name;
  }
  if (alternatives) return between(alternatives.map(inner), " | ");
  if (schema.enum) return schema.enum.map((it) => JSON.stringify(it)).join(" | ");
  if ("const" in Object(schema)) return JSON.stringify(schema.const);
  if (schema.prefixItems) return ["(", between(schema.prefixItems.map(inner), ", "), ")"];
  if (schema.items) return ["[", inner(schema.items), "]"];
  if (schema.additionalProperties) return ["{string: ", inner(schema.additionalProperties), "}"];
  return [schema.type ?? "any"].flat().join(" | ");
}

function notes(schema) {
  const whole = Object.assign({}, ...(schema.anyOf ?? []), schema);
  const bounds = BOUNDS.filter((key) => key in whole).map(
    (key) => `${key} ${JSON.stringify(whole[key])}`,
  );
  return [schema.description && h("p", {}, schema.description), h("small", {}, bounds.join(" · "))];
}

export const folded = (key, label, document) =>
  h(
    "details",
    {},
    h("summary", { "data-key": key }, label),
    h("pre.card", {}, h("code", {}, JSON.stringify(document, null, 2))),
  );

/** Returns a table of a schema's fields. With `linked`, each reference links to its definition. */
export function fieldTable(schema, linked) {
  const field = ([name, it]) => [
    [h("code", {}, name), " ", schema.required?.includes(name) && badge("required")],
    h("code", {}, typeOf(it, linked)),
    notes(it),
  ];
  return table(["Field", "Type", "Notes"], Object.entries(schema.properties).map(field));
}

export function definition({ file, schema, examples }, validity = "valid") {
  const example = ([path, document]) => {
    const [verdict, name] = path.split("/");
    return folded(
      path,
      [verdict === "valid" ? badge(validity, "good") : badge(verdict, "bad"), " ", name],
      document,
    );
  };
  return [
    schema.description && h("p", {}, schema.description),
    schema.properties
      ? fieldTable(schema, true)
      : h("p.card", {}, h("code", {}, typeOf(schema, true))),
    Object.entries(examples).map(example),
    folded(file, [badge("schema"), " ", file], schema),
  ];
}
