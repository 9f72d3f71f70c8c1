"""The process that runs one script. It is started as a file and imports little, so that it starts fast.

It reads a line of JSON and then the script, and prints the outcome as JSON.
"""

import re
import signal
import sys
from typing import Any

_MAIN = r"""
(inputs, code) => {
  const { context, named } = JSON.parse(inputs);
  const quote = JSON.stringify;
  const show = (error) => {
    try {
      return error === null ? "it threw null" : `${error}`.slice(0, 2000).toWellFormed();
    } catch {
      return "it threw a value that cannot be shown";
    }
  };
  const likeAMap = (values) => {
    const methods = Object.assign(Object.create(null), {
      get: (key) => values[key] ?? null,
      getOrDefault: (key, otherwise) => values[key] ?? otherwise,
      containsKey: (key) => key in values,
    });
    Object.setPrototypeOf(values, null);
    return new Proxy(values, { get: (_, key) => methods[key] ?? values[key] });
  };
  for (const [key, [values, shared]] of Object.entries(named)) {
    for (const [name, message] of Object.entries(shared)) {
      Object.defineProperty(values, name, { get() { throw new Error(message); } });
    }
    globalThis[key] = likeAMap(values);
  }
  globalThis.context = globalThis.wfContext = likeAMap(context);
  globalThis.console = { log() {}, info() {}, warn() {}, error() {}, debug() {} };
  try {
    const value = (0, eval)(code);
    const kind = typeof value;
    if (kind === "boolean" || kind === "number" || kind === "bigint") return `{"answer": ${value > 0}}`;
    return `{"kind": "${value == null ? value : kind === "string" ? "text" : "an object"}"}`;
  } catch (error) {
    return `{"error": ${quote(show(error))}}`;
  }
}
"""
# Where a statement may start. After a bare line break, some characters carry the statement before it on.
_BOUNDARY = r";\s*|[}\n]\s*(?=[^-+(\[/`\s])"


def new_engine(max_bytes: int) -> Any:
    import quickjs

    engine = quickjs.Context()
    engine.set_memory_limit(max_bytes)
    return engine


def syntax_error(engine: Any, code: str) -> str | None:
    """Check the syntax without running the code: the engine parses all of it, then throws at the first line."""
    import quickjs

    try:
        engine.eval(f"throw 'parsed';\n{code}")
    except quickjs.JSException as error:
        return None if str(error).startswith("parsed") else str(error)
    return None


def as_function(body: str) -> str:
    return f"(function () {{\n{body}\n}})()"


def _runnable(engine: Any, source: str) -> str:
    """A script with `return` becomes a function, which also returns the value of its last statement."""
    if not syntax_error(engine, source):
        return source
    for boundary in re.finditer(_BOUNDARY, source):
        head, last = source[: boundary.end()], source[boundary.end() :]
        # `do` takes exactly one statement.
        if not syntax_error(engine, f"do {last}\nwhile (0)") and not syntax_error(engine, as_function(head)):
            return as_function(f"{head};return eval({engine.eval('JSON.stringify')(last)})")
    return as_function(source)


def main(library: str, seconds: str, max_bytes: str) -> None:
    sys.path.append(library)
    import quickjs

    engine = new_engine(int(max_bytes))
    inputs, _, source = sys.stdin.buffer.read().decode().partition("\n")
    # The signal's default action ends the process, whatever the engine is doing.
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGPROF])
    signal.setitimer(signal.ITIMER_PROF, float(seconds))
    try:
        outcome = engine.eval(_MAIN)(inputs, _runnable(engine, source))
    except quickjs.JSException as error:  # Running out of memory cannot be caught inside the engine.
        import json

        outcome = json.dumps({"error": str(error).partition("\n")[0]})
    sys.stdout.buffer.write(outcome.encode())


if __name__ == "__main__":
    main(*sys.argv[1:])
