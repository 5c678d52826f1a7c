"""Skin and border surfaces."""

from collections.abc import Collection
from dataclasses import dataclass, field

from photonbench.gdml.document import Element
from photonbench.gdml.faults import Fault
from photonbench.gdml.scope import Scope
from photonbench.gdml.solids import child_of
from photonbench.gdml.store import Store
from photonbench.scene.structure import Volume


@dataclass(frozen=True)
class _Coating:
    element: Element
    surface: str
    targets: tuple[str, ...]  # a volume's name, or the names of the physvol left and the one entered

    @property
    def is_skin(self) -> bool:
        return len(self.targets) == 1


@dataclass
class Coatings:
    """They are resolved last, when it is known what the world holds. As in Geant4, the first on a place counts."""

    store: Store
    skins: dict[str, str] = field(default_factory=dict)
    borders: dict[tuple[str, str], str] = field(default_factory=dict)
    faults: list[Fault] = field(default_factory=list)  # of those in use
    _written: list[_Coating] = field(default_factory=list)

    def add(self, element: Element, scope: Scope) -> None:
        if element.tag == "skinsurface":
            references = [child_of(element, "volumeref")]
        elif len(references := [child for child in element.children if child.tag == "physvolref"][:2]) < 2:
            raise Fault(element, "it needs two <physvolref>: the one that light leaves, and the one that it enters.")
        targets = tuple(scope.name(reference, "ref") for reference in references)
        self._written.append(_Coating(element, scope.name(element, "surfaceproperty"), targets))

    def resolve(self, volumes: Collection[Volume], world_key: str) -> None:
        names = {volume.name for volume in volumes}
        keys = {world_key} | {daughter.key for volume in volumes for daughter in volume.daughters}
        for coating in self._written:
            placed, known = (
                (names, self.store.volumes.entries) if coating.is_skin else (keys, self.store.placement_names)
            )
            outside = [name for name in coating.targets if name not in placed]
            try:
                self.store.surfaces.get(coating.surface, coating.element)
                for name in outside:
                    self._check_target(coating, name)
            except Fault as fault:
                self.store.findings.broken.setdefault(coating.element, fault)
                if not any(name in known for name in outside):  # a misspelt name may be meant for anything
                    self.faults.append(fault)
            else:
                if not outside:
                    self._apply(coating)
        self._doubt_bare_images(volumes)

    def check_surfaces(self) -> None:
        """All that can be checked without a world."""
        for coating in self._written:
            try:
                self.store.surfaces.get(coating.surface, coating.element)
            except Fault as fault:
                self.faults.append(fault)

    def _check_target(self, coating: _Coating, name: str) -> None:
        if coating.is_skin:
            self.store.volumes.get(name, coating.element)
        elif name not in self.store.placement_names:
            hint = self.store.findings.hint(name, self.store.placement_names)
            raise Fault(coating.element, f"no physvol is named {name!r}.{hint}")

    def _apply(self, coating: _Coating) -> None:
        first, last = coating.targets[0], coating.targets[-1]
        if coating.is_skin:
            kept = self.skins.setdefault(first, coating.surface)
        else:
            kept = self.borders.setdefault((first, last), coating.surface)
            if max(self.store.placement_names[first], self.store.placement_names[last]) > 1:
                topic = "As in Geant4, a border surface acts only on the first of the physvols that share a name"
                self.store.findings.doubt(topic, coating.element)
        if kept != coating.surface:
            self.store.findings.doubt("As in Geant4, a second surface on the same place is ignored", coating.element)

    def _doubt_bare_images(self, volumes: Collection[Volume]) -> None:
        coated = {target for coating in self._written for target in coating.targets}
        for image in volumes:
            if image in self.store.images and image.name not in self.skins:
                original = self.store.twins[image]
                if original.name in coated or any(daughter.key in coated for daughter in original.daughters):
                    topic = "As in Geant4, a mirrored placement has neither its volume's skin nor the borders inside it"
                    self.store.findings.doubt(topic, f"{original.where}: {original.name!r} becomes {image.name!r}")
