"""Makes the JSON Schema of suites from the program's own list of workloads.

usage: gpubench workloads --format json | python3 suite_schema.py > schemas/suite.schema.json
"""

import json
import sys
from typing import Any

Schema = dict[str, Any]

NUMBER = r"([0-9][0-9_]*\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)? *"
TIME_UNIT = "(ns|us|\u00b5s|\u03bcs|ms|s|sec|m|min|h)"
RATE_PREFIX = "([kKMGTP]i?)?"
RELATIVE = f"({NUMBER}%? *([x*\u00d7]|of) *)?(llc|memory)"
# For each unit of a metric: an example of a limit, and the pattern of what follows the number.
METRIC_UNITS = {
    "number": (">= 10", ""),
    "seconds": ("<= 2 ms", TIME_UNIT),
    "cycles": ("<= 400 cycles", "(cycles)?"),
    "bytes": ("<= 1 MiB", "(B|bytes?|[kKMGT](B|iB?))?"),
    "per_s": (">= 50 M/s", "([kKMG]i?)?(/s)?"),
    "bytes_per_s": ("12 GB/s +- 10%", RATE_PREFIX + "B/s"),
    "flop_per_s": (">= 30 TFLOP/s", RATE_PREFIX + "(FLOP/s|FLOPS|FLOPs|flops)"),
    "share": (">= 90%", "%?"),
    "factor": (">= 1.5x", "[x\u00d7]?"),
    "hertz": (">= 1400 MHz", "[MG]Hz"),
    "joules": ("<= 1.2 J", "m?J"),
    "flop_per_joule": (">= 900 GFLOP/J", "[GT]FLOP/J"),
}
WIDTH = 100


def ref(name: str, description: str = "") -> Schema:
    link = {"$ref": f"#/definitions/{name}"}
    # In draft 7, which editors know best, a $ref hides its siblings.
    return {"description": description, "allOf": [link]} if description else link


def mapping(properties: Schema, **more: Any) -> Schema:
    # A key with nothing after it counts as absent.
    return {"type": ["object", "null"], "additionalProperties": False, **more,
            "properties": properties}


def or_auto(description: str, *kinds: str) -> Schema:
    return {"description": description, "anyOf": [{"const": "auto"}, *map(ref, kinds)]}


def limit(unit: str) -> Schema:
    example, ending = METRIC_UNITS[unit]
    figure = NUMBER + ending
    return {"description": f"Such as '{example}'", "type": "string",
            "pattern": f"^ *(any|([<>]=?|[\u2264\u2265]) *{figure}|{figure} *(\\+/?-|\u00b1).+) *$"}


def sweep(name: str, values: list[Schema]) -> Schema:
    """One of the values, or a list of them."""
    return {"anyOf": [*values, {"type": "array", "minItems": 1, "items": ref(name)}]}


def quantities() -> Schema:
    result: Schema = {
        "count": {"type": ["integer", "string"], "minimum": 0,
                  "pattern": f"^(0x[0-9a-fA-F_]+|{NUMBER}([kKMG]i?)?)$"},
        "bytes": {"type": ["integer", "string"], "minimum": 0,
                  "pattern": f"^(0x[0-9a-fA-F_]+|{NUMBER}(B|bytes?|[kKMGT](B|iB?))?|{RELATIVE})$"},
        "real": {"type": ["number", "string"], "pattern": f"^{NUMBER}%?$"},
        "share": {"type": ["number", "string"], "exclusiveMinimum": 0, "exclusiveMaximum": 1,
                  "pattern": f"^{NUMBER}%?$"},
        "time": {"type": "string", "pattern": f"^{NUMBER}{TIME_UNIT}$"},
        "boolean": {"enum": [True, False, "yes", "no", "on", "off"]},
        "file": {"type": "string", "minLength": 1},
    }
    for kind in ("count", "bytes", "real"):
        result[f"{kind}_range"] = mapping(
            {"from": ref(kind), "to": ref(kind, "Included, if the range lands on it"),
             "times": ref("real"), "step": ref(kind)},
            type="object", required=["from", "to"],
            oneOf=[{"required": ["times"]}, {"required": ["step"]}])
    return result


def measure() -> Schema:
    return mapping({
        "timer": {"enum": ["auto", "event", "globaltimer", "host", "cupti"], "default": "auto"},
        "cache": {"description": "The workload's by default", "enum": ["cold", "warm"]},
        "launch": {"enum": ["stream", "graph"], "default": "stream"},
        "rounds": ref("count", "Fresh processes that measure each case; 5 by default"),
        "warmup": or_auto("A count of launches, or a time such as 25ms", "count", "time"),
        "samples": or_auto("In each round; auto stops at precision or max_time", "count"),
        "launches_per_sample": or_auto("auto batches only short, warm work", "count"),
        "statistic": {"description": "What is shown and judged", "enum": ["median", "mean", "min"]},
        "precision": ref("share", "How well each round's median is to be known; 0.5% by default"),
        "max_time": ref("time", "Of automatic sampling in each round; 1s by default"),
        "timeout": ref("time", "Without progress, after which a case has hung; 60s by default"),
    })


