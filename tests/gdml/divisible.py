"""Every solid and axis that Geant4 can divide."""

_PLANES = '<zplane z="-20" rmin="2" rmax="10"/><zplane z="10" rmin="4" rmax="30"/><zplane z="25" rmin="4" rmax="20"/>'
_STRAIGHT = {
    "box": '<box x="30" y="40" z="50"/>',
    "trd": '<trd x1="20" x2="30" y1="40" y2="24" z="50"/>',
    "para": '<para x="20" y="30" z="40" alpha="0.2" theta="0.3" phi="0.7"/>',
}
_ROUND = {
    "tube": '<tube rmin="5" rmax="35" z="40" deltaphi="pi"/>',
    "cone": '<cone rmin1="5" rmax1="35" rmin2="3" rmax2="20" z="40" deltaphi="pi"/>',
    "polycone": f'<polycone deltaphi="pi">{_PLANES}</polycone>',
    "polyhedra": f'<polyhedra deltaphi="pi" numsides="2">{_PLANES}</polyhedra>',
}
_AXES = {"x": "kXAxis", "y": "kYAxis", "z": "kZAxis", "rho": "kRho", "phi": "kPhi"}

DIVISIONS = {
    f"{kind}-{axis}": (solid, _AXES[axis])
    for solids, axes in ((_STRAIGHT, "xyz"), (_ROUND, ("rho", "phi", "z")))
    for kind, solid in solids.items()
    for axis in axes
}
