"""Choosing each group's kernel: the user's pin, the tuned winner, or the heuristic's."""

from collections.abc import Iterator, Mapping, Sequence

import attrs

from hipdnn_py.dispatch import deferring, progress, tuning
from hipdnn_py.dispatch.dispatcher import Candidate, Choice, Dispatcher, as_taken_by
from hipdnn_py.dispatch.engine import AdjustableEngine
from hipdnn_py.dispatch.key import KernelKey
from hipdnn_py.errors import naming_node, refuse, require
from hipdnn_py.ir.sizes import Sizes
from hipdnn_py.passes.fusion.group import Group
from hipdnn_py.passes.fusion.schedule import Fusion, Schedule


@attrs.frozen
class Pin:
    kernel: KernelKey | str  # A key, or its identifier.
    node: str | None
    changes: Mapping[str, object]

    def matches(self, key: KernelKey) -> bool:
        return self.kernel in (key, key.identifier)


@attrs.frozen
class Selector:
    dispatcher: Dispatcher
    pins: Sequence[Pin] = ()
    tune: bool = False
    pins_are_optional: bool = False  # At other sizes, a pinned kernel may be no candidate.

    @property
    def fuses(self) -> bool:
        return self.dispatcher.registry.fuses

    @property
    def fusion(self) -> Fusion:
        if not self.fuses:
            return Fusion.NONE
        return Fusion.INVARIANT if self.dispatcher.is_invariant else Fusion.FULL

    def sizes_to_trace(self, sizes: Sizes) -> Sizes:
        """Where to trace the variant that serves these sizes."""
        return sizes

    def check_support(self, schedule: Schedule) -> None:
        for group in schedule.groups:
            with naming_node(group.name):
                self.dispatcher.check_support(group.problem)

    def candidates(self, schedule: Schedule, node: str | None) -> Iterator[tuple[int, Candidate]]:
        """With the position of each one's group, for the groups that run `node`, or for all."""
        groups = schedule.groups
        chosen = [at for at, group in enumerate(groups) if node is None or node in group.nodes]
        require(
            chosen or node is None or self.pins_are_optional,
            f"no kernel runs a node named {node!r}",
        )
        for position in chosen:
            for candidate in self.dispatcher.candidates(groups[position].problem):
                yield position, candidate

    def pinned(self, schedule: Schedule) -> dict[int, Candidate]:
        """By the position of the group. A later pin replaces an earlier one."""
        pinned: dict[int, Candidate] = {}
        for pin in self.pins:
            found = {at: c for at, c in self.candidates(schedule, pin.node) if pin.matches(c.key)}
            name = pin.kernel if isinstance(pin.kernel, str) else pin.kernel.identifier
            where = "any node" if pin.node is None else f"node {pin.node!r}"
            require(
                found or self.pins_are_optional,
                f"the pinned kernel {name!r} is no candidate for {where}",
            )
            for at, candidate in found.items():
                pinned[at] = self._changed(candidate, schedule.groups[at], pin.changes)
        return pinned

    def _changed(
        self, candidate: Candidate, group: Group, changes: Mapping[str, object]
    ) -> Candidate:
        if not changes:
            return candidate
        engine = candidate.engine
        with naming_node(group.name):
            if not isinstance(engine, AdjustableEngine):
                refuse(f"{engine.name} builds only its own candidates")
            problem = as_taken_by(engine, group.problem)
            key = engine.changed(problem, self.dispatcher.target, candidate.key, changes)
        return Candidate(engine, key)

    def choose(self, schedule: Schedule) -> list[Choice]:
        pinned = self.pinned(schedule)
        choices: dict[int, Choice] = {}
        # Tuning has a bar of its own, and no other may be drawn while it times kernels.
        with progress.bar(len(schedule.groups), show=not self.tune) as begin:
            # The first round starts every compiler. Tuning skips it, since it runs its kernels.
            for at, group in enumerate(() if self.tune else schedule.groups):
                begin(f"compiling {group.name!r}", len(choices))
                with deferring.allowed():
                    choices[at] = self._choose(group, schedule, pinned.get(at))
            # The second round builds the groups that are left, and waits for their kernels.
            for at, group in enumerate(schedule.groups):
                if at not in choices:
                    begin(f"compiling {group.name!r}", len(choices))
                    choices[at] = self._choose(group, schedule, pinned.get(at))
        return [choices[at] for at in sorted(choices)]

    def _choose(self, group: Group, schedule: Schedule, pinned: Candidate | None) -> Choice:
        with naming_node(group.name):
            if pinned:
                return self.dispatcher.build_exactly(pinned, group.problem, "pinned")
            if self.tune:
                return tuning.fastest(group, schedule.tensors, self.dispatcher)
            return self.dispatcher.build(group.problem)