def expectation(workloads: list[Schema]) -> Schema:
    units = {metric["name"]: metric["unit"] for each in workloads for metric in each["metrics"]}
    return mapping({
        "device": {"description": "A pattern for the device's name or id", "type": "string"},
        "where": {"description": "The parameters of the cases that it is about", "type": "object"},
        **{name: limit(unit) for name, unit in units.items()},
    }, type="object", anyOf=[{"required": [name]} for name in units])


def parameter(name: str, param: Schema) -> Schema:
    # A number may have words too.
    values = [{"enum": param["choices"]}] if "choices" in param else []
    if param["type"] not in ("choice", "dtype"):
        values.append(ref(param["type"]))
        if param["type"] in ("count", "bytes", "real"):
            values.append(ref(param["type"] + "_range"))
        if param["default"] == "auto":
            values.append({"const": "auto"})
        if param.get("takes_each"):
            values.append({"const": "each"})
    default = {} if param["default"] is None else {"default": param["default"]}
    return {"description": param["help"], **default, **sweep(name, values)}


def variables(dtype: Schema) -> Schema:
    values: list[Schema] = [{"type": ["string", "number", "boolean"]}, ref("variable_range")]
    bounds = {key: {"type": ["string", "number"]} for key in ("from", "to", "times", "step")}
    return {"variable_range": mapping(bounds, type="object", required=["from", "to"]),
            "variable": sweep("variable", values),
            "kernel": {**dtype, "additionalProperties": ref("variable"),
                       "propertyNames": {"pattern": "^[A-Za-z_][A-Za-z0-9_]*$"}}}


def recipe() -> Schema:
    def one_or_list(item: Schema, **more: Any) -> Schema:
        return {"anyOf": [item, {"type": "array", "items": item, **more}]}

    text: Schema = {"type": "string"}
    formula: Schema = {"type": ["string", "number", "boolean"]}
    extents = one_or_list(formula, minItems=1)
    grid = {"grid": extents, "block": extents, "cluster": extents, "shared_bytes": formula,
            "cooperative": ref("boolean", "All blocks are resident at once")}
    code = {"source": ref("file", "CUDA or HIP source"),
            "image": ref("file", "PTX, a cubin, a fatbin or a code object"),
            "library": ref("file", "A shared object"),
            "python": {"type": "string", "description": "A .py file, or the name of a module"},
            "arrays": {"enum": ["auto", "torch", "numpy", "cupy", "dlpack"]},
            "setup": {"type": "string", "description": "A Python function that is called once"},
            **grid}
    numbers = ("mean", "std", "low", "high", "start", "step", "value")
    init = mapping({"distribution": {"enum": ["normal", "uniform", "iota", "constant"]},
                    **dict.fromkeys(numbers, formula), "seed": ref("count"),
                    "fixed": ref("boolean", "The random values stay the same in every launch"),
                    "file": ref("file"), "tensor": text})
    argument = mapping({"name": text, "type": text, "value": one_or_list(formula),
                        "shape": one_or_list(formula), "leading_dimension": formula,
                        "role": {"enum": ["in", "out", "inout", "scratch", "return"]},
                        "init": {"anyOf": [formula, init]}, "expected": text,
                        "fields": {"type": "array", "items": {"type": "object"}},
                        "align": ref("count"), "alias": text, "offset": formula,
                        "buffer": text, "box": extents, "swizzle": {"enum": [0, 32, 64, 128]},
                        "l2_promotion": {"enum": [0, 64, 128, 256]}},
                       type="object", required=["name"])
    launch = mapping({"entry": text, **grid, "args": one_or_list(text)},
                     type="object", required=["entry"])
    return mapping({
        "launches": {"type": ["array", "null"], "items": launch},
        "globals": {"type": ["array", "null"], "items": argument},
        **code, "entry": text, "include": one_or_list(text), "options": one_or_list(text),
        "compiler": {"enum": ["auto", "nvrtc", "nvcc", "hiprtc", "hipcc"]},
        "macros": {"type": ["object", "null"]},
        "args": {"type": ["array", "null"], "items": argument},
        "check": mapping({"reference": text, "expected": ref("file"), "rtol": ref("real"),
                          "atol": ref("real"), "args": one_or_list(text), **code}),
        "work": mapping(dict.fromkeys(("read_bytes", "written_bytes", "flop_count"), formula)),
        "blocks_host": ref("boolean", "The function waits for the device"),
    }, type="object")


