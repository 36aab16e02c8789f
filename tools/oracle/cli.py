"""Compares `alloy-host lint` with the real `alloy run`, on examples and their mutations.

It needs root for its namespaces. Alloy itself runs as nobody.
"""

import argparse
import json
import random
import re
import subprocess
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from . import excluded, fixtures
from .alloy import Oracle, Verdict
from .examples import Site, examples
from .learn import learn
from .linter import Linter, Schema
from .mutations import Mutation, mutations, sites
from .tree import parse, render

ROOT = Path(__file__).parents[2]


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/ask-alloy", description=__doc__)
    parser.add_argument("--linter", type=Path, default=ROOT / "target/debug/alloy-host")
    parser.add_argument("--jobs", type=int, default=2, help="how many Alloys run at a time")
    parser.add_argument("--memory", type=Path, help="where verdicts are kept between runs")
    parser.add_argument(
        "--screen-only", action="store_true", help="confirm nothing with a fresh `alloy run`"
    )
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("examples", help="list the examples that Alloy does not run")
    renew_ = commands.add_parser("renew", help="write the verdicts that the tests replay")
    renew_.add_argument("--only", help="a pattern of the blocks to compare; writes nothing")
    commands.add_parser("learn", help="write the limits that those verdicts show")
    measure_ = commands.add_parser("measure", help="compare on mutations never asked about before")
    measure_.add_argument("--seed", type=int, required=True)
    measure_.add_argument("--count", type=int, default=2000, help="mutations of each source")
    measure_.add_argument("--corpus", type=Path, help="a directory of valid configs")
    measure_.add_argument("--sample", type=int, default=200, help="size of the samples")
    options = parser.parse_args()

    linter = Linter(options.linter.resolve())
    if options.command == "learn":
        records = list(fixtures.read())
        learn(records, linter.errors([record.config for record in records]), linter.catalogue())
        return
    alloy = json.loads(subprocess.check_output([ROOT / "scripts/alloy"]))
    memory = options.memory or ROOT / f"target/oracle/{alloy['sha256'][:16]}.jsonl"
    oracle = Oracle(Path(alloy["binary"]), memory, options.jobs)
    tester = Tester(linter, oracle, confirms=not options.screen_only)
    if options.command == "examples":
        tester.list_examples()
    elif options.command == "renew":
        tester.renew(options.only)
    else:
        tester.measure(options.seed, options.count, options.corpus, options.sample)


