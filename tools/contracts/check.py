"""Checks the package with other languages' tools. It needs Node.js, and Rust with Debian's serde.

Regenerating must change nothing, each valid example must have its TypeScript type, and each must
come back from its Rust type as it went in.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from epigraph.apps.contracts.package import VALID, Package, own_folder

TOOLS = Path(__file__).resolve().parent
GENERATED = own_folder() / "generated"
DEBIAN_CRATES = "/usr/share/cargo/registry"

CARGO_CONFIG = f"""
source.crates-io.replace-with = "debian"
source.debian.directory = "{DEBIAN_CRATES}"
profile.dev = {{ debug = false, incremental = false }}
"""
ROUND_TRIP = """
fn show<T: serde::de::DeserializeOwned + serde::Serialize>(name: &str, example: &str) {
    let value: T = serde_json::from_str(example).expect(name);
    println!("{}", serde_json::to_string(&value).unwrap());
}
"""


def check_typescript(examples: dict[str, object], scratch: Path) -> None:
    lines = [f'import type * as C from "{GENERATED}/ts/contracts";']
    lines += (
        f"export const {name}: C.{name} = {json.dumps(example)};"
        for name, example in examples.items()
    )
    (scratch / "examples.ts").write_text("\n".join(lines))
    compiler = TOOLS / "node_modules" / ".bin" / "tsc"
    options = ["--strict", "--noEmit", "--lib", "es5"]
    subprocess.run([compiler, *options, "examples.ts"], cwd=scratch, check=True)


def check_rust(examples: dict[str, object], scratch: Path) -> None:
    """Round-trips the examples through Rust, in a copy of the crate to keep the package clean."""
    calls = "".join(
        f'show::<epigraph_contracts::{name}>("{name}", r#"{json.dumps(example)}"#);\n'
        for name, example in examples.items()
    )
    (scratch / "src").mkdir()
    for path in ("Cargo.toml", "src/lib.rs"):
        (scratch / path).write_bytes((GENERATED / "rust" / path).read_bytes())
    (scratch / "src" / "main.rs").write_text(f"{ROUND_TRIP}fn main() {{\n{calls}}}\n")
    (scratch / "config.toml").write_text(CARGO_CONFIG)
    command = ["cargo", "run", "--quiet", "--offline"]
    # A separate CARGO_HOME keeps the user's own registries out of the build.
    environment = os.environ | {"CARGO_HOME": str(scratch)}
    output = subprocess.check_output(command, cwd=scratch, env=environment, text=True)
    for (name, example), line in zip(examples.items(), output.splitlines(), strict=True):
        if json.loads(line) != example:
            sys.exit(f"{name} came back from Rust as {line}")


def main() -> None:
    regenerate = [sys.executable, "-m", "tools.contracts", "--check"]
    subprocess.run(regenerate, check=True)
    package = Package.load(own_folder())
    examples = {name: package.documents[f"{VALID}{name}.json"] for name in package.contracts}
    with TemporaryDirectory(prefix="epigraph-") as scratch:
        check_typescript(examples, Path(scratch))
        check_rust(examples, Path(scratch))
    print(f"{len(examples)} examples have their TypeScript types, and round-trip through Rust.")


if __name__ == "__main__":
    try:
        main()
    except (subprocess.CalledProcessError, FileNotFoundError) as error:
        sys.exit(str(error))