def variant_of_recipe() -> Schema:
    keys = recipe()["properties"]
    return mapping({key: {"anyOf": [{"$ref": f"#/definitions/recipe/properties/{key}"},
                                    {"type": "null"}]}
                    for key in keys if key not in ("args", "check", "work")})


def workload_definitions(workload: Schema) -> Schema:
    names = {param["name"]: f"{workload['name']}.{param['name']}" for param in workload["params"]}
    keys = ["device", "where", *(metric["name"] for metric in workload["metrics"])]
    return {
        f"{workload['name']}-expect": {"propertyNames": {"enum": keys},
                                       "properties": {"where": ref(workload["name"])}},
        workload["name"]: mapping({key: ref(name) for key, name in names.items()},
                                  description=workload["summary"]),
        **{names[param["name"]]: parameter(names[param["name"]], param)
           for param in workload["params"]},
    }


def workload_rule(name: str) -> Schema:
    entry = ref(f"{name}-expect")
    is_kernel = name == "kernel"
    variant = ref("recipe-variant" if is_kernel else name)
    # Variants bring `speedup`, and `variant` in `where`.
    without_variants = {"expect": {"allOf": [entry], "items": entry},
                        **({"kernel": {"required": ["entry"]}} if is_kernel else {})}
    return {"if": {"required": ["workload"], "properties": {"workload": {"const": name}}},
            "then": {"properties": {"params": ref(name), "cases": {"items": ref(name)},
                                    "tune": ref(name),
                                    "variants": {"additionalProperties": variant}},
                     "if": {"required": ["variants"]}, "else": {"properties": without_variants}}}


def benchmark(workloads: list[str]) -> Schema:
    return mapping({
        "workload": {"enum": workloads},
        "name": ref("name", "The first part of its cases' ids; the workload's name by default"),
        "description": {},
        "params": {"description": "Lists and ranges multiply", "type": ["object", "null"]},
        "cases": {"description": "Rows of parameters, each crossed with params", "type": "array",
                  "minItems": 1},
        "tune": {"description": "What the tuner may vary", "type": ["object", "null"]},
        "kernel": ref("recipe", "For the workload of that name"),
        "variants": {"description": "By name, what each replaces. The first is the baseline",
                     "type": ["object", "null"], "minProperties": 1, "maxProperties": 32,
                     "propertyNames": {"pattern": "^[^/]{1,64}$"}},
        "measure": ref("measure"),
        "on_unsupported": {"description": "For a dtype that the device lacks",
                           "enum": ["substitute", "skip", "fail", "emulate"]},
        "required": ref("boolean", "A skipped case makes the run exit 3"),
        "threshold": ref("share", "The smallest change that matters; 3% by default"),
        "expect": {"description": "Absolute floors, ceilings and tolerances",
                   "anyOf": [ref("expectation"), {"type": "array", "items": ref("expectation")},
                             {"type": "null"}]},
    }, type="object", required=["workload"], allOf=[workload_rule(name) for name in workloads])


def suite_schema(listing: Schema) -> Schema:
    definitions = {
        "benchmark": benchmark([workload["name"] for workload in listing["workloads"]]),
        "measure": measure(),
        "expectation": expectation(listing["workloads"]),
        "recipe": recipe(),
        "recipe-variant": variant_of_recipe(),
        "name": {"type": ["string", "number"], "minLength": 1, "maxLength": 200},
        **quantities(),
    }
    for workload in listing["workloads"]:
        definitions.update(workload_definitions(workload))
    definitions.update(variables(definitions["kernel"]))
    top = mapping({
        "name": ref("name", "The file's name by default"),
        "description": {},
        "require": mapping({"gpus": ref("count", "With fewer GPUs, the run exits 3")}),
        "measure": ref("measure"),
        "benchmarks": {"type": "array", "minItems": 1, "items": ref("benchmark")},
    }, type="object", required=["benchmarks"],
        patternProperties={r"^(x-|\.)": {"description": "Only holds anchors"}})
    return {"$schema": "http://json-schema.org/draft-07/schema#",
            "$comment": "Made by scripts/lib/suite_schema.py.",
            "title": "A gpubench suite", **top, "definitions": definitions}


def layout(value: Any, indent: str = "", used: int = 0) -> str:
    """JSON with each value on one line if it fits."""
    flat = json.dumps(value)
    if used + len(flat) < WIDTH or not isinstance(value, (dict, list)):
        return flat
    inner = indent + "  "
    if isinstance(value, list):
        lines = [inner + layout(item, inner, len(inner)) for item in value]
    else:
        heads = {key: f"{inner}{json.dumps(key)}: " for key in value}
        lines = [head + layout(value[key], inner, len(head)) for key, head in heads.items()]
    return flat[0] + "\n" + ",\n".join(lines) + "\n" + indent + flat[-1]


if __name__ == "__main__":
    print(layout(suite_schema(json.load(sys.stdin))))