class Tester:
    def __init__(self, linter: Linter, oracle: Oracle, confirms: bool) -> None:
        self.linter, self.oracle, self.confirms = linter, oracle, confirms
        self.catalogue = linter.catalogue()
        every = list(examples(self.catalogue))
        self.examples = [site for site in every if not excluded.reason(render(site.config))]
        self.excluded = [site for site in every if excluded.reason(render(site.config))]
        print(f"{len(every)} examples, of which Alloy may run {len(self.examples)}")

    def list_examples(self) -> None:
        unasked = self.linter.errors([render(site.config) for site in self.excluded])
        for site, errors in zip(self.excluded, unasked, strict=True):
            if errors:
                print(f"excluded: {site.path}: {errors[0]}")
        configs = [render(site.config) for site in self.examples]
        for site, verdict in zip(self.examples, self.oracle.ask("reload", configs), strict=True):
            if verdict.kind != "runs":
                print(f"{verdict.kind}: {site.path}: {verdict.said}")

    def compare(self, configs: list[str]) -> list[tuple[Verdict, list[str]]]:
        """A fresh start decides wherever a reload ends in a panic, or disagrees with the linter."""
        errors = self.linter.errors(configs)
        verdicts = self.oracle.ask("reload", configs)
        if self.confirms:
            rows = zip(configs, verdicts, errors, strict=True)
            doubted = [c for c, v, found in rows if v.contradicts(found) or v.kind == "panics"]
            self.oracle.ask("start", doubted)
        return list(zip(self.oracle.ask("reload", configs), errors, strict=True))

    def renew(self, only: str | None) -> None:
        cases = [
            (site.path, render(site.config), config)
            for site, configs in _sweep(self.examples)
            if re.search(only or "", site.path)
            for config in configs
        ]
        results = self.compare([config for _, _, config in cases])
        _list_disagreements([(path, example, config) for path, example, config in cases], results)
        print(_summary(results))
        if only is None:
            rows = zip(cases, results, strict=True)
            records = [fixtures.Record(*case, verdict.kind) for case, (verdict, _) in rows]
            for site in self.excluded:
                config = render(site.config)
                records.append(fixtures.Record(site.path, config, config, "excluded"))
            fixtures.write(records)
        elif not cases or any(verdict.contradicts(errors) for verdict, errors in results):
            raise SystemExit(1)

    def measure(self, seed: int, count: int, corpus: Path | None, sample: int) -> None:
        dice = random.Random(seed)
        drawn = {"varied examples": self._varied_examples(dice, count)}
        if corpus:
            drawn["corpus"] = self._corpus_mutations(dice, count, corpus)
        everything: dict[str, Verdict] = {}
        for source, changes in drawn.items():
            configs = [change.text() for change in changes]
            results = self.compare(configs)
            cases = [(it.site.path, render(it.site.config), it.text()) for it in changes]
            _list_disagreements(cases, results)
            print(f"{source}: {_summary(results)}")
            for kind in sorted({change.kind for change in changes}):
                pairs = zip(changes, results, strict=True)
                print(f"  {kind}: {_summary([it for change, it in pairs if change.kind == kind])}")
            everything |= {c: verdict for c, (verdict, _) in zip(configs, results, strict=True)}
        if sample:
            self._check_samples(dice, everything, sample)

    def _check_samples(self, dice: random.Random, verdicts: dict[str, Verdict], size: int) -> None:
        refused = [config for config, verdict in verdicts.items() if verdict.is_refusal]
        refused = dice.sample(refused, min(size, len(refused)))
        by_alloy = sum(verdict.is_refusal for verdict in self.oracle.ask("validate", refused))
        by_us = sum(map(bool, self.linter.errors(refused)))
        print(f"of {len(refused)} refusals, `alloy validate` finds {by_alloy}, and lint {by_us}")
        screened = [config for config in verdicts if not self.oracle.recall(config, "start")]
        screened = dice.sample(screened, min(size, len(screened)))
        started = zip(screened, self.oracle.ask("start", screened), strict=True)
        same = sum(verdict.is_refusal == verdicts[c].is_refusal for c, verdict in started)
        print(f"of {len(screened)} verdicts of a reload, a fresh start confirms {same}")

    def _varied_examples(self, dice: random.Random, count: int) -> list[Mutation]:
        """Mutations of examples that one accepted mutation has already changed."""
        running = [r for r in fixtures.read() if r.verdict == "runs" and r.config != r.example]

        def draw() -> Mutation | None:
            record = dice.choice(running)
            blocks = list(sites(parse(record.config), self.catalogue))
            near = [site for site in blocks if f"{record.path}/".startswith(f"{site.path}/")]
            changes = list(mutations(dice.choice(near[-2:]), dice))
            return dice.choice(changes) if changes else None

        return self._fresh((draw() for _ in range(count * 20)), count)

    def _corpus_mutations(self, dice: random.Random, count: int, corpus: Path) -> list[Mutation]:
        texts = [path.read_text() for path in sorted(corpus.glob("*.alloy"))]
        configs = [render(parse(excluded.on_loopback(text))) for text in texts]
        configs = [config for config in configs if not excluded.reason(config)]
        results = self.compare(configs)
        _list_disagreements([("corpus", "", config) for config in configs], results)
        running = [c for c, (it, _) in zip(configs, results, strict=True) if it.kind == "runs"]
        print(f"corpus: {len(texts)} configs, {len(configs)} allowed, {len(running)} run")
        changes = [
            change
            for config in running
            for site in sites(parse(config), self.catalogue)
            for change in mutations(site, dice, adding=False)
        ]
        dice.shuffle(changes)
        return self._fresh(iter(changes), count)

    def _fresh(self, changes: Iterator[Mutation | None], count: int) -> list[Mutation]:
        seen = {record.config for record in fixtures.read()}
        fresh: list[Mutation] = []
        for change in filter(None, changes):
            text = change.text()
            is_known = text in seen or self.oracle.recall(text, "reload", "start")
            if not is_known and not excluded.reason(text):
                seen.add(text)
                fresh.append(change)
            if len(fresh) == count:
                break
        return fresh


def _sweep(every: list[Site]) -> Iterator[tuple[Site, list[str]]]:
    """Each example and its mutations. A block that stands in many places shares them out."""
    places: dict[tuple[str, bool], list[str]] = {}
    for site in every:
        places.setdefault(_kind_of(site.schema, site.path), []).append(site.path)
    for site in every:
        configs = [render(site.config)]
        others = places[_kind_of(site.schema, site.path)]
        for change in mutations(site, random.Random(site.path)):
            dice = random.Random(f"{site.schema.go_type} {change.name} {change.kind}")
            is_drawn = site.path == dice.choice(others)
            # Nearly all doubled names are refused alike, so a tenth of them is enough.
            is_drawn &= change.kind != "doubled" or dice.random() < 0.1
            if is_drawn and not excluded.reason(text := change.text()):
                configs.append(text)
        yield site, list(dict.fromkeys(configs))


def _kind_of(schema: Schema, path: str) -> tuple[str, bool]:
    return schema.go_type, "/" in path


def _list_disagreements(
    cases: list[tuple[str, str, str]], results: list[tuple[Verdict, list[str]]]
) -> None:
    for (path, before, after), (verdict, errors) in zip(cases, results, strict=True):
        if verdict.contradicts(errors):
            keys = ("path", "verdict", "alloy", "lint", "before", "config")
            print(json.dumps(dict(zip(keys, (path, *verdict, errors, before, after), strict=True))))


def _summary(results: list[tuple[Verdict, list[str]]]) -> str:
    kinds = Counter(verdict.kind for verdict, _ in results)
    refusals = kinds["refused"] + kinds["panics"]
    found = sum(verdict.is_refusal and bool(errors) for verdict, errors in results)
    wrong = sum(verdict.kind == "runs" and bool(errors) for verdict, errors in results)
    return (
        f"{found} of {refusals} refusals found ({found / max(refusals, 1):.1%}), "
        f"errors in {wrong} of {kinds['runs']} that run; "
        f"{kinds['unhealthy']} unhealthy, {kinds['machine']} depend on the machine"
    )
