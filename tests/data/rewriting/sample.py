"""Forms that a rewriter could disturb."""
from __future__ import annotations

import enum, fnmatch, json, os, re
from dataclasses import dataclass

class Level(enum.Enum):
    LOW = 1

@dataclass
class Rule:
    """Its text."""
    pattern: str
    level: Level = Level.LOW

    def match(self, text):
        return self.pattern in text

def numbers():
    got = yield 1
    return got

a = b = 1, 2
first, *rest = "x y z".split()
data = json.loads('{"k": {"n": 1}}')
print(a, b, rest, data, json.dumps(data), data.get("no", {}).get("x"), isinstance(data["k"], dict), Rule.__doc__)
if (found := re.search(r"(\d+)", "a12")) and not first == "y" or \
        1 < 2 < 3:
    print(found.group(1), Rule("a").match("cat"), fnmatch.fnmatch("a.py", "*.py"))
print([n for n in range(5) if n % 2 if n not in (3,)], next(numbers()), f"{first == 'x'} {os.getenv('NO', 'd')}")
print("yes" if first.startswith(("x", "y")) else "no", re.compile("a", re.I).findall("Aa"), os.environ.get("NO"))
for key, value in data.items(): print(key); continue
else: print("done")
try:
    data["absent"]
except (TypeError, ValueError):
    print("wrong")
except KeyError as error:
    print(repr(error))
try: raise SystemExit(3)
except: print("bare")
with open(__file__) as one, open(__file__):
    assert one.read(1), "empty"
while rest: rest.pop()
match a:
    case (1, n) if n == 2: print("matched")
print(*a, sep="-"); print(x for x in ()) if False else None
def bare(): return
def tight(x): return(x)if(x)else"none"
print(bare(), tight(0), (lambda x: x != 1)(2))
print("the end")
