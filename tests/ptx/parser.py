"""Parse a PTX module that has one kernel."""

import re
from types import SimpleNamespace

import numpy as np

TYPES = {f"{k}{b}": np.dtype(f"{n}{b // 8}") for k, n in ("bu", "uu", "si") for b in (8, 16, 32, 64)}
TYPES |= {"f32": np.dtype("f4"), "f64": np.dtype("f8"), "pred": np.dtype(bool)}


def parse_ptx(ptx):
    """Return the parameter names, the declared arrays, the instructions and the index of each label."""
    ptx = re.sub(r"//.*|^\s*\.(loc|file)\s.*", "", ptx, flags=re.M)
    head = re.search(r"\.entry\s+[\w$]+\s*\((.*?)\)", ptx, re.S)[1]
    start = ptx.index("{", ptx.index(".entry"))
    depth = np.cumsum([{"{": 1, "}": -1}.get(c, 0) for c in ptx[start:]])
    body = ptx[start + 1 : start + int(np.argmax(depth == 0))]
    code, labels = [], {}
    for statement in body.split(";"):
        statement = statement.strip().lstrip("{} \t\n")
        while label := re.match(r"([\w$]+):[\s{}]*", statement):
            labels[label[1]], statement = len(code), statement[label.end() :]
        if statement and not statement.startswith("."):
            guard, opcode, rest = re.match(r"(?:@(!?%?\w+)\s+)?([\w.:]+)\s*(.*)", statement, re.S).groups()
            operands = [item.strip() for item in re.findall(r"\{[^}]*\}|[^,{\s][^,{]*", rest)]
            name, *parts = opcode.split(".")
            code.append(
                SimpleNamespace(
                    guard=guard,
                    opcode=opcode,
                    name=name,
                    parts=parts,
                    operands=operands,
                    types=[TYPES[p] for p in parts if p in TYPES],
                    text=statement[:160],
                )
            )
    space = r"\.(shared|local|global|const)\s+\.align\s+\d+\s+\.b8\s+([\w$]+)\[(\d*)\](?:\s*=\s*\{([^}]*)\})?"
    return re.findall(r"\.param[^,]*?\s([\w$]+)\s*(?:,|$)", head.strip()), re.findall(space, ptx), code, labels


def split_vector(operand):
    return [item.strip() for item in operand.strip("{} ").split(",")]
